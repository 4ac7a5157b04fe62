import type { DriverStatus } from '../../drivers/family/spec.js';
import { operatorNamespaceOf, ownerOf } from '../../drivers/sync/ownership.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { keyOf } from '../../kube/object.js';
import { replicasOf } from '../replicas.js';
import type { ReplicaView } from '../views.js';
import { workloadsIn } from './census.js';
import type { DriverExplainer, DriverResource } from './explainer.js';
import type { DriverState } from './state.js';

/** What a cluster shows of one driver, of any family. */
export interface DriverFacts {
  readonly explainer: DriverExplainer;
  readonly object: DriverResource;
  readonly status: DriverStatus;
  /** Each has its `kind`. */
  readonly workloads: readonly Workload[];
  /** Whether a workload that is not listed does not exist. */
  readonly areWorkloadsRead: boolean;
  readonly replicas: readonly ReplicaView[];
  /** True only if all Leases were read, and none shows a live replica in the namespace that serves it. */
  readonly lacksOperator: boolean;
}

/** Every driver that may be read, by kind and then by name. */
export function driverFactsOf(state: DriverState): DriverFacts[] {
  const replicas = replicasOf(state.leases.list(), state.client.clock.now());
  const areWorkloadsRead = state.daemonSets.isRead && state.deployments.isRead;
  const all = workloadsIn(state).map((workload) => ({ workload, owner: ownerOf(workload) }));

  return [...state.drivers].flatMap(([explainer, drivers]) =>
    drivers
      .list()
      .sort((a, b) => keyOf(a.metadata).localeCompare(keyOf(b.metadata)))
      .map((object) => {
        const own = all.filter(
          ({ workload, owner }) =>
            explainer.owns?.(object, workload) ??
            (owner?.kind === explainer.resource.kind && owner.name === object.metadata.name),
        );
        const workloads = own.map(({ workload }) => workload);
        const status = object.status ?? {};
        const home = operatorNamespaceOf(object);
        const lacksOperator =
          state.leases.isRead &&
          !replicas.some(({ isLive, namespace }) => isLive && namespace === (home ?? namespace));
        return { explainer, object, status, workloads, areWorkloadsRead, replicas, lacksOperator };
      }),
  );
}

/** The names that its volumes carry. */
export function driverNamesOf({ explainer, object, status }: DriverFacts): [string, ...string[]] {
  const reported = status.driverNames ?? [];
  return [explainer.driverName ?? reported[0] ?? object.metadata.name, ...reported];
}
