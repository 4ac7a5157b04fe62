import { expect, test } from 'vitest';
import { History } from './history.js';

const claim = { metadata: { name: 'a', uid: '1' } };

test('a long history stays small, and keeps its first and its newest point', () => {
  const history = new History();
  history.noteRequest(claim, { requestBytes: 1 }, 0);
  for (let atMs = 0; atMs <= 10_000; atMs++)
    history.noteUse('a', { usedBytes: atMs, sizeBytes: 9 }, atMs);
  const times = history.pointsOf('a').map(({ atMs }) => atMs);
  expect([times[0], times.at(-1)]).toEqual([0, 10_000]);
  expect(times.length).toBeLessThanOrEqual(120);
  expect(Math.max(...times.slice(1).map((at, index) => at - times[index]))).toBeLessThan(500);
});

test('a changed request is noted, and a new claim of the same name inherits nothing', () => {
  const history = new History();
  for (const [atMs, requestBytes] of [1, 1, 2].entries())
    history.noteRequest(claim, { requestBytes, capacityBytes: 1 }, atMs);
  history.noteUse('a', { usedBytes: 1, sizeBytes: 9 }, 2);
  expect(history.requestsOf('a')).toMatchObject([{ atMs: 2, fromBytes: 1, toBytes: 2 }]);

  history.noteRequest({ metadata: { name: 'a', uid: '2' } }, { requestBytes: 5 }, 3);
  expect([history.requestsOf('a'), history.pointsOf('a')]).toEqual([[], []]);
});
