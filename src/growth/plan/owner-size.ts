import { timestamp } from '../../base/clock.js';
import { member } from '../../base/json.js';
import { requestOf } from '../../claims/claim.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { larger } from '../policy/amount.js';

/**
 * The size that Stowage asks of the claim's owner, as JSON. It is on the claim, because operators
 * copy their own annotations to pods, which restarts them.
 */
export const OWNER_SIZE = 'stowage.dev/owner-size';

export interface OwnerSize {
  readonly bytes: bigint;
  readonly atMs: number;
  /** Whether the owner has had this size. One that has less after that was reverted. */
  readonly isWritten: boolean;
}

/** A note that is damaged, or was copied from another claim, asks for nothing. */
export function ownerSizeOf({ metadata }: PersistentVolumeClaim): OwnerSize | undefined {
  const text = metadata.annotations?.[OWNER_SIZE];
  if (!text) return undefined;
  try {
    const stored: unknown = JSON.parse(text);
    const [size, at] = [member(stored, 'size'), member(stored, 'at')];
    if (member(stored, 'uid') !== metadata.uid) return undefined;
    if (typeof size !== 'string' || typeof at !== 'string') return undefined;
    const isWritten = member(stored, 'written') === true;
    return { bytes: parseQuantity(size), atMs: Date.parse(at) || 0, isWritten };
  } catch {
    return undefined;
  }
}

export function ownerSizeAnnotation(
  { metadata: { uid } }: PersistentVolumeClaim,
  { bytes, atMs, isWritten }: OwnerSize,
): Record<string, string> {
  const stored = { size: formatQuantity(bytes), at: timestamp(atMs), written: isWritten, uid };
  return { [OWNER_SIZE]: JSON.stringify(stored) };
}

/** The claim's request, or the one that its owner is about to give it. */
export function committedBytes(claim: PersistentVolumeClaim): bigint {
  return larger(requestOf(claim).bytes, ownerSizeOf(claim)?.bytes ?? 0n);
}
