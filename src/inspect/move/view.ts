import type { MoveVolume } from '../../moves/kind.js';
import { keptClaimNameOf } from '../../moves/names.js';
import { isHeld, isOver, phaseOfMove } from '../../moves/phases.js';
import { needsAction } from '../chain/trouble.js';
import type { MoveEndView, MoveView } from '../views.js';
import { byUrgency } from './figures.js';
import type { Standing } from './moves.js';

export function moveViewOf({ move, trouble }: Standing): MoveView {
  const { metadata, spec, status = {} } = move;
  const phase = phaseOfMove(move);
  const isKeeping = phase === 'Keeping';
  const { storageClassName, size } = spec;
  const source = endOf(status.source);
  const target = endOf(status.target ?? { storageClassName, size });
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    claim: spec.claimName,
    from: status.isRollback ? target : source,
    to: status.isRollback ? source : target,
    phase,
    isRollback: status.isRollback ?? false,
    isOver: isOver(move),
    reason: trouble.reason,
    needsAction: needsAction(trouble),
    severity: trouble.severity,
    message: status.message,
    progress: status.progress,
    heldSince: isHeld(move) ? status.heldAt : undefined,
    keptClaim: isKeeping ? keptClaimNameOf(move) : undefined,
    keepUntil: isKeeping ? status.keepUntil : undefined,
  };
}

export function moveViewsOf(standings: Iterable<Standing>): MoveView[] {
  return [...new Set(standings)].map(moveViewOf).sort(byUrgency);
}

function endOf({ volumeName, storageClassName, size }: Partial<MoveVolume> = {}): MoveEndView {
  return { volume: volumeName, storageClass: storageClassName, size };
}
