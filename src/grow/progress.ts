import { capacityOf, conditionOf, requestOf } from '../claims/claim.js';
import { targetOf } from '../claims/stage.js';
import { retryWishOf } from '../expansion/fields.js';
import { predictResize, type ExplainedFailure } from '../expansion/prediction.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';

/** The words of `stowage grow -o json`, which also cover the goal and the time waited. */
export type Phase =
  | 'Planned'
  | 'Requested'
  | 'NoResizer'
  | 'WaitingForOwner'
  | 'Growing'
  | 'Modifying'
  | 'Retrying'
  | 'WaitingForPod'
  | 'WaitingForNode'
  | 'Done'
  | 'Refused'
  | 'NodeFailed'
  | 'Abandoned';

export interface Progress {
  readonly phase: Phase;
  readonly message: string;
}

export interface Circumstances {
  /** Whether a resizer at work would have answered by now. */
  readonly isOverdue?: boolean;
  /** Whether a pod on a node uses the claim. Undefined if unknown. */
  readonly isUsed?: boolean | undefined;
  /** The operator that is to raise the request. */
  readonly raisedBy?: string | undefined;
}

export function hasFailed({ phase }: Progress): boolean {
  return phase === 'Refused' || phase === 'NodeFailed' || phase === 'Abandoned';
}

/** The failure that the claim shows, unless it is that of an earlier request. */
export function failureOfRequest(claim: PersistentVolumeClaim): ExplainedFailure | undefined {
  const request = requestOf(claim);
  const isOfRequest = (targetOf(claim) ?? request).bytes === request.bytes;
  return isOfRequest ? predictResize(claim).failure : undefined;
}

/** How far a claim is on its way to `bytes`. The refusal of another size is not held against it. */
export function progressOf(
  claim: PersistentVolumeClaim,
  bytes: bigint,
  { isOverdue = false, isUsed, raisedBy }: Circumstances = {},
): Progress {
  const capacity = capacityOf(claim);
  const request = requestOf(claim);
  if (capacity.bytes >= bytes) return { phase: 'Done', message: `has ${capacity.text}` };
  if (request.bytes < bytes) {
    if (raisedBy) {
      return { phase: 'WaitingForOwner', message: `waits for ${raisedBy} to raise the request` };
    }
    return { phase: 'Abandoned', message: `someone else lowered the request to ${request.text}` };
  }
  const { phase, failure } = predictResize(claim, { isUsed });
  if (failure) return progressAfter(claim, failure, isOverdue);
  switch (phase) {
    case 'Requested':
    case 'RequestChanged':
      return waitingForResizer(isOverdue);
    case 'NodePending':
    case 'NodeGrowing':
      return waitingForNode(isUsed);
    case 'NodeFailing':
    case 'NodeInfeasible': {
      const error = conditionOf(claim, 'NodeResizeError')?.message ?? 'see the log of kubelet';
      return { phase: 'NodeFailed', message: `the node step failed: ${error}` };
    }
    default:
      return { phase: 'Growing', message: 'the backend is growing the volume' };
  }
}

export function waitingForResizer(isOverdue: boolean): Progress {
  if (!isOverdue) return { phase: 'Requested', message: 'waits for a resizer' };
  const message = 'no resizer seems to be at work: check that one runs for this driver';
  return { phase: 'NoResizer', message };
}

function waitingForNode(isUsed: boolean | undefined): Progress {
  if (isUsed === false) {
    const message =
      'only waits for a pod: start one that uses the claim, and kubelet finishes the resize';
    return { phase: 'WaitingForPod', message };
  }
  const caveat = isUsed ? '' : ', which needs a pod that uses the claim';
  return { phase: 'WaitingForNode', message: `waits for kubelet to finish on the node${caveat}` };
}

function progressAfter(
  claim: PersistentVolumeClaim,
  { kind, cause, message }: ExplainedFailure,
  isOverdue: boolean,
): Progress {
  // Only Stowage's resizer acts on the wish.
  if (retryWishOf(claim) !== undefined && !isOverdue) {
    return { phase: 'Requested', message: 'waits for the resizer to try again' };
  }
  if (cause === 'in-use') {
    return {
      phase: 'WaitingForPod',
      message: `waits for the pods that use it to stop: ${message}`,
    };
  }
  return (kind === 'infeasible' || cause === 'size') && failureOfRequest(claim)
    ? { phase: 'Refused', message: `the backend refused: ${message}` }
    : { phase: 'Retrying', message: `the backend failed, and is asked again: ${message}` };
}
