// How the commands and the page write the figures of a view, so that they never differ.
import { readableBytes, wholePercent } from '../claims/readable-size.js';
import type { VolumeView } from './views.js';

export function sizeText(bytes: number): string {
  return readableBytes(BigInt(Math.round(bytes)));
}

export function percentFull({
  usedBytes = 0,
  sizeBytes = 0,
}: Pick<VolumeView, 'usedBytes' | 'sizeBytes'>): number {
  return wholePercent(BigInt(Math.round(usedBytes)), BigInt(Math.round(sizeBytes)));
}
