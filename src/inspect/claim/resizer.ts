import { unlessMalformed } from '../../base/errors.js';
import { member } from '../../base/json.js';
import { recordOf } from '../../growth/plan/record.js';
import { requestOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { isLive, renewedAtMs } from '../../leases/liveness.js';
import { findControllerStep, latestLease } from '../driver/controller.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, roughAge, timeOf } from './finding.js';
import type { Finding, Step } from './finding.js';

/** A resizer at work marks a claim well within this. */
export const PICK_UP_MS = 30_000;
/** Unless it has a long queue. */
export const QUEUE_MS = 300_000;
/** A backend finishes well within this. */
export const PATIENCE_MS = 3_600_000;

export type ResizerFacts = Pick<ClaimFacts, 'leases' | 'nowMs'>;

/** When a field was last written, if the claim says. It errs towards the present. */
export function writtenAtMs(claim: PersistentVolumeClaim, ...path: string[]): number | undefined {
  const times = (claim.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => path.reduce<unknown>((at, key) => member(at, `f:${key}`), fieldsV1))
    .flatMap(({ time }) => timeOf(time) ?? []);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** When the request was last raised, if the claim says. It errs towards the present. */
export function requestedAtMs(claim: PersistentVolumeClaim): number | undefined {
  const atMs = writtenAtMs(claim, 'spec', 'resources', 'requests', 'storage');
  if (atMs !== undefined) return atMs;
  return unlessMalformed(() => {
    const last = recordOf(claim).resizes.at(-1);
    return last?.toBytes === requestOf(claim).bytes ? last.atMs : undefined;
  });
}

/** What the Lease says about the driver's resizer. */
export function resizerNote(facts: ResizerFacts): string {
  const lease = latestLease(facts.leases, facts.nowMs);
  if (!facts.leases) return 'The resizer’s Lease could not be read.';
  if (!lease) return 'There is no resizer’s Lease: none runs, or it runs without leader election.';
  const { holderIdentity } = lease.spec ?? {};
  if (!holderIdentity) return `Nobody holds the Lease ${keyOf(lease)}.`;
  return isLive(lease, facts.nowMs)
    ? `The resizer ${holderIdentity} holds the Lease ${keyOf(lease)}.`
    : `${holderIdentity} last renewed the Lease ${keyOf(lease)} ${roughAge(facts.nowMs - renewedAtMs(lease))} ago.`;
}

/** Where to look at the resizer and its driver. */
export function resizerStep(facts: ResizerFacts, why: string): Step {
  return findControllerStep(why, latestLease(facts.leases, facts.nowMs)?.metadata.namespace);
}

/** Whether a resizer once held the Lease, and none does now. */
export function hasResizerLeft(facts: ResizerFacts): boolean {
  const lease = latestLease(facts.leases, facts.nowMs);
  return lease !== undefined && !isLive(lease, facts.nowMs);
}

export function noResizer(facts: ClaimFacts, change: string): Finding {
  const { driver = 'this volume' } = facts;
  return {
    state: 'Stuck',
    reason: 'NoResizer',
    summary: `The resize ${change} waits, because no resizer is at work for ${driver}.`,
    details: [
      resizerNote(facts),
      facts.volume && !facts.driver
        ? 'The volume belongs to no CSI driver, and may not be expandable at all.'
        : 'The driver’s controller pod needs a csi-resizer or stowage-resizer container.',
    ],
    next: [resizerStep(facts, 'Find the driver’s controller, and see whether its resizer runs')],
  };
}

/** For a request on which no resizer has left a mark. */
export function diagnoseUntouched(facts: ClaimFacts, change: string): Finding {
  const { claim, leases, nowMs } = facts;
  const atMs = requestedAtMs(claim);
  const ageMs = atMs === undefined ? undefined : nowMs - atMs;
  const isHeld = leases?.some((lease) => isLive(lease, nowMs));
  if (isHeld === false && (ageMs ?? Infinity) > PICK_UP_MS) return noResizer(facts, change);
  const details = [resizerNote(facts)];
  if (ageMs === undefined || ageMs <= QUEUE_MS) {
    const summary = `The resize ${change} is requested, and no resizer has begun it yet.`;
    const next = [describeStep(facts)];
    return { state: 'Resizing', reason: 'ResizeRequested', summary, details, next };
  }
  return {
    state: 'Stuck',
    reason: 'NotPickedUp',
    summary: `The resize ${change} was requested ${roughAge(ageMs)} ago, and no resizer has begun it.`,
    details,
    next: [resizerStep(facts, 'Find the resizer, and read its log')],
  };
}
