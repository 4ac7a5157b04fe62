import type { Point } from '../../src/ui/protocol.js';

/** A pause in the measurements counts if it is this many times the spacing on both sides of it. */
const PAUSE_RATIO = 4;
const SHORTEST_PAUSE_MS = 5 * 60_000;

/** The earlier history, up to where this process's own begins. */
export function joined(past: readonly Point[], own: readonly Point[]): Point[] {
  const startMs = own[0]?.atMs ?? Infinity;
  return [...past.filter(({ atMs }) => atMs < startMs), ...own];
}

/** Splits the points where nothing was measured, so that no line claims to know that time. */
export function stretchesOf(points: readonly Point[]): Point[][] {
  const gapBefore = (at: number): number =>
    (points[at]?.atMs ?? NaN) - (points[at - 1]?.atMs ?? NaN) || 0;
  const stretches: Point[][] = [];
  for (const [at, point] of points.entries()) {
    const usual = Math.max(gapBefore(at - 1), gapBefore(at + 1));
    const isPause = usual > 0 && gapBefore(at) > Math.max(SHORTEST_PAUSE_MS, PAUSE_RATIO * usual);
    if (at === 0 || isPause) stretches.push([]);
    stretches.at(-1)?.push(point);
  }
  return stretches;
}
