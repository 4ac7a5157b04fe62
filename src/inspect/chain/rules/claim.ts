import type * as kinds from '../../../kube/resources.js';
import type { StorageSnapshot } from '../snapshot.js';
import { worstFirst, type Problem } from '../trouble.js';
import { deletingClaimProblem } from './binding/deleting-claim.js';
import { lostProblem } from './binding/lost.js';
import { absentClaimProblem } from './binding/missing-claim.js';
import { unboundProblem } from './binding/unbound.js';

/** It answers for every claim but one that is bound to its volume and is not being deleted. */
export function claimProblem(
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (claim.metadata.deletionTimestamp) return deletingClaimProblem(claim, snapshot);
  const phase = claim.status?.phase;
  return phase === 'Bound' || phase === 'Lost'
    ? lostProblem(claim, snapshot)
    : unboundProblem(claim, snapshot);
}

/** The worst of the pod's claims that are not there for it. */
export function missingClaimProblem(
  pod: kinds.Pod,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (pod.metadata.deletionTimestamp) return undefined;
  return (pod.spec?.volumes ?? [])
    .flatMap((volume) => absentClaimProblem(pod, volume, snapshot) ?? [])
    .sort(worstFirst)[0];
}
