import { Option, type Command } from 'commander';
import { UserError } from '../base/errors.js';
import { parsePrometheusSelector } from '../growth/usage/prometheus-selector.js';
import { preparePrometheus, prepareUsageSource, SOURCE_NAMES } from '../growth/usage/source.js';
import type { UsageSettings, UsageSourceName } from '../growth/usage/source.js';
import type { Measuring } from '../inspect/cluster-state.js';
import type { ReportUse } from '../inspect/measurements.js';
import { argument } from './options.js';

const SOURCE_FLAGS = [
  ['kubeletCa', '--kubelet-ca', 'kubelet'],
  ['kubeletInsecureTls', '--kubelet-insecure-tls', 'kubelet'],
  ['kubeletServiceAccount', '--kubelet-service-account', 'kubelet'],
  ['prometheusSelector', '--prometheus-selector', 'prometheus'],
] as const;

const LOGIN_FLAGS = [
  ['prometheusTokenFile', '--prometheus-token-file'],
  ['prometheusHeadersFile', '--prometheus-headers-file'],
  ['prometheusCa', '--prometheus-ca'],
] as const;

/** Adds the flags, and refuses malformed or contradicting ones before the command's action. */
export function withUsageFlags(command: Command, defaultSource: UsageSourceName): Command {
  return withUsageOptions(command, defaultSource).hook('preAction', () =>
    checkUsageFlags(command.opts<UsageSettings>()),
  );
}

/** For a command that calls `checkUsageFlags` itself, to choose the exit code. */
export function withUsageOptions(command: Command, defaultSource: UsageSourceName): Command {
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
    .option(
      '--prometheus-url <url>',
      'for usage and for headroom, such as http://prometheus:9090, with a path if it has one',
    )
    .option(
      '--prometheus-selector <matchers>',
      'picks this cluster’s series, such as cluster="prod"',
    )
    .option('--prometheus-token-file <file>', 'a bearer token, read again for each query')
    .option('--prometheus-headers-file <file>', 'lines of Name: value, read again for each query')
    .option('--prometheus-ca <file>', 'who signed its certificate (default: Node.js’s own CAs)');
}

/** For the commands that only look. Unless a source is named, they prefer the agents' reports. */
export function reportUseOf(command: Command): ReportUse {
  if (command.getOptionValueSource('usageSource') === 'default') return 'ifAlive';
  return command.opts<UsageSettings>().usageSource === 'agent' ? 'always' : 'never';
}

/** For the commands that only look. It reads and checks the files that the flags name. */
export async function prepareMeasuring(
  flags: UsageSettings,
  reportUse: ReportUse,
): Promise<Measuring> {
  const sourceFor = await prepareUsageSource(flags);
  return { sourceFor, reportUse, prometheus: await preparePrometheus(flags) };
}

/** @param readsHistory Whether the command asks Prometheus about the past, whatever the source is. */
export function checkUsageFlags(flags: UsageSettings, { readsHistory = false } = {}): void {
  const { usageSource } = flags;
  for (const [key, flag, source] of SOURCE_FLAGS) {
    if (flags[key] === undefined || source === usageSource) continue;
    if (source === 'prometheus' && readsHistory && flags.prometheusUrl !== undefined) continue;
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
  for (const [key, flag] of LOGIN_FLAGS) {
    if (flags[key] === undefined || flags.prometheusUrl !== undefined) continue;
    throw new UserError(
      `${flag} has no effect without an address; give --prometheus-url, or drop it`,
    );
  }
  if (flags.prometheusSelector !== undefined) parsePrometheusSelector(flags.prometheusSelector);
}

function checkAccountName(name: string): string {
  if (/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name)) return name;
  throw new Error('It must be the bare name of a ServiceAccount in Stowage’s namespace.');
}
