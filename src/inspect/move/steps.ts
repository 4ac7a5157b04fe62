import type { VolumeMove } from '../../moves/kind.js';
import { keptClaimNameOf } from '../../moves/names.js';
import { isOver, phaseOfMove } from '../../moves/phases.js';
import { eventsStep, objectStep, patchStep } from '../chain/rules/steps.js';
import { step, type Step } from '../claim/finding.js';

/** The end of a sentence. */
export const BY_HAND = 'follow "Finish a move by hand" in docs/moving.md';

const WORD = 'volumemove';
/** From these on, deleting the move no longer calls it off. */
const DECIDED = ['Switching', 'Releasing', 'Reverting', 'Abandoning'];

export function moveStep(
  why: string,
  { namespace = '', name }: { readonly namespace?: string | undefined; readonly name: string },
  ...flags: string[]
): Step {
  return step(why, 'stowage', 'move', `pvc/${name}`, ...flags, '-n', namespace);
}

/** What can be asked of a move that an operator serves. */
export function ordinarySteps(move: VolumeMove): Step[] {
  const { metadata, spec, status } = move;
  const phase = phaseOfMove(move);
  if (metadata.deletionTimestamp !== undefined || DECIDED.includes(phase)) return [];
  if (isOver(move)) return [deleteStep('Remove its record, which changes nothing else', move)];
  if (phase === 'Keeping') return keepingSteps(move);
  if (status?.isRollback) {
    return [deleteStep('Call the rollback off. The claim stays on the new volume', move)];
  }
  const callOff = deleteStep('Call it off. The claim stays as it is, and the copy goes', move);
  if (phase !== 'AwaitingCutover' || spec.cutover !== 'Manual') return [callOff];
  const why = 'Cut over. The workload is down for the last copy and its comparison';
  return [requestStep(why, move, '--cutover'), callOff];
}

export function mendingSteps(move: VolumeMove): Step[] {
  return [eventsStep(WORD, move), ...ordinarySteps(move)];
}

export function retrySteps(move: VolumeMove): Step[] {
  const { storageClassName, size } = move.spec;
  const flags = [
    ...(storageClassName ? ['--class', storageClassName] : []),
    ...(size === undefined ? [] : ['--size', size]),
  ];
  return [
    eventsStep(WORD, move),
    ...ordinarySteps(move),
    moveStep('Once the cause is mended, check it again', claimOf(move), ...flags, '--dry-run'),
  ];
}

/** A move that is at work would only wait for its finalizer, so it is not to be deleted. */
export function operatorSteps(move: VolumeMove): Step[] {
  return [
    step('See whether a replica of Stowage is live', 'stowage', 'status'),
    eventsStep(WORD, move),
    ...(phaseOfMove(move) === 'Checking' ? ordinarySteps(move) : []),
  ];
}

function keepingSteps(move: VolumeMove): Step[] {
  const { spec, status } = move;
  const why = `End the move, and keep the claim ${keptClaimNameOf(move)} until you delete it`;
  const end = deleteStep(why, move);
  if (status?.isRollback) return [end];
  const back = spec.rollback
    ? patchStep('Withdraw the rollback', WORD, move, { rollback: false })
    : requestStep(
        'Go back to the old volume. All that was written since the cutover is lost',
        move,
        '--rollback',
      );
  return [end, back];
}

/** It names the move, since the claim would stand for its latest. */
function requestStep(why: string, { metadata }: VolumeMove, flag: string): Step {
  return step(
    why,
    'stowage',
    'move',
    `${WORD}/${metadata.name}`,
    flag,
    '-n',
    metadata.namespace ?? '',
  );
}

function deleteStep(why: string, move: VolumeMove): Step {
  return objectStep(why, ['delete', WORD], move);
}

function claimOf({ metadata, spec }: VolumeMove): Parameters<typeof moveStep>[1] {
  return { namespace: metadata.namespace, name: spec.claimName };
}
