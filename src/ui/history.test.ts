import { expect, test } from 'vitest';
import { History } from './history.js';

test('a long history stays small, and keeps its first and its newest point', () => {
  const history = new History();
  history.noteRequest('a', { requestBytes: 1 }, 0);
  for (let atMs = 0; atMs <= 10_000; atMs++)
    history.noteUse('a', { usedBytes: atMs, sizeBytes: 9 }, atMs);
  const times = history.pointsOf('a').map(({ atMs }) => atMs);
  expect([times[0], times.at(-1)]).toEqual([0, 10_000]);
  expect(times.length).toBeLessThanOrEqual(120);
  expect(Math.max(...times.slice(1).map((at, index) => at - times[index]))).toBeLessThan(500);
});

test('a changed request is a resize', () => {
  const history = new History();
  for (const [atMs, requestBytes] of [1, 1, 2].entries())
    history.noteRequest('a', { requestBytes }, atMs);
  expect(history.resizesOf('a')).toEqual([{ atMs: 2, toBytes: 2 }]);
});
