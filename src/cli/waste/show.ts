import { messageOf, UserError } from '../../base/errors.js';
import { printable } from '../../base/text.js';
import type { PrometheusOptions } from '../../growth/usage/prometheus-client.js';
import { assess } from '../../inspect/chain/assess.js';
import { ClusterState } from '../../inspect/cluster-state.js';
import { distinctGaps, type Gap } from '../../inspect/collection.js';
import type { ReportUse } from '../../inspect/measurements.js';
import { Forecast } from '../../inspect/planning/forecast.js';
import { searchForWaste, wasteOptionsOf } from '../../inspect/waste/find.js';
import { readPeaks, type Peaks } from '../../inspect/waste/peaks.js';
import { reportOf } from '../../inspect/waste/report.js';
import type { WasteReport } from '../../inspect/waste/views.js';
import type { Client } from '../../kube/client.js';
import { stepsForSameCluster } from '../explain/text.js';
import { printData, shownNamespaceOf } from '../laptop.js';
import { tuneForLists } from '../main.js';
import { printPieces } from '../pieces.js';
import { prepareMeasuring } from '../usage-flags.js';
import type { WasteFlags } from '../waste.js';
import { textOf } from './text.js';

const INCOMPLETE = 2;
const DAY_MS = 86_400_000;

export async function showWaste(
  client: Client,
  flags: WasteFlags,
  reportUse: ReportUse,
  signal: AbortSignal,
): Promise<void> {
  const namespace = shownNamespaceOf(flags, client);
  const measuring = await prepareMeasuring(flags, reportUse);
  const claims = { namespace, labelSelector: flags.selector, isConfined: true };
  const state = await ClusterState.create(client, { claims, hasWaste: true, ...measuring });
  tuneForLists();
  await state.read(signal);
  signal.throwIfAborted();
  checkScope(state);
  const { peaks, gap } = await peaksOf(client, measuring.prometheus, flags, signal);

  const assessment = assess(state, new Forecast(state.planning.sight()));
  const waste = searchForWaste(assessment, { ...wasteOptionsOf(state), peaks });
  const findings = waste.findings.map((it) => ({
    ...it,
    next: stepsForSameCluster(it.next, flags),
  }));
  const gaps = distinctGaps([...state.gaps, ...(gap ? [gap] : [])]);
  const prices = flags.price ?? new Map<string, number>();
  const report = reportOf({ ...waste, findings }, prices, assessment.snapshot.seen, gaps);

  const labels = flags.selector ? ` among the claims with ${flags.selector}` : '';
  if (flags.output === 'csv') await printCsv(report);
  else if (flags.output) await printData(report, flags.output);
  else await printPieces(textOf(report, `in ${namespace ?? 'the cluster'}${labels}`));
  const isIncomplete = gap ?? report.unchecked.some(({ cause }) => cause === 'Unread');
  process.exitCode = isIncomplete ? INCOMPLETE : 0;
}

/** Neither lost rights nor a misspelt namespace may pass for "no waste". */
function checkScope({ claims, namespaces, volumes, namespace }: ClusterState): void {
  if (claims.gap && claims.size === 0) {
    const why = printable(claims.gap.why);
    throw new UserError(`claims could not be read: ${why}; try another --namespace or --context`);
  }
  if (namespace === undefined || !namespaces.isRead || namespaces.get(namespace)) return;
  // A deleted namespace may have left volumes behind.
  if (volumes.list().some(({ spec }) => spec?.claimRef?.namespace === namespace)) return;
  throw new UserError(`there is no namespace ${printable(namespace)}; give another with -n, or -A`);
}

async function peaksOf(
  { clock }: Client,
  prometheus: PrometheusOptions | undefined,
  { prometheusSelector: selector, peakDays }: WasteFlags,
  signal: AbortSignal,
): Promise<{ peaks?: Peaks; gap?: Gap }> {
  if (!prometheus) return {};
  const question = { selector, windowMs: peakDays * DAY_MS };
  try {
    return { peaks: await readPeaks(clock, prometheus, question, signal) };
  } catch (error) {
    signal.throwIfAborted();
    return { gap: { what: 'peaks from Prometheus', why: messageOf(error) } };
  }
}

/** A table has no place for what is missing from it, so that goes to standard error. */
async function printCsv({ findings, warnings, unchecked, gaps }: WasteReport): Promise<void> {
  await printPieces((await import('./csv.js')).csvOf(findings));
  const notes = [
    ...warnings,
    ...unchecked.map(({ message }) => message),
    ...gaps.map(({ what, why }) => `Could not read ${what}: ${why}`),
  ];
  for (const note of notes) process.stderr.write(`Warning: ${printable(note)}\n`);
}
