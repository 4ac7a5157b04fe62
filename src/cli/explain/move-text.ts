import { aligned, printable } from '../../base/text.js';
import { endText, phaseText, progressText } from '../../inspect/move/figures.js';
import type { Explanation, MoveEndView, MoveView } from '../../inspect/views.js';
import { restOf } from './chain-text.js';
import { headed } from './text.js';

const MOVES_SHOWN = 3;

export function moveBlocks({ moves = [] }: Explanation): string[][] {
  return [
    ...moves.slice(0, MOVES_SHOWN).map((it) => headed(`Move ${printable(it.name)}:`, linesOf(it))),
    restOf(moves.length - MOVES_SHOWN, 'more move'),
  ];
}

function linesOf(move: MoveView): string[] {
  const { claim, from, to, progress, heldSince, keptClaim, keepUntil } = move;
  const volumeText = (end: MoveEndView): string =>
    [endText(end), end.volume].filter(Boolean).join(', ');
  const rows = Object.entries({
    Claim: claim,
    From: volumeText(from),
    To: volumeText(to),
    Phase: phaseText(move),
    Progress: progress && progressText(progress),
    'Held since': heldSince,
    'Kept as': keptClaim,
    'Kept until': keepUntil,
  });
  return aligned(rows.flatMap(([name, text]) => (text ? [[name, printable(text)]] : [])));
}
