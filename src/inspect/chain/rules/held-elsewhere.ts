import type * as kinds from '../../../kube/resources.js';
import { step } from '../../claim/finding.js';
import { awaitsVolumes, placedAt } from '../pod-stage.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { NODE_GRACE_MS } from './node/pod-volumes.js';
import { attacherProblem } from './placement/attacher.js';
import {
  attachmentAt,
  attachmentsOfDisk,
  diskNameOf,
  isForOneNode,
  needsAttachment,
  ORDINARY_WAIT_MS,
} from './placement/attachments.js';
import { deadNodeAdvice, outageOf, stuckOnDeadNodeProblem } from './placement/dead-node.js';
import { holderOf, oldPodProblem, runningUsers, sharingAdvice } from './placement/holders.js';

const BROKEN = { severity: 'Critical', link: 'VolumeAttachment' } as const;

/** Another node has a volume that only one node can have, or the pod itself keeps it on a dead one. */
export function heldElsewhereProblem(
  pod: kinds.Pod,
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (pod.metadata.deletionTimestamp) return stuckOnDeadNodeProblem(pod, snapshot);
  if (!awaitsVolumes(pod)) return undefined;
  const volume = snapshot.volumeOf(claim);
  if (volume && needsAttachment(volume, snapshot) === false) return undefined;
  const { volumes, attachments } = snapshot.seen;
  if (!volumes.covers() || !attachments.covers()) return seemsHeld(pod, claim, snapshot);
  const attachment = volume && attachmentInTheWay(pod, volume, snapshot);
  if (!attachment) return undefined;
  const problem = heldBy(attachment, { pod, claim, volume }, snapshot);
  return { ...problem, attachment: attachment.metadata.name };
}

/** For someone who may read only the namespace. Some volumes serve several nodes whatever their mode, so it waits. */
function seemsHeld(
  pod: kinds.Pod,
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const accessModes = claim.status?.accessModes ?? claim.spec?.accessModes;
  if (!isForOneNode({ spec: { accessModes } }) || snapshot.ageMs(placedAt(pod)) <= NODE_GRACE_MS)
    return undefined;
  const nodeName = pod.spec?.nodeName ?? '';
  const running = snapshot.index(runningUsers)(claim);
  const [holder] = running.values();
  if (!holder || running.has(nodeName)) return undefined;
  if (holder.metadata.deletionTimestamp) return oldPodProblem(holder, claim, snapshot);
  const { details, next } = sharingAdvice(pod, holder, snapshot, 'node');
  return {
    reason: 'MultiAttach',
    severity: 'Critical',
    link: 'PersistentVolume',
    summary: `The pod ${pod.metadata.name} does not start on ${nodeName}, most likely because only one node can have the claim ${claim.metadata.name}, and the pod ${holder.metadata.name} uses it on ${holder.spec?.nodeName ?? ''}.`,
    details: ['Where its volume is attached could not be read.', ...details],
    next,
  };
}

function heldBy(
  attachment: kinds.VolumeAttachment,
  {
    pod,
    claim,
    volume,
  }: { pod: kinds.Pod; claim: kinds.PersistentVolumeClaim; volume: kinds.PersistentVolume },
  snapshot: StorageSnapshot,
): Problem {
  const what = `the volume of the claim ${claim.metadata.name}`;
  if (attachment.metadata.deletionTimestamp) return attacherProblem(attachment, what, snapshot);
  const { nodeName, source } = attachment.spec;
  const holder = holderOf(claim, nodeName, snapshot);
  const blocked = `The pod ${pod.metadata.name} on ${pod.spec?.nodeName ?? ''} cannot have ${what}`;
  const outage = outageOf(nodeName, snapshot);
  if (outage) {
    const { details, next } = deadNodeAdvice(nodeName, snapshot);
    const state = holder?.metadata.deletionTimestamp ? 'is stuck Terminating' : 'is still placed';
    const held = holder ? `, and where the pod ${holder.metadata.name} ${state}` : '';
    const summary = `${blocked}: it is attached to the node ${nodeName}, which is ${outage}${held}.`;
    return { ...BROKEN, reason: 'AttachedToDeadNode', link: 'Node', summary, details, next };
  }
  if (holder?.metadata.deletionTimestamp) return oldPodProblem(holder, claim, snapshot);

  const taken = `${blocked}: only one node can, and it is attached to ${nodeName}`;
  const multiAttach = { ...BROKEN, reason: 'MultiAttach' };
  if (holder) {
    const summary = `${taken}, where the pod ${holder.metadata.name} uses it.`;
    return { ...multiAttach, summary, ...sharingAdvice(pod, holder, snapshot, 'node') };
  }
  const { persistentVolumeName: twin = '' } = source;
  if (twin !== volume.metadata.name) {
    return {
      ...multiAttach,
      summary: `${taken} through the volume ${twin}, which has the same volumeHandle.`,
      next: [step('See who uses that volume', 'stowage', 'explain', `pv/${twin}`)],
    };
  }
  if (snapshot.ageMs(placedAt(pod)) <= ORDINARY_WAIT_MS) {
    const summary = `The node ${nodeName} has yet to release ${what}.`;
    return { ...BROKEN, reason: 'Detaching', severity: 'Info', summary };
  }
  const next = [
    step(
      'See what runs on that node, and whether the driver’s node pod is well',
      ...['kubectl', 'get', 'pods', '-A', '--field-selector', `spec.nodeName=${nodeName}`],
    ),
  ];
  if (!snapshot.seen.pods.covers(pod.metadata.namespace)) {
    const details = ['Which pod uses it there is unknown, since pods could not be listed.'];
    return { ...multiAttach, summary: `${taken}.`, details, next };
  }
  const inUse = snapshot.seen.nodes.get(nodeName)?.status?.volumesInUse;
  return {
    ...BROKEN,
    reason: 'NotReleased',
    summary: `${taken}, although no pod uses it there.`,
    details: [
      inUse?.includes(diskNameOf(volume))
        ? 'The node still lists it in volumesInUse, so kubelet has not unmounted it, and its log says why. Kubernetes forces no detach from a node that is Ready.'
        : 'kube-controller-manager detaches a volume once kubelet has unmounted it, and has not asked for that. Their logs say why.',
    ],
    next,
  };
}

function attachmentInTheWay(
  pod: kinds.Pod,
  volume: kinds.PersistentVolume,
  snapshot: StorageSnapshot,
): kinds.VolumeAttachment | undefined {
  if (!isForOneNode(volume)) return undefined;
  const own = attachmentAt(pod.spec?.nodeName, volume, snapshot);
  if (own?.status?.attached) return undefined;
  const others = attachmentsOfDisk(volume, snapshot).filter((it) => it !== own);
  // One that never succeeded does not stop the controller from trying this node too.
  return others.find(({ status }) => status?.attached) ?? (own ? undefined : others[0]);
}
