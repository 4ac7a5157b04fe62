import { requestOf } from '../../claims/claim.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { larger, largest, smaller } from '../policy/amount.js';
import { rulesFor, type GrowthRules, type RuleFacts } from '../policy/rules.js';
import type { Usage } from '../usage/usage.js';
import type { GrowthCluster } from './cluster.js';
import type { Wish } from './demand.js';
import { awaitsInitialSize, groupOf, groupSizeOf, initialSizeOf, isPromised } from './groups.js';
import { mayBeBehind, mayBeUnused } from './groups.js';
import { statedBytes } from './model.js';
import { pendingSizeOf, writesOf } from './owner-sets.js';
import { canGrow, type GrowPlan, type GrowthPlan } from './plan.js';

/** A claim's plan by its own measurement alone. */
export type OwnPlanOf = (facts: RuleFacts) => GrowthPlan;

/** For a claim that is short of room: it grows, and its group with it. */
export function wishToGrow(
  cluster: GrowthCluster,
  facts: RuleFacts,
  ownPlanOf: OwnPlanOf,
): Wish | undefined {
  const [own, rules] = [ownPlanOf(facts), rulesOf(cluster, facts)];
  if (!isGrowing(own) || !rules) return undefined;
  const group = groupOf(cluster, facts);
  const plans = new Map(group.map((it) => [it.claim.metadata.name, ownPlanOf(it)]));
  const targets = [...plans.values()].filter(isGrowing).map(({ targetBytes }) => targetBytes);
  const { claim } = facts;
  const because = `it keeps one size with ${claim.metadata.name}, where ${own.because}`;
  return {
    ...termsOf(cluster, rules),
    claims: group,
    evensOwnerSets: true,
    wantedBytes: larger(largest(targets), groupSizeOf(group)),
    uselessBytes: larger(statedBytes(facts), cluster.observedOf(claim).usage?.capacityBytes ?? 0n),
    fullness: fullnessOf(cluster.observedOf(claim).usage),
    causeOf({ metadata }) {
      const plan = plans.get(metadata.name);
      return plan && isGrowing(plan) ? plan : { reason: 'Group', because };
    },
  };
}

/** For a claim that is behind its group, or whose owner is behind it. It takes no measurement. */
export function wishToFollow(cluster: GrowthCluster, facts: RuleFacts): Wish | undefined {
  const { claim } = facts;
  const isNew = awaitsInitialSize(claim, cluster.nowMs);
  const asked = pendingSizeOf(cluster, facts);
  if (!canGrow(claim) || !(asked ?? (isNew || mayBeBehind(cluster, facts)))) return undefined;
  const rules = rulesOf(cluster, facts);
  // An operator that breaks on a raised claim raises them itself, and keeps its replicas even.
  const isOperatorsTurn = writesOf(cluster, facts) === 'Owner';
  if (!rules || (isOperatorsTurn && !rules.updatesOwners)) return undefined;
  const group = groupOf(cluster, facts);
  const floor = larger(groupSizeOf(group), isNew ? initialSizeOf(cluster, claim) : 0n);
  const request = requestOf(claim).bytes;
  const isUnwritten = asked?.isWritten === false;
  const held = asked && isOperatorsTurn ? larger(request, asked.bytes) : request;
  const uselessBytes = isUnwritten ? smaller(held, asked.bytes - 1n) : held;
  const wantedBytes = smaller(larger(floor, asked?.bytes ?? 0n), rules.limitBytes);
  if (wantedBytes <= uselessBytes) return undefined;
  const isOwed = asked !== undefined || isPromised(claim, group, cluster.nowMs);
  if (!isOwed && mayBeUnused(cluster, claim)) return undefined;
  return {
    ...termsOf(cluster, rules),
    claims: [facts],
    evensOwnerSets: false,
    wantedBytes,
    uselessBytes,
    fullness: isOwed ? Number.MAX_VALUE : fullnessWithDataOf(cluster, group, request),
    causeOf: () => ({ reason: 'Group', because: 'other claims of its group have that size' }),
  };
}

export function isGrowing(plan: GrowthPlan): plan is GrowPlan {
  return plan.action === 'grow' || plan.action === 'recommend';
}

function rulesOf({ nowMs }: GrowthCluster, facts: RuleFacts): GrowthRules | undefined {
  const rules = rulesFor(facts, awaitsInitialSize(facts.claim, nowMs));
  return typeof rules === 'string' ? undefined : rules;
}

function termsOf(
  cluster: GrowthCluster,
  rules: GrowthRules,
): Pick<Wish, 'roundToBytes' | 'onlyRecommends' | 'updatesOwners' | 'capsOf'> {
  const { roundToBytes, onlyRecommends, updatesOwners = false } = rules;
  const capsOf = (facts: RuleFacts): GrowthRules => rulesOf(cluster, facts) ?? rules;
  return { roundToBytes, onlyRecommends, updatesOwners, capsOf };
}

function fullnessOf(usage: Usage | undefined): number {
  if (!usage || usage.capacityBytes <= 0n) return 0;
  const { availableBytes, capacityBytes, inodes, inodesFree = -1n } = usage;
  const freeInodes = inodes && inodesFree >= 0n ? Number(inodesFree) / Number(inodes) : 1;
  return 1 - Math.min(Number(availableBytes) / Number(capacityBytes), freeInodes);
}

/** How full a volume of this size would be with the data of the fullest member. */
function fullnessWithDataOf(
  cluster: GrowthCluster,
  group: readonly RuleFacts[],
  bytes: bigint,
): number {
  const usedOf = (claim: PersistentVolumeClaim): bigint => {
    const { usage } = cluster.observedOf(claim);
    return usage ? usage.capacityBytes - usage.availableBytes : 0n;
  };
  return Number(largest(group.map(({ claim }) => usedOf(claim)))) / Number(larger(bytes, 1n));
}
