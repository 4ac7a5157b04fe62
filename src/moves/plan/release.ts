// The phases that end the hold, and leave nothing of the move on the workload's claim or on the volumes.
import { timestamp } from '../../base/clock.js';
import type { PersistentVolume } from '../../kube/resources.js';
import { spareMetadataOf } from '../claims.js';
import { holdsIn } from '../hold.js';
import { spareClaimNameOf } from '../names.js';
import { areBound, isMarkedBy, moveUidOf, nextClaimOf, ownPolicyOf } from '../volume-marks.js';
import { hasLasted, ownVolumeOf, type End, type Situation } from './facts.js';
import { CLAIM_DELETED, isIntact } from './preconditions.js';
import { planRebinding } from './rebind.js';
import { act, deleteClaim, deleteMovers, enter, hold, record, unmarkClaim, wait } from './steps.js';
import type { MovePlan } from './steps.js';
import { handBack, retain } from './volume-steps.js';

const RELEASE_PATIENCE_MS = 15_000;
const CLEAN_UP_PATIENCE_MS = 120_000;

export function planReleasing(situation: Situation): MovePlan {
  const { status, claim, from, to } = situation;
  // Whoever asked for Retain, on the old volume or in the new class, meant it for this data.
  const old = ownVolumeOf(situation, from);
  const mustRetain = !status.isRollback && old && ownPolicyOf(old) === 'Retain';
  const policy = mustRetain ? 'Retain' : undefined;
  return (
    planRelease(situation, from) ??
    act(
      unmarkClaim(situation, claim),
      handBack(situation, to.volume, { policy, predecessor: old }),
    ) ??
    planKeptClaim(situation, from) ??
    enter(situation, 'Keeping', { rollbackFailure: undefined })
  );
}

export function planAbandoning(situation: Situation): MovePlan {
  const { move, status, claim, from, to } = situation;
  const { failure = { reason: 'Unknown', message: 'The cause was not recorded.' } } = status;
  // The eviction may be why the claim was deleted, and then nobody has asked for its data to go.
  const mustRetain = failure.reason === CLAIM_DELETED && status.heldAt !== undefined;
  const policy = mustRetain ? 'Retain' : undefined;
  const due =
    planRelease(situation, to) ??
    act(unmarkClaim(situation, claim), handBack(situation, from.volume, { policy }));
  if (due) return due;
  if (!status.isRollback) return planDiscard(situation, mustRetain) ?? enter(situation, 'Failed');
  const rollbackFailure = { ...failure, generation: move.metadata.generation ?? 0 };
  return (
    planKeptClaim(situation, to) ??
    enter(situation, 'Keeping', { isRollback: undefined, failure: undefined, rollbackFailure })
  );
}

/** Lets the workload start. `spare` is the volume that it will not start on. */
function planRelease(situation: Situation, spare: End): MovePlan | undefined {
  const { move, status, namespace, probe, movers, nowMs } = situation;
  // A smaller claim of that name would get the volume, and so get past the quota.
  const isHeld = holdsIn(namespace).has(move.metadata.uid ?? '');
  const isAtStake = isHeld && spare.volume && isMarkedBy(spare.volume, move);
  const stillHeld = isAtStake ? [spareClaimNameOf(move, spare.side)] : [];
  const due = act(hold(situation, stillHeld), ...deleteMovers(movers));
  if (due || !status.heldAt || status.releasedAt) return due;
  if (probe?.claim && !hasLasted(situation, RELEASE_PATIENCE_MS)) {
    return wait('HoldEnding', 'The API server still enforces the hold.');
  }
  return {
    type: 'act',
    steps: (status.workloads ?? []).map((workload) => ({ type: 'wake', workload })),
    change: { releasedAt: timestamp(nowMs), workloads: undefined },
  };
}

/** The volume gets a claim, so that the quota counts it and deleting that claim disposes of it. */
function planKeptClaim(situation: Situation, end: End): MovePlan | undefined {
  const { move, namespace } = situation;
  const { side, volume, spare } = end;
  if (!volume || !isMarkedBy(volume, move)) return act(unmarkClaim(situation, spare));
  if (isIntact(spare, volume) && spare?.status?.phase === 'Bound') {
    return act(handBack(situation, volume));
  }
  const spec = ownVolumeOf(situation, end) && nextClaimOf(volume)?.spec;
  if (!spec || (namespace.metadata.deletionTimestamp ?? volume.metadata.deletionTimestamp)) {
    return act(handBack(situation, volume, { policy: 'Retain' }));
  }
  return (
    act(retain(situation, volume)) ??
    planRebinding(situation, volume, { metadata: spareMetadataOf(move, side), spec })
  );
}

/** Removes the copy of a move that is given up. */
function planDiscard(situation: Situation, mustRetain: boolean): MovePlan | undefined {
  const { move, status, to, movers } = situation;
  const { spare, volume } = to;
  if (spare?.status?.phase === 'Bound' && status.target && !status.target.volumeName) {
    return record({ target: { ...status.target, volumeName: spare.spec?.volumeName } });
  }
  const policy = volume && discardPolicyOf(situation, volume, mustRetain);
  const isUnmarked = volume && spare && areBound(spare, volume) && !moveUidOf(volume);
  const mustChange =
    isUnmarked && !spare.metadata.deletionTimestamp && policy !== ownPolicyOf(volume);
  const due =
    act(mustChange ? retain(situation, volume) : handBack(situation, volume, { policy })) ??
    act(deleteClaim(spare));
  if (due || (!spare && movers.length === 0)) return due;
  if (hasLasted(situation, CLEAN_UP_PATIENCE_MS)) return undefined;
  return wait('CleaningUp', `The claim ${spareClaimNameOf(move, to.side)} is being deleted.`);
}

function discardPolicyOf(
  { move, status, claim, from }: Situation,
  volume: PersistentVolume,
  mustRetain: boolean,
): string {
  if (mustRetain && !from.volume) return 'Retain';
  // Even a volume that was just made may be a directory that others use, or the old volume's own.
  if (status.failure?.reason === 'TargetNotEmpty') return 'Retain';
  const wasEmpty = status.fileSystem !== undefined;
  const { creationTimestamp = '', annotations } = volume.metadata;
  const wasMadeForMove =
    annotations?.['pv.kubernetes.io/provisioned-by'] !== undefined &&
    creationTimestamp >= (move.metadata.creationTimestamp ?? '');
  // Whatever its class says, a copy of data that is still in place is worth no disk.
  return wasMadeForMove && wasEmpty && isIntact(claim, from.volume)
    ? 'Delete'
    : ownPolicyOf(volume);
}
