import { Command, Option } from 'commander';
import type { UsageSettings } from '../growth/usage/source.js';
import { outputOption, withCluster, type OutputFormat } from './laptop.js';
import {
  argument,
  durationOption,
  parseCount,
  selectorOption,
  withClusterFlags,
  type ClusterFlags,
} from './options.js';
import { reportUseOf, withUsageFlags } from './usage-flags.js';

export interface StatusFlags extends ClusterFlags, UsageSettings {
  readonly allNamespaces?: boolean;
  readonly selector?: string;
  readonly output?: OutputFormat;
  readonly watch?: boolean;
  readonly top: number;
  readonly usageInterval: number;
}

const HELP = `
Drivers, replicas and growth are shown for the whole cluster; -n, -A and -l choose the claims.
Without --usage-source, the agents' reports are used where there are any.
Exits with 2 if a pod, workload, claim, volume, class, move or driver needs action, as explain judges
it, if the operator gets no figures or cannot write claims, if a GrowthPolicy has a flaw, or if all
replicas are silent; with 1 on an error; and otherwise with 0.

Examples:
  stowage status -A
  stowage status -n shop -l app=db --watch
  stowage status -A -o json`;

export function statusCommand(): Command {
  const command = withClusterFlags(
    new Command('status'),
    'whose claims to show (default: the context’s)',
  )
    .description(
      'Show what needs action, then drivers, replicas, resizes, moves and the fullest volumes',
    )
    .option('-A, --all-namespaces', 'show the claims of all namespaces')
    .addOption(selectorOption())
    .addOption(outputOption())
    .option('-w, --watch', 'keep showing changes until Ctrl-C')
    .addOption(
      new Option('--top <count>', 'how many of the fullest volumes the text shows')
        .argParser(argument(parseCount))
        .default(10),
    )
    .addOption(
      durationOption('--usage-interval', 'the time between measurements in --watch', '15s'),
    );
  return withUsageFlags(command, 'proxy')
    .addHelpText('after', HELP)
    .action((flags: StatusFlags) => {
      // An interrupted run must not pass for "nothing needs action".
      if (!flags.watch) process.exitCode = 1;
      return withCluster(flags, async (client, signal) => {
        const { showStatus } = await import('./status/show.js');
        await showStatus(client, flags, reportUseOf(command), signal);
      });
    });
}
