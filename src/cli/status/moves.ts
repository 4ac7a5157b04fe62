import { endText, phaseText, progressText } from '../../inspect/move/figures.js';
import type { MoveView } from '../../inspect/views.js';
import { keyOf } from '../../kube/object.js';
import type { Row } from './text.js';

/** Moves stay until someone deletes them. */
const ENDED_SHOWN = 10;

/** @param moves The most urgent first. */
export function moveRows(moves: readonly MoveView[]): Row[] {
  const current = moves.filter(({ needsAction, isOver }) => needsAction || !isOver);
  const rows = moves.slice(0, current.length + ENDED_SHOWN).map(moveRow);
  const rest = moves.length - rows.length;
  return rest > 0 ? [...rows, { cells: [`… ${rest} more have ended`], colour: 'dim' }] : rows;
}

function moveRow(move: MoveView): Row {
  const { claim, from, to, progress, heldSince, keepUntil, needsAction, isOver } = move;
  const cells = [
    ...[keyOf(move), claim, endText(from), endText(to), phaseText(move)],
    ...[progress && progressText(progress), heldSince, keepUntil],
  ];
  return {
    cells: cells.map((cell = '') => cell || '-'),
    colour: needsAction ? 'red' : isOver ? 'dim' : undefined,
  };
}
