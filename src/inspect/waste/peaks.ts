import type { Clock } from '../../base/clock.js';
import { fieldsOf, GAUGE_PREFIX, itemsOf } from '../../growth/usage/figures.js';
import { PrometheusClient, type PrometheusOptions } from '../../growth/usage/prometheus-client.js';
import { resultOf } from '../../growth/usage/prometheus-query.js';
import { parsePrometheusSelector } from '../../growth/usage/prometheus-selector.js';
import { keyOf } from '../../kube/object.js';

/** The history is probed this often: once an hour in two weeks. */
const PROBES = 336;
const LIMITS = { timeoutMs: 120_000, limitMiB: 64, hints: {} };
const BY_CLAIM = 'max by (namespace, exported_namespace, persistentvolumeclaim)';

export interface Peak {
  readonly usedBytes: number;
  /** For how long there are figures, at least. Times without any do not count. */
  readonly historyMs: number;
}

export interface Peaks {
  /** How far back Prometheus was asked. */
  readonly windowMs: number;
  readonly byClaim: ReadonlyMap<string, Peak>;
}

/** The most that each claim has used, on whichever node it was mounted. */
export async function readPeaks(
  clock: Clock,
  prometheus: PrometheusOptions,
  { selector, windowMs }: { readonly selector?: string | undefined; readonly windowMs: number },
  signal: AbortSignal,
): Promise<Peaks> {
  const used = `${GAUGE_PREFIX}used_bytes${selector === undefined ? '' : parsePrometheusSelector(selector)}`;
  const seconds = Math.ceil(windowMs / 1000);
  const stepSeconds = Math.max(60, Math.ceil(seconds / PROBES));
  const client = new PrometheusClient(clock, prometheus);
  const ask = async (query: string): Promise<Map<string, number>> =>
    valuesIn(await client.query(query, { ...LIMITS, signal }));
  try {
    const most = await ask(`${BY_CLAIM} (max_over_time(${used}[${seconds}s]))`);
    const probes = await ask(
      `count_over_time((${BY_CLAIM} (${used}))[${seconds}s:${stepSeconds}s])`,
    );
    const peaks = [...most].map(([key, usedBytes]) => {
      const historyMs = ((probes.get(key) ?? 1) - 1) * stepSeconds * 1000;
      return [key, { usedBytes, historyMs }] as const;
    });
    return { windowMs, byClaim: new Map(peaks) };
  } finally {
    client.close();
  }
}

function valuesIn(answer: string): Map<string, number> {
  const values = new Map<string, number>();
  for (const { metric, value } of itemsOf(resultOf(answer, ['vector']).result).map(fieldsOf)) {
    const labels = fieldsOf(metric);
    // Without honor_labels, `namespace` is the scrape target's.
    const namespace = labels.exported_namespace ?? labels.namespace;
    const [name, figure] = [labels.persistentvolumeclaim, Number(itemsOf(value)[1])];
    if (typeof namespace !== 'string' || typeof name !== 'string' || !Number.isFinite(figure))
      continue;
    const key = keyOf({ namespace, name });
    values.set(key, Math.max(figure, values.get(key) ?? 0));
  }
  return values;
}
