import { findCondition, setConditions, type Condition } from '../runtime/conditions.js';
import type { Runtime } from '../runtime/runtime.js';
import { patchStatus } from '../runtime/status.js';
import { findingText } from './check/finding.js';
import type { MoveStatus, VolumeMove } from './kind.js';
import { isCutOver, isOver, phaseOfMove, type Phase } from './phases.js';
import { ABANDONED } from './plan/preconditions.js';
import type { StatusChange, Wait } from './plan/steps.js';
import { volumeMoves } from './resources.js';

/** What a phase says of itself, until it has something more exact to wait for. */
const MESSAGES: Readonly<Record<Phase, string>> = {
  Checking: 'The move is being checked.',
  Provisioning: 'The new volume is being made.',
  Copying: 'The copy begins, while the workload runs.',
  AwaitingCutover: 'The new volume is ready for the cutover.',
  Holding: 'New pods are being held off the claim.',
  Evicting: 'The pods on the claim are being evicted.',
  Finishing: 'The last copy begins.',
  Verifying: 'The comparison of the copy begins.',
  Switching: 'The claim is being switched to the other volume.',
  Releasing: 'The claim is switched, and the workload may start.',
  Keeping: 'The volume that the claim has left is kept.',
  Completed: 'The claim is on the new volume, and the old one is no longer kept.',
  RolledBack: 'The claim is back on the old volume, and the new one is no longer kept.',
  Reverting: 'The claim is being put back.',
  Abandoning: 'The move is being given up.',
  Refused: 'The move was refused.',
  Failed: 'The move has failed.',
};

/** The status after a change or during a wait, with the reason, message and conditions that follow. */
export function statusAfter(
  move: VolumeMove,
  {
    change,
    wait,
  }: { readonly change?: StatusChange | undefined; readonly wait?: Wait | undefined },
  nowMs: number,
): MoveStatus {
  const next = { ...move, status: { ...move.status, progress: undefined, ...change } };
  const phase = phaseOfMove(next);
  const { failure } = next.status;
  const { reason, message } = wait ?? {
    reason: failure?.reason ?? phase,
    message: failure ? findingText(failure) : MESSAGES[phase],
  };
  const { generation: observedGeneration } = move.metadata;
  const condition = (type: string, holds: boolean): Condition => ({
    type,
    status: holds ? 'True' : 'False',
    reason: holds ? reason : phase,
    message: holds ? message : '',
    observedGeneration,
  });
  const updates = [
    condition('CutOver', isCutOver(next)),
    condition('Stalled', wait?.isStalled === true),
    condition('Failed', isOver(next) && failure !== undefined && failure.reason !== ABANDONED),
  ];
  const conditions = setConditions(move.status?.conditions, updates, nowMs);
  return {
    ...next.status,
    phase,
    reason,
    message,
    observedGeneration,
    conditions: conditions as MoveStatus['conditions'],
  };
}

/** Guarded by the move's version, so two replicas can never take it different ways. */
export async function writeStatus(
  { client, events }: Runtime,
  move: VolumeMove,
  status: MoveStatus,
  signal: AbortSignal,
): Promise<VolumeMove> {
  const written = await patchStatus(client, volumeMoves, move, status, { signal });
  const { phase = '', reason = '', message = '', failure } = status;
  const stallOf = (it: MoveStatus | undefined): string | undefined => {
    const stalled = findCondition(it?.conditions, 'Stalled');
    return stalled?.status === 'True' ? stalled.reason : undefined;
  };
  if (stallOf(status) && stallOf(status) !== stallOf(move.status)) {
    events.record(move, { type: 'Warning', reason, message });
  } else if (phase !== move.status?.phase) {
    const isBad = failure !== undefined && failure.reason !== ABANDONED;
    events.record(move, { type: isBad ? 'Warning' : 'Normal', reason: phase, message });
  }
  return written;
}
