import { keyOf } from '../../../kube/object.js';
import type * as kinds from '../../../kube/resources.js';
import { step } from '../../claim/finding.js';
import { awaitsVolumes, placedAt } from '../pod-stage.js';
import type { StorageSnapshot } from '../snapshot.js';
import { needsAction, type Problem } from '../trouble.js';
import { attacherProblem } from './placement/attacher.js';
import {
  attachmentAt,
  isForOneNode,
  needsAttachment,
  ORDINARY_WAIT_MS,
} from './placement/attachments.js';

/** The claim's volume is not attached to the pod's own node. */
export function attachmentProblem(
  pod: kinds.Pod,
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (!awaitsVolumes(pod) || claim.status?.phase !== 'Bound') return undefined;
  const volume = snapshot.volumeOf(claim);
  if (!volume) return undefined;
  const isNeeded = needsAttachment(volume, snapshot);
  if (isNeeded === false) return undefined;
  const nodeName = pod.spec?.nodeName ?? '';
  const what = `the volume of the claim ${claim.metadata.name}`;
  const attachment = attachmentAt(nodeName, volume, snapshot);
  if (attachment) {
    const isDone = attachment.status?.attached && !attachment.metadata.deletionTimestamp;
    return isDone ? undefined : attacherProblem(attachment, what, snapshot);
  }

  const { attachments, nodes } = snapshot.seen;
  // A pod whose node is gone is about to be deleted.
  const isNodeGone = nodes.covers() && !nodes.get(nodeName);
  if (!isNeeded || !attachments.covers() || isNodeGone) return undefined;
  // A pod that names its node may have waited there for the volume to be made.
  const times = [placedAt(pod), volume.metadata.creationTimestamp];
  if (times.some((it) => snapshot.ageMs(it) <= ORDINARY_WAIT_MS)) {
    const summary = `Kubernetes has yet to ask the driver to attach ${what} to the node ${nodeName}.`;
    return { reason: 'Attaching', severity: 'Info', link: 'Pod', summary };
  }
  return {
    reason: 'AttachmentNotMade',
    severity: 'Critical',
    link: 'PersistentVolume',
    summary: `Kubernetes has made no VolumeAttachment for ${what} on the node ${nodeName}.`,
    details: [
      'kube-controller-manager makes them, and only for a node with the annotation volumes.kubernetes.io/controller-managed-attach-detach, which kubelet sets unless its enableControllerAttachDetach is false.',
    ],
    next: [
      step('See whether the node has that annotation', 'kubectl', 'describe', 'node', nodeName),
      step(
        'See whether the controller manager renews its Lease',
        ...['kubectl', 'describe', 'lease', 'kube-controller-manager', '-n', 'kube-system'],
      ),
    ],
  };
}

/** A detach that fails or hangs. If it holds up a pod, that pod's trouble says so instead. */
export function detachProblem(
  volume: kinds.PersistentVolume,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const { name } = volume.metadata;
  for (const attachment of snapshot.attachmentsOf(name)) {
    if (!attachment.metadata.deletionTimestamp) continue;
    const problem = attacherProblem(attachment, `the volume ${name}`, snapshot);
    if (needsAction(problem) && !holdsUpPod(attachment, volume, snapshot)) {
      return { ...problem, severity: 'Warning' };
    }
  }
  return undefined;
}

function holdsUpPod(
  { spec }: kinds.VolumeAttachment,
  volume: kinds.PersistentVolume,
  snapshot: StorageSnapshot,
): boolean {
  const { namespace, name = '' } = volume.spec?.claimRef ?? {};
  const claim = snapshot.seen.claims.get(keyOf({ namespace, name }));
  const isHeldUp = (pod: kinds.Pod): boolean =>
    pod.spec?.nodeName === spec.nodeName ||
    (isForOneNode(volume) && !attachmentAt(pod.spec?.nodeName, volume, snapshot)?.status?.attached);
  return (
    claim?.spec?.volumeName === volume.metadata.name &&
    snapshot.podsNaming(claim).some((pod) => awaitsVolumes(pod) && isHeldUp(pod))
  );
}
