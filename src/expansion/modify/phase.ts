import { conditionOf } from '../../claims/claim.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { classFieldsOf, isChangingClass, MODIFY_ERROR, MODIFYING } from './fields.js';

/** Where a change of VolumeAttributesClass stands. */
export type ModifyPhase =
  /** No resizer has begun it. */
  | 'Requested'
  /** The resizer finds no such class for its driver. */
  | 'Pending'
  /** The driver is at work, perhaps on a class that the claim named earlier. */
  | 'Modifying'
  /** The driver's call has failed, and is repeated. */
  | 'Failing'
  /** The driver refuses the class. */
  | 'Infeasible';

/** `undefined` at rest. It reads what both Stowage's resizer and external-resizer record. */
export function modifyPhaseOf(claim: PersistentVolumeClaim): ModifyPhase | undefined {
  if (!isChangingClass(claim)) return undefined;
  const { wanted, current, target, state } = classFieldsOf(claim);
  if (state === 'InProgress') return hasAttemptFailed(claim) ? 'Failing' : 'Modifying';
  // A change that was refused or never began has left the volume as it was, and its record stays.
  if (wanted === undefined || wanted === current) return undefined;
  if (state === 'Infeasible' && target === wanted) return 'Infeasible';
  return state === 'Pending' ? 'Pending' : 'Requested';
}

/** The error's condition outlasts its attempt, so it may be that of another class. */
export function hasAttemptFailed(claim: PersistentVolumeClaim): boolean {
  const error = conditionOf(claim, MODIFY_ERROR);
  const begunAt = conditionOf(claim, MODIFYING)?.lastProbeTime ?? '';
  return error !== undefined && !(error.lastProbeTime && error.lastProbeTime < begunAt);
}

/** When a resizer last recorded that it begins the change, if it has. */
export function modifyStartOf(claim: PersistentVolumeClaim): number | undefined {
  const phase = modifyPhaseOf(claim);
  if (phase === undefined || phase === 'Requested' || phase === 'Pending') return undefined;
  const { lastProbeTime, lastTransitionTime } = conditionOf(claim, MODIFYING) ?? {};
  return Date.parse(lastProbeTime ?? lastTransitionTime ?? '') || undefined;
}
