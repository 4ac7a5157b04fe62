import { UserError } from '../../base/errors.js';
import { requestOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { GIBIBYTE, larger, largest, roundUp, smaller } from '../policy/amount.js';
import type { Caps, RuleFacts } from '../policy/rules.js';
import type { Blockage } from './blockage.js';
import type { GrowthCluster } from './cluster.js';
import { followsSamePolicy, settledBytes } from './groups.js';
import { recordFor } from './last-resize.js';
import { atLimit, budgetSpent, classForbids, whileMoving } from './obstacles.js';
import { leastOwnerBytes, ownerObstacle, ownerSetOf, type OwnerSet } from './owner-sets.js';
import { committedBytes } from './owner-size.js';
import type { GrowPlan, GrowthFacts } from './plan.js';

/** A size that is wanted for some claims, before any cap. */
export interface Wish {
  /** The claim that it is planned for comes first. */
  readonly claims: readonly RuleFacts[];
  readonly wantedBytes: bigint;
  /** A size up to this one would serve nobody. */
  readonly uselessBytes: bigint;
  readonly roundToBytes: bigint;
  readonly onlyRecommends: boolean;
  readonly updatesOwners: boolean;
  /** Whether claims that share an owner's field all get the size of the largest. */
  readonly evensOwnerSets: boolean;
  /** From 0 to 1, or above for claims that could not hold their peers' data. The highest is served first. */
  readonly fullness: number;
  /** @throws UserError if a setting cannot be read. */
  readonly capsOf: (facts: RuleFacts) => Caps;
  readonly causeOf: (claim: PersistentVolumeClaim) => Pick<GrowPlan, 'reason' | 'because'>;
}

export interface Member {
  readonly facts: GrowthFacts;
  readonly set: OwnerSet | undefined;
}

/** A wish that each claim's limit, budget, class and owner allow. It may still lack room. */
export interface Demand extends Omit<Wish, 'claims' | 'capsOf'> {
  /** With the claims that an owner would raise along with them. */
  readonly members: readonly Member[];
}

/** Checks the whole set before anything is written, so that no claim grows without the others. */
export function demandOf(cluster: GrowthCluster, wish: Wish): Demand | Blockage {
  const { claims, capsOf, ...rest } = wish;
  const members = membersOf(cluster, wish);
  const sets = members.flatMap(({ set }) => (set && set.writes !== 'Claims' ? set : []));
  const strictSets = sets.filter(({ writes }) => writes === 'Owner');
  const evened = new Set(wish.evensOwnerSets ? sets : strictSets);
  const evenBytes = largest([...evened].flatMap((set) => set.claims.map(settledBytes)));
  // The operator sets these requests, and some round them up to a GiB, which could pass a cap.
  const unit = strictSets.length > 0 ? GIBIBYTE : 1n;
  let wantedBytes = roundUp(larger(wish.wantedBytes, evenBytes), unit);
  const ahead = members.find(
    ({ facts, set }) => set?.writes === 'Owner' && requestOf(facts.claim).bytes > wantedBytes,
  );
  if (ahead) return byPeer(ahead.facts.claim, UNMET);
  const uselessBytes = larger(wish.uselessBytes, largest(strictSets.map(leastOwnerBytes)) - 1n);

  const [first] = claims;
  const obstacleOf = ({ facts, set }: Member): Blockage | undefined => {
    if (requestOf(facts.claim).bytes >= wantedBytes) return undefined;
    const isRaisedByOwner = set && set.writes !== 'Claims';
    if (isRaisedByOwner && first && !followsSamePolicy(facts, first)) return STRANGER;
    const caps = capsOf(facts);
    const limitBytes = (caps.limitBytes / unit) * unit;
    wantedBytes = smaller(wantedBytes, larger(limitBytes, requestOf(facts.claim).bytes));
    if (wantedBytes <= uselessBytes) return atLimit(caps, false);
    const isNewResize = committedBytes(facts) < wantedBytes;
    return (
      whileMoving(facts.claim) ??
      classForbids(facts.storageClass) ??
      (set && ownerObstacle(set, wantedBytes)) ??
      (isNewResize ? budgetSpent(caps, recordFor(facts), facts.nowMs) : undefined)
    );
  };
  for (const [at, member] of members.entries()) {
    const obstacle = orBadSetting(() => obstacleOf(member));
    if (obstacle) return at === 0 ? obstacle : byPeer(member.facts.claim, obstacle);
  }
  const roundToBytes = larger(wish.roundToBytes, unit);
  return { ...rest, members, wantedBytes, uselessBytes, roundToBytes };
}

export function isBlockage(result: object): result is Blockage {
  return 'message' in result;
}

export function orBadSetting<T>(read: () => T): T | Blockage {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { reason: 'BadSetting', message: `${error.message}.` };
  }
}

const STRANGER: Blockage = {
  reason: 'GroupBlocked',
  message:
    'It takes its size from the same owner, and does not follow this policy. Let the policy match all of them.',
};

const UNMET: Blockage = {
  reason: 'GroupBlocked',
  message:
    'It asks for more than it has, and their owner may not get less than that. Let that resize end, or lower its request.',
};

export function byPeer(
  { metadata }: PersistentVolumeClaim,
  { message, detail }: Blockage,
): Blockage {
  return {
    reason: 'GroupBlocked',
    message: `The claim grows only together with ${metadata.name}, which cannot. Of that claim: ${message}`,
    ...(detail && { detail }),
  };
}

function membersOf(cluster: GrowthCluster, { claims, updatesOwners }: Wish): Member[] {
  const members = new Map<string, Member>();
  const add = (known: RuleFacts, set: OwnerSet | undefined): void => {
    const facts = { ...known, ...cluster.observedOf(known.claim), nowMs: cluster.nowMs };
    members.set(keyOf(known.claim), { facts, set });
  };
  const settled = new Set<string>();
  for (const known of claims) {
    const setKey = cluster.ownershipOf(known.claim)?.setKey;
    // What its owner's set leaves out was left behind.
    if (setKey !== undefined && settled.has(setKey)) continue;
    const set = ownerSetOf(cluster, known.claim, updatesOwners);
    add(known, set);
    if (!set || set.writes === 'Claims') continue;
    settled.add(set.owner.setKey);
    for (const mate of set.claims.slice(1)) add(cluster.factsOf(mate) ?? { claim: mate }, set);
  }
  return [...members.values()];
}
