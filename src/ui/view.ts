import { isFarLarger } from '../growth/plan/model.js';
import type { ClusterState } from '../inspect/cluster-state.js';
import { concernsOf } from '../inspect/concerns.js';
import { overviewOf } from '../inspect/overview.js';
import type { VolumeView } from '../inspect/views.js';
import type { WasteView } from '../inspect/waste/views.js';
import type { View } from './ledger.js';
import type { KnownPeaks } from './peaks.js';
import type { Totals } from './protocol.js';

/** All that the page shows outside its panel. It makes no request. */
export function viewOf(state: ClusterState, { peaks, failure }: KnownPeaks): View {
  const overview = overviewOf(state, { withWaste: true, withPolicies: true, peaks });
  const { drivers, replicas, growth, gaps, volumes, waste = [], policies = [] } = overview;
  const uncheckedWaste = [...(overview.uncheckedWaste ?? [])];
  if (failure) {
    const message = `The peaks could not be read from Prometheus: ${failure}`;
    uncheckedWaste.push({ reasons: ['OversizedVolume'], cause: 'Unread', message });
  }
  const gapsOf = {
    claims: [state.claims.gap ?? []].flat(),
    drivers: [...state.driverState.drivers.values()].flatMap(({ gap }) => gap ?? []),
    policies: [state.policies.gap ?? []].flat(),
  };
  const totals = totalsOf(volumes, waste);
  const head = { drivers, replicas, growth, gaps, policies, totals, gapsOf, uncheckedWaste };
  return { head, volumes, concerns: concernsOf(overview), waste, moves: overview.moves ?? [] };
}

export function totalsOf(volumes: readonly VolumeView[], waste: readonly WasteView[]): Totals {
  const measured = volumes.filter(hasOwnFigures);
  return {
    capacityBytes: sum(volumes.map(({ capacityBytes }) => capacityBytes)),
    measured: measured.length,
    usedBytes: sum(measured.map(({ usedBytes }) => usedBytes)),
    sizeBytes: sum(measured.map(({ sizeBytes }) => sizeBytes)),
    wasteBytes: sum(waste.map(({ bytes }) => bytes)),
  };
}

/** Each claim on a shared disk reports the whole disk, which must not count once for each. */
function hasOwnFigures({ sizeBytes, capacityBytes }: VolumeView): boolean {
  if (sizeBytes === undefined) return false;
  return !isFarLarger({ capacityBytes: BigInt(sizeBytes) }, BigInt(capacityBytes));
}

function sum(figures: readonly (number | undefined)[]): number {
  return figures.reduce<number>((total, figure = 0) => total + figure, 0);
}
