import type { VolumeMove } from './kind.js';

/** A move that goes well passes the first twelve in order. A rollback goes from Holding to Keeping. */
export const PHASES = [
  'Checking',
  'Provisioning',
  'Copying',
  'AwaitingCutover',
  'Holding',
  'Evicting',
  'Finishing',
  'Verifying',
  'Switching',
  'Releasing',
  'Keeping',
  'Completed',
  'Reverting',
  'Abandoning',
  'Refused',
  'Failed',
  'RolledBack',
] as const;

export type Phase = (typeof PHASES)[number];

const HELD: readonly Phase[] = [
  'Holding',
  'Evicting',
  'Finishing',
  'Verifying',
  'Switching',
  'Reverting',
];
const ENDED: readonly Phase[] = ['Completed', 'Refused', 'Failed', 'RolledBack'];

export function phaseOfMove({ status }: VolumeMove): Phase {
  return status?.phase ?? 'Checking';
}

/** Whether new pods are kept off the claim. The claim itself may be missing for a moment. */
export function isHeld(move: VolumeMove): boolean {
  return HELD.includes(phaseOfMove(move));
}

export function isOver(move: VolumeMove): boolean {
  return ENDED.includes(phaseOfMove(move));
}

/** Whether it has changed things that it must put right before it may go. */
export function isAtWork(move: VolumeMove): boolean {
  return !isOver(move) && !['Checking', 'Keeping'].includes(phaseOfMove(move));
}

/** Whether the claim's name has gone to the new volume, and has not come back. */
export function isCutOver(move: VolumeMove): boolean {
  const hasSwitched = ['Releasing', 'Keeping', 'Completed', 'RolledBack'].includes(
    phaseOfMove(move),
  );
  return hasSwitched !== (move.status?.isRollback ?? false);
}

/** A rollback that was refused, or has failed, is tried again once the spec changes. */
export function wantsRollback({ metadata, spec, status }: VolumeMove): boolean {
  const wasTried = status?.rollbackFailure?.generation === metadata.generation;
  return spec.rollback === true && !status?.isRollback && !wasTried;
}
