// How the commands and the page write and order moves, so that they never differ.
import { keyOf } from '../../kube/object.js';
import { percentFull, sizeText } from '../figures.js';
import type { MoveEndView, MoveView } from '../views.js';

type Progress = NonNullable<MoveView['progress']>;

/** Such as `10Gi of gp3`. It is empty for what the operator has yet to fill in. */
export function endText({ size, storageClass }: MoveEndView): string {
  return [size, storageClass].filter(Boolean).join(' of ');
}

export function phaseText({ phase, isRollback }: MoveView): string {
  return isRollback && phase !== 'RolledBack' ? `${phase} (rollback)` : phase;
}

/** The data may grow while it is copied. */
export function percentDone({ bytes, totalBytes }: Progress): number {
  return Math.min(100, percentFull({ usedBytes: bytes, sizeBytes: totalBytes }));
}

export function progressText(progress: Progress): string {
  const { bytes, totalBytes, bytesPerSecond } = progress;
  const done =
    totalBytes > 0 ? `${percentDone(progress)}% of ${sizeText(totalBytes)}` : sizeText(bytes);
  return bytesPerSecond > 0 ? `${done} at ${sizeText(bytesPerSecond)}/s` : done;
}

/** Those that need action, then those under way, then those that only keep a volume, then the rest. */
export function byUrgency(a: MoveView, b: MoveView): number {
  const rankOf = ({ needsAction, isOver, phase }: MoveView): number =>
    needsAction ? 0 : isOver ? 3 : phase === 'Keeping' ? 2 : 1;
  return rankOf(a) - rankOf(b) || (keyOf(a) < keyOf(b) ? -1 : 1);
}
