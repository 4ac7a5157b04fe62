import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { DRIVER_NAME } from '../../ebs/names.js';
import type { Deployment } from '../../kube/resources.js';
import type { DriverFacts } from './facts.js';
import { verdictOf } from './verdict.js';
import type { DriverView, WorkloadView } from '../views.js';

export function driverViewOf(facts: DriverFacts): DriverView {
  const { kind, object, status, workloads } = facts;
  const { namespace, name } = object.metadata;
  return {
    kind,
    namespace,
    name,
    driverName: kind === 'EBSCSIDriver' ? DRIVER_NAME : (status.driverNames?.[0] ?? name),
    ...verdictOf(facts),
    version: kind === 'Driver' ? cephVersionOf(workloads) : status.driverVersion,
    workloads: workloads.map(workloadViewOf),
  };
}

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

/** The tag that the plugin's pod template names. */
function cephVersionOf(workloads: readonly Workload[]): string | undefined {
  const plugin = workloads
    .flatMap(({ spec }) => spec?.template.spec?.containers ?? [])
    .find(({ name }) => /^csi-\w+plugin$/.test(name));
  return /:([\w.-]+)$/.exec(plugin?.image?.split('@')[0] ?? '')?.[1];
}
