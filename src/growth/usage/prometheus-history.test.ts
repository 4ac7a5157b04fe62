import { expect, test } from 'vitest';
import { gaugesOf, startPrometheus } from '../../../test/support/prometheus.js';
import { systemClock } from '../../base/clock.js';
import { historyQuery, readUsageHistory } from './prometheus-history.js';

const HOUR_S = 3600;

test('names stay text in the query', () => {
  const query = historyQuery({ metadata: { namespace: 'a', name: 'x"} or up{b="\\' } }, undefined);
  expect(query).toContain(String.raw`persistentvolumeclaim="x\"} or up{b=\"\\"}`);
  expect(query).not.toContain('x"}');
});

test('a real Prometheus gives one claim’s history, and not its namesakes’', async (context) => {
  const nowS = Math.floor(Date.now() / 1000);
  const createdS = nowS - 10 * HOUR_S;
  /** A sample every two minutes, of a file system of 1000 bytes. */
  const series = (labels, fromS, toS, usedAt) => {
    const times = Array.from({ length: (toS - fromS) / 120 }, (_, at) => fromS + 120 * at);
    const all = { persistentvolumeclaim: 'data', cluster: 'prod', ...labels };
    return [
      ...times.map((atS) => gaugesOf(all, { capacity_bytes: 1000 }, atS)),
      ...times.map((atS) => gaugesOf(all, { available_bytes: 1000 - usedAt(atS) }, atS)),
    ].join('');
  };
  const [startS, movedS, endS] = [12, 7, 4].map((hours) => nowS - hours * HOUR_S);
  const growing = (atS) => 100 + (atS - createdS) / 120;
  const history = [
    series({ namespace: 'shop', node: 'old' }, startS, createdS, () => 999),
    series({ namespace: 'shop', node: 'a' }, createdS + 600, movedS, growing),
    series({ namespace: 'kube-system', exported_namespace: 'shop' }, movedS, endS, growing),
    series({ namespace: 'other' }, startS, endS, () => 998),
    series({ namespace: 'shop', exported_namespace: 'other' }, startS, endS, () => 997),
    series({ namespace: 'shop', cluster: 'test' }, startS, endS, () => 996),
  ].join('');
  const scraped = gaugesOf({ persistentvolumeclaim: 'other' }, { capacity_bytes: 1 });
  const url = await startPrometheus(context, () => scraped, { history });
  const creationTimestamp = new Date(createdS * 1000).toISOString();
  const read = (name, selector) => {
    const claim = { metadata: { namespace: 'shop', name, creationTimestamp } };
    return readUsageHistory(systemClock, { prometheus: { url }, selector }, claim, context.signal);
  };

  const usages = await read('data', 'cluster=prod');
  const used = usages.map(({ availableBytes }) => 1000 - Number(availableBytes));
  expect(used).toEqual(usages.map(({ measuredAtMs }) => growing(measuredAtMs / 1000)));
  expect(used.length).toBeGreaterThan(100);
  expect([used[0] <= 106, used.at(-1)]).toEqual([true, 279]);

  expect((await read('data', undefined)).some(({ conflict }) => conflict)).toBe(true);
  expect(await read('x"} or up{b="', undefined)).toEqual([]);
});
