import { moveNameOf } from '../../claims/moving.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { hasFinalizer } from '../../runtime/finalizers.js';
import { spareClaimNameOf } from '../names.js';
import { isAtWork, phaseOfMove } from '../phases.js';
import { volumeMoves } from '../resources.js';
import { planAwaiting, planChecking, planCopying, planProvisioning } from './copy.js';
import { planEvicting, planFinishing, planHolding, planVerifying } from './cutover.js';
import { situationOf, type MoveFacts, type Situation } from './facts.js';
import { planKeeping } from './keep.js';
import { isIntact } from './preconditions.js';
import { planAbandoning, planReleasing } from './release.js';
import {
  act,
  deleteClaim,
  deleteMovers,
  hold,
  unmarkClaim,
  type MovePlan,
  type Step,
} from './steps.js';
import { planReverting, planSwitching } from './switch.js';
import { handBack } from './volume-steps.js';

export const FINALIZER = 'stowage.dev/move';

/**
 * What to do next. It depends on the facts alone, so any step may be lost, repeated or taken by another
 * replica. Each phase first restores what the phases before it have set up, or gives up.
 */
export function planMove(facts: MoveFacts): MovePlan {
  const situation = situationOf(facts);
  const isWanted = isAtWork(situation.move);
  return (
    (isWanted ? undefined : planLeftovers(situation)) ??
    act(setFinalizer(situation, isWanted)) ??
    planPhase(situation)
  );
}

/** A write whose answer was lost may arrive after the move has finished. */
function planLeftovers(situation: Situation): MovePlan | undefined {
  const { claim, claims, from, to, movers } = situation;
  const claimed = [from.volume, to.volume].filter((volume) =>
    [...claims.values()].some((it) => isIntact(it, volume)),
  );
  return act(
    // Without the claim, a StatefulSet would make an empty one.
    claim?.status?.phase === 'Bound' ? hold(situation, []) : undefined,
    unmarkClaim(situation, claim),
    ...claimed.map((volume) => handBack(situation, volume)),
    ...deleteMovers(movers),
    deleteClaim(lateCopyOf(situation)),
  );
}

/** The claim for the copy, if it was created once more. It has a new volume, which nothing has filled. */
function lateCopyOf({ move, status, claims }: Situation): PersistentVolumeClaim | undefined {
  const copy = claims.get(spareClaimNameOf(move, 'target'));
  if (!copy || moveNameOf(copy) !== move.metadata.name) return undefined;
  const { volumeName } = copy.spec ?? {};
  const isKnown = [status.source, status.target].some((it) => it?.volumeName === volumeName);
  return volumeName && isKnown ? undefined : copy;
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
