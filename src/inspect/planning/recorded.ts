// What the operator has recorded, and when that counts for more than a command's own plan.
import { unlessMalformed } from '../../base/errors.js';
import { CANNOT_RAISE_OWNER } from '../../growth/owners/advice.js';
import type { Ownership } from '../../growth/owners/owner.js';
import { blockageOf, hasCopiedBlockage, type Blockage } from '../../growth/plan/blockage.js';
import { CANNOT_RAISE } from '../../growth/plan/obstacles.js';
import type { GrowthFacts } from '../../growth/plan/plan.js';
import type { ClaimPlan } from '../../growth/plan/planner.js';
import { FEATURES_DISABLED, policyFlawReasons } from '../../growth/policy/conditions.js';
import type { PolicyFlaw } from '../../growth/policy/conditions.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import { standingBlockage } from '../../growth/standing-blockage.js';
import { findCondition } from '../../runtime/conditions.js';

interface Limits {
  readonly ownership: Ownership | undefined;
  readonly isOwnerUnread: boolean;
  /** Whether anything that may bound the claim could not be checked. */
  readonly isPartial: boolean;
  /** Whether the claim is planned under a spec that the operator has not seen. */
  readonly isProposed: boolean;
}

/** These take no measurement, but do take the owner. */
const OF_OWNER: readonly Blockage['reason'][] = [
  'OwnerReverted',
  'OwnerStalled',
  'OwnerUnwritable',
];

/** The claim's recorded blockage, if the operator knows something that this plan does not. */
export function prevailingBlockage(
  facts: GrowthFacts,
  plan: ClaimPlan,
  { ownership, isOwnerUnread, isPartial, isProposed }: Limits,
): Blockage | undefined {
  const recorded = blockageOf(facts.claim);
  if (!recorded || hasCopiedBlockage(facts.claim)) return undefined;
  const { owners, mode } = facts.policy?.spec ?? {};
  const updatesOwner = owners === 'Update' && mode !== 'Recommend';
  if (plan.action === 'grow' && OF_OWNER.includes(recorded.reason)) {
    // A claim that is safe to raise does not wait for its owner.
    if (ownership?.writes !== 'Owner') return undefined;
  }
  if (updatesOwner && isOwnerUnread && OF_OWNER.includes(recorded.reason)) return recorded;
  if (!unlessMalformed(() => standingBlockage(facts))) return undefined;
  // What the planner can work out was recorded under the old spec, and says nothing of the new.
  if (isProposed && !isOperatorsOwn(recorded, plan, facts)) return undefined;
  switch (plan.action) {
    // The operator may have a measurement that this caller lacks.
    case 'wait':
      return recorded;
    case 'block':
      return isPartial && plan.reason !== recorded.reason ? recorded : undefined;
    case 'grow':
      if (plan.refusal) return undefined;
      return isOperatorsOwn(recorded, plan, facts) || isPartial ? recorded : undefined;
    default:
      return undefined;
  }
}

/** Only the operator can have met a refusal, know its own rights, or have watched inodes over time. */
function isOperatorsOwn(
  { reason, message }: Blockage,
  plan: ClaimPlan,
  { policy }: GrowthFacts,
): boolean {
  if (reason === 'InodesFixed') return plan.reason === 'Inodes';
  if (reason === 'GroupBlocked')
    return [CANNOT_RAISE, CANNOT_RAISE_OWNER].some((it) => message.includes(it));
  // A query that `diff` proposes has no such condition, and the operator has not tried it.
  if (reason === 'HeadroomUnknown')
    return findCondition(policy?.status?.conditions, 'Ready') !== undefined;
  return reason === 'Refused' || reason === 'OwnerUnwritable';
}

/** From the condition `Ready`, unless that describes an earlier spec. */
export function recordedFlawOf({ metadata, status }: GrowthPolicy): PolicyFlaw | undefined {
  const ready = findCondition(status?.conditions, 'Ready');
  const reason = policyFlawReasons.find((it) => it === ready?.reason);
  const isCurrent = (ready?.observedGeneration ?? metadata.generation) === metadata.generation;
  return ready && reason && isCurrent ? { reason, message: ready.message } : undefined;
}

/** What the operator says that it does without. Every policy says the same. */
export function disabledFeaturesIn(policies: readonly GrowthPolicy[]): string | undefined {
  return policies
    .map(({ status }) => findCondition(status?.conditions, FEATURES_DISABLED))
    .find((condition) => condition?.status === 'True')?.message;
}
