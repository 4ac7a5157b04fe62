import { Option, type Command } from 'commander';
import { UserError } from '../base/errors.js';
import { parsePrometheusSelector } from '../growth/usage/prometheus-selector.js';
import type { UsageSource } from '../growth/usage/usage.js';
import { rereadingAuthorities } from '../kube/auth/authorities.js';
import { isPastedContent, readMaterial } from '../kube/auth/credentials-files.js';
import type { Runtime } from '../runtime/runtime.js';
import { argument } from './options.js';

export const SOURCE_NAMES = ['kubelet', 'proxy', 'prometheus'] as const;

export type UsageSourceName = (typeof SOURCE_NAMES)[number];

/** The flags of every command that reads how full volumes are. */
export interface UsageFlags {
  readonly usageSource: UsageSourceName;
  readonly kubeletCa?: string;
  readonly kubeletInsecureTls?: boolean;
  readonly kubeletServiceAccount?: string;
  readonly prometheusUrl?: string;
  readonly prometheusSelector?: string;
  readonly prometheusTokenFile?: string;
  readonly prometheusHeadersFile?: string;
  readonly prometheusCa?: string;
}

const SOURCE_FLAGS = [
  ['kubeletCa', '--kubelet-ca', 'kubelet'],
  ['kubeletInsecureTls', '--kubelet-insecure-tls', 'kubelet'],
  ['kubeletServiceAccount', '--kubelet-service-account', 'kubelet'],
  ['prometheusUrl', '--prometheus-url', 'prometheus'],
  ['prometheusSelector', '--prometheus-selector', 'prometheus'],
  ['prometheusTokenFile', '--prometheus-token-file', 'prometheus'],
  ['prometheusHeadersFile', '--prometheus-headers-file', 'prometheus'],
  ['prometheusCa', '--prometheus-ca', 'prometheus'],
] as const;

/** Adds the flags, and refuses malformed or contradicting ones before the command's action. */
export function withUsageFlags(command: Command, defaultSource: UsageSourceName): Command {
  return command
    .addOption(
      new Option('--usage-source <name>', 'where to read how full volumes are')
        .choices(SOURCE_NAMES)
        .default(defaultSource),
    )
    .option('--kubelet-ca <file>', 'who signed the kubelets’ certificates (default: the cluster)')
    .option('--kubelet-insecure-tls', 'do not check the kubelets’ certificates')
    .option(
      '--kubelet-service-account <name>',
      'show kubelets only short-lived tokens of this account (default: Stowage’s own credentials)',
      argument(checkAccountName),
    )
    .option('--prometheus-url <url>', 'such as http://prometheus:9090, with a path if it has one')
    .option(
      '--prometheus-selector <matchers>',
      'picks this cluster’s series, such as cluster="prod"',
    )
    .option('--prometheus-token-file <file>', 'a bearer token, read again for each query')
    .option('--prometheus-headers-file <file>', 'lines of Name: value, read again for each query')
    .option('--prometheus-ca <file>', 'who signed its certificate (default: Node.js’s own CAs)')
    .hook('preAction', () => checkUsageFlags(command.opts<UsageFlags>()));
}

/** The source that the flags describe. The caller runs its `informers`, and closes it. */
export async function usageSourceOf(flags: UsageFlags, runtime: Runtime): Promise<UsageSource> {
  return (await prepareUsageSource(flags))(runtime);
}

/** Like `usageSourceOf`, for when the runtime comes later. Files are read and checked now. */
export async function prepareUsageSource(
  flags: UsageFlags,
): Promise<(runtime: Runtime) => UsageSource> {
  checkUsageFlags(flags);
  switch (flags.usageSource) {
    case 'kubelet': {
      const { KubeletUsageSource } = await import('../growth/usage/kubelet.js');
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
    case 'proxy': {
      const { ProxyUsageSource } = await import('../growth/usage/proxy.js');
      return (runtime) => new ProxyUsageSource(runtime);
    }
    case 'prometheus': {
      const { parsePrometheusUrl, PrometheusUsageSource } =
        await import('../growth/usage/prometheus.js');
      const { prometheusCredentials } = await import('../growth/usage/prometheus-credentials.js');
      const { prometheusUrl: url = '', prometheusSelector: selector, prometheusCa } = flags;
      const files = {
        tokenFile: flags.prometheusTokenFile,
        headersFile: flags.prometheusHeadersFile,
      };
      if (parsePrometheusUrl(url).protocol === 'http:' && prometheusCa !== undefined) {
        throw new UserError('--prometheus-ca has no effect on http; give an https URL, or drop it');
      }
      await prometheusCredentials(files).get();
      const readCa = await followAuthorities('--prometheus-ca', prometheusCa);
      const options = {
        url,
        selector,
        ...files,
        get ca() {
          return readCa();
        },
      };
      return (runtime) => new PrometheusUsageSource(runtime, options);
    }
  }
}

function checkUsageFlags(flags: UsageFlags): void {
  const { usageSource } = flags;
  for (const [key, flag, source] of SOURCE_FLAGS) {
    if (flags[key] === undefined || source === usageSource) continue;
    throw new UserError(
      `${flag} has no effect on the source ${usageSource}; give --usage-source ${source}, or drop it`,
    );
  }
  if (flags.kubeletCa !== undefined && flags.kubeletInsecureTls) {
    throw new UserError('--kubelet-ca and --kubelet-insecure-tls contradict each other; drop one');
  }
  if (usageSource === 'prometheus' && flags.prometheusUrl === undefined) {
    throw new UserError('--usage-source prometheus needs an address; give --prometheus-url');
  }
  if (flags.prometheusSelector !== undefined) parsePrometheusSelector(flags.prometheusSelector);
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

function checkAccountName(name: string): string {
  if (/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name)) return name;
  throw new Error('It must be the bare name of a ServiceAccount in Stowage’s namespace.');
}
