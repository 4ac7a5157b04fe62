import type { PersistentVolumeClaim } from '../kube/resources.js';
import { capacityOf, requestOf } from './claim.js';

/**
 * Whether a resize is in flight, which is so from the request until the capacity has reached it.
 *
 * @throws UserError if a size cannot be read.
 */
export function isResizing(claim: PersistentVolumeClaim): boolean {
  return requestOf(claim).bytes > capacityOf(claim).bytes;
}

/** Whether the claim is bound and is resizing, or has a size that cannot be read. */
export function asksForMore(claim: PersistentVolumeClaim): boolean {
  if (claim.status?.phase !== 'Bound') return false;
  // Nearly every claim is at rest with equal spellings, which saves parsing them.
  if (claim.spec?.resources?.requests?.storage === claim.status.capacity?.storage) return false;
  try {
    return isResizing(claim);
  } catch {
    return true; // The plan will say what is wrong with it.
  }
}
