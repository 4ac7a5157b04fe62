import { Command } from 'commander';
import type { UsageSettings } from '../growth/usage/source.js';
import { DRIVER_KINDS, OBJECT_KINDS } from './explain/target.js';
import { outputOption, type OutputFormat } from './laptop.js';
import { withClusterFlags, type ClusterFlags } from './options.js';
import { reportUseOf, withUsageFlags } from './usage-flags.js';

export interface ExplainFlags extends ClusterFlags, UsageSettings {
  readonly output?: OutputFormat;
}

const HELP = `
Examples:
  stowage explain pod/db-0 -n shop
  stowage explain sts/db -n shop
  stowage explain pvc data -o json
  stowage explain move/data-db-0 -n shop
  stowage explain growthpolicy/databases
  stowage explain ebscsidriver/cluster
  stowage explain driver/rbd.csi.ceph.com

Without --usage-source, the agents' reports are used where there are any.
Exit codes: 0 if nothing needs action, 2 if something does, 1 for an error or if too little could be read to tell.`;

export function explainCommand(): Command {
  const command = new Command('explain')
    .description(
      'Say what is happening to the storage of a pod, a claim, a move or a driver, why, and what to run next',
    )
    .argument(
      '<kind/name>',
      `the kind is ${[...OBJECT_KINDS, ...DRIVER_KINDS].join(', ')}, or driver for any`,
    )
    .argument('[name]', 'the name, if it follows the kind after a space');
  withClusterFlags(command, 'of the object (default: the context’s) or Ceph Driver (default: any)');
  return withUsageFlags(command.addOption(outputOption()), 'proxy')
    .addHelpText('after', HELP)
    .action(async (first: string, second: string | undefined, flags: ExplainFlags) => {
      const { explain } = await import('./explain/explain.js');
      await explain(first, second, flags, reportUseOf(command));
    });
}
