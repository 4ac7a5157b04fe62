import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { keyOf } from '../../kube/object.js';
import type { Deployment } from '../../kube/resources.js';
import type { WorkloadView } from '../views.js';

export function workloadViewOf(workload: Workload): WorkloadView {
  const { namespace = '', name } = workload.metadata;
  const identity = { kind: workload.kind ?? '', namespace, name };
  if (workload.kind === 'DaemonSet') {
    const { status } = workload;
    return {
      ...identity,
      desired: status?.desiredNumberScheduled ?? 0,
      updated: status?.updatedNumberScheduled ?? 0,
      available: status?.numberAvailable ?? 0,
    };
  }
  const { spec, status } = workload as Deployment;
  return {
    ...identity,
    desired: spec?.replicas ?? 1,
    updated: status?.updatedReplicas ?? 0,
    available: status?.availableReplicas ?? 0,
  };
}

export function isShort(workload: Workload): boolean {
  const { available, desired } = workloadViewOf(workload);
  return available < desired;
}

export function workloadLine(workload: Workload): string {
  const { kind, available, desired, updated } = workloadViewOf(workload);
  return `${kind} ${keyOf(workload)}: ${available} of ${desired} available, ${updated} updated`;
}
