// How the commands and the page write the figures of a view, so that they never differ.
import { readableBytes, readableSize, wholePercent } from '../claims/readable-size.js';
import { formatQuantity } from '../kube/quantity.js';
import type { VolumeView } from './views.js';

export function sizeText(bytes: number): string {
  return readableBytes(BigInt(Math.round(bytes)));
}

/** For a size that someone asked for, which `explain` leaves as `6000Gi`. */
export function quantityText(count: number): string {
  const bytes = BigInt(Math.round(count));
  return readableSize({ bytes, text: formatQuantity(bytes) });
}

export function percentFull({
  usedBytes = 0,
  sizeBytes = 0,
}: Pick<VolumeView, 'usedBytes' | 'sizeBytes'>): number {
  return wholePercent(BigInt(Math.round(usedBytes)), BigInt(Math.round(sizeBytes)));
}
