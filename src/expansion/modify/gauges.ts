import type { GaugedWork } from '../claim-gauges.js';
import { modifyPhaseOf, modifyStartOf, type ModifyPhase } from './phase.js';

/** The `state` label of each phase, in the words of the resize gauges. */
const STATES: Readonly<Record<ModifyPhase, string>> = {
  Requested: 'waiting',
  Pending: 'pending',
  Modifying: 'in-progress',
  Failing: 'error',
  Infeasible: 'infeasible',
};

export const modifyGauges: GaugedWork = {
  count: {
    name: 'stowage_modify_claims',
    help: 'Claims whose change of VolumeAttributesClass has not ended, by state.',
  },
  oldest: {
    name: 'stowage_modify_oldest_seconds',
    help: 'Time since the oldest change of class that is now in this state began.',
  },
  states: Object.values(STATES),
  isUnfinished: (claim) => modifyPhaseOf(claim) !== undefined,
  stateOf(claim) {
    const phase = modifyPhaseOf(claim);
    return phase && STATES[phase];
  },
  startOf: modifyStartOf,
};
