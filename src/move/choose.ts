// Decides what to do about a claim, given the moves that exist.
import { parseDuration } from '../base/duration.js';
import { classNameOf, requestOf, sizeOf } from '../claims/claim.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { VolumeMove } from '../moves/kind.js';
import { isAtWork, isCutOver, isOver, phaseOfMove, wantsRollback } from '../moves/phases.js';
import { DEFAULT_KEEP_OLD_FOR } from '../moves/plan/keep.js';
import type { Choice } from './job.js';
import type { MoveRequest, Wish } from './request.js';
import { volumeText } from './words.js';

export interface Subject {
  readonly claimName: string;
  readonly claim: PersistentVolumeClaim | undefined;
  /** The move that the user has named. */
  readonly named?: VolumeMove | undefined;
}

/** Each text continues a sentence that begins with the claim. */
export type Decision =
  | Choice
  /** It is as it was asked to be. */
  | { readonly done: string }
  /** There is nothing to act on, which is an error only if that is so for every claim. */
  | { readonly skipped: string }
  | { readonly conflict: string; readonly move?: VolumeMove };

/** Whether it will change the claim, or is changing it. */
export function isUnderWay(move: VolumeMove): boolean {
  const phase = phaseOfMove(move);
  return isAtWork(move) || phase === 'Checking' || (phase === 'Keeping' && wantsRollback(move));
}

/** @param moves All of the namespace. */
export function choose(
  { verb, wish }: Pick<MoveRequest, 'verb' | 'wish'>,
  subject: Subject,
  moves: readonly VolumeMove[],
): Decision {
  const move = subject.named ?? currentMoveOf(subject.claimName, moves);
  if (move?.metadata.deletionTimestamp && isUnderWay(move)) {
    return { conflict: `has ${nameOf(move)}, which is being deleted: wait until it is gone` };
  }
  if (verb === 'Move') return chooseMove(wish, subject, move, moves);
  if (!move)
    return { skipped: `has no move${verb === 'Follow' ? ': give --class or --size' : ''}` };
  const { claim } = subject;
  if (claim && !isUnderWay(move) && !move.status?.failure && !isOnVolumeOf(claim, move)) {
    const cure = verb === 'Rollback' ? ': roll back any later move first' : '';
    return { skipped: `is no longer on the volume that ${nameOf(move)} gave it${cure}` };
  }
  if (verb === 'Rollback') return chooseRollback(move, moves);
  if (verb === 'Cutover' && (move.spec.rollback || move.status?.failure)) {
    return { conflict: `cannot be cut over, since ${nameOf(move)} ${fateOf(move)}` };
  }
  if (!isUnderWay(move)) {
    // Following it tells how it has ended.
    const hasFailed = move.status?.failure ?? (move.spec.rollback && move.status?.rollbackFailure);
    return { action: hasFailed ? 'Follow' : 'Settle', move };
  }
  const isWaiting = move.spec.cutover === 'Manual' && !move.status?.heldAt;
  return { action: verb === 'Cutover' && isWaiting ? 'Cutover' : 'Follow', move };
}

/** The one under way, or else the latest. A rollback must never fall to an earlier one by itself. */
function currentMoveOf(claimName: string, moves: readonly VolumeMove[]): VolumeMove | undefined {
  const own = moves
    .filter(({ spec }) => spec.claimName === claimName)
    .sort((a, b) => createdAt(b) - createdAt(a));
  return own.find(isAtWork) ?? own.find(isUnderWay) ?? own[0];
}

function chooseMove(
  wish: Wish,
  { claimName, claim }: Subject,
  current: VolumeMove | undefined,
  moves: readonly VolumeMove[],
): Decision {
  if (current && isUnderWay(current)) {
    const difference = differenceOf(wish, current);
    if (!difference) return { action: 'Follow', move: current };
    return { conflict: `already has ${nameOf(current)}, which ${difference}`, move: current };
  }
  if (!claim) return { conflict: 'is gone' };
  const [storageClassName, size] = [classNameOf(claim), requestOf(claim).text];
  if (!meets({ storageClassName, size }, wish)) {
    const { name, replaces } = freeName(claimName, moves);
    const metadata = { name, namespace: claim.metadata.namespace ?? '' };
    return { action: 'Create', move: { metadata, spec: { claimName, ...wish } }, replaces };
  }
  return current && isCutOver(current) && isOnVolumeOf(claim, current)
    ? { action: 'Settle', move: current }
    : { done: `is already on ${volumeText({ storageClassName: storageClassName ?? '', size })}` };
}

function chooseRollback(move: VolumeMove, moves: readonly VolumeMove[]): Decision {
  const phase = phaseOfMove(move);
  if (phase === 'Completed') {
    return { skipped: `cannot go back, since ${nameOf(move)} no longer keeps the old volume` };
  }
  if (phase === 'Refused' || phase === 'Failed') {
    const text = `has nothing to roll back, since ${nameOf(move)} ${fateOf(move)}`;
    const earlier = moves.find(
      (it) =>
        it.spec.claimName === move.spec.claimName && phaseOfMove(it) === 'Keeping' && isCutOver(it),
    );
    return earlier
      ? { skipped: `${text}. To roll back the earlier ${nameOf(earlier)}, name it` }
      : { done: text };
  }
  if (move.status?.isRollback && !isUnderWay(move)) return { action: 'Settle', move };
  if (move.spec.rollback && isUnderWay(move)) return { action: 'Follow', move };
  // What a rollback would lose cannot be told until it is known which volume the claim is on.
  if (phase === 'Switching' || move.status?.isRollback) {
    return { conflict: 'is between two volumes: run the command again in a moment' };
  }
  return { action: 'Rollback', move };
}

function differenceOf(wish: Wish, move: VolumeMove): string | undefined {
  const { spec, status } = move;
  if (spec.rollback || status?.failure) return fateOf(move);
  const target = status?.target ?? spec;
  if (!meets(target, wish)) {
    return `goes to ${[target.storageClassName, target.size].filter(Boolean).join(', ') || 'the same class and size'}`;
  }
  if (wish.cutover === 'Manual' && spec.cutover !== 'Manual') return 'cuts over by itself';
  const { keepOldFor = DEFAULT_KEEP_OLD_FOR } = spec;
  const isSame = parseDuration(wish.keepOldFor ?? keepOldFor) === parseDuration(keepOldFor);
  return isSame ? undefined : `keeps the old volume for ${keepOldFor}`;
}

function meets(volume: Wish, { storageClassName, size }: Wish): boolean {
  if (storageClassName !== undefined && storageClassName !== volume.storageClassName) return false;
  return size === undefined || sizeOf(size).bytes === sizeOf(volume.size ?? '0').bytes;
}

/** A move that keeps a volume is all that can roll back to it or dispose of it, so it stays. */
function freeName(
  claimName: string,
  moves: readonly VolumeMove[],
): { name: string; replaces: VolumeMove | undefined } {
  const stem = claimName.slice(0, 240).replace(/[.-]+$/, '');
  for (let count = 1; ; count++) {
    const name = count === 1 ? claimName : `${stem}-move-${count}`;
    const holder = moves.find(({ metadata }) => metadata.name === name);
    if (!holder || (isOver(holder) && holder.spec.claimName === claimName)) {
      return { name, replaces: holder };
    }
  }
}

function isOnVolumeOf(claim: PersistentVolumeClaim, move: VolumeMove): boolean {
  const volume = move.status?.[isCutOver(move) ? 'target' : 'source'];
  return volume?.volumeName === claim.spec?.volumeName;
}

function fateOf(move: VolumeMove): string {
  if (isOver(move) && move.status?.failure)
    return `has ended without a cutover (${move.status.failure.reason})`;
  return move.status?.failure ? 'is being given up' : 'was told to roll back';
}

const nameOf = ({ metadata }: VolumeMove): string => `volumemove/${metadata.name}`;
const createdAt = ({ metadata }: VolumeMove): number =>
  Date.parse(metadata.creationTimestamp ?? '');
