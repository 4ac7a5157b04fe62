import {
  allocatedOf,
  conditionOf,
  EXPANSION_CONDITIONS,
  hasCondition,
  stateOf,
  volumeSizeOf,
  type Size,
} from '../claims/claim.js';
import type { KubeObject } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import {
  ABANDONED_STORAGE,
  abandonedOf,
  NODE_EXPANSION_NOT_REQUIRED,
  PRE_RESIZE_CAPACITY,
  RETRY_RESIZE,
  retryWishOf,
} from './fields.js';
import type { ExpandResult, VolumePluginError } from './plugin.js';
import { failureReasons, stageOf, targetOf, targetReason } from '../claims/stage.js';

const HAND_OVER_MESSAGE =
  'Waiting for kubelet to finish on the node. If no pod uses this claim, start one.';
const HAND_BACK_MESSAGE =
  "Kubelet failed on the node and will try again. Mend the cause that NodeResizeError names; the driver's log on that node may say more.";

/**
 * For a claim whose state the API server has dropped. From 1.32 on, kubelet ignores a claim with an
 * allocation and no state, so it would never finish after an upgrade.
 */
const NO_ALLOCATION = { allocatedResources: { storage: null, [ABANDONED_STORAGE]: null } };

/** A strategic merge patch that applies only to the version of the object it was built from. */
export interface GuardedPatch {
  readonly metadata: object;
  readonly spec?: object;
  readonly status?: object;
}

/**
 * Records, before the call, the size that the backend may reach. A claim that has an allocation
 * gets the new one even without `allocate`, because kubelet would go by the old one.
 */
export function markPatch(
  claim: PersistentVolumeClaim,
  target: Size,
  now: string,
  allocate = true,
): GuardedPatch {
  const previous = targetOf(claim) ?? target;
  const abandoned = abandonedOf(claim).bytes > previous.bytes ? abandonedOf(claim) : previous;
  // An error stays visible while its size is tried again, unless the user awaits a new answer.
  const isRetry =
    stageOf(claim) !== undefined &&
    targetOf(claim)?.bytes === target.bytes &&
    retryWishOf(claim) === undefined;
  const kept = isRetry ? EXPANSION_CONDITIONS : ['Resizing'];
  return {
    metadata: guard(claim, { [NODE_EXPANSION_NOT_REQUIRED]: null, [RETRY_RESIZE]: null }),
    status: {
      ...((allocate || allocatedOf(claim)) &&
        allocation(
          target,
          'ControllerResizeInProgress',
          abandoned.bytes > target.bytes ? abandoned : undefined,
        )),
      conditions: [
        {
          ...condition(claim, 'Resizing', now, `Growing the volume to ${target.text}.`),
          reason: targetReason(target),
        },
        ...removals(claim, kept),
      ],
    },
  };
}

/** Records the answer on the volume. Undefined if the volume says so already. */
export function volumePatch(
  volume: PersistentVolume,
  result: ExpandResult,
  claimCapacity: Size,
): GuardedPatch | undefined {
  // If the claim is deleted now, the next one starts from this value, and the node step resumes.
  const before = result.nodeExpansionRequired ? claimCapacity.text : undefined;
  const unchanged =
    volumeSizeOf(volume).bytes === result.capacityBytes &&
    volume.metadata.annotations?.[PRE_RESIZE_CAPACITY] === before;
  if (unchanged) return undefined;
  return {
    metadata: guard(volume, { [PRE_RESIZE_CAPACITY]: before ?? null }),
    spec: { capacity: { storage: formatQuantity(result.capacityBytes) } },
  };
}

/** Removes the volume's note of an owed node step. */
export function tidyPatch(volume: PersistentVolume): GuardedPatch {
  return { metadata: guard(volume, { [PRE_RESIZE_CAPACITY]: null }) };
}

/** Ends an expansion that needs no node work. */
export function finishPatch(
  claim: PersistentVolumeClaim,
  allocated: Size,
  capacityBytes: bigint,
): GuardedPatch {
  const conditions = removals(claim, []);
  return {
    metadata: guard(claim, { [NODE_EXPANSION_NOT_REQUIRED]: 'true', [RETRY_RESIZE]: null }),
    status: {
      capacity: { storage: formatQuantity(capacityBytes) },
      ...(allocatedOf(claim) && allocation(allocated, null)),
      ...(conditions.length > 0 && { conditions }),
    },
  };
}

/** Gives the claim to kubelet. Kubelet's own error stays visible while it tries again. */
export function handOverPatch(
  claim: PersistentVolumeClaim,
  allocated: Size,
  now: string,
): GuardedPatch {
  const message = hasCondition(claim, 'NodeResizeError') ? HAND_BACK_MESSAGE : HAND_OVER_MESSAGE;
  return {
    metadata: guard(claim, { [NODE_EXPANSION_NOT_REQUIRED]: null, [RETRY_RESIZE]: null }),
    status: {
      ...(allocatedOf(claim) &&
        (stateOf(claim) ? allocation(allocated, 'NodeResizePending') : NO_ALLOCATION)),
      conditions: [
        condition(claim, 'FileSystemResizePending', now, message),
        ...removals(claim, ['Resizing', 'FileSystemResizePending', 'NodeResizeError']),
      ],
    },
  };
}

/** Shows a failure on the claim. Undefined if there is nothing new to say. */
export function failurePatch(
  claim: PersistentVolumeClaim,
  { kind, message }: Pick<VolumePluginError, 'kind' | 'message'>,
  now: string,
): GuardedPatch | undefined {
  const reason = failureReasons[kind];
  const previous = stateOf(claim);
  const state = previous && (kind === 'infeasible' ? 'ControllerResizeInfeasible' : previous);
  const shown = conditionOf(claim, 'ControllerResizeError');
  // An uncertain failure adds no condition, but replaces one whose advice no longer holds.
  const isNews = shown
    ? shown.message !== message || shown.reason !== reason
    : kind !== 'uncertain';
  if (state === previous && !isNews) return undefined;
  return {
    metadata: guard(claim),
    status: {
      ...(state && { allocatedResourceStatuses: { storage: state } }),
      conditions: [{ ...condition(claim, 'ControllerResizeError', now, message), reason }],
    },
  };
}

function allocation(allocated: Size, state: string | null, abandoned?: Size): object {
  return {
    allocatedResources: { storage: allocated.text, [ABANDONED_STORAGE]: abandoned?.text ?? null },
    allocatedResourceStatuses: { storage: state },
  };
}

/** The `metadata` of a `GuardedPatch`. */
export function guard(
  { metadata }: KubeObject,
  annotations?: Record<string, string | null>,
): object {
  return { uid: metadata.uid, resourceVersion: metadata.resourceVersion, annotations };
}

function condition(
  claim: PersistentVolumeClaim,
  type: string,
  now: string,
  message: string,
): object {
  const since = conditionOf(claim, type)?.lastTransitionTime;
  return { type, status: 'True', lastTransitionTime: since ?? now, message };
}

/** Directives that remove the claim's expansion conditions, except `kept`. */
function removals(claim: PersistentVolumeClaim, kept: readonly string[]): object[] {
  return (claim.status?.conditions ?? [])
    .filter(({ type }) => EXPANSION_CONDITIONS.includes(type) && !kept.includes(type))
    .map(({ type }) => ({ type, $patch: 'delete' }));
}
