import { unlessMalformed } from '../base/errors.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { capacityOf, hasCondition, requestOf, type Size } from './claim.js';
import { failureKindOf, stageOf, targetOf } from './stage.js';

/** Where a resize stands. */
export type ResizePhase =
  /** No resizer has begun it. */
  | 'Requested'
  /** The claim still shows how the attempt at an earlier request ended. */
  | 'RequestChanged'
  /** The driver is at work. */
  | 'Growing'
  /** The driver's call has failed, and is repeated. */
  | 'Failing'
  /** The driver grows the volume only once no pod uses it. */
  | 'InUse'
  /** The driver refuses the request as it is. */
  | 'Infeasible'
  /** The volume has grown, and kubelet goes on once a pod mounts it. */
  | 'NodePending'
  | 'NodeGrowing'
  | 'NodeFailing'
  | 'NodeInfeasible';

/** What a caller knows about a resize beyond its claim. */
export interface Observations {
  /** The size that the resizer's plan asks the driver for next, if any. */
  readonly nextTarget?: Size | undefined;
  /** Whether the driver's call has failed. A failure that may pass leaves no condition. */
  readonly hasFailed?: boolean | undefined;
  /** Whether pods hold the resize up. Default: whether the driver has said so. */
  readonly isInUse?: boolean | undefined;
  /** Whether kubelet has failed. Before Kubernetes 1.32 it leaves no condition. */
  readonly hasNodeFailed?: boolean | undefined;
}

/** The phase of a claim that asks for more than it has. It reads fields and reasons, never messages. */
export function phaseOf(claim: PersistentVolumeClaim, seen: Observations = {}): ResizePhase {
  const { nextTarget, hasFailed, hasNodeFailed } = seen;
  const stage = stageOf(claim);
  if (stage === 'NodeResizeInfeasible') return 'NodeInfeasible';
  // This comes before the driver's error, which external-resizer leaves in place after a success.
  if (stage?.startsWith('NodeResize') && !nextTarget && !hasFailed) {
    if (hasNodeFailed || hasCondition(claim, 'NodeResizeError')) return 'NodeFailing';
    return stage === 'NodeResizePending' ? 'NodePending' : 'NodeGrowing';
  }
  const kind = failureKindOf(claim);
  const isFailing = hasFailed === true || hasCondition(claim, 'ControllerResizeError');
  // A call that has not failed runs to its end, whatever the request has become meanwhile.
  const isInCall = stage === 'ControllerResizeInProgress' && !isFailing;
  if (!isInCall && nextTarget && nextTarget.bytes !== (targetOf(claim) ?? nextTarget).bytes) {
    return stage === undefined ? 'Requested' : 'RequestChanged';
  }
  if (kind === 'infeasible') return 'Infeasible';
  if (seen.isInUse ?? kind === 'in-use') return 'InUse';
  if (isFailing) return 'Failing';
  return stage === undefined ? 'Requested' : 'Growing';
}

/**
 * Whether a resize is in flight, which is so from the request until the capacity has reached it.
 *
 * @throws UserError if a size cannot be read.
 */
export function isResizing(claim: PersistentVolumeClaim): boolean {
  return requestOf(claim).bytes > capacityOf(claim).bytes;
}

/** Whether the claim is bound and is resizing, or has a size that cannot be read. */
export function asksForMore(claim: PersistentVolumeClaim): boolean {
  if (claim.status?.phase !== 'Bound') return false;
  // Nearly every claim is at rest with equal spellings, which saves parsing them.
  if (claim.spec?.resources?.requests?.storage === claim.status.capacity?.storage) return false;
  // The plan will say what is wrong with a size that cannot be read.
  return unlessMalformed(() => isResizing(claim)) ?? true;
}
