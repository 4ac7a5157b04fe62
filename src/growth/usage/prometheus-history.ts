import type { Clock } from '../../base/clock.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { createdAtMs } from '../plan/record.js';
import { fieldsOf, itemsOf } from './figures.js';
import { PrometheusClient, type PrometheusOptions } from './prometheus-client.js';
import { resultOf, usageQuery, usagesIn } from './prometheus-query.js';
import { parsePrometheusSelector } from './prometheus-selector.js';
import type { Usage } from './usage.js';

const SPAN_MS = 7 * 86_400_000;
const STEPS = 240;
const SHORTEST_STEP_S = 15;
const TIMEOUT_MS = 20_000;
const LIMIT_MIB = 16;

export interface PrometheusHistoryOptions {
  readonly prometheus: PrometheusOptions;
  /** PromQL label matchers that pick this cluster's series. */
  readonly selector?: string | undefined;
}

/**
 * A claim's usage in the last seven days, oldest first. Samples from before its creation are left
 * out, since they are of another claim that had its name.
 */
export async function readUsageHistory(
  clock: Clock,
  { prometheus, selector }: PrometheusHistoryOptions,
  claim: PersistentVolumeClaim,
  signal: AbortSignal,
): Promise<Usage[]> {
  const nowMs = clock.now();
  const sinceMs = Math.min(nowMs, Math.max(nowMs - SPAN_MS, createdAtMs(claim)));
  const seconds = (nowMs - sinceMs) / 1000;
  const step = Math.max(SHORTEST_STEP_S, Math.ceil(seconds / STEPS));
  // Counted back from now, so that the last step has the newest sample.
  const range = {
    start: nowMs / 1000 - step * Math.floor(seconds / step),
    end: nowMs / 1000,
    step,
  };
  const client = new PrometheusClient(clock, prometheus);
  const options = { range, timeoutMs: TIMEOUT_MS, limitMiB: LIMIT_MIB, hints: {}, signal };
  const answer = await client
    .query(historyQuery(claim, selector), options)
    .finally(() => client.close());
  return parseRangeAnswer(answer, keyOf(claim)).filter((it) => it.measuredAtMs >= sinceMs);
}

/** Without `honor_labels`, a claim's namespace is in `exported_namespace`. */
export function historyQuery(
  { metadata: { namespace = '', name } }: PersistentVolumeClaim,
  selector: string | undefined,
): string {
  const given = selector === undefined ? [] : [parsePrometheusSelector(selector).slice(1, -1)];
  const claim = `persistentvolumeclaim=${JSON.stringify(name)}`;
  const inNamespace = JSON.stringify(namespace);
  return [`namespace=${inNamespace},exported_namespace=""`, `exported_namespace=${inNamespace}`]
    .map((place) => usageQuery([...given, place, claim].join(',')))
    .join(' or ');
}

/** Each step is read as the answer to an instant query would be. Steps may share a sample. */
function parseRangeAnswer(text: string, key: string): Usage[] {
  const steps = new Map<number, unknown[]>();
  for (const { metric, values } of itemsOf(resultOf(text, ['matrix']).result).map(fieldsOf)) {
    for (const value of itemsOf(values)) {
      const atMs = Math.round(1000 * Number(itemsOf(value)[0]));
      if (!steps.get(atMs)?.push({ metric, value })) steps.set(atMs, [{ metric, value }]);
    }
  }
  const usages = [...steps].flatMap(([atMs, series]) => usagesIn(series, atMs).get(key) ?? []);
  return [...new Map(usages.map((usage) => [usage.measuredAtMs, usage])).values()].sort(
    (a, b) => a.measuredAtMs - b.measuredAtMs,
  );
}
