import { capacityOf, resizeStartOf } from '../../claims/claim.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { createdAtMs, recordOf } from './record.js';

export const STUCK_AFTER_MS = 3_600_000;

/** When the resize in flight began, if the claim says. */
export function resizingSinceMs(claim: PersistentVolumeClaim): number | undefined {
  const last = recordOf(claim).resizes.at(-1);
  // A restore copies the record to a claim that never had that resize.
  const isOwn = last && last.toBytes > capacityOf(claim).bytes && last.atMs >= createdAtMs(claim);
  return isOwn ? last.atMs : resizeStartOf(claim);
}
