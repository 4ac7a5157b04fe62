import { findingText } from '../moves/check/finding.js';
import type { VolumeMove } from '../moves/kind.js';
import { isOver, phaseOfMove } from '../moves/phases.js';
import { ABANDONED } from '../moves/plan/preconditions.js';
import { isUnderWay } from './choose.js';

/** Where a move has come to rest. */
export type Ending =
  | { readonly state: 'Moved' | 'RolledBack' | 'Abandoned' | 'AwaitingCutover' }
  | { readonly state: 'Failed'; readonly message: string };

/**
 * `undefined` while it goes on.
 * @param goesBack Whether the command is after a rollback. If not, someone else's is a failure.
 */
export function endingOf(move: VolumeMove, goesBack: boolean): Ending | undefined {
  const { spec, status = {} } = move;
  const { failure, rollbackFailure, isRollback } = status;
  const failed = (message: string): Ending => ({ state: 'Failed', message });
  if (status.reason === 'CutoverIsManual' && spec.cutover === 'Manual' && !spec.rollback) {
    return { state: 'AwaitingCutover' };
  }
  if (isUnderWay(move) || (status.phase === 'Keeping' && !status.keepUntil)) return undefined;
  if (isOver(move) && failure) {
    if (goesBack && failure.reason === ABANDONED) return { state: 'Abandoned' };
    const verb = phaseOfMove(move) === 'Refused' ? 'was refused' : 'has failed';
    return failed(`The move ${verb}. ${findingText(failure)}`);
  }
  if (isRollback)
    return goesBack ? { state: 'RolledBack' } : failed('Someone has rolled the move back.');
  if (!goesBack) return { state: 'Moved' };
  const cause =
    phaseOfMove(move) === 'Completed'
      ? 'The old volume is no longer kept.'
      : rollbackFailure && spec.rollback
        ? findingText(rollbackFailure)
        : 'Someone has called it off.';
  return failed(`The rollback did not happen, and the claim stays on the new volume. ${cause}`);
}
