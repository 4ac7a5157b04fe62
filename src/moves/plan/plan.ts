import { hasFinalizer } from '../../runtime/finalizers.js';
import { isAtWork, phaseOfMove } from '../phases.js';
import { volumeMoves } from '../resources.js';
import { planAwaiting, planChecking, planCopying, planProvisioning } from './copy.js';
import { planEvicting, planFinishing, planHolding, planVerifying } from './cutover.js';
import { situationOf, type MoveFacts, type Situation } from './facts.js';
import { planKeeping } from './keep.js';
import { planAbandoning, planReleasing } from './release.js';
import { act, deleteMovers, hold, type MovePlan, type Step } from './steps.js';
import { planReverting, planSwitching } from './switch.js';

export const FINALIZER = 'stowage.dev/move';

/**
 * What to do next. It depends on the facts alone, so any step may be lost, repeated or taken by another
 * replica. Each phase first restores what the phases before it have set up, or gives up.
 */
export function planMove(facts: MoveFacts): MovePlan {
  const situation = situationOf(facts);
  const { move, movers } = situation;
  const groundwork = isAtWork(move)
    ? act(setFinalizer(situation, true))
    : // A former leader's write may have arrived late.
      (act(hold(situation, []), ...deleteMovers(movers)) ?? act(setFinalizer(situation, false)));
  return groundwork ?? planPhase(situation);
}

function planPhase(situation: Situation): MovePlan {
  switch (phaseOfMove(situation.move)) {
    case 'Checking':
      return planChecking(situation);
    case 'Provisioning':
      return planProvisioning(situation);
    case 'Copying':
      return planCopying(situation);
    case 'AwaitingCutover':
      return planAwaiting(situation);
    case 'Holding':
      return planHolding(situation);
    case 'Evicting':
      return planEvicting(situation);
    case 'Finishing':
      return planFinishing(situation);
    case 'Verifying':
      return planVerifying(situation);
    case 'Switching':
      return planSwitching(situation);
    case 'Reverting':
      return planReverting(situation);
    case 'Releasing':
      return planReleasing(situation);
    case 'Abandoning':
      return planAbandoning(situation);
    case 'Keeping':
      return planKeeping(situation);
    case 'Completed':
    case 'Refused':
    case 'Failed':
    case 'RolledBack':
      return { type: 'rest' };
  }
}

/** A move that only keeps a volume has none, so it can be deleted after Stowage is gone. */
function setFinalizer({ move }: Situation, isWanted: boolean): Step | undefined {
  const { finalizers: present = [], deletionTimestamp } = move.metadata;
  if (hasFinalizer(move, FINALIZER) === isWanted || (isWanted && deletionTimestamp)) {
    return undefined;
  }
  const finalizers = isWanted ? [...present, FINALIZER] : present.filter((it) => it !== FINALIZER);
  return {
    type: 'patch',
    resource: volumeMoves,
    object: move,
    patch: { metadata: { finalizers } },
  };
}
