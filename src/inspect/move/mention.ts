import type { Account } from '../chain/subjects.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { Trouble } from '../chain/trouble.js';
import type { Explanation } from '../views.js';
import { Moves, type Standing } from './moves.js';
import { moveViewsOf } from './view.js';

/** A StatefulSet may have a move for each of hundreds of replicas. */
const MOST_TOLD = 3;

/** What an explanation adds about the moves of its object, whatever its verdict is about. */
export function mentionOf(
  { strands, moves: own }: Account,
  verdict: Trouble | undefined,
  snapshot: StorageSnapshot,
): Pick<Explanation, 'details' | 'next' | 'moves'> {
  const moves = snapshot.index(Moves.of);
  const standings = new Set<Standing>(
    own ?? strands.flatMap(({ claim }) => (claim ? moves.ofClaim(claim) : [])),
  );
  const untold = [...standings]
    .map(({ trouble }) => trouble)
    .filter((trouble) => trouble !== verdict)
    .slice(0, MOST_TOLD);
  return {
    details: untold.map(({ summary }) => summary),
    next: untold.flatMap(({ subject, next = [] }) =>
      next.map((it) => ({ ...it, why: `For the move ${subject.name}: ${it.why}` })),
    ),
    ...(standings.size > 0 && { moves: moveViewsOf(standings) }),
  };
}
