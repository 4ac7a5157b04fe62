import { causeOf, recordedFailureOf, type Failure } from '../expansion/failure-advice.js';
import { retryWishOf } from '../expansion/fields.js';
import { stageOf, targetOf } from '../claims/stage.js';
import { capacityOf, conditionOf, requestOf } from '../claims/claim.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';

export type Phase =
  | 'Planned'
  | 'Requested'
  | 'NoResizer'
  | 'Growing'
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
  /** Whether a pod uses the claim. Undefined if unknown. */
  readonly isUsed?: boolean | undefined;
}

export function hasFailed({ phase }: Progress): boolean {
  return phase === 'Refused' || phase === 'NodeFailed' || phase === 'Abandoned';
}

/** The failure that the claim shows, unless it is that of an earlier request. */
export function failureOfRequest(claim: PersistentVolumeClaim): Failure | undefined {
  const request = requestOf(claim);
  return (targetOf(claim) ?? request).bytes === request.bytes
    ? recordedFailureOf(claim)
    : undefined;
}

/** How far a claim is on its way to `bytes`. The refusal of another size is not held against it. */
export function progressOf(
  claim: PersistentVolumeClaim,
  bytes: bigint,
  { isOverdue = false, isUsed }: Circumstances = {},
): Progress {
  const capacity = capacityOf(claim);
  const request = requestOf(claim);
  if (capacity.bytes >= bytes) return { phase: 'Done', message: `has ${capacity.text}` };
  if (request.bytes < bytes) {
    return { phase: 'Abandoned', message: `someone else lowered the request to ${request.text}` };
  }
  const state = stageOf(claim);
  const nodeError = conditionOf(claim, 'NodeResizeError')?.message;
  if (nodeError !== undefined || state === 'NodeResizeInfeasible') {
    return {
      phase: 'NodeFailed',
      message: `the node step failed: ${nodeError ?? 'see the log of kubelet'}`,
    };
  }
  const failure = failureOfRequest(claim);
  // Only Stowage's resizer acts on the wish.
  if (failure && retryWishOf(claim) !== undefined && !isOverdue) {
    return { phase: 'Requested', message: 'waits for the resizer to try again' };
  }
  if (failure) return progressAfter(failure);
  if (state?.startsWith('Node')) {
    if (isUsed === false) {
      return {
        phase: 'WaitingForPod',
        message:
          'only waits for a pod: start one that uses the claim, and kubelet finishes the resize',
      };
    }
    const caveat = isUsed ? '' : ', which needs a pod that uses the claim';
    return { phase: 'WaitingForNode', message: `waits for kubelet to finish on the node${caveat}` };
  }
  if (!recordedFailureOf(claim) && state !== undefined) {
    return { phase: 'Growing', message: 'the backend is growing the volume' };
  }
  return isOverdue
    ? {
        phase: 'NoResizer',
        message: 'no resizer seems to be at work: check that one runs for this driver',
      }
    : { phase: 'Requested', message: 'waits for a resizer' };
}

function progressAfter(failure: Failure): Progress {
  const { kind, message } = failure;
  if (kind === 'in-use') {
    return {
      phase: 'WaitingForPod',
      message: `waits for the pods that use it to stop: ${message}`,
    };
  }
  return kind === 'infeasible' || causeOf(failure) === 'size'
    ? { phase: 'Refused', message: `the backend refused: ${message}` }
    : { phase: 'Retrying', message: `the backend failed, and is asked again: ${message}` };
}
