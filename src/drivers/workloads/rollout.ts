import type { DaemonSet, Deployment, StatefulSet } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import type { WorkloadGeneration } from '../library/operator-types.js';
import { isStaged } from '../rollout/marks.js';
import type { Workload } from './pod-changes.js';

/** How far a workload has come, whatever its kind. */
export interface Rollout {
  /** Such as `DaemonSet kube-system/node`. */
  readonly title: string;
  readonly uid: string;
  readonly generation: number;
  readonly available: boolean;
  readonly readyReplicas: number;
  /** What the current generation waits for, if anything. It holds no counts, so it seldom changes. */
  readonly waitingFor: string | undefined;
  /** Whether someone must act before more pods are updated. */
  readonly isHeld: boolean;
  /** Whether a Deployment has passed its progress deadline. */
  readonly isOverdue: boolean;
  /** Of pods. */
  readonly counts: {
    /** The one that they describe. */
    readonly generation: number;
    readonly wanted: number;
    readonly available: number;
    readonly outdated: number;
  };
}

/** What must be kept, in the cluster, to tell a rollout from a node that comes or goes. */
export interface RolloutRecord {
  readonly uid: string;
  readonly completedGeneration?: number | undefined;
}

interface PodCounts {
  readonly wanted: number;
  readonly updated: number;
  readonly ready: number;
  readonly available: number;
  readonly hasLeftovers: boolean;
  /** A staged rollout reports its own progress. */
  readonly isStaged?: boolean;
  /** What someone must do before more pods are updated. */
  readonly heldBy: string | undefined;
}

const ON_DELETE = 'its old pods to be deleted by hand, since its update strategy is OnDelete';

/** Reads the status of a DaemonSet, a Deployment or a StatefulSet, which must have its `kind`. */
export function rolloutOf(workload: Workload): Rollout {
  switch (workload.kind) {
    case 'DaemonSet':
      return daemonSetRollout(workload);
    case 'Deployment':
      return deploymentRollout(workload);
    case 'StatefulSet':
      return statefulSetRollout(workload);
    default:
      throw new TypeError(`${workload.metadata.name} is not of a kind that rolls out`);
  }
}

export function daemonSetRollout(daemonSet: DaemonSet): Rollout {
  const { spec, status } = daemonSet;
  return rollout('DaemonSet', daemonSet, {
    wanted: status?.desiredNumberScheduled ?? 0,
    updated: status?.updatedNumberScheduled ?? 0,
    isStaged: isStaged(daemonSet),
    ready: status?.numberReady ?? 0,
    available: status?.numberAvailable ?? 0,
    hasLeftovers: false,
    heldBy: spec?.updateStrategy?.type === 'OnDelete' ? ON_DELETE : undefined,
  });
}

function deploymentRollout(deployment: Deployment): Rollout {
  const { metadata, spec, status } = deployment;
  const heldBy = spec?.paused ? 'someone to resume it' : undefined;
  // Until the change is observed, the condition is about the rollout before.
  const isOverdue =
    status?.observedGeneration === metadata.generation &&
    findCondition(status?.conditions, 'Progressing')?.reason === 'ProgressDeadlineExceeded';
  return { ...rollout('Deployment', deployment, replicaCounts(deployment, heldBy)), isOverdue };
}

function statefulSetRollout(statefulSet: StatefulSet): Rollout {
  const { type, rollingUpdate } = statefulSet.spec?.updateStrategy ?? {};
  const partition = rollingUpdate?.partition ? 'its partition to be lowered' : undefined;
  const heldBy = type === 'OnDelete' ? ON_DELETE : partition;
  return rollout('StatefulSet', statefulSet, replicaCounts(statefulSet, heldBy));
}

function replicaCounts(
  { spec, status }: Deployment | StatefulSet,
  heldBy: string | undefined,
): PodCounts {
  const wanted = spec?.replicas ?? 1;
  return {
    wanted,
    updated: status?.updatedReplicas ?? 0,
    ready: status?.readyReplicas ?? 0,
    available: status?.availableReplicas ?? 0,
    hasLeftovers: (status?.replicas ?? 0) > wanted,
    heldBy,
  };
}

function rollout(kind: string, { metadata, status }: Workload, pods: PodCounts): Rollout {
  const { namespace = '', name, uid = '', generation = 0 } = metadata;
  const isObserved = (status?.observedGeneration ?? 0) >= generation;
  return {
    title: `${kind} ${namespace}/${name}`,
    uid,
    generation,
    available: pods.available > 0,
    readyReplicas: pods.ready,
    waitingFor: isObserved ? awaitedPods(pods) : 'its controller to see the change',
    isHeld: pods.heldBy !== undefined,
    isOverdue: false,
    counts: {
      generation: status?.observedGeneration ?? 0,
      wanted: pods.wanted,
      available: pods.available,
      outdated: Math.max(pods.wanted - pods.updated, 0),
    },
  };
}

function awaitedPods(pods: PodCounts): string | undefined {
  if (pods.updated < pods.wanted && !pods.isStaged) return pods.heldBy ?? 'its pods to be updated';
  if (pods.available < pods.wanted) return 'its pods to become available';
  return pods.hasLeftovers ? 'its old pods to be replaced' : undefined;
}

/** A workload's entry in `status.generations`. */
export function generationOf({ kind, metadata }: Workload): WorkloadGeneration {
  const { namespace = '', name, generation: lastGeneration = 0 } = metadata;
  return {
    group: 'apps',
    resource: `${kind?.toLowerCase() ?? ''}s`,
    namespace,
    name,
    lastGeneration,
  };
}
