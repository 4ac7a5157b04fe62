import { resizeStartOf } from '../claims/claim.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { asksForMore, phaseOf, type Observations, type ResizePhase } from '../claims/phase.js';
import { publishClaimGauges } from './claim-gauges.js';
import type { VolumePlugin } from './plugin.js';

/** The `state` label of each phase. */
const STATES: Readonly<Record<ResizePhase, string>> = {
  Requested: 'waiting',
  RequestChanged: 'waiting',
  Growing: 'in-progress',
  Failing: 'error',
  Infeasible: 'infeasible',
  InUse: 'in-use',
  NodePending: 'node-pending',
  NodeGrowing: 'node-pending',
  NodeFailing: 'node-error',
  NodeInfeasible: 'node-infeasible',
};

/** The `state` label of a claim that asks for more than it has. */
export function gaugeStateOf(claim: PersistentVolumeClaim, seen: Observations): string {
  return STATES[phaseOf(claim, seen)];
}

/** Publishes the number and the age of unfinished resizes, until the returned function is called. */
export function publishResizeGauges(
  runtime: Runtime,
  plugins: readonly VolumePlugin[],
  observe: (volumeName: string) => Observations,
): () => void {
  return publishClaimGauges(runtime, plugins, {
    count: {
      name: 'stowage_resize_claims',
      help: 'Claims that ask for more than they have, by state.',
    },
    oldest: {
      name: 'stowage_resize_oldest_seconds',
      help: 'Time since the oldest resize that is now in this state began.',
    },
    states: Object.values(STATES),
    isUnfinished: asksForMore,
    stateOf: (claim, volumeName) => gaugeStateOf(claim, observe(volumeName)),
    startOf: resizeStartOf,
  });
}
