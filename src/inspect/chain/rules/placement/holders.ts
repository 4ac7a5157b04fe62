import { indexBy } from '../../../../base/groups.js';
import { claimsUsedBy } from '../../../../claims/pods.js';
import { keyOf } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { step, type Step } from '../../../claim/finding.js';
import { workloadOf, type StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { ORDINARY_WAIT_MS } from './attachments.js';

// The pods that keep a claim from another pod.

type Claim = kinds.PersistentVolumeClaim;

const RECREATE = JSON.stringify({ spec: { strategy: { type: 'Recreate', rollingUpdate: null } } });

/** A pod that uses the claim on this node, or on any. One that is to stay counts before one that terminates. */
export function holderOf(
  claim: Claim,
  nodeName: string | undefined,
  snapshot: StorageSnapshot,
): kinds.Pod | undefined {
  const holders = snapshot.index(byClaimAndNode).get(`${keyOf(claim)} ${nodeName ?? ''}`);
  return holders?.find(({ metadata }) => !metadata.deletionTimestamp) ?? holders?.[0];
}

function byClaimAndNode({ seen }: StorageSnapshot): Map<string, kinds.Pod[]> {
  return indexBy(seen.pods.list(), (pod) => {
    const { namespace } = pod.metadata;
    const nodeName = pod.spec?.nodeName;
    const keys = claimsUsedBy(pod).map((name) => keyOf({ namespace, name }));
    return nodeName ? keys.flatMap((key) => [`${key} `, `${key} ${nodeName}`]) : [];
  });
}

/** By node, a running pod of a claim. Thousands of pods may share the claim, so it is kept. */
export function runningUsers(
  snapshot: StorageSnapshot,
): (claim: Claim) => Map<string | undefined, kinds.Pod> {
  const known = new Map<Claim, Map<string | undefined, kinds.Pod>>();
  return (claim) => {
    const users =
      known.get(claim) ??
      new Map(
        snapshot
          .podsNaming(claim)
          .filter(({ status }) => status?.phase === 'Running')
          .map((pod) => [pod.spec?.nodeName, pod]),
      );
    known.set(claim, users);
    return users;
  };
}

/** For a holder that terminates on a node that is well. Its deletionTimestamp is the end of its grace period. */
export function oldPodProblem(holder: kinds.Pod, claim: Claim, snapshot: StorageSnapshot): Problem {
  const { name, namespace = '', deletionTimestamp, finalizers = [] } = holder.metadata;
  const nodeName = holder.spec?.nodeName ?? '';
  const held = `The claim ${claim.metadata.name} is still held by the pod ${name}`;
  if (snapshot.ageMs(deletionTimestamp) <= ORDINARY_WAIT_MS) {
    const summary = `${held}, which is terminating on the node ${nodeName}.`;
    return { reason: 'WaitingForOldPod', severity: 'Info', link: 'Pod', summary };
  }
  return {
    reason: 'OldPodStuck',
    severity: 'Critical',
    link: 'PersistentVolumeClaim',
    summary: `${held}, which is stuck Terminating on the node ${nodeName}.`,
    details: [
      finalizers.length > 0
        ? `That pod has the finalizers ${finalizers.join(', ')}, which their controllers have yet to remove.`
        : 'Kubelet has not confirmed that its containers have stopped and its volumes are unmounted. Its log on that node says why.',
    ],
    next: [
      step('See what that pod waits for', 'kubectl', 'describe', 'pod', name, '-n', namespace),
    ],
  };
}

/** What to do about two pods that both want a claim that only one can have, by what owns them. */
export function sharingAdvice(
  pod: kinds.Pod,
  holder: kinds.Pod,
  { seen }: StorageSnapshot,
  limit: 'node' | 'pod',
): { details: string[]; next: Step[] } {
  const { name, namespace = '' } = holder.metadata;
  const kubectl = (why: string, ...words: string[]): Step =>
    step(why, 'kubectl', ...words, '-n', namespace);
  const [own, other] = [workloadOf(pod), workloadOf(holder)];
  const look = kubectl('See whether the other pod still needs the claim', 'describe', 'pod', name);
  if (!own || own.kind !== other?.kind || own.name !== other.name) {
    const owner = other ? `belongs to the ${other.kind} ${other.name}` : 'belongs to no workload';
    const end = other?.kind === 'Job' ? ', and frees the claim when it ends' : '';
    const together = limit === 'node' ? ' run both on one node through pod affinity,' : '';
    return {
      details: [
        `The pod ${name} ${owner}${end}.`,
        `Stop one of the two, give each its own claim,${together} or move the data to a ReadWriteMany volume.`,
      ],
      next: [look],
    };
  }

  const target = `${own.kind.toLowerCase()}/${own.name}`;
  const [ownHash, otherHash] = [pod, holder].map((it) => it.metadata.labels?.['pod-template-hash']);
  const replicas = seen.deployments.get(keyOf(own))?.spec?.replicas ?? 1;
  const isRollout = own.kind === 'Deployment' && ownHash !== otherHash;
  const recreate = kubectl(
    'Stop the old pod before the new one starts, which means a short outage at each update. Make the same change in the manifest or chart',
    ...['patch', target, '-p', RECREATE],
  );
  if (isRollout && replicas <= 1) {
    return {
      details: [
        `The Deployment ${own.name} is in a rolling update: it keeps the old pod until the new one is ready, and the new one cannot start while the old one has the volume.`,
      ],
      next: [recreate],
    };
  }
  const loss =
    own.kind === 'StatefulSet'
      ? ' and its persistentVolumeClaimRetentionPolicy does not delete the others’ claims'
      : '';
  const scale = kubectl(
    `If one replica is enough${loss}, run only one`,
    'scale',
    target,
    '--replicas=1',
  );
  const canScale = ['Deployment', 'StatefulSet', 'ReplicaSet'].includes(own.kind);
  return {
    details: [
      `The ${own.kind} ${own.name} runs several pods that all name this one claim.`,
      'Give each its own claim, as a StatefulSet’s volumeClaimTemplates do, or move the data to a ReadWriteMany volume.',
    ],
    next: canScale ? [scale, ...(isRollout ? [recreate] : [])] : [look],
  };
}
