import { UserError } from '../base/errors.js';
import {
  allocatedOf,
  capacityOf,
  conditionOf,
  hasCondition,
  sizeOf,
  stateOf,
  type Size,
} from './claim.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';

// Where a resize stands. Before Kubernetes 1.32 the API server drops `allocatedResources` and its
// statuses, so the conditions also say what those fields do.

/** The reason of `ControllerResizeError` when the driver refuses the request as it is. */
export const INFEASIBLE = 'Infeasible';

const TARGET_MESSAGE = /^Growing the volume to (\S+)\.$/;

/** The message of the `Resizing` condition. Unlike an annotation, users cannot change it. */
export function targetMessage(target: Size): string {
  return `Growing the volume to ${target.text}.`;
}

/** The target in the `Resizing` condition. Other resizers state none. */
export function statedTargetOf(claim: PersistentVolumeClaim): Size | undefined {
  const text = TARGET_MESSAGE.exec(conditionOf(claim, 'Resizing')?.message ?? '')?.[1];
  return text === undefined ? undefined : sizeOf(text);
}

/** The size of the current or latest attempt, if the claim says. */
export function targetOf(claim: PersistentVolumeClaim): Size | undefined {
  return allocatedOf(claim) ?? statedTargetOf(claim);
}

/** The claim's state, unless that is left over: a kubelet before 1.32 finishes without removing it. */
export function liveStateOf(claim: PersistentVolumeClaim): string | undefined {
  const state = stateOf(claim);
  return /^(Controller|Node)Resize/.test(state ?? '') && hasItsAllocation(claim)
    ? undefined
    : state;
}

/** Whose turn it is, in the words of the state, also where only conditions tell. */
export function stageOf(claim: PersistentVolumeClaim): string | undefined {
  if (stateOf(claim) !== undefined) return liveStateOf(claim);
  if (hasCondition(claim, 'FileSystemResizePending')) return 'NodeResizePending';
  if (!hasCondition(claim, 'Resizing')) return undefined;
  return conditionOf(claim, 'ControllerResizeError')?.reason === INFEASIBLE
    ? 'ControllerResizeInfeasible'
    : 'ControllerResizeInProgress';
}

function hasItsAllocation(claim: PersistentVolumeClaim): boolean {
  try {
    const allocated = allocatedOf(claim);
    return allocated !== undefined && capacityOf(claim).bytes >= allocated.bytes;
  } catch (error) {
    if (error instanceof UserError) return false; // The plan will say what is wrong with it.
    throw error;
  }
}
