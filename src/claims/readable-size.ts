import type { Size } from './claim.js';

const SUFFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** For messages only: rounded to two decimals, like `10.2Gi`. */
export function readableBytes(bytes: bigint): string {
  const power = SUFFIXES.findLastIndex((_, index) => bytes >= 1024n ** BigInt(index + 1));
  if (power < 0) return `${bytes} bytes`;
  const amount = Number(bytes) / 1024 ** (power + 1);
  return `${Number(amount.toFixed(2))}${SUFFIXES[power] ?? ''}`;
}

/** The user's spelling, unless the API server turned it into one like `10952166604800m`. */
export function readableSize({ bytes, text }: Size): string {
  return /^\d{1,4}([KMGTPE]i|[kMGTPE])$/.test(text) ? text : readableBytes(bytes);
}

/** Rounded down, so that only a volume with no room left is 100% full. */
export function wholePercent(part: bigint, whole: bigint): number {
  return whole > 0n ? Number((part * 100n) / whole) : 0;
}
