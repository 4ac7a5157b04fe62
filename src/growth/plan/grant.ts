import { requestOf } from '../../claims/claim.js';
import { isResizing } from '../../claims/phase.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { Owner } from '../owners/owner.js';
import { hasSize } from '../owners/size.js';
import type { Demand, Member } from './demand.js';
import { isReverted, leastOwnerBytes, troubleOf, type OwnerSet } from './owner-sets.js';
import { ownerSizeAnnotation, ownerSizeOf } from './owner-size.js';
import { booksFor, type GrowPlan, type GrowthFacts } from './plan.js';

/** One write to a claim. */
export interface ClaimStep {
  readonly facts: GrowthFacts;
  readonly plan: GrowPlan;
  /** If not, only the annotations are written, and the claim's operator raises the request. */
  readonly raisesRequest: boolean;
  /** Why it is unknown whether its operator grows it too. */
  readonly doubt?: string | undefined;
}

export interface OwnerStep {
  readonly owner: Owner;
  /** Each notes the size before the owner is written, and afterwards that it was. */
  readonly claims: readonly PersistentVolumeClaim[];
}

/** All that one decision writes: first the claims, in order, and then their owners. */
export interface Grant {
  readonly targetBytes: bigint;
  readonly steps: readonly ClaimStep[];
  readonly owners: readonly OwnerStep[];
}

export function grantOf(demand: Demand, targetBytes: bigint): Grant {
  const sets = new Set(demand.members.flatMap(({ set }) => set ?? []));
  const written = new Set([...sets].filter((set) => takes(set, targetBytes)));
  return {
    targetBytes,
    steps: demand.members.flatMap((member) => {
      const set = member.set && written.has(member.set) ? member.set : undefined;
      const step = stepOf(demand, { ...member, set }, targetBytes);
      return step ? { ...step, doubt: member.set?.owner.doubt } : [];
    }),
    owners: [...written].filter(
      (set) =>
        !troubleOf(set, targetBytes) &&
        (!hasSize(set.owner, targetBytes) ||
          set.claims.some((it) => ownerSizeOf(it)?.isWritten === false)),
    ),
  };
}

function takes(set: OwnerSet, bytes: bigint): boolean {
  return set.writes !== 'Claims' && bytes >= leastOwnerBytes(set);
}

function stepOf(
  demand: Demand,
  { facts, set }: Member,
  targetBytes: bigint,
): ClaimStep | undefined {
  const { claim, nowMs } = facts;
  if (requestOf(claim).bytes >= targetBytes) return undefined;
  // A claim that is not bound, or is still being resized, follows afterwards.
  const isAtRest = claim.status?.phase === 'Bound' && !isResizing(claim);
  const raisesRequest = isAtRest && set?.writes !== 'Owner';
  const isNoted = ownerSizeOf(claim)?.bytes === targetBytes;
  if (!raisesRequest && (!set || isNoted)) return undefined;
  const { reason, because } = demand.causeOf(claim);
  const annotations = {
    ...((raisesRequest || set?.writes === 'Owner') && booksFor(facts, targetBytes)),
    ...(set &&
      ownerSizeAnnotation(claim, {
        bytes: targetBytes,
        atMs: nowMs,
        isRequested: raisesRequest,
        // An owner that was reverted stays so until someone gives it the new size.
        isWritten: hasSize(set.owner, targetBytes) || isReverted(set),
      })),
  };
  const action = demand.onlyRecommends ? 'recommend' : 'grow';
  return { facts, raisesRequest, plan: { action, reason, because, targetBytes, annotations } };
}
