import { hasEnded, isOnNode } from '../../../../claims/pods.js';
import type * as kinds from '../../../../kube/resources.js';
import { someOf, step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { fateOfData, retainSteps } from './reclaim.js';
import { eventsStep, objectStep } from '../steps.js';
import { DELETION_GRACE_MS } from './waiting.js';

type Claim = kinds.PersistentVolumeClaim;

const PROTECTION = 'kubernetes.io/pvc-protection';

const purposes = new Map([
  [PROTECTION, 'kube-controller-manager removes once no pod on a node names the claim'],
  [
    'snapshot.storage.kubernetes.io/pvc-as-source-protection',
    'the snapshot controller removes once every VolumeSnapshot of the claim is ready',
  ],
  [
    'provisioner.storage.kubernetes.io/cloning-protection',
    'the provisioner removes once every clone of the claim is bound',
  ],
]);

export function deletingClaimProblem(claim: Claim, snapshot: StorageSnapshot): Problem {
  const { name, namespace, finalizers = [], deletionTimestamp } = claim.metadata;
  // Any pod that has a node holds the claim, even one that has ended.
  const holders = finalizers.includes(PROTECTION)
    ? snapshot.podsNaming(claim).filter(isOnNode)
    : [];
  const staying = holders.filter(({ metadata }) => !metadata.deletionTimestamp);
  if (staying.length > 0) return heldBy(staying, claim, snapshot);

  const isOverdue = [
    deletionTimestamp,
    ...holders.map((it) => it.metadata.deletionTimestamp),
  ].every((time) => snapshot.ageMs(time) > DELETION_GRACE_MS);
  const pending = finalizers.filter(
    (it) => it !== PROTECTION || snapshot.seen.pods.covers(namespace),
  );
  const [holder] = holders;
  if (!isOverdue || pending.length === 0) {
    return {
      reason: 'Deleting',
      severity: 'Info',
      summary: `The claim ${name} is being deleted, and goes once no pod uses it.`,
      details: holder ? [`It is used by ${namesOf(holders)}.`] : pending.map(purposeOf),
      link: 'PersistentVolumeClaim',
      next: [eventsStep('pvc', claim)],
    };
  }
  const fault = { severity: 'Warning', link: 'PersistentVolumeClaim' } as const;
  if (holder) {
    const node = holder.spec?.nodeName ?? '';
    return {
      ...fault,
      reason: 'ClaimHeld',
      summary: `The claim ${name} stays Terminating, because the pod ${holder.metadata.name} on ${node} stays Terminating too.`,
      next: [
        objectStep('See what keeps the pod', ['describe', 'pod'], holder),
        step('See whether its node answers', 'kubectl', 'get', 'node', node),
      ],
    };
  }
  return {
    ...fault,
    reason: 'FinalizerPending',
    summary: `The claim ${name} stays Terminating, and waits for the finalizer ${pending.join(' and ')}.`,
    details: pending.map(purposeOf),
    next: [eventsStep('pvc', claim)],
  };
}

function heldBy(pods: readonly kinds.Pod[], claim: Claim, snapshot: StorageSnapshot): Problem {
  const { name, namespace = '' } = claim.metadata;
  const volume = snapshot.volumeOf(claim);
  const haveEnded = pods.every(hasEnded);
  const noun = `${haveEnded ? 'finished ' : ''}${pods.length > 1 ? 'pods' : 'pod'}`;
  const fate = claim.spec?.volumeName ? `, and ${fateOfData(volume)}` : '';
  const why = `Without the ${noun} the claim goes for good${fate}. If that is meant, delete the ${noun}`;
  return {
    reason: 'ClaimHeld',
    severity: 'Warning',
    summary: `The claim ${name} stays Terminating, because it is held by the ${noun} ${namesOf(pods)}.`,
    details: [
      haveEnded
        ? 'A pod holds its claims until it is deleted, even after it has ended.'
        : 'The deletion cannot be undone, and no new pod can use the claim. Copy what you need while a pod runs.',
    ],
    link: 'PersistentVolumeClaim',
    next: [
      ...retainSteps(volume),
      step(why, 'kubectl', 'delete', 'pod', ...pods.map((it) => it.metadata.name), '-n', namespace),
    ],
  };
}

function purposeOf(finalizer: string): string {
  const purpose = purposes.get(finalizer) ?? 'only the controller that added it should remove';
  return `It has the finalizer ${finalizer}, which ${purpose}.`;
}

function namesOf(pods: readonly kinds.Pod[]): string {
  return someOf(pods.map(({ metadata }) => metadata.name));
}
