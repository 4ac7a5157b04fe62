import { UserError } from '../base/errors.js';
import {
  allocatedOf,
  capacityOf,
  hasCondition,
  requestOf,
  stateOf,
  volumeSizeOf,
  type Size,
} from '../claims/claim.js';
import { parseQuantity } from '../kube/quantity.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import { areBound, PRE_RESIZE_CAPACITY, retryWishOf } from './fields.js';
import { mayTakeEffect, type FailureKind } from './plugin.js';
import { liveStateOf, statedTargetOf, targetOf } from '../claims/stage.js';

/** How the latest call for a claim ended. It says nothing about another claim or size. */
export interface LastFailure {
  readonly claimUid: string | undefined;
  readonly targetBytes: bigint;
  readonly kind: FailureKind;
}

/** Everything that a plan depends on. */
export interface ExpansionFacts {
  readonly claim: PersistentVolumeClaim;
  readonly volume: PersistentVolume;
  /** Whether the volume's plugin leaves all the work to kubelet. */
  readonly nodeOnly?: boolean | undefined;
  /** Leave it out if unknown: the plan then assumes that a marked call may still take effect. */
  readonly lastFailure?: LastFailure | undefined;
  /** A pod that uses the claim. It matters only after an `in-use` failure. */
  readonly usedByPod?: string | undefined;
}

/** Call the plugin for `target`. */
export interface ExpandPlan {
  readonly action: 'expand';
  readonly reason: 'Requested' | 'Unfinished' | 'Retry' | 'RequestChanged' | 'NodeFailed';
  readonly target: Size;
  /** Whether the claim must first record that a call for the target may take effect. */
  readonly mark: boolean;
}

/** The next step for a claim, and why. */
export type ExpansionPlan =
  | ExpandPlan
  | { readonly action: 'none'; readonly reason: 'NotBound' | 'Satisfied' }
  | { readonly action: 'wait'; readonly reason: 'NodeStepOwed' }
  | {
      readonly action: 'warn';
      readonly reason: 'InUse' | 'BadSize' | 'UnknownState';
      readonly message: string;
    }
  /** Remove the volume's `pre-resize-capacity` annotation. */
  | { readonly action: 'tidy'; readonly reason: 'NodeStepDone' };

/**
 * Decides the next step for a claim and its volume. It is pure, and keeps these promises:
 *
 * - A target always exceeds the claim's capacity.
 * - A size that the backend may reach is finished before another is tried, so quota keeps
 *   charging for it.
 * - A claim in kubelet's hands is left there, even if the user asks for more meanwhile.
 *
 * The last two need the claim's state and allocation. Without them, as before Kubernetes 1.32, the
 * target is always the request.
 */
export function planExpansion(facts: ExpansionFacts): ExpansionPlan {
  const { claim, volume } = facts;
  if (claim.status?.phase !== 'Bound' || !areBound(claim, volume)) {
    return { action: 'none', reason: 'NotBound' };
  }
  try {
    const isGrowing = requestOf(claim).bytes > capacityOf(claim).bytes;
    const isUnderWay = isGrowing && liveStateOf(claim) !== undefined;
    // Before the next resize starts, because that one may never reach its own volume write.
    if (!isUnderWay && isNodeStepDone(claim, volume))
      return { action: 'tidy', reason: 'NodeStepDone' };
    return isGrowing ? planGrowingClaim(facts) : { action: 'none', reason: 'Satisfied' };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { action: 'warn', reason: 'BadSize', message: `Cannot resize: ${error.message}.` };
  }
}

function planGrowingClaim(facts: ExpansionFacts): ExpansionPlan {
  const { claim, volume, lastFailure, nodeOnly = false, usedByPod } = facts;
  const request = requestOf(claim);
  const volumeSize = volumeSizeOf(volume);
  const allocated = allocatedOf(claim);
  const state = liveStateOf(claim);
  const triedBytes = targetOf(claim)?.bytes;
  // An allocation that the capacity has reached belongs to a finished expansion.
  const unfinished = allocated && allocated.bytes > capacityOf(claim).bytes ? allocated : request;
  const failure =
    lastFailure?.claimUid === claim.metadata.uid && lastFailure?.targetBytes === triedBytes
      ? lastFailure?.kind
      : undefined;

  const expand = (target: Size, reason: ExpandPlan['reason']): ExpansionPlan => {
    const isRepeat = target.bytes === triedBytes && retryWishOf(claim) === undefined;
    // "Infeasible" tells the next process that no call can take effect, so a retry must lift it.
    const isMarked = state
      ? state !== 'ControllerResizeInfeasible'
      : isMarkedByCondition(claim, target);
    const mark = !isRepeat || !isMarked;
    if (!isRepeat || failure !== 'in-use' || usedByPod === undefined) {
      return { action: 'expand', reason, target, mark };
    }
    const message = `The volume grows only while it is not in use. Stop pod ${usedByPod} and any other that uses this claim; the resize then resumes.`;
    return { action: 'warn', reason: 'InUse', message };
  };

  switch (state) {
    case undefined:
      if (volumeSize.bytes < request.bytes) return expand(request, 'Requested');
      if (isHandedOverByCondition(claim)) return { action: 'wait', reason: 'NodeStepOwed' };
      // Never below the request: with a driver that rounds up, that would repeat for ever.
      return unfinished.bytes > request.bytes
        ? expand(unfinished, 'Unfinished')
        : expand(request, 'Requested');

    case 'ControllerResizeInProgress':
    case 'ControllerResizeInfeasible': {
      const refused = failure ? !mayTakeEffect(failure) : state === 'ControllerResizeInfeasible';
      if (!refused) return expand(unfinished, 'Unfinished');
      // A lowered request frees quota only down to what the volume already holds.
      const target = volumeSize.bytes < request.bytes ? request : smaller(volumeSize, unfinished);
      return expand(target, target.bytes === allocated?.bytes ? 'Retry' : 'RequestChanged');
    }

    case 'NodeResizePending':
    case 'NodeResizeInProgress':
      // Kubelet starts only once the volume's size has risen.
      return volumeSize.bytes < request.bytes && volumeSize.bytes < (allocated ?? request).bytes
        ? expand(unfinished, 'Unfinished')
        : { action: 'wait', reason: 'NodeStepOwed' };

    case 'NodeResizeInfeasible':
      // A target may fall here only if no backend ever grew.
      return expand(
        nodeOnly && volumeSize.bytes >= request.bytes ? request : unfinished,
        'NodeFailed',
      );

    default:
      return {
        action: 'warn',
        reason: 'UnknownState',
        message: `The resize is left alone, because its state ${state} is unknown. Upgrade the resizer.`,
      };
  }
}

function isMarkedByCondition(claim: PersistentVolumeClaim, target: Size): boolean {
  return stateOf(claim) === undefined && statedTargetOf(claim)?.bytes === target.bytes;
}

/** Kubelet ignores a claim that has an allocation and no state, so such a hand-over is repeated. */
function isHandedOverByCondition(claim: PersistentVolumeClaim): boolean {
  return hasCondition(claim, 'FileSystemResizePending') && !allocatedOf(claim);
}

function isNodeStepDone(claim: PersistentVolumeClaim, volume: PersistentVolume): boolean {
  const before = volume.metadata.annotations?.[PRE_RESIZE_CAPACITY];
  if (before === undefined) return false;
  const capacity = capacityOf(claim).bytes;
  if (capacity >= volumeSizeOf(volume).bytes) return true;
  // With a driver that rounds up, kubelet stops at the allocation, below the volume's size. The
  // last test rejects a cached claim that is older than the annotation.
  const allocated = allocatedOf(claim);
  return (
    liveStateOf(claim) === undefined &&
    allocated !== undefined &&
    capacity >= allocated.bytes &&
    capacity > parseQuantity(before)
  );
}

function smaller(a: Size, b: Size): Size {
  return a.bytes < b.bytes ? a : b;
}
