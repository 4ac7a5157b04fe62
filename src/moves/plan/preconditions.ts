import { requestOf, sizeOf } from '../../claims/claim.js';
import {
  persistentVolumeClaims,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '../../kube/resources.js';
import { targetClaimOf } from '../claims.js';
import type { Finding } from '../kind.js';
import { isHeld } from '../phases.js';
import { areBound, isMarkedBy, moveUidOf } from '../volume-marks.js';
import { hasLasted, type Situation } from './facts.js';
import { abandon, act, markClaim, record, type MovePlan } from './steps.js';
import { retain } from './volume-steps.js';

/** The reason in the status while the API server refuses a step. */
export const WRITE_REFUSED = 'WriteRefused';
export const CLAIM_DELETED = 'ClaimDeleted';
export const ABANDONED = 'Abandoned';

const REFUSAL_PATIENCE_MS = 120_000;

export function isIntact(
  claim: PersistentVolumeClaim | undefined,
  volume: PersistentVolume | undefined,
): boolean {
  if (!claim || !volume || !areBound(claim, volume)) return false;
  return !claim.metadata.deletionTimestamp && !volume.metadata.deletionTimestamp;
}

/**
 * What every phase before the switch rests on: the move is still wanted, both claims are on their
 * volumes, and both volumes are retained. Gives `undefined` if all that holds.
 */
export function planPreconditions(situation: Situation): MovePlan | undefined {
  const failure = whyGiveUp(situation);
  if (failure) return abandon(situation, failure);
  const { claim, from } = situation;
  if (!claim || !from.volume) return undefined;
  // The volume's label is the lock between moves, so it comes first.
  return (
    act(retain(situation, from.volume)) ??
    act(markClaim(situation, claim)) ??
    planOtherVolume(situation, claim)
  );
}

function whyGiveUp(situation: Situation): Finding | undefined {
  const { move, status, claim, from, to } = situation;
  const { claimName, rollback = false } = move.spec;
  if (!claim || !isIntact(claim, from.volume)) {
    const kept = isHeld(move) ? ` The volume ${status[from.side]?.volumeName} is retained.` : '';
    const message = `Someone else has deleted the claim ${claimName} or its volume.${kept}`;
    return { reason: CLAIM_DELETED, message };
  }
  if (move.metadata.deletionTimestamp || rollback !== (status.isRollback ?? false)) {
    return { reason: ABANDONED, message: 'It was called off, and the claim is where it was.' };
  }
  if ([from.volume, to.volume].some((it) => it && moveUidOf(it) && !isMarkedBy(it, move))) {
    return { reason: 'AlreadyMoving', message: `Another move is at work on ${claimName}.` };
  }
  const { size = '0' } = status.source ?? {};
  if (!status.isRollback && requestOf(claim).bytes !== sizeOf(size).bytes) {
    const message = `The request of ${claimName} has changed from ${size} to ${requestOf(claim).text}.`;
    return { reason: 'ClaimChanged', message, advice: 'Create the move again.' };
  }
  // A live copy harms nobody while it waits, and may have taken hours.
  const isUrgent = isHeld(move) || status.phase === 'Provisioning';
  if (isUrgent && status.reason === WRITE_REFUSED && hasLasted(situation, REFUSAL_PATIENCE_MS)) {
    return { reason: WRITE_REFUSED, message: status.message ?? '' };
  }
  return undefined;
}

function planOtherVolume(situation: Situation, claim: PersistentVolumeClaim): MovePlan | undefined {
  const { move, status, to } = situation;
  const { spare, volume } = to;
  const wanted = status[to.side];
  if (wanted && !wanted.volumeName && !spare?.metadata.deletionTimestamp) {
    const object = targetClaimOf(move, claim, wanted);
    if (!spare) return act({ type: 'create', resource: persistentVolumeClaims, object });
    if (spare.status?.phase !== 'Bound') return undefined;
    return record({ [to.side]: { ...wanted, volumeName: spare.spec?.volumeName } });
  }
  if (volume && isIntact(spare, volume)) return act(retain(situation, volume));
  const message = 'Someone else has deleted the other claim of this move, or its volume.';
  return abandon(situation, { reason: 'CopyDeleted', message });
}
