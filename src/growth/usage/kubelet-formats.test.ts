import { expect, test } from 'vitest';
import { summaryOf } from '../../../test/support/kubelets.js';
import { parseMetrics, parseSummary } from './kubelet-formats.js';
import { kubeletUrl } from './kubelet.js';

const SAMPLED = Date.UTC(2025, 0, 1);
const NOW = SAMPLED + 60_000;
const parsed = (...volumes) => Object.fromEntries(parseSummary(summaryOf(...volumes), NOW));

test('a summary gives each claim’s figures, with the sample’s time', () => {
  expect(parsed({ name: 'a', usedBytes: 550, inodes: 9, inodesFree: 0 })).toEqual({
    'db/a': {
      capacityBytes: 1000n,
      availableBytes: 400n,
      usedBytes: 550n,
      inodes: 9n,
      inodesFree: 0n,
      measuredAtMs: SAMPLED,
    },
  });
});

test.each([
  { availableBytes: undefined },
  { availableBytes: null },
  { availableBytes: '' },
  { availableBytes: -1 },
  { availableBytes: 0.5 },
  { capacityBytes: 1e30 },
  { capacityBytes: [1] },
  { time: 'soon' },
  { time: null },
  { time: '0001-01-01T00:00:00Z' },
  { pvcRef: 7 },
  { name: 'x/y' },
  { namespace: '' },
])('an entry with %j is left out, and the rest is kept', (fields) => {
  expect(Object.keys(parsed({ name: 'bad', ...fields }, { name: 'good' }))).toEqual(['db/good']);
});

test('counts up to 2^64 are read', () => {
  const text = summaryOf({ name: 'a', capacityBytes: 2 ** 63, inodes: 77, inodesFree: 1 });
  const usage = parseSummary(text.replace(':77,', ':18446744073709551615,'), NOW).get('db/a');
  expect(usage).toMatchObject({ capacityBytes: 2n ** 63n, inodes: 2n ** 64n });
});

test('of a claim in several pods the newest sample counts, and none is from the future', () => {
  const newer = { name: 'a', time: '2099-01-01T00:00:00Z', availableBytes: 1 };
  expect(parsed({ name: 'a' }, newer, { name: 'a' })['db/a']).toMatchObject({
    availableBytes: 1n,
    measuredAtMs: NOW,
  });
});

test('metrics are read in any order of labels, and in exponent form', () => {
  const text = `# TYPE kubelet_volume_stats_capacity_bytes gauge
kubelet_volume_stats_capacity_bytes{namespace="db",persistentvolumeclaim="a"} 1.073741824e+09\r
kubelet_volume_stats_available_bytes{persistentvolumeclaim="a",namespace="db"} 0
kubelet_volume_stats_inodes{namespace="db",persistentvolumeclaim="a"} 5
kubelet_volume_stats_capacity_bytes{namespace="db",persistentvolumeclaim="b"} 1
kubelet_volume_stats_available_bytes{namespace="db",persistentvolumeclaim="b"} NaN
kubelet_volume_stats_available_bytes{namespace=`;
  expect(Object.fromEntries(parseMetrics(text, NOW))).toEqual({
    'db/a': { capacityBytes: 2n ** 30n, availableBytes: 0n, measuredAtMs: NOW },
  });
});

test.each([parseSummary, parseMetrics])('%o refuses a web page', (parse) => {
  expect(() => parse('<html>', NOW)).toThrow(/something other than/);
});

const nodeAt = (addresses, Port = 10250) => ({
  status: {
    addresses: Object.entries(addresses).map(([type, address]) => ({ type, address })),
    daemonEndpoints: { kubeletEndpoint: { Port } },
  },
});

test.each([
  [{ Hostname: 'localhost', InternalIP: '127.0.0.1' }, 'https://127.0.0.1:10250'],
  [{ InternalIP: '::1' }, 'https://[::1]:10250'],
  [{ InternalIP: 'localhost/path?', Hostname: 'localhost' }, 'https://localhost:10250'],
])('the addresses %j give %s', (addresses, url) => expect(kubeletUrl(nodeAt(addresses))).toBe(url));

test.each([{}, nodeAt({}), nodeAt({ Hostname: 'localhost' }, 0)])('%j gives no URL', (node) => {
  expect(() => kubeletUrl(node)).toThrow(/no address and port/);
});
