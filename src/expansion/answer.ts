import { capacityOf, stateOf, type Size } from '../claims/claim.js';
import { formatQuantity } from '../kube/quantity.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { abandonedOf } from './fields.js';
import type { ExpandPlan } from './plan.js';
import { VolumePluginError, type ExpandResult } from './plugin.js';
import { readableBytes } from '../claims/readable-size.js';
import { statedTargetOf, targetOf } from '../claims/stage.js';

/** Throws unless the answer confirms the whole target. */
export function checkAnswer({ capacityBytes }: ExpandResult, target: Size): void {
  if (capacityBytes >= target.bytes) return;
  if (capacityBytes > 0n) {
    const given = `${readableBytes(capacityBytes)} (${capacityBytes} of ${target.bytes} bytes)`;
    throw new VolumePluginError('final', `it reported success, but a size of only ${given}`);
  }
  // The backend has probably grown, so quota must keep charging for the target.
  throw new VolumePluginError(
    'stalled',
    'it reported success without a size, though the CSI specification requires capacity_bytes',
  );
}

/** Whether `latest` still waits for the plan made from `claim`, whatever else was edited since. */
export function awaitsAnswer(
  latest: PersistentVolumeClaim,
  { claim, plan }: { readonly claim: PersistentVolumeClaim; readonly plan: ExpandPlan },
): boolean {
  // An old kubelet starts as soon as the volume has its size, and may be done already.
  if (capacityOf(latest).bytes >= plan.target.bytes) return false;
  if (stateOf(latest) === undefined) return statedTargetOf(latest)?.bytes === plan.target.bytes;
  const state = plan.mark ? 'ControllerResizeInProgress' : stateOf(claim);
  return stateOf(latest) === state && targetOf(latest)?.bytes === plan.target.bytes;
}

/** What quota must charge: the target, or more if a larger, abandoned one may have taken effect. */
export function allocationAfter(
  claim: PersistentVolumeClaim,
  target: Size,
  { capacityBytes }: ExpandResult,
): Size {
  const abandoned = abandonedOf(claim).bytes;
  const bytes = abandoned < capacityBytes ? abandoned : capacityBytes;
  return bytes > target.bytes ? { bytes, text: formatQuantity(bytes) } : target;
}
