import { fieldsOf, itemsOf } from '../usage/figures.js';
import { resultOf } from '../usage/prometheus-query.js';
import type { HeadroomAnswer } from './headroom.js';

/** Reads the answer to an instant query. Of several series the least counts. */
export function parseHeadroomAnswer(text: string, askedAtMs: number): HeadroomAnswer {
  const { resultType, result } = resultOf(text, ['scalar', 'vector', 'matrix', 'string']);
  if (resultType === 'matrix' || resultType === 'string') {
    return { atMs: askedAtMs, problem: 'WrongType' };
  }
  const samples =
    resultType === 'scalar' ? [result] : itemsOf(result).map((it) => fieldsOf(it).value);
  if (samples.length === 0) return { atMs: askedAtMs, problem: 'Empty' };
  let least = Infinity;
  // A cache on the way may give an old answer, and a clock that is ahead makes none newer.
  let atMs = askedAtMs;
  for (const [seconds, figure] of samples.map(itemsOf)) {
    const bytes = typeof figure === 'string' && figure.trim() !== '' ? Number(figure) : NaN;
    if (!Number.isFinite(bytes)) return { atMs: askedAtMs, problem: 'NotANumber' };
    least = Math.min(least, bytes);
    if (typeof seconds === 'number') atMs = Math.min(atMs, Math.round(seconds * 1000));
  }
  return { atMs, freeBytes: BigInt(Math.floor(Math.max(least, 0))) };
}
