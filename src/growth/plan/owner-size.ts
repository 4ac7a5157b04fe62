import { timestamp } from '../../base/clock.js';
import { unlessMalformed } from '../../base/errors.js';
import { member } from '../../base/json.js';
import { requestOf } from '../../claims/claim.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { larger, smaller } from '../policy/amount.js';
import { policyRules, type RuleFacts } from '../policy/rules.js';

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
  /** Whether the claim's own request was raised to it. If that is lower now, a user has taken it back. */
  readonly isRequested: boolean;
}

/** A note that is damaged, was copied from another claim or was taken back asks for nothing. */
export function ownerSizeOf(claim: PersistentVolumeClaim): OwnerSize | undefined {
  const { metadata } = claim;
  const text = metadata.annotations?.[OWNER_SIZE];
  if (!text) return undefined;
  try {
    const stored: unknown = JSON.parse(text);
    const [size, at] = [member(stored, 'size'), member(stored, 'at')];
    if (member(stored, 'uid') !== metadata.uid) return undefined;
    if (typeof size !== 'string' || typeof at !== 'string') return undefined;
    const isWritten = member(stored, 'written') === true;
    const [bytes, isRequested] = [parseQuantity(size), member(stored, 'requested') === true];
    if (isRequested && requestOf(claim).bytes < bytes) return undefined;
    return { bytes, atMs: Date.parse(at) || 0, isWritten, isRequested };
  } catch {
    return undefined;
  }
}

export function ownerSizeAnnotation(
  { metadata: { uid } }: PersistentVolumeClaim,
  { bytes, atMs, isWritten, isRequested: requested }: OwnerSize,
): Record<string, string> {
  const stored = {
    size: formatQuantity(bytes),
    at: timestamp(atMs),
    written: isWritten,
    requested,
    uid,
  };
  return { [OWNER_SIZE]: JSON.stringify(stored) };
}

/** The claim's request, or the one that its owner is about to give it. */
export function committedBytes({ claim, policy }: Pick<RuleFacts, 'claim' | 'policy'>): bigint {
  const request = requestOf(claim).bytes;
  const asked = policy?.spec.owners === 'Update' && ownerSizeOf(claim);
  if (!asked) return request;
  // Whoever can annotate a claim must not be able to use up a total with that.
  const limitBytes = unlessMalformed(() => policyRules(policy).limitBytes) ?? 0n;
  return larger(request, smaller(asked.bytes, limitBytes));
}
