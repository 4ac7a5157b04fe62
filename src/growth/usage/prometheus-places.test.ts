import { expect, test } from 'vitest';
import { reconcilePlaces } from './prometheus-places.js';

const NOW = 1_800_000_000_000;

function place(labels, percent, { ageS = 0, size = 1000n, ...more } = {}) {
  const availableBytes = (size * BigInt(100 - percent)) / 100n;
  const usage = { capacityBytes: size, availableBytes, measuredAtMs: NOW - ageS * 1000, ...more };
  return { labels: new Map(Object.entries(labels)), usage };
}
const inBothOrders = (places) =>
  [places, places.toReversed()].map((ordered) => reconcilePlaces(ordered, NOW));

test.each([
  ['two scrapers', place({ replica: 'a' }, 90), place({ replica: 'b' }, 89, { ageS: 9 })],
  ['two nodes', place({ node: 'a' }, 83), place({ node: 'b' }, 76, { ageS: 9 })],
  ['a pod that has moved', place({ node: 'a' }, 97), place({ node: 'b' }, 5, { ageS: 180 })],
  ['two equal clusters', place({ cluster: 'a' }, 90), place({ cluster: 'b' }, 90, { ageS: 9 })],
  ['a cluster long gone', place({ cluster: 'a' }, 97), place({ cluster: 'b' }, 5, { ageS: 999 })],
  ['only old series', place({ node: 'a' }, 97, { ageS: 999 }), place({}, 5, { ageS: 2000 })],
  [
    'a scraper that drops inodes',
    place({ job: 'a' }, 50, { inodes: 9n, inodesFree: 0n }),
    place({ job: 'b' }, 50, { ageS: 9 }),
  ],
])('of %s, the newest counts', (_, newest, other) => {
  expect(inBothOrders([newest, other])).toEqual([newest.usage, newest.usage]);
});

test.each([
  ['two clusters', place({ cluster: 'a' }, 97, { ageS: 9 }), place({ cluster: 'b' }, 5)],
  ['two similar clusters', place({ cluster: 'a' }, 81), place({ cluster: 'b' }, 79)],
  ['a cluster that lags', place({ clusterName: 'a' }, 97), place({}, 5, { ageS: 240 })],
  [
    'clusters without names',
    place({ instance: 'a' }, 97),
    place({ instance: 'b' }, 5, { ageS: 60 }),
  ],
  ['two sizes', place({ site: 'a' }, 91), place({ site: 'b' }, 90, { size: 2000n })],
  [
    'two counts of inodes',
    place({ site: 'a' }, 5, { inodes: 100n, inodesFree: 1n }),
    place({ site: 'b' }, 6, { inodes: 100n, inodesFree: 90n }),
  ],
])('%s are a conflict, with the fullest figures', (_, fullest, other) => {
  const conflict = expect.stringContaining(`differ in ${[...fullest.labels.keys()][0]})`);
  const expected = { ...fullest.usage, measuredAtMs: NOW, conflict };
  expect(inBothOrders([fullest, other])).toEqual([expected, expected]);
});

test('a conflict names a few labels, the cluster’s first, and no value', () => {
  const labels = (value) => ({ d: value, c: value, b: value, k8s_cluster: value, a: 'same' });
  const [first, second] = inBothOrders([place(labels('one'), 5), place(labels('other'), 97)]);
  expect(first.conflict).toContain('(they differ in k8s_cluster, b, c),');
  expect(second).toEqual(first);
});
