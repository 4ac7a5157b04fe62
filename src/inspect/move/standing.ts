import { findingText } from '../../moves/check/finding.js';
import type { VolumeMove } from '../../moves/kind.js';
import { isAtWork, isHeld, isOver, phaseOfMove } from '../../moves/phases.js';
import { findCondition } from '../../runtime/conditions.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { Problem } from '../chain/trouble.js';
import { isStalled, whyUnserved } from './service.js';
import { BY_HAND, mendingSteps, operatorSteps, ordinarySteps, retrySteps } from './steps.js';

/** A hold may take this long, and as long again as it takes to read the data at a slow disk's rate. */
const HOLD_MS = 15 * 60_000;
const SLOW_BYTES_PER_SECOND = 20 * 2 ** 20;

type Verdict = Pick<Problem, 'reason' | 'summary' | 'details' | 'next'>;

/**
 * Where a move stands, and whether someone has to act.
 *
 * @param successor A later move of the same claim.
 */
export function moveProblem(
  move: VolumeMove,
  successor: VolumeMove | undefined,
  snapshot: StorageSnapshot,
): Problem {
  const fault = isOver(move) ? !successor && failureOf(move) : hindranceOf(move, snapshot);
  if (!fault) {
    const link = isAtWork(move) || !move.status?.phase ? 'PersistentVolumeClaim' : undefined;
    return { ...newsOf(move, successor), next: ordinarySteps(move), severity: 'Info', link };
  }
  if (!isHeld(move)) return { ...fault, severity: 'Warning' };
  const details = [
    `No pod can start on the claim ${move.spec.claimName} until the move releases it.`,
    ...(fault.details ?? []),
  ];
  return { ...fault, details, severity: 'Critical', link: 'PersistentVolumeClaim' };
}

function nameOf({ metadata, spec }: VolumeMove): string {
  return `move ${metadata.name} of the claim ${spec.claimName}`;
}

/** One that was called off has not failed. */
function hasFailed({ status }: VolumeMove): boolean {
  return findCondition(status?.conditions, 'Failed')?.status === 'True';
}

function failureOf(move: VolumeMove): Verdict | undefined {
  if (!hasFailed(move)) return undefined;
  const isRefused = phaseOfMove(move) === 'Refused';
  return {
    reason: isRefused ? 'MoveRefused' : 'MoveFailed',
    summary: `The ${nameOf(move)} ${isRefused ? 'was refused' : 'has failed'}. ${messageOf(move)}`,
    details: ['It is not tried again. It needs action until you delete it, or make another.'],
    next: retrySteps(move),
  };
}

function hindranceOf(move: VolumeMove, snapshot: StorageSnapshot): Verdict | undefined {
  const phase = phaseOfMove(move);
  const sign = whyUnserved(move, snapshot);
  if (sign) {
    return {
      reason: 'MoveUnserved',
      summary: `No operator seems to serve the ${nameOf(move)}: ${sign}.`,
      details: [
        'Stowage must run with moves among its --controllers. It then goes on where the move stands.',
        ...(isAtWork(move) ? [`If it cannot run again, ${BY_HAND}.`] : []),
      ],
      next: operatorSteps(move),
    };
  }
  if (isStalled(move)) {
    const summary = `The ${nameOf(move)} is stalled in the phase ${phase}. ${messageOf(move)}`;
    const details = isHeld(move) ? [`If the cause cannot be mended, ${BY_HAND}.`] : [];
    return { reason: 'MoveStalled', summary, details, next: mendingSteps(move) };
  }
  const { heldAt, data, isRollback } = move.status ?? {};
  const readMs = isRollback ? 0 : ((data?.bytes ?? 0) / SLOW_BYTES_PER_SECOND) * 1000;
  if (!isHeld(move) || !heldAt || snapshot.ageMs(heldAt) <= HOLD_MS + readMs) return undefined;
  return {
    reason: 'MoveHeldTooLong',
    summary: `The ${nameOf(move)} has held its workload off since ${heldAt}, which is unusually long. ${messageOf(move)}`,
    next: mendingSteps(move),
  };
}

function newsOf(move: VolumeMove, successor: VolumeMove | undefined): Verdict {
  const phase = phaseOfMove(move);
  const { isRollback, warnings = [] } = move.status ?? {};
  const summary = `The ${nameOf(move)} is in the phase ${phase}. ${messageOf(move)}`;
  if (successor && hasFailed(move)) {
    const details = [`The move ${successor.metadata.name} has taken its place.`];
    return { reason: 'MoveSuperseded', summary, details };
  }
  if (phase === 'Refused' || phase === 'Failed') return { reason: 'MoveCalledOff', summary };
  const details = isRollback ? [] : warnings.map(findingText);
  if (phase === 'Keeping' || isOver(move)) {
    return { reason: isRollback ? 'MoveRolledBack' : 'Moved', summary, details };
  }
  const isManual = phase === 'AwaitingCutover' && move.spec.cutover === 'Manual';
  return { reason: isManual ? 'MoveAwaitsCutover' : 'Moving', summary, details };
}

function messageOf({ status }: VolumeMove): string {
  return status?.message ?? 'The operator has yet to look at it.';
}
