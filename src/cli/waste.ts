import { Command, Option } from 'commander';
import { UserError } from '../base/errors.js';
import type { UsageSettings } from '../growth/usage/source.js';
import type { Prices } from '../inspect/waste/report.js';
import { PEAK_DAYS } from '../inspect/waste/views.js';
import { outputOption, withCluster, type OutputFormat } from './laptop.js';
import {
  argument,
  parseCount,
  selectorOption,
  withClusterFlags,
  type ClusterFlags,
} from './options.js';
import { checkUsageFlags, reportUseOf, withUsageOptions } from './usage-flags.js';
import { withPrice } from './waste/prices.js';

export interface WasteFlags extends ClusterFlags, UsageSettings {
  readonly allNamespaces?: boolean;
  readonly selector?: string;
  readonly output?: OutputFormat | 'csv';
  readonly price?: Prices;
  readonly peakDays: number;
}

const HELP = `
It only reads. Each finding says what it rests on, and has commands for you to run.
-n also chooses the Released volumes and the attachments of that namespace's claims; -A adds the rest.
With -l, only claims are looked at. Without --usage-source, the agents' reports are used where there are any.
With --prometheus-url, sizes are judged by their peak, and otherwise by one sample.
Exits with 2 if objects that the search needs could not be read, so that the list may be incomplete;
with 1 on an error; and otherwise with 0, whatever it finds.

Examples:
  stowage waste -A
  stowage waste -A --price gp3=0.08 --price io2=0.125 -o csv
  stowage waste -n shop --prometheus-url http://localhost:9090`;

export function wasteCommand(): Command {
  const command = withClusterFlags(
    new Command('waste'),
    'whose claims to look at (default: the context’s)',
  )
    .description('List unused claims, idle volumes, stale attachments and oversized volumes')
    .option('-A, --all-namespaces', 'look at the whole cluster')
    .addOption(selectorOption())
    .addOption(outputOption().choices(['json', 'yaml', 'csv']))
    .option(
      '--price <class=price>',
      'what one GiB of a class costs a month, such as gp3=0.08; repeat it for each class',
      (text, prices: Prices | undefined) => argument((it) => withPrice(prices, it))(text),
    )
    .addOption(
      new Option('--peak-days <count>', 'how far back to ask Prometheus for the peak')
        .argParser(argument(parseCount))
        .default(PEAK_DAYS),
    );
  return withUsageOptions(command, 'proxy')
    .addHelpText('after', HELP)
    .action((flags: WasteFlags) => {
      checkFlags(flags, command);
      // An interrupted run must not pass for "no waste".
      process.exitCode = 1;
      return withCluster(flags, async (client, signal) => {
        const { showWaste } = await import('./waste/show.js');
        await showWaste(client, flags, reportUseOf(command), signal);
      });
    });
}

function checkFlags(flags: WasteFlags, command: Command): void {
  const hasPeaks = flags.prometheusUrl !== undefined;
  checkUsageFlags(flags, { readsHistory: true });
  if (!hasPeaks && command.getOptionValueSource('peakDays') !== 'default') {
    throw new UserError(
      '--peak-days has no effect without an address; give --prometheus-url, or drop it',
    );
  }
}
