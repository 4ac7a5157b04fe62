import type { Usage } from './usage.js';

const MOST_POINTS = 24;
const FEWEST_POINTS = 4;

/** How fast one file system fills, from the last stretch of its measurements. */
export class Trend {
  readonly #windowMs: number;
  /** Times and bytes in turn, oldest first: one flat array, since there is one for each claim. */
  #points: number[] = [];

  constructor(windowMs: number) {
    this.#windowMs = windowMs;
  }

  add({ measuredAtMs, capacityBytes, availableBytes, usedBytes }: Usage): void {
    const points = this.#points;
    if (measuredAtMs <= (points.at(-2) ?? -Infinity)) return;
    // The newest point is replaced until it is far enough from the one before.
    const lastGapMs = (points.at(-2) ?? Infinity) - (points.at(-4) ?? -Infinity);
    if (points.length > 2 * FEWEST_POINTS && lastGapMs < this.#windowMs / MOST_POINTS)
      points.length -= 2;
    points.push(measuredAtMs, Number(usedBytes ?? capacityBytes - availableBytes));
    const firstKept = points.findIndex(
      (at, index) => index % 2 === 0 && at >= measuredAtMs - this.#windowMs,
    );
    const dropped = Math.min(firstKept, Math.max(0, points.length - 2 * FEWEST_POINTS));
    if (dropped > 0) this.#points = points.slice(dropped);
  }

  /**
   * Bytes a second, or `undefined` before the measurements span `leastSpanMs`. It is the lowest of
   * the rates in the thirds of their time. One burst makes no trend, as it would across two halves.
   */
  bytesPerSecond(leastSpanMs = 0): number | undefined {
    const points = this.#points;
    const last = points.length - 2;
    const [start = 0, end = 0] = [points[0], points[last]];
    if (points.length < 2 * FEWEST_POINTS || end - start < leastSpanMs) return undefined;
    const indexAt = (share: number): number =>
      points.findIndex((at, index) => index % 2 === 0 && at >= start + share * (end - start));
    const first = Math.min(indexAt(1 / 3), last - 4);
    const second = Math.max(first + 2, Math.min(indexAt(2 / 3), last - 2));
    const rate = (from: number, to: number): number =>
      (1000 * ((points[to + 1] ?? 0) - (points[from + 1] ?? 0))) /
      ((points[to] ?? 0) - (points[from] ?? 0));
    return Math.min(rate(0, first), rate(first, second), rate(second, last));
  }
}

/** How much history a lookahead uses, and how much it needs before it counts. */
export function trendTimes(lookaheadMs: number): { windowMs: number; leastSpanMs: number } {
  return { windowMs: lookaheadMs / 6, leastSpanMs: lookaheadMs / 72 };
}
