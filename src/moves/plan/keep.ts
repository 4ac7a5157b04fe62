import { timestamp } from '../../base/clock.js';
import { parseDuration } from '../../base/duration.js';
import { hasEnded, isReady } from '../../claims/pods.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { Finding } from '../kind.js';
import { keptClaimNameOf } from '../names.js';
import { wantsRollback } from '../phases.js';
import { predecessorsOf } from '../volume-marks.js';
import { namesClaim, type Situation } from './facts.js';
import { isIntact } from './preconditions.js';
import { act, deleteClaim, enter, namesOf, record, stall, wait, type MovePlan } from './steps.js';

export const DEFAULT_KEEP_OLD_FOR = '72h';

export function planKeeping(situation: Situation): MovePlan {
  const { move, status, nowMs, from } = situation;
  const { keepOldFor = DEFAULT_KEEP_OLD_FOR, rollback } = move.spec;
  const { spare: kept } = from;
  if (move.metadata.deletionTimestamp) return { type: 'rest' };
  const untilMs = Date.parse(status.releasedAt ?? status.since ?? '') + parseDuration(keepOldFor);
  const keepUntil = timestamp(untilMs);
  if (wantsRollback(move)) return planNewDeadline(situation, keepUntil) ?? planRollback(situation);
  if (!kept) return enter(situation, status.isRollback ? 'RolledBack' : 'Completed');

  if (status.keepUntil !== keepUntil) return record({ keepUntil });
  if (rollback && status.rollbackFailure) {
    const { message, ...failure } = status.rollbackFailure;
    return stall({ ...failure, message: `The rollback did not happen. ${message}` });
  }
  const name = keptClaimNameOf(move);
  if (nowMs < untilMs) {
    return status.isRollback
      ? wait('KeepingNewVolume', `It is rolled back, and the new volume is kept as ${name}.`)
      : wait('KeepingOldVolume', `It is cut over, and the old volume is kept as ${name}.`);
  }
  const obstacle = whyKeep(situation, kept);
  if (obstacle) return stall(obstacle);
  return act(deleteClaim(kept)) ?? wait('Disposing', `The claim ${name} is being deleted.`);
}

/** Whoever shortens `keepOldFor` to be rid of the old volume does not ask to try a failed rollback again. */
function planNewDeadline({ move, status }: Situation, keepUntil: string): MovePlan | undefined {
  const { generation = 0 } = move.metadata;
  const { rollbackFailure, keepUntil: before = keepUntil } = status;
  if (rollbackFailure?.generation !== generation - 1 || before === keepUntil) return undefined;
  return record({ keepUntil, rollbackFailure: { ...rollbackFailure, generation } });
}

function planRollback(situation: Situation): MovePlan {
  const { move, claim, from, to, verdict, nowMs } = situation;
  let failure = verdict?.refusals[0];
  if (!isIntact(from.spare, from.volume)) {
    failure = { reason: 'OldVolumeGone', message: 'The old volume is no longer kept.' };
  } else if (!isIntact(claim, to.volume)) {
    const message = `The claim ${move.spec.claimName} is no longer on the volume that this move gave it.`;
    failure = { reason: 'ClaimChanged', message, advice: 'Roll back any later move first.' };
  }
  if (failure) {
    return record({ rollbackFailure: { ...failure, generation: move.metadata.generation ?? 0 } });
  }
  return enter(situation, 'Holding', {
    isRollback: true,
    heldAt: timestamp(nowMs),
    releasedAt: undefined,
    keepUntil: undefined,
    rollbackFailure: undefined,
  });
}

/** The kept volume goes only while another has its data, and the workload is well on that. */
function whyKeep(situation: Situation, kept: PersistentVolumeClaim): Finding | undefined {
  const { move, claim, volumes, foreignPods } = situation;
  const { claimName } = move.spec;
  const { name } = kept.metadata;
  const advice = `If you no longer need it, delete the claim ${name}.`;
  const volume = volumes.get(claim?.spec?.volumeName ?? '');
  const isSucceeded = volume && predecessorsOf(volume).includes(kept.spec?.volumeName ?? '');
  if (!isSucceeded || !isIntact(claim, volume)) {
    const message = `The claim ${claimName} is gone or has other data, so ${name} may be the only copy.`;
    return { reason: 'OnlyCopy', message, advice };
  }
  const running = foreignPods.filter((pod) => !hasEnded(pod));
  const readers = running.filter((pod) => namesClaim(pod, name));
  if (readers.length > 0) {
    return { reason: 'KeptClaimInUse', message: `The pod ${namesOf(readers)} uses ${name}.` };
  }
  if (running.some(isReady) || running.length === 0) return undefined;
  const message = `No pod on ${claimName} is Ready, so ${name} is kept for longer.`;
  return { reason: 'WorkloadNotReady', message, advice };
}
