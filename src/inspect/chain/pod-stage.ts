import type { PodCondition } from 'kubernetes-types/core/v1.js';
import { hasEnded, isOnNode } from '../../claims/pods.js';
import type { Pod } from '../../kube/resources.js';

// How far a pod has come, as the scheduler and kubelet record it.

export function podConditionOf({ status }: Pod, type: string): PodCondition | undefined {
  return status?.conditions?.find((it) => it.type === type);
}

/** Kubelet mounts a pod's volumes before it makes the sandbox, and so before any container or image. */
export function awaitsVolumes(pod: Pod): boolean {
  if (!isOnNode(pod) || hasEnded(pod) || pod.metadata.deletionTimestamp) return false;
  const {
    phase = 'Pending',
    containerStatuses = [],
    initContainerStatuses = [],
  } = pod.status ?? {};
  const sandbox = podConditionOf(pod, 'PodReadyToStartContainers');
  const isUntouched = [...initContainerStatuses, ...containerStatuses].every(({ state }) =>
    /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? ''),
  );
  return phase === 'Pending' && sandbox?.status !== 'True' && isUntouched;
}

/** When it got its node. A pod that names its node is never scheduled. */
export function placedAt(pod: Pod): string | undefined {
  return podConditionOf(pod, 'PodScheduled')?.lastTransitionTime ?? pod.metadata.creationTimestamp;
}
