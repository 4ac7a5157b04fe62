import { unlessMalformed } from '../base/errors.js';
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

// What a resizer records on a claim. Before Kubernetes 1.32 the API server drops
// `allocatedResources` and its statuses, so the conditions also say what those fields do.

/** The reasons of `ControllerResizeError`, by the kind of failure. Other resizers give none. */
export const failureReasons = {
  uncertain: 'Uncertain',
  stalled: 'Stalled',
  final: 'Failed',
  infeasible: 'Infeasible',
  'in-use': 'InUse',
} as const;

type FailureKind = keyof typeof failureReasons;

const GROWING_TO = 'GrowingTo';

/** The reason of the `Resizing` condition. Unlike an annotation, users cannot change it. */
export function targetReason(target: Size): string {
  return GROWING_TO + target.text;
}

/** The target in the `Resizing` condition. Other resizers state none. */
export function statedTargetOf(claim: PersistentVolumeClaim): Size | undefined {
  const reason = conditionOf(claim, 'Resizing')?.reason;
  return reason?.startsWith(GROWING_TO) ? sizeOf(reason.slice(GROWING_TO.length)) : undefined;
}

/** The kind of the latest call's failure, if the claim says. */
export function failureKindOf(claim: PersistentVolumeClaim): FailureKind | undefined {
  if (liveStateOf(claim) === 'ControllerResizeInfeasible') return 'infeasible';
  const reason = conditionOf(claim, 'ControllerResizeError')?.reason;
  const kinds = Object.keys(failureReasons) as FailureKind[];
  return kinds.find((kind) => failureReasons[kind] === reason);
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
  return failureKindOf(claim) === 'infeasible'
    ? 'ControllerResizeInfeasible'
    : 'ControllerResizeInProgress';
}

function hasItsAllocation(claim: PersistentVolumeClaim): boolean {
  // The plan will say what is wrong with a size that cannot be read.
  const allocated = unlessMalformed(() => allocatedOf(claim));
  const capacity = unlessMalformed(() => capacityOf(claim));
  return allocated !== undefined && capacity !== undefined && capacity.bytes >= allocated.bytes;
}
