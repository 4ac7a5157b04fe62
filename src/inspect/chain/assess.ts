import { claimFactsIn } from '../claim/facts.js';
import type { ClusterState } from '../cluster-state.js';
import type { Forecast } from '../planning/forecast.js';
import { Assessment } from './assessment.js';
import { seen, StorageSnapshot, type SeenKinds } from './snapshot.js';

export function seenIn(state: ClusterState): SeenKinds {
  const { claims, volumes, classes, statefulSets, leases, namespaces, moves } = state;
  const { pods, nodes, attachments, csiNodes, csiDrivers } = state.chain;
  const { quotas, capacities } = state.planning;
  const { deployments, daemonSets } = state.driverState;
  return {
    ...{ claims, pods, volumes, classes, nodes, attachments, csiNodes, csiDrivers },
    ...{ statefulSets, deployments, daemonSets, leases, quotas, capacities, namespaces, moves },
  };
}

/** @param fresh Stands in for what was listed. */
export function assess(
  state: ClusterState,
  forecast: Forecast,
  fresh: Partial<SeenKinds> = {},
): Assessment {
  const { sight } = forecast;
  // Those that a selector leaves out exist all the same.
  const claims = seen(sight.claims, (namespace) => state.planning.hasClaimsOf(namespace));
  const snapshot = new StorageSnapshot({ ...seenIn(state), claims, ...fresh }, sight.nowMs);
  return new Assessment(snapshot, claimFactsIn(state, forecast, snapshot));
}
