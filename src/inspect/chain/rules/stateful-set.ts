import { keyOf } from '../../../kube/object.js';
import type * as kinds from '../../../kube/resources.js';
import { Moves } from '../../move/moves.js';
import type { StorageSnapshot } from '../snapshot.js';
import { needsAction, type Problem } from '../trouble.js';
import { deletingClaimProblem } from './binding/deleting-claim.js';
import { overQuotaProblem } from './binding/over-quota.js';
import { eventsStep } from './steps.js';
import { claimNotCreated, waitingForClaim } from './binding/uncreated.js';
import { GRACE_MS } from './binding/waiting.js';

/** A claim that keeps the set from making a pod. It makes a replica's claims before the pod. */
export function statefulSetProblem(
  statefulSet: kinds.StatefulSet,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const { metadata, spec } = statefulSet;
  const { namespace } = metadata;
  const { pods, claims } = snapshot.seen;
  if (!spec?.volumeClaimTemplates?.length || metadata.deletionTimestamp) return undefined;
  if (!pods.covers(namespace) || !claims.covers(namespace)) return undefined;
  for (let position = 0; position < (spec.replicas ?? 1); position++) {
    const podName = `${metadata.name}-${(spec.ordinals?.start ?? 0) + position}`;
    if (pods.get(keyOf({ namespace, name: podName }))) continue;
    const wanted = spec.volumeClaimTemplates.map((template) => {
      const ref = { namespace, name: `${template.metadata?.name ?? ''}-${podName}` };
      return { template, ref, claim: claims.get(keyOf(ref)) };
    });
    // The hold is why this pod is missing, and the move says so itself.
    if (wanted.some(({ ref }) => snapshot.index(Moves.of).isHeld(ref))) {
      if (spec.podManagementPolicy === 'Parallel') continue;
      break;
    }
    const [deleting] = wanted.flatMap(({ claim }) =>
      claim?.metadata.deletionTimestamp ? claim : [],
    );
    if (deleting) return awaitsDeletion(deleting, podName, snapshot);
    const missing = wanted.filter(({ claim }) => !claim);
    if (missing[0]) {
      const [overQuota] = missing.flatMap(
        ({ template, ref }) => overQuotaProblem(template, ref, podName, snapshot) ?? [],
      );
      // Before the replica's turn, a quota is sure to refuse it, but does not stop it yet.
      if (!isTurnOf(position, statefulSet))
        return overQuota && { ...overQuota, severity: 'Warning' };
      return overQuota ?? notCreated(missing[0].ref.name, podName, statefulSet, snapshot);
    }
    // Its claims exist, so storage is not what keeps this pod, nor those behind it.
    if (spec.podManagementPolicy !== 'Parallel') break;
  }
  return undefined;
}

function isTurnOf(position: number, { spec, status }: kinds.StatefulSet): boolean {
  return spec?.podManagementPolicy === 'Parallel' || (status?.availableReplicas ?? 0) >= position;
}

function awaitsDeletion(
  claim: kinds.PersistentVolumeClaim,
  podName: string,
  snapshot: StorageSnapshot,
): Problem {
  const problem = deletingClaimProblem(claim, snapshot);
  return {
    ...problem,
    severity: needsAction(problem) ? 'Critical' : 'Info',
    summary: `The pod ${podName} cannot be created while its claim ${claim.metadata.name} is Terminating.`,
    details: [problem.summary, ...(problem.details ?? [])],
    claims: [claim.metadata.name],
  };
}

function notCreated(
  name: string,
  podName: string,
  statefulSet: kinds.StatefulSet,
  snapshot: StorageSnapshot,
): Problem {
  const { creationTimestamp, generation = 0 } = statefulSet.metadata;
  // The controller records a generation only after it has tried to make the claims.
  const isUntried = (statefulSet.status?.observedGeneration ?? 0) < generation;
  return isUntried || snapshot.ageMs(creationTimestamp) <= GRACE_MS
    ? waitingForClaim(name, podName)
    : claimNotCreated(name, podName, eventsStep('sts', statefulSet));
}
