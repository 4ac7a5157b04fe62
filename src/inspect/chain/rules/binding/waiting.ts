import { hasEnded } from '../../../../claims/pods.js';
import type * as kinds from '../../../../kube/resources.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { eventsStep } from '../steps.js';

/** For a controller that answers within seconds when it runs. */
export const GRACE_MS = 120_000;
/** For a deletion, which first waits for an unmount and a detach. */
export const DELETION_GRACE_MS = 300_000;

export function waitingPodsOf(
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): kinds.Pod[] {
  return snapshot.podsNaming(claim).filter((it) => !hasEnded(it) && !it.metadata.deletionTimestamp);
}

/** A claim without a volume stops a workload only if one wants it. */
export function severityOf(
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): 'Critical' | 'Warning' {
  return waitingPodsOf(claim, snapshot).length > 0 ? 'Critical' : 'Warning';
}

/** An ordinary wait. `what` ends the sentence "The claim NAME ...". */
export function notBound(
  claim: kinds.PersistentVolumeClaim,
  what: string,
  more: Pick<Problem, 'link' | 'details'> = {},
): Problem {
  return {
    reason: 'NotBound',
    severity: 'Info',
    summary: `The claim ${claim.metadata.name} ${what}.`,
    link: 'PersistentVolumeClaim',
    next: [eventsStep('pvc', claim)],
    ...more,
  };
}
