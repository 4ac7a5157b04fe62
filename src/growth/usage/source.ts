import { UserError } from '../../base/errors.js';
import type { PrometheusOptions } from './prometheus-client.js';
import type { UsageSource } from './usage.js';
import { rereadingAuthorities } from '../../kube/auth/authorities.js';
import { isPastedContent, readMaterial } from '../../kube/auth/credentials-files.js';
import type { Runtime } from '../../runtime/runtime.js';

export const SOURCE_NAMES = ['kubelet', 'proxy', 'prometheus', 'agent'] as const;

export type UsageSourceName = (typeof SOURCE_NAMES)[number];

/** Where Prometheus is, for usage and for policies' headroom. Each is a flag of the same name. */
export interface PrometheusSettings {
  readonly prometheusUrl?: string;
  readonly prometheusTokenFile?: string;
  readonly prometheusHeadersFile?: string;
  readonly prometheusCa?: string;
}

/** Where to read how full volumes are. Each is a flag of the same name. */
export interface UsageSettings extends PrometheusSettings {
  readonly usageSource: UsageSourceName;
  readonly kubeletCa?: string;
  readonly kubeletInsecureTls?: boolean;
  readonly kubeletServiceAccount?: string;
  readonly prometheusSelector?: string;
}

/** Reads and checks the files now. Whoever then makes the source runs its `informers`, and closes it. */
export async function prepareUsageSource(
  flags: UsageSettings,
): Promise<(runtime: Runtime) => UsageSource> {
  switch (flags.usageSource) {
    case 'kubelet': {
      const { KubeletUsageSource } = await import('./kubelet.js');
      const readCa = await followAuthorities('--kubelet-ca', flags.kubeletCa);
      const options = {
        get ca() {
          return readCa();
        },
        insecureTls: flags.kubeletInsecureTls,
        serviceAccount: flags.kubeletServiceAccount,
      };
      return (runtime) => new KubeletUsageSource(runtime, options);
    }
    case 'agent': {
      const { AgentUsageSource } = await import('./agent.js');
      return (runtime) => new AgentUsageSource(runtime);
    }
    case 'proxy': {
      const { ProxyUsageSource } = await import('./proxy.js');
      return (runtime) => new ProxyUsageSource(runtime);
    }
    case 'prometheus': {
      const { PrometheusUsageSource } = await import('./prometheus.js');
      const prometheus = await prometheusAt(flags.prometheusUrl ?? '', flags);
      // A spread would read `ca` once and for all.
      const options = Object.assign(prometheus, { selector: flags.prometheusSelector });
      return (runtime) => new PrometheusUsageSource(runtime, options);
    }
  }
}

/** Reads and checks the files now. `undefined` without `--prometheus-url`. */
export async function preparePrometheus(
  flags: PrometheusSettings,
): Promise<PrometheusOptions | undefined> {
  return flags.prometheusUrl === undefined ? undefined : prometheusAt(flags.prometheusUrl, flags);
}

async function prometheusAt(url: string, flags: PrometheusSettings): Promise<PrometheusOptions> {
  const { parsePrometheusUrl } = await import('./prometheus-client.js');
  const { prometheusCredentials } = await import('./prometheus-credentials.js');
  const files = { tokenFile: flags.prometheusTokenFile, headersFile: flags.prometheusHeadersFile };
  if (parsePrometheusUrl(url).protocol === 'http:' && flags.prometheusCa !== undefined) {
    throw new UserError('--prometheus-ca has no effect on http; give an https URL, or drop it');
  }
  await prometheusCredentials(files).get();
  const readCa = await followAuthorities('--prometheus-ca', flags.prometheusCa);
  return {
    url,
    ...files,
    get ca() {
      return readCa();
    },
  };
}

async function followAuthorities(
  flag: string,
  path: string | undefined,
): Promise<() => string | undefined> {
  if (path === undefined) return () => undefined;
  if (isPastedContent(path)) {
    throw new UserError(`${flag} was given a file’s content; give its path`);
  }
  return rereadingAuthorities(await readMaterial(path, `${flag} ${path}`));
}
