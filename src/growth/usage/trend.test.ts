import { expect, it } from 'vitest';
import { Trend, trendTimes } from './trend.js';

/** The rate after each measurement of three hours, under a lookahead of six. */
function ratesOf(usedAt: (second: number) => number) {
  const { windowMs, leastSpanMs } = trendTimes(6 * 3_600_000);
  const trend = new Trend(windowMs);
  return Array.from({ length: 360 }, (_, index) => {
    const usedBytes = BigInt(usedAt(index * 30));
    trend.add({
      measuredAtMs: index * 30_000,
      capacityBytes: 10n ** 12n,
      availableBytes: 0n,
      usedBytes,
    });
    return trend.bytesPerSecond(leastSpanMs);
  });
}

it('gives a steady rate after five minutes, and none before', () => {
  const rates = ratesOf((second) => 1000 * second);
  expect(new Set(rates.slice(0, 10))).toEqual(new Set([undefined]));
  expect(new Set(rates.slice(10))).toEqual(new Set([1000]));
});

it.each<[string, (second: number) => number]>([
  ['flat use', () => 5000],
  ['one jump', (second) => (second > 4000 ? 1e9 : 0)],
  ['a burst of ten minutes', (second) => 1e6 * Math.min(600, Math.max(0, second - 4000))],
  ['deletions', (second) => 1e9 - second],
])('sees no growth in %s', (_, usedAt) => {
  expect(ratesOf(usedAt).filter((rate = 0) => !(rate <= 0))).toEqual([]);
});

it('finds the rate again once a deletion has left the window', () => {
  expect(ratesOf((second) => 1000 * second + (second < 3000 ? 1e9 : 0)).at(-1)).toBe(1000);
});
