// The phases in which the claim may be missing. The hold stays until it is back on one of the volumes.
import { moveNameOf } from '../../claims/moving.js';
import {
  persistentVolumeClaims,
  type PersistentVolume,
  type PersistentVolumeClaim,
  type Pod,
} from '../../kube/resources.js';
import {
  bindingSpecOf,
  foreignFinalizersOf,
  lastingMetadataOf,
  spareMetadataOf,
} from '../claims.js';
import type { Finding } from '../kind.js';
import { isAnchor, taskOf } from '../mover-state.js';
import { claimNamesOf } from '../names.js';
import { areBound, nextClaimOf } from '../volume-marks.js';
import { HOLD_REMOVED, lacksHold, planUnprovenHold, podAppeared } from './cutover.js';
import { ownVolumeOf, type Situation } from './facts.js';
import { CLAIM_DELETED, isIntact, WRITE_REFUSED } from './preconditions.js';
import { planRebinding } from './rebind.js';
import { abandon, act, deleteMovers, dismissMovers, enter, hold, stall } from './steps.js';
import { unmarkClaim, type MovePlan } from './steps.js';
import { noteNextClaim, retain } from './volume-steps.js';

const LOST_VOLUME: Finding = {
  reason: 'CopyDeleted',
  message: 'Someone else has changed or deleted the volume that the claim was to get.',
};

export function planSwitching(situation: Situation): MovePlan {
  const { claim, from, to } = situation;
  if (isOn(claim, to.volume)) return enter(situation, 'Releasing');
  const [old, next] = ownVolumesOf(situation);
  const isOnOld = claim && from.volume && areBound(claim, from.volume);
  if (isOnOld && !claim.metadata.deletionTimestamp) return planCommit(situation, claim);

  // Someone else has deleted the claim, just before the move would have.
  const wanted = next && nextClaimOf(next);
  if (next && !wanted) return abandon(situation, claimDeleted(situation));
  if (!next || !wanted || next.metadata.deletionTimestamp) return revert(situation, LOST_VOLUME);
  const writers = isOnOld ? writersIn(situation) : [];
  if (writers.length > 0) return revert(situation, podAppeared(writers));
  return (
    planGuards(situation, [old, next]) ??
    planRebinding(situation, next, wanted) ??
    enter(situation, 'Releasing')
  );
}

/** Up to the deletion of the workload's claim, which is the first thing that cannot simply be left. */
function planCommit(situation: Situation, claim: PersistentVolumeClaim): MovePlan {
  const { move, status, probe, from, to, movers } = situation;
  const [old, next] = ownVolumesOf(situation);
  if (!old || !next || !to.spare || !isIntact(claim, old) || !isIntact(to.spare, next)) {
    return revert(situation, LOST_VOLUME);
  }
  const writers = writersIn(situation);
  if (writers.length > 0) return revert(situation, podAppeared(writers));
  // The claim could not be created again either.
  if (probe?.error) return planUnprovenHold(situation, revert);
  const isMarked = moveNameOf(claim) === move.metadata.name;
  if (lacksHold(situation) || !probe?.pod || !probe.claim || !isMarked) {
    return revert(situation, HOLD_REMOVED);
  }
  if (status.reason === WRITE_REFUSED) {
    return revert(situation, { reason: WRITE_REFUSED, message: status.message ?? '' });
  }
  const obstacle = whyNotDeletable(situation, claim);
  if (obstacle) return revert(situation, obstacle);
  const kept = { metadata: spareMetadataOf(move, from.side), spec: bindingSpecOf(claim) };
  const successor = { metadata: lastingMetadataOf(move, claim), spec: bindingSpecOf(to.spare) };
  return (
    act(retain(situation, old), retain(situation, next)) ??
    act(noteNextClaim(old, kept), noteNextClaim(next, successor), ...dismissMovers(movers)) ?? {
      type: 'act',
      steps: [{ type: 'delete', resource: persistentVolumeClaims, object: claim }],
    }
  );
}

/** Puts the name back on the volume that it had, since the copy can no longer be trusted. */
export function planReverting(situation: Situation): MovePlan {
  const { move, claim, from, to } = situation;
  if (isOn(claim, from.volume)) {
    // This changes the claim's version, so a deletion that is still on its way will fail.
    return act(unmarkClaim(situation, claim)) ?? enter(situation, 'Abandoning');
  }
  // Someone has finished by hand, and the workload may have written to that volume ever since.
  if (isOn(claim, to.volume) && lacksHold(situation)) {
    return enter(situation, 'Releasing', { failure: undefined });
  }
  const [old, next] = ownVolumesOf(situation);
  const spec = old && nextClaimOf(old)?.spec;
  if (!old || !spec) return planWithoutRecord(situation);
  // The labels and owners are recorded on the other volume, and are lost if that is.
  const bare = {
    metadata: { name: move.spec.claimName, namespace: move.metadata.namespace ?? '' },
  };
  const { metadata } = (next && nextClaimOf(next)) ?? { metadata: lastingMetadataOf(move, bare) };
  return (
    planGuards(situation, [old, next]) ??
    planRebinding(situation, old, { metadata, spec }) ??
    enter(situation, 'Abandoning')
  );
}

function planWithoutRecord(situation: Situation): MovePlan {
  const { move, namespace, status, claim, from } = situation;
  const [old] = ownVolumesOf(situation);
  // As from a backup. The move has no better volume to offer, so it must not hold the workload off.
  const isReplaced = claim?.status?.phase === 'Bound' && lacksHold(situation);
  // A volume with the label and no record has never lost its claim to this move.
  if (old || isReplaced || namespace.metadata.deletionTimestamp) {
    return abandon(situation, claimDeleted(situation));
  }
  return (
    act(hold(situation, claimNamesOf(move))) ??
    stall({
      reason: 'VolumeLost',
      message: `Someone else has changed or deleted the volume ${status[from.side]?.volumeName}, so the claim cannot be put back.`,
      advice: 'Finish the move by hand.',
    })
  );
}

/** What must hold before a claim is deleted or created. */
function planGuards(
  situation: Situation,
  volumes: readonly (PersistentVolume | undefined)[],
): MovePlan | undefined {
  const { move, namespace, movers } = situation;
  // No claim can be created there any more.
  if (namespace.metadata.deletionTimestamp) return abandon(situation, claimDeleted(situation));
  return act(
    hold(situation, claimNamesOf(move)),
    ...volumes.map((volume) => volume && retain(situation, volume)),
    ...deleteMovers(movers),
  );
}

/** The volume that the claim leaves, and the one that it goes to. */
function ownVolumesOf(situation: Situation): (PersistentVolume | undefined)[] {
  return [situation.from, situation.to].map((end) => ownVolumeOf(situation, end));
}

/** A former leader's mover counts too, whether it still runs or not. */
function writersIn({ foreignPods, movers }: Situation): Pod[] {
  return [...foreignPods, ...movers.filter((pod) => taskOf(pod) !== 'verify' && !isAnchor(pod))];
}

function isOn(
  claim: PersistentVolumeClaim | undefined,
  volume: PersistentVolume | undefined,
): boolean {
  if (!claim || !volume || claim.metadata.deletionTimestamp) return false;
  return claim.status?.phase === 'Bound' && areBound(claim, volume);
}

/** The check has seen none, but a snapshot or a clone may have begun since. */
function whyNotDeletable({ to }: Situation, claim: PersistentVolumeClaim): Finding | undefined {
  const [finalizer] = [claim, to.spare ?? claim].flatMap(foreignFinalizersOf);
  const message = `The finalizer ${finalizer} would keep the claim from being replaced.`;
  return finalizer === undefined ? undefined : { reason: 'ClaimHasFinalizer', message };
}

function revert(situation: Situation, failure: Finding): MovePlan {
  return enter(situation, 'Reverting', { failure });
}

function claimDeleted({ move, status, from }: Situation): Finding {
  const message = `Someone else has deleted the claim ${move.spec.claimName} or its namespace. The volume ${status[from.side]?.volumeName} is retained.`;
  return { reason: CLAIM_DELETED, message };
}
