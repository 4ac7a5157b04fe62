import { UserError } from '../../base/errors.js';
import { parseJson } from '../../base/json.js';
import { FIGURE_OF_GAUGE, fieldsOf, GAUGE_PREFIX, itemsOf } from './figures.js';
import { soundReadings, type Reading, type UsageByClaim } from './figures.js';
import { reconcilePlaces, type PlacedUsage } from './prometheus-places.js';
import { parsePrometheusSelector } from './prometheus-selector.js';

const GAUGE_LABEL = 'stowage_gauge';
const TIME_LABEL = 'stowage_sample_time';

/**
 * One query, so that a scrape cannot fall between two figures. Google's and Azure's servers take only
 * exact metric names. `or` ignores names, so each part gets a label that keeps it from being dropped.
 * An answer bears the query's time, so the samples' own is asked for as one more series.
 */
export function usageQuery(selector: string | undefined): string {
  const matchers = selector === undefined ? '' : parsePrometheusSelector(selector);
  const labelled = (series: string, label: string, value: string): string =>
    `label_replace(${series}, "${label}", "${value}", "", "")`;
  return [
    ...[...FIGURE_OF_GAUGE.keys()].map((gauge) => labelled(gauge + matchers, GAUGE_LABEL, gauge)),
    labelled(`timestamp(${GAUGE_PREFIX}available_bytes${matchers})`, TIME_LABEL, 'true'),
  ].join(' or ');
}

/** The claims in an answer to the query. Figures of different nodes or scrapers are never mixed. */
export function parseQueryAnswer(text: string, nowMs: number): UsageByClaim {
  return usagesIn(itemsOf(resultOf(text, ['vector']).result), nowMs);
}

/** The claims in the query's series at one time. */
export function usagesIn(series: readonly unknown[], nowMs: number): UsageByClaim {
  const usages: UsageByClaim = new Map();
  for (const [key, places] of soundReadings(readingsIn(series), nowMs)) {
    const placed = places.map(({ usage, reading }) => ({ usage, labels: reading.labels }));
    usages.set(key, reconcilePlaces(placed, nowMs));
  }
  return usages;
}

/** The result in the answer to a query, which must be of one of these types. */
export function resultOf<T extends string>(
  text: string,
  types: readonly T[],
): { resultType: T; result: unknown } {
  const { status, data } = fieldsOf(parseJson(text));
  const { resultType: given, result } = fieldsOf(data);
  const resultType = types.find((type) => type === given);
  if (status !== 'success' || resultType === undefined) {
    throw new UserError('the answer is not that of a Prometheus query; check --prometheus-url');
  }
  return { resultType, result };
}

type PlacedReading = Reading & Pick<PlacedUsage, 'labels'>;

function readingsIn(series: readonly unknown[]): Iterable<PlacedReading> {
  const readings = new Map<string, PlacedReading>();
  for (const { metric, value } of series.map(fieldsOf)) {
    const {
      __name__: name,
      [GAUGE_LABEL]: gauge = name,
      [TIME_LABEL]: isTime,
      ...labels
    } = fieldsOf(metric);
    const pairs = Object.entries(labels);
    if (!pairs.every((pair): pair is [string, string] => typeof pair[1] === 'string')) continue;
    const place = JSON.stringify(pairs.sort(([a], [b]) => (a < b ? -1 : 1)));
    const reading = readings.get(place) ?? {
      // Without honor_labels, `namespace` is the scrape target's.
      namespace: labels.exported_namespace ?? labels.namespace,
      name: labels.persistentvolumeclaim,
      labels: new Map(pairs),
      measuredAtMs: NaN,
    };
    readings.set(place, reading);
    const sample = itemsOf(value)[1];
    if (typeof sample !== 'string') continue;
    const figure = typeof gauge === 'string' ? FIGURE_OF_GAUGE.get(gauge) : undefined;
    if (isTime) reading.measuredAtMs = Math.round(Number(sample) * 1000);
    else if (figure) reading[figure] = sample;
  }
  return readings.values();
}
