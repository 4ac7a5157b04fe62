import type { VolumeView } from '../inspect/views.js';
import { keyOf } from '../kube/object.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Point } from './protocol.js';
import { isRefused, type SeenRequest } from './resizes.js';

const MOST_POINTS = 120;
const MOST_REQUESTS = 50;

interface Series {
  readonly uid: string | undefined;
  /** Time, used and size in turn: one flat array, since there is one for each claim. */
  points: number[];
  gapMs: number;
  requestBytes: number;
  capacityBytes: number;
  requests: readonly SeenRequest[];
}

/** Each volume's use and requests since this process started, thinned out as they get longer. */
export class History {
  readonly #series = new Map<string, Series>();

  noteRequest(claim: PersistentVolumeClaim, volume: VolumeView, atMs: number): void {
    const { requestBytes, capacityBytes, resizingSince } = volume;
    const series = this.#seriesOf(claim, volume);
    const isFoundOpen = series.requests.length === 0 && resizingSince !== undefined;
    if (series.requestBytes !== requestBytes || isFoundOpen) {
      const isNew = series.requestBytes !== requestBytes;
      const request = {
        atMs: isNew ? atMs : Date.parse(resizingSince ?? ''),
        fromBytes: series.capacityBytes,
        toBytes: requestBytes,
        isRefused: false,
      };
      series.requests = [...series.requests, request].slice(-MOST_REQUESTS);
    }
    const last = series.requests.at(-1);
    if (last && isRefused(claim)) last.isRefused = true;
    Object.assign(series, { requestBytes, capacityBytes });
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

  keepOnly(exists: (key: string) => boolean): void {
    for (const key of this.#series.keys()) if (!exists(key)) this.#series.delete(key);
  }

  pointsOf(key: string): Point[] {
    const points = this.#series.get(key)?.points ?? [];
    return Array.from({ length: points.length / 3 }, (_, index) => {
      const [atMs = 0, usedBytes = 0, sizeBytes = 0] = points.slice(3 * index, 3 * index + 3);
      return { atMs, usedBytes, sizeBytes };
    });
  }

  requestsOf(key: string): readonly SeenRequest[] {
    return this.#series.get(key)?.requests ?? [];
  }

  /** A new claim under an old name starts afresh. */
  #seriesOf(claim: PersistentVolumeClaim, { requestBytes, capacityBytes }: VolumeView): Series {
    const { uid } = claim.metadata;
    const known = this.#series.get(keyOf(claim));
    if (known && known.uid === uid) return known;
    const series = { uid, points: [], gapMs: 0, requestBytes, capacityBytes, requests: [] };
    this.#series.set(keyOf(claim), series);
    return series;
  }
}
