import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { Deployment } from '../../kube/resources.js';
import { rolloutViewOf } from '../rollout/view.js';
import type { DriverFacts } from './facts.js';
import { verdictOf } from './verdict.js';
import type { DriverView, WorkloadView } from '../views.js';

export function driverViewOf(facts: DriverFacts): DriverView {
  const { explainer, object, status, workloads } = facts;
  const { namespace, name } = object.metadata;
  return {
    kind: explainer.resource.kind,
    namespace,
    name,
    driverName: explainer.driverName ?? status.driverNames?.[0] ?? name,
    ...verdictOf(facts),
    version: explainer.versionOf?.(workloads) ?? status.driverVersion,
    workloads: workloads.map(workloadViewOf),
    rollout: rolloutViewOf(facts),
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
