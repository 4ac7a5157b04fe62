import { Command } from 'commander';
import type { Clock } from '../base/clock.js';
import type { PrometheusOptions } from '../growth/usage/prometheus-client.js';
import type { UsageSettings } from '../growth/usage/source.js';
import { PEAK_DAYS } from '../inspect/waste/views.js';
import type { PageOptions } from '../ui/page.js';
import { programWords } from './invocation.js';
import { withCluster } from './laptop.js';
import {
  argument,
  clusterWordsOf,
  durationOption,
  selectorOption,
  withClusterFlags,
} from './options.js';
import type { ClusterFlags } from './options.js';
import { checkUsageFlags, prepareMeasuring, reportUseOf, withUsageOptions } from './usage-flags.js';

interface UiFlags extends ClusterFlags, UsageSettings {
  readonly allNamespaces?: boolean;
  readonly port: number;
  readonly selector?: string;
  readonly usageInterval: number;
}

export function uiCommand(): Command {
  const command = withClusterFlags(
    new Command('ui'),
    'show only the claims in this namespace (default: all)',
  )
    .description('Serve a read-only web page of drivers and volumes, on loopback')
    .option('-A, --all-namespaces', 'show the claims of all namespaces, as without --namespace')
    .addOption(selectorOption())
    .option('--port <number>', 'the port to listen on; 0 takes a free one', argument(parsePort), 0)
    .addOption(durationOption('--usage-interval', 'the time between measurements', '15s'));
  return withUsageOptions(command, 'proxy')
    .hook('preAction', () => checkUsageFlags(command.opts<UiFlags>(), { readsHistory: true }))
    .addHelpText('after', '\nExamples:\n  stowage ui\n  stowage ui -n shop --port 8090')
    .action(serve);
}

function serve(flags: UiFlags, command: Command): Promise<void> {
  return withCluster(flags, async (client, signal) => {
    const { runPage } = await import('../ui/page.js');
    const { port, usageInterval: intervalMs, selector: labelSelector } = flags;
    const measuring = await prepareMeasuring(flags, reportUseOf(command));
    const claims = { namespace: flags.allNamespaces ? undefined : flags.namespace, labelSelector };
    const onListening = (url: string): void => void process.stdout.write(`The page is at ${url}\n`);
    const readers = await readersFor(client.clock, measuring.prometheus, flags);
    const words = { clusterWords: clusterWordsOf(flags), programWords: programWords() };
    const page = { port, intervalMs, onListening, ...readers, ...words };
    await runPage(client, { claims, ...measuring, ...page }, signal);
  });
}

async function readersFor(
  clock: Clock,
  prometheus: PrometheusOptions | undefined,
  { prometheusSelector: selector }: UiFlags,
): Promise<Pick<PageOptions, 'readPast' | 'readPeaks'>> {
  if (!prometheus) return {};
  const { readUsageHistory } = await import('../growth/usage/prometheus-history.js');
  const { readPeaks } = await import('../inspect/waste/peaks.js');
  const windowMs = PEAK_DAYS * 86_400_000;
  return {
    readPast: (claim, signal) => readUsageHistory(clock, { prometheus, selector }, claim, signal),
    readPeaks: (signal) => readPeaks(clock, prometheus, { selector, windowMs }, signal),
  };
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new Error('It must be a number from 0 to 65535.');
}
