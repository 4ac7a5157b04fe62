import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planGrowth } from '../../src/growth/plan/plan.js';
import { GROWTH_RECORD, recordOf, recordWith } from '../../src/growth/plan/record.js';
import { AUTORESIZER, rulesFor } from '../../src/growth/policy/rules.js';
import { BadAnswerError } from '../../src/growth/usage/http.js';
import { parseMetrics, parseSummary } from '../../src/growth/usage/kubelet-formats.js';
import { parseQueryAnswer } from '../../src/growth/usage/prometheus-query.js';
import { factsOf, NOW, policyOf } from '../support/growth-facts.js';
import { damaged, fuzz, mutated, oneOf, orRefused, staysLinear } from './fuzz.js';
import { quantity, share } from './grammars.js';

const count = fc.maxSafeNat().map(BigInt);
const pastMs = fc.nat(100_000).map((seconds) => NOW - seconds * 1000);
const usage = fc.record({
  capacityBytes: count.map((it) => it || 1n),
  availableBytes: count,
  usedBytes: count,
  inodes: count,
  inodesFree: count,
  measuredAtMs: pastMs,
});
const GAUGES = Object.entries({
  capacityBytes: 'kubelet_volume_stats_capacity_bytes',
  usedBytes: 'kubelet_volume_stats_used_bytes',
  inodes: 'kubelet_volume_stats_inodes',
  inodesFree: 'kubelet_volume_stats_inodes_free',
  availableBytes: 'kubelet_volume_stats_available_bytes',
});

const podOf = (name, it) => ({
  volume: [
    {
      pvcRef: { namespace: 'db', name },
      time: new Date(it.measuredAtMs).toISOString(),
      ...Object.fromEntries(GAUGES.map(([figure]) => [figure, Number(it[figure])])),
    },
  ],
});
const metricsOf = (name, it) =>
  GAUGES.map(
    ([figure, gauge]) =>
      `${gauge}{namespace="db",persistentvolumeclaim="${name}"} ${Number(it[figure]).toExponential()}\n`,
  ).join('');
function seriesOf(name, it) {
  const series = (labels, value) => ({
    metric: { ...labels, namespace: 'db', persistentvolumeclaim: name },
    value: [NOW / 1000, String(value)],
  });
  return [
    ...GAUGES.map(([figure, gauge]) => series({ __name__: gauge }, it[figure])),
    series({ stowage_sample_time: 'true' }, it.measuredAtMs / 1000),
  ];
}
const answerOf = (result) =>
  JSON.stringify({ status: 'success', data: { resultType: 'vector', result } });

function expectSound(usages = new Map()) {
  for (const [key, { measuredAtMs, conflict, ...counts }] of usages) {
    expect(key).toMatch(/^[a-z0-9.-]+\/[a-z0-9.-]+$/);
    expect(measuredAtMs).toSatisfy((ms) => ms >= 0 && ms <= NOW);
    expect(Object.values(counts).filter((it) => it < 0n || it > 2n ** 64n)).toEqual([]);
  }
}

const otherPod = usage.map((it) => podOf('other', it));
const otherMetrics = usage.map((it) => metricsOf('other', it));
const otherSeries = usage.map((it) => seriesOf('other', it));
const summary = otherPod.map((pod) => JSON.stringify({ pods: [pod] }));

fuzz('a damaged pod in a summary spoils no other', usage, damaged(otherPod), (sound, odd) => {
  const usages = parseSummary(JSON.stringify({ pods: [odd, podOf('a-1', sound), odd] }), NOW);
  expect(usages.get('db/a-1')).toEqual(sound);
  expectSound(usages);
});

fuzz('a damaged line of metrics spoils no other', usage, mutated(otherMetrics), (sound, odd) => {
  const usages = parseMetrics(`${odd}\n${metricsOf('a-1', sound)}${odd}`, NOW);
  expect(usages.get('db/a-1')).toEqual({ ...sound, measuredAtMs: NOW });
  expectSound(usages);
});

fuzz('metrics that are cut short give no wrong figure', usage, fc.nat(30), (sound, cut) => {
  const text = metricsOf('a', sound);
  const read = parseMetrics(text.slice(0, text.length - cut), NOW).get('db/a');
  expect(read).toEqual(cut === 0 ? { ...sound, measuredAtMs: NOW } : undefined);
});

fuzz(
  'a damaged series from Prometheus spoils no other',
  usage,
  damaged(otherSeries),
  (sound, odd) => {
    const usages = parseQueryAnswer(answerOf([...odd, ...seriesOf('a-1', sound), ...odd]), NOW);
    expect(usages.get('db/a-1')).toEqual(sound);
    expectSound(usages);
  },
);

test('a label nested deeper than the stack spoils no other series', () => {
  const [sound] = fc.sample(usage, { seed: 1, numRuns: 1 });
  const answer = answerOf([{ metric: { deep: 'DEEP' } }, ...seriesOf('a', sound)]);
  const deep = '['.repeat(100_000) + ']'.repeat(100_000);
  expect(parseQueryAnswer(answer.replace('"DEEP"', deep), NOW).get('db/a')).toEqual(sound);
});

fuzz(
  'a damaged answer is refused, or gives sound figures',
  mutated(summary),
  mutated(otherSeries.map(answerOf)),
  (fromKubelet, fromPrometheus) => {
    expectSound(orRefused(() => parseSummary(fromKubelet, NOW), BadAnswerError));
    expectSound(orRefused(() => parseQueryAnswer(fromPrometheus, NOW)));
  },
);

const resize = fc.record({ atMs: pastMs, toBytes: count });
const recordIn = (text) => recordOf({ metadata: { annotations: { [GROWTH_RECORD]: text } } });
const record = fc
  .tuple(fc.array(resize, { maxLength: 3 }), usage)
  .map(([resizes, cause]) => recordWith({ resizes }, { atMs: NOW, toBytes: 1n << 30n }, cause));
const oddRecord = fc.oneof(
  mutated(record),
  damaged(record.map((it) => JSON.parse(it))).map((it) => JSON.stringify(it)),
);

fuzz('a record that was read can be added to and read again', oddRecord, usage, (text, cause) => {
  const read = orRefused(() => recordIn(text));
  if (!read) return;
  const last = { atMs: NOW, toBytes: 5n };
  const resizes = read.resizes.map((it) => ({ ...it, atMs: Math.ceil(it.atMs / 1000) * 1000 }));
  expect(recordIn(recordWith(read, last, cause))).toEqual({ resizes: [...resizes, last], cause });
});

test.each([
  ['a time without a zone', '00Z', '00'],
  ['a count past 64 bits', '"capacity":"', `"capacity":"${'9'.repeat(20)}`],
  ['a size that could not be written back', '"1Gi"', `"${'9'.repeat(90)}e99"`],
])('a record with %s is refused', (_, from, to) => {
  const [text] = fc.sample(record, { seed: 1, numRuns: 1 });
  expect(() => recordIn(text.replace(from, to))).toThrow(/Cannot read the annotation/);
});

const annotations = fc.dictionary(
  oneOf('storage_limit', 'threshold', 'inodes-threshold', 'increase').map((it) => AUTORESIZER + it),
  mutated(fc.oneof(share, quantity)),
  { maxKeys: 2 },
);

fuzz(
  'no annotation or record takes a claim past its policy’s limit',
  annotations,
  fc.option(oddRecord, { freq: 2, nil: '' }),
  (given, text) => {
    const policy = policyOf({ limit: '1Ti', budget: { resizes: 3, per: '1h' } });
    const facts = factsOf({ policy, annotations: { ...given, [GROWTH_RECORD]: text } });
    orRefused(() => rulesFor(facts));
    const { targetBytes = 1n << 40n } = planGrowth(facts);
    expect(targetBytes).toSatisfy((bytes) => bytes > 100n << 30n && bytes <= 1n << 40n);
  },
);

staysLinear('summaries', summary, (text) => parseSummary(text, NOW));
staysLinear('metrics', otherMetrics, (text) => parseMetrics(text, NOW));
staysLinear('Prometheus', otherSeries.map(answerOf), (text) => parseQueryAnswer(text, NOW));
staysLinear('records', record, recordIn);
