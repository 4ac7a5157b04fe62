import { UserError } from '../base/errors.js';
import { CLAIM_SIZES, parseClaimSizes, templatesOf } from '../growth/stateful-sets/plan.js';
import { capacityOf, requestOf } from '../claims/claim.js';
import { isResizing } from '../claims/phase.js';
import { classFieldsOf } from '../expansion/modify/fields.js';
import { formatQuantity } from '../kube/quantity.js';
import type { PersistentVolumeClaim, StatefulSet } from '../kube/resources.js';
import { failureOfRequest } from './progress.js';

/** A claim, and what it shall have. */
export interface Goal {
  readonly claim: PersistentVolumeClaim;
  /** The least size. It is zero, and a floor, if only the class changes. */
  readonly bytes: bigint;
  /** A size for several claims is a floor, so a claim that has or asks for more is left alone. */
  readonly isFloor: boolean;
  /** What the set's annotation said before, if this command lowers it. */
  readonly formerBytes?: bigint | undefined;
  readonly attributesClass?: string | undefined;
  /** The operator that raises the request, if this command must not. */
  readonly raisedBy?: string | undefined;
}

export function isShrink({ claim, bytes }: Goal): boolean {
  return bytes < capacityOf(claim).bytes && bytes < requestOf(claim).bytes;
}

/** Whether the claim is still on its way to the size that the set's annotation had before. */
export function hasFormerRequest({ claim, formerBytes }: Goal): boolean {
  return isResizing(claim) && requestOf(claim).bytes === formerBytes;
}

export function needsClass({ claim, attributesClass }: Goal): boolean {
  return attributesClass !== undefined && attributesClass !== classFieldsOf(claim).wanted;
}

/** Whether the request goes up, be it by this command or by the claim's operator. */
export function isRaise(goal: Goal): boolean {
  return needsEdit(goal) && goal.bytes > requestOf(goal.claim).bytes;
}

/**
 * Whether the claim's request must change.
 *
 * @throws UserError if the claim cannot reach the goal.
 */
export function needsEdit(goal: Goal): boolean {
  const { claim, bytes, isFloor } = goal;
  const subject = `pvc/${claim.metadata.name}`;
  const verb = bytes > 0n ? 'grow' : 'change its class';
  if (claim.metadata.deletionTimestamp)
    throw new UserError(`${subject} is being deleted, so it cannot ${verb}`);
  if (claim.status?.phase !== 'Bound') {
    throw new UserError(
      `${subject} is ${claim.status?.phase ?? 'Pending'}: only a Bound claim can ${verb}`,
    );
  }
  const [capacity, request] = [capacityOf(claim), requestOf(claim)];
  if (bytes > capacity.bytes) {
    if (!isFloor || bytes >= request.bytes) return bytes !== request.bytes;
    // Any other error may pass, and the larger request is then still wanted.
    return hasFormerRequest(goal) || failureOfRequest(claim)?.cause === 'size';
  }
  if (isFloor) return false;
  if (isShrink(goal)) {
    throw new UserError(
      `${subject} has ${capacity.text}, and a volume cannot shrink: ask for more than that`,
    );
  }
  if (request.bytes > capacity.bytes) {
    throw new UserError(
      `${subject} already asks for ${request.text}, which cannot be withdrawn: lower it to any size above ${capacity.text}`,
    );
  }
  return false;
}

/** Whether a claim that needs no edit lacks its size because of a failure, whose back-off may be long. */
export function needsRetry({ claim, bytes }: Goal): boolean {
  return bytes > capacityOf(claim).bytes && failureOfRequest(claim) !== undefined;
}

/** The set's annotation with `sizes` in it. The entries of other templates stay. */
export function mergeClaimSizes(set: StatefulSet, sizes: ReadonlyMap<string, bigint>): string {
  const kept = (set.metadata.annotations?.[CLAIM_SIZES] ?? '')
    .split(/[,\n]/)
    .filter((entry) => !sizes.has(entry.split('=')[0]?.trim() ?? ''));
  const templates = templatesOf(set);
  try {
    const merged = new Map([...parseClaimSizes(kept.join(','), templates), ...sizes]);
    return [...merged]
      .sort(([a], [b]) => templates.indexOf(a) - templates.indexOf(b))
      .map(([template, bytes]) => `${template}=${formatQuantity(bytes)}`)
      .join(',');
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `mend the annotation ${CLAIM_SIZES} of sts/${set.metadata.name} first: ${error.message}`,
    );
  }
}
