import type { VolumeView } from '../inspect/views.js';
import type { Point, VolumeDetail } from './protocol.js';

const MOST_POINTS = 120;
const MOST_RESIZES = 50;

interface Series {
  /** Time, used and size in turn: one flat array, since there is one for each claim. */
  points: number[];
  gapMs: number;
  requestBytes: number;
  resizes: VolumeDetail['resizes'];
}

/** Each volume's use since this process started, thinned out as it gets longer. */
export class History {
  readonly #series = new Map<string, Series>();

  noteRequest(key: string, { requestBytes }: VolumeView, atMs: number): void {
    const series = this.#series.get(key) ?? { points: [], gapMs: 0, requestBytes, resizes: [] };
    this.#series.set(key, series);
    if (series.requestBytes === requestBytes) return;
    series.requestBytes = requestBytes;
    series.resizes = [...series.resizes, { atMs, toBytes: requestBytes }].slice(-MOST_RESIZES);
  }

  noteUse(key: string, { usedBytes, sizeBytes }: VolumeView, atMs: number): void {
    const series = this.#series.get(key);
    if (!series || usedBytes === undefined || sizeBytes === undefined) return;
    const { points } = series;
    // The newest point is replaced until it is far enough from the one before.
    if ((points.at(-3) ?? Infinity) - (points.at(-6) ?? -Infinity) < series.gapMs)
      points.length -= 3;
    points.push(atMs, usedBytes, sizeBytes);
    if (points.length <= 3 * MOST_POINTS) return;
    series.points = points.filter((_, index) => Math.floor(index / 3) % 2 === 0);
    series.gapMs = (2 * (atMs - (points[0] ?? atMs))) / MOST_POINTS;
  }

  forget(key: string): void {
    this.#series.delete(key);
  }

  pointsOf(key: string): Point[] {
    const points = this.#series.get(key)?.points ?? [];
    return Array.from({ length: points.length / 3 }, (_, index) => {
      const [atMs = 0, usedBytes = 0, sizeBytes = 0] = points.slice(3 * index, 3 * index + 3);
      return { atMs, usedBytes, sizeBytes };
    });
  }

  /** The changes of its request that this process has seen. */
  resizesOf(key: string): VolumeDetail['resizes'] {
    return this.#series.get(key)?.resizes ?? [];
  }
}
