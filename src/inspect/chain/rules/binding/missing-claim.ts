import type { PersistentVolumeClaimTemplate, Volume } from 'kubernetes-types/core/v1.js';
import { claimNameOf } from '../../../../claims/pods.js';
import { controllerOf, keyOf } from '../../../../kube/object.js';
import type { Pod } from '../../../../kube/resources.js';
import { step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { overQuotaProblem } from './over-quota.js';
import { eventsStep, objectStep } from '../steps.js';
import { claimNotCreated, waitingForClaim } from './uncreated.js';
import { GRACE_MS } from './waiting.js';

/** If the claim behind one of a pod's volumes is not there for it. */
export function absentClaimProblem(
  pod: Pod,
  volume: Volume,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const { namespace = '', name: podName, uid, creationTimestamp } = pod.metadata;
  const name = claimNameOf(pod, volume);
  if (name === undefined) return undefined;
  const claim = snapshot.seen.claims.get(keyOf({ namespace, name }));
  if (claim && (!volume.ephemeral || controllerOf(claim)?.uid === uid)) return undefined;
  if (!claim && !snapshot.seen.claims.covers(namespace)) return undefined;

  const template = volume.ephemeral?.volumeClaimTemplate ?? templateInSet(pod, name, snapshot);
  const overQuota =
    !claim && template && overQuotaProblem(template, { namespace, name }, podName, snapshot);
  if (overQuota) return overQuota;
  const about = { link: 'PersistentVolumeClaim', claims: [name] } as const;
  const isComing = template && snapshot.ageMs(creationTimestamp) <= GRACE_MS;
  if (isComing || pod.spec?.schedulingGates?.length) return waitingForClaim(name, podName);
  if (claim) {
    return {
      ...about,
      reason: 'ClaimNameTaken',
      severity: 'Critical',
      summary: `The pod ${podName} needs the name ${name} for the claim of its ephemeral volume, and a claim that it does not own has that name.`,
      details: ['Give the pod or its volume another name, unless that claim is about to go.'],
      next: [objectStep('See whose claim that is', ['describe', 'pvc'], claim)],
    };
  }
  if (template) return claimNotCreated(name, podName, eventsStep('pod', pod));
  return {
    ...about,
    reason: 'ClaimMissing',
    // A pod that runs keeps the volume that it has mounted.
    severity: pod.status?.phase === 'Running' ? 'Warning' : 'Critical',
    summary: `The pod ${podName} names the claim ${name}, which does not exist in the namespace ${namespace}.`,
    next: [
      step(
        'Create that claim, or name one of these in the pod',
        'kubectl',
        'get',
        'pvc',
        '-n',
        namespace,
      ),
    ],
  };
}

/** A StatefulSet makes the claims of a Pending pod again. */
function templateInSet(
  pod: Pod,
  claimName: string,
  { seen }: StorageSnapshot,
): Partial<PersistentVolumeClaimTemplate> | undefined {
  const { namespace, name } = pod.metadata;
  const owner = controllerOf(pod);
  if (owner?.kind !== 'StatefulSet' || pod.status?.phase === 'Running') return undefined;
  return seen.statefulSets
    .get(keyOf({ namespace, name: owner.name }))
    ?.spec?.volumeClaimTemplates?.find((it) => `${it.metadata?.name ?? ''}-${name}` === claimName);
}
