import { classNameOf, SELECTED_NODE } from '../../../claims/claim.js';
import { wishesOf } from '../../../kube/node-obstacle.js';
import type * as kinds from '../../../kube/resources.js';
import { podConditionOf } from '../pod-stage.js';
import { claimNamesOf, type StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { deadNodeAdvice, outageOf } from './placement/dead-node.js';
import { holderOf, oldPodProblem, sharingAdvice } from './placement/holders.js';
import { NodeChoice } from './placement/node-choice.js';
import { placesOf, tieOf } from './placement/places.js';
import { roomProblem } from './placement/room.js';
import { NEW_NODE_MS, topologyProblem } from './placement/topology.js';
import { podStep } from './steps.js';

type Claim = kinds.PersistentVolumeClaim;

// The scheduler's words differ between releases, so they only settle what the objects leave open.
const ABOUT_PLACE =
  /volume node affinity conflict|PersistentVolume's node affinity|no available volume zone|\[VolumeBinding\]|prefilter result/;
const ABOUT_CLAIM = /persistentvolumeclaim|persistent volumes? |\bpvc\b|ephemeral volume/i;

/** Why the scheduler has turned down a pod with volumes. */
export function schedulingProblem(pod: kinds.Pod, snapshot: StorageSnapshot): Problem | undefined {
  const condition = podConditionOf(pod, 'PodScheduled');
  if (condition?.reason !== 'Unschedulable' || pod.metadata.deletionTimestamp) return undefined;
  const claims = snapshot.claimsOf(pod);
  const areAllSeen = claims.length === claimNamesOf(pod).length;
  if (!areAllSeen || !claims.every((it) => isReadyToSchedule(it, snapshot))) return undefined;

  // What follows is about whom the pod could preempt.
  const [refusal = ''] = (condition.message ?? '').split(/ (?:preemption:|no new claims)/);
  const problem =
    claims.flatMap((claim) => takenProblem(pod, claim, snapshot) ?? [])[0] ??
    nodesProblem(pod, claims, refusal, snapshot.ageMs(condition.lastTransitionTime), snapshot);
  const quote = refusal ? [`The scheduler says: ${refusal}`] : [];
  return problem && { ...problem, details: [...(problem.details ?? []), ...quote] };
}

/** Otherwise the pod waits for the claim, whose own rule speaks. */
function isReadyToSchedule(claim: Claim, { seen }: StorageSnapshot): boolean {
  const { metadata, spec, status } = claim;
  if (metadata.deletionTimestamp) return false;
  if (spec?.volumeName) {
    const isLost = seen.volumes.covers() && !seen.volumes.get(spec.volumeName);
    return status?.phase === 'Bound' && !isLost;
  }
  // While a volume is made for the chosen node, the pod keeps the condition of an earlier attempt.
  if (metadata.annotations?.[SELECTED_NODE]) return false;
  return seen.classes.get(classNameOf(claim))?.volumeBindingMode === 'WaitForFirstConsumer';
}

function takenProblem(
  pod: kinds.Pod,
  claim: Claim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const isForOnePod = claim.spec?.accessModes?.includes('ReadWriteOncePod');
  const holder = isForOnePod && holderOf(claim, undefined, snapshot);
  if (!holder) return undefined;
  const claims = [claim.metadata.name];
  const nodeName = holder.spec?.nodeName ?? '';
  const outage = outageOf(nodeName, snapshot);
  if (!outage && holder.metadata.deletionTimestamp) {
    return { ...oldPodProblem(holder, claim, snapshot), claims };
  }
  return {
    reason: 'ClaimHeldByPod',
    severity: 'Critical',
    link: 'PersistentVolumeClaim',
    claims,
    summary: `The pod ${pod.metadata.name} cannot be scheduled: the claim ${claim.metadata.name} is ReadWriteOncePod, and the pod ${holder.metadata.name} has it on the node ${nodeName}${outage ? `, which is ${outage}` : ''}.`,
    ...(outage ? deadNodeAdvice(nodeName, snapshot) : sharingAdvice(pod, holder, snapshot, 'pod')),
  };
}

function nodesProblem(
  pod: kinds.Pod,
  claims: readonly Claim[],
  refusal: string,
  waitedMs: number,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const { name } = pod.metadata;
  const places = claims.flatMap((claim) => placesOf(claim, snapshot));
  const nodes = snapshot.seen.nodes.covers()
    ? snapshot.index(NodeChoice.of).usable(places, wishesOf(pod))
    : undefined;
  const problem =
    (nodes && topologyProblem(pod, places, snapshot)) ?? roomProblem(pod, nodes, refusal, snapshot);
  if (problem) return problem;

  const next = [podStep(pod, 'Read what the pod asks for', 'describe')];
  // The scheduler checks a node's room before its place, so the nodes that it says this of had room.
  if (ABOUT_PLACE.test(refusal) && nodes?.length !== 0) {
    const pins = places.filter(({ source }) => source.kind === 'PersistentVolume');
    const ties = pins.map(tieOf).join(' and ') || 'its volumes tie it to some nodes';
    return {
      reason: 'PinnedByVolume',
      // An autoscaler, or the end of another pod, often makes room.
      severity: waitedMs > NEW_NODE_MS ? 'Critical' : 'Info',
      link: 'PersistentVolume',
      ...(pins.length > 0 && { claims: pins.map(({ claimName }) => claimName) }),
      summary: `The pod ${name} cannot go to the other nodes, since ${ties}, and no node there can take it.`,
      details: [
        nodes
          ? 'Make room there, add a node there, or lower what the pod asks for.'
          : 'Whether a node is there at all is unknown, since nodes could not be read.',
      ],
      next,
    };
  }
  if (ABOUT_CLAIM.test(refusal)) return undefined;
  const summary = `The pod ${name} cannot be scheduled, for a cause that is not its storage.`;
  return { reason: 'UnschedulableNotStorage', severity: 'Info', link: 'Pod', summary, next };
}
