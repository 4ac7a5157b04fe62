import { selectsNode } from '../../../../kube/node-affinity.js';
import type * as kinds from '../../../../kube/resources.js';
import { step, type Step } from '../../../claim/finding.js';
import { readySince } from '../../../driver/node-plugin.js';
import { claimNamesOf, workloadOf, type StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { attachmentAt, isForOneNode, ORDINARY_WAIT_MS } from './attachments.js';

const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** `undefined` for a node that is well, and for one that could not be read. */
export function outageOf(
  nodeName: string,
  { seen }: StorageSnapshot,
): 'NotReady' | 'gone' | undefined {
  const node = seen.nodes.get(nodeName);
  if (!node) return seen.nodes.covers() ? 'gone' : undefined;
  return readySince(node) === undefined ? 'NotReady' : undefined;
}

/** How to get volumes back from a node that is NotReady or gone. */
export function deadNodeAdvice(
  nodeName: string,
  { seen }: StorageSnapshot,
): { details: string[]; next: Step[] } {
  const node = seen.nodes.get(nodeName);
  if (!node) {
    return {
      details: [
        'Kubernetes deletes the pods of a node that is gone, and forces the detach six minutes later, unless the controller manager has that turned off.',
        `Make sure that the machine behind ${nodeName} is off: deleting a Node does not stop it from writing to the disk.`,
      ],
      next: [step('Watch for the detach', 'kubectl', 'get', 'volumeattachments', '--watch')],
    };
  }
  if (node.spec?.taints?.some(({ key }) => key === OUT_OF_SERVICE)) {
    return {
      details: [
        'The node is marked as out of service, so Kubernetes should delete its pods and detach its volumes within a minute. A pod that tolerates the taint, or has a finalizer, stays.',
      ],
      next: [lookAtNodeStep(nodeName)],
    };
  }
  return {
    details: [
      'Kubernetes cannot tell a dead machine from one that is cut off and still writes, so it keeps a pod there until kubelet confirms that it has stopped. It forces a detach six minutes after the pod is gone, unless the controller manager has that turned off.',
    ],
    next: [
      lookAtNodeStep(nodeName),
      step(
        'Only once the machine is surely powered off, since one that still writes would corrupt the volume when a second node mounts it: release its pods and volumes. Remove the taint after the node is repaired',
        ...['kubectl', 'taint', 'node', nodeName, `${OUT_OF_SERVICE}=nodeshutdown:NoExecute`],
      ),
    ],
  };
}

function lookAtNodeStep(nodeName: string): Step {
  const why = 'See why the node is NotReady. Bringing it back is the safest cure';
  return step(why, 'kubectl', 'describe', 'node', nodeName);
}

/** A pod that cannot finish terminating, and so keeps its volumes or, in a StatefulSet, its name. */
export function stuckOnDeadNodeProblem(
  pod: kinds.Pod,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const { name, deletionTimestamp } = pod.metadata;
  const nodeName = pod.spec?.nodeName ?? '';
  const outage = deletionTimestamp && outageOf(nodeName, snapshot);
  if (!outage) return undefined;
  const volumes = snapshot.claimsOf(pod).flatMap((claim) => snapshot.volumeOf(claim) ?? []);
  const workload = workloadOf(pod);
  const set = workload?.kind === 'StatefulSet' ? workload : undefined;
  const holdsVolume = volumes.some(
    (volume) => isForOneNode(volume) && attachmentAt(nodeName, volume, snapshot),
  );
  if (!set && !holdsVolume) return undefined;

  const about = { link: 'Node', claims: claimNamesOf(pod) } as const;
  if (outage === 'gone' && snapshot.ageMs(deletionTimestamp) <= ORDINARY_WAIT_MS) {
    const summary = `The node ${nodeName} is gone, and Kubernetes is about to delete its pod ${name}.`;
    return { ...about, reason: 'WaitingForOldPod', severity: 'Info', summary };
  }
  const effect = set
    ? `the StatefulSet ${set.name} makes no successor`
    : 'no other node can have its volume';
  const local = volumes.find((volume) => isOnlyAt(nodeName, volume, snapshot));
  return {
    ...about,
    reason: 'StuckOnDeadNode',
    severity: set ? 'Critical' : 'Warning',
    summary: `The pod ${name} is stuck Terminating on the node ${nodeName}, which is ${outage}, so ${effect}.`,
    ...(local
      ? {
          details: [
            `The volume ${local.metadata.name} is on that machine itself, so a successor could run nowhere else.`,
          ],
          next: [lookAtNodeStep(nodeName)],
        }
      : deadNodeAdvice(nodeName, snapshot)),
  };
}

function isOnlyAt(
  nodeName: string,
  { spec }: kinds.PersistentVolume,
  { seen }: StorageSnapshot,
): boolean {
  const node = seen.nodes.get(nodeName);
  const affinity = spec?.nodeAffinity?.required;
  if (!node || !affinity || !selectsNode(affinity, node)) return false;
  const hostNames = [nodeName, node.metadata.labels?.['kubernetes.io/hostname']];
  return affinity.nodeSelectorTerms.every(({ matchExpressions = [], matchFields = [] }) =>
    [...matchExpressions, ...matchFields].some(
      ({ operator, values = [] }) =>
        operator === 'In' && values.every((it) => hostNames.includes(it)),
    ),
  );
}
