import { merged } from '../../base/merged.js';
import { requestOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { Allotment } from '../caps/allotment.js';
import { Charges } from '../caps/charges.js';
import { roomsOf, type Room } from '../caps/rooms.js';
import type { RuleFacts } from '../policy/rules.js';
import { blockageOf, type Blockage } from './blockage.js';
import type { GrowthCluster } from './cluster.js';
import { demandOf, isBlockage, orBadSetting, type Demand, type Wish } from './demand.js';
import { grantOf, type Grant } from './grant.js';
import { ownerFollowUp, pendingSizeOf } from './owner-sets.js';
import { planGrowth, type GrowthPlan } from './plan.js';
import { isGrowing, wishToFollow, wishToGrow } from './wishes.js';

/** Only the operator can have met these. A claim that has one holds no room back from others. */
const LASTING: readonly Blockage['reason'][] = [
  'Refused',
  'GroupBlocked',
  'InodesFixed',
  'UsageConflict',
  'UsageInDoubt',
  'OwnerGrowsItself',
  'OwnerReverted',
  'OwnerUnwritable',
];

const AWAITING_OWNER: GrowthPlan = {
  action: 'wait',
  reason: 'AwaitingOwner',
  message: 'A larger size has been asked of the resource that owns the claim.',
};

/** A claim's plan among all the others. */
export type ClaimPlan = GrowthPlan & {
  /** The writes that it takes, also to other claims and to owners. */
  readonly grant?: Grant;
  /** Whether other claims' measurements, or other replicas' writes, can change it. */
  readonly dependsOnOthers?: boolean;
  /** The refusal to expect. The request is sent anyway, since the API server has the last word. */
  readonly refusal?: Blockage;
};

interface Candidate {
  readonly demand: Demand;
  readonly rooms: readonly Room[];
}

interface Turn extends Pick<Demand, 'fullness' | 'onlyRecommends'> {
  readonly key: string;
  readonly facts: RuleFacts;
  readonly candidates: readonly (Candidate | Blockage)[];
}

interface Served {
  readonly plans: ReadonlyMap<string, ClaimPlan>;
  readonly allotment: Allotment;
}

/**
 * Adds groups, owners, quotas, totals and backends to `planGrowth`. It is pure, and describes one
 * moment: the operator, `diff`, `explain` and the policies' statuses all ask it.
 */
export class GrowthPlanner {
  readonly charges: Charges;
  readonly #cluster: GrowthCluster;
  readonly #ownPlans = new Map<PersistentVolumeClaim, GrowthPlan>();
  #served: Served | undefined;

  constructor(cluster: GrowthCluster, charges = new Charges(cluster)) {
    this.#cluster = cluster;
    this.charges = charges;
  }

  /** The plan if no other claim wanted the same room. It looks at no claims but the group's. */
  planAlone(facts: RuleFacts): ClaimPlan {
    return this.#plan(facts, this.#candidatesOf(facts), new Allotment());
  }

  /**
   * The plan for the room that is left once the claims that are nearer to full have been served.
   *
   * @param recent If that found room for all, this one among them, they need not be ranked again.
   */
  planInTurn(facts: RuleFacts, recent?: GrowthPlanner): ClaimPlan {
    const key = keyOf(facts.claim);
    const grows = (it: Candidate | Blockage): boolean =>
      !isBlockage(it) && it.demand.members.some((member) => keyOf(member.facts.claim) === key);
    const own = this.#candidatesOf(facts);
    const rooms = own.flatMap((it) => (isBlockage(it) ? [] : it.rooms.filter(isShared)));
    const competes = rooms.length > 0 && !(recent && recent.#hadRoomForAll(key, rooms));
    const earlier = competes ? this.#serve(({ candidates }) => candidates.some(grows)) : undefined;
    return this.#plan(facts, own, earlier?.allotment ?? new Allotment());
  }

  /** By key, the plans of the claims that want room or grow with one that does, in the order of service. */
  planAll(): ReadonlyMap<string, ClaimPlan> {
    return this.#serveAll().plans;
  }

  /** What `planAll` has in store for any claim. */
  planOf(facts: RuleFacts): ClaimPlan {
    return this.planAll().get(keyOf(facts.claim)) ?? this.#plan(facts, [], new Allotment());
  }

  /** For a size that someone has named. Only ceilings bound it, and volumes that fill go first. */
  planNamedSize(wish: Wish): ClaimPlan | undefined {
    const demand = demandOf(this.#cluster, wish);
    if (isBlockage(demand)) return { action: 'block', ...demand };
    const rooms = roomsOf(this.#cluster, this.charges, demand).filter(
      (it) => it.kind === 'Ceiling',
    );
    const allotment =
      rooms.length > 0 ? this.#serve(({ onlyRecommends }) => onlyRecommends).allotment : undefined;
    const result = serve({ demand, rooms }, allotment ?? new Allotment());
    return !result || 'action' in result ? result : { action: 'block', ...result };
  }

  #hadRoomForAll(key: string, rooms: readonly Room[]): boolean {
    const { plans, allotment } = this.#serveAll();
    return plans.get(key)?.grant !== undefined && !rooms.some(({ id }) => allotment.scarce.has(id));
  }

  #serveAll(): Served {
    return (this.#served ??= this.#serve(() => false));
  }

  #serve(isEnd: (turn: Turn) => boolean): Served {
    const plans = new Map<string, ClaimPlan>();
    const allotment = new Allotment();
    for (const turn of this.#turns()) {
      if (isEnd(turn)) break;
      const { key, facts, candidates } = turn;
      if (plans.get(key)?.grant) continue;
      const recorded = blockageOf(facts.claim)?.reason;
      const isHeldUp = recorded !== undefined && LASTING.includes(recorded);
      const plan = this.#plan(facts, candidates, isHeldUp ? new Allotment(allotment) : allotment);
      plans.set(key, plan);
      for (const step of isHeldUp ? [] : (plan.grant?.steps ?? []))
        plans.set(keyOf(step.facts.claim), { ...plan, ...step.plan });
    }
    return { plans, allotment };
  }

  /** The fullest first. What is only recommended takes no room from what grows. */
  #turns(): Turn[] {
    const turns = this.#cluster.claims().flatMap((claim): Turn | [] => {
      const facts = this.#cluster.factsOf(claim);
      const candidates = facts ? this.#candidatesOf(facts) : [];
      if (!facts || candidates.length === 0) return [];
      const fullness = Math.max(
        ...candidates.map((it) => (isBlockage(it) ? 0 : it.demand.fullness)),
      );
      const onlyRecommends = facts.policy?.spec.mode === 'Recommend';
      return { key: keyOf(claim), facts, candidates, fullness, onlyRecommends };
    });
    return turns.sort(
      (a, b) =>
        Number(a.onlyRecommends) - Number(b.onlyRecommends) ||
        b.fullness - a.fullness ||
        (a.key < b.key ? -1 : 1),
    );
  }

  /** What the claim wants, the most first. The first that fits is its plan. */
  #candidatesOf(facts: RuleFacts): (Candidate | Blockage)[] {
    const cluster = this.#cluster;
    const candidateOf = (wish: Wish | undefined): Candidate | Blockage | undefined => {
      const demand = wish && demandOf(cluster, wish);
      if (!demand || isBlockage(demand)) return demand;
      return { demand, rooms: roomsOf(cluster, this.charges, demand) };
    };
    return [
      orBadSetting(() => candidateOf(wishToGrow(cluster, facts, this.#ownPlanOf))),
      orBadSetting(() => candidateOf(wishToFollow(cluster, facts))),
    ].filter((it) => it !== undefined);
  }

  #plan(
    facts: RuleFacts,
    candidates: readonly (Candidate | Blockage)[],
    allotment: Allotment,
  ): ClaimPlan {
    const own = this.#ownPlanOf(facts);
    const blockages: Blockage[] = [];
    for (const candidate of candidates) {
      const result = isBlockage(candidate) ? candidate : serve(candidate, allotment);
      if (!result) continue;
      if ('action' in result) return result;
      blockages.push(result);
    }
    if (own.action === 'block') return own;
    const isUpdated = facts.policy?.spec.owners === 'Update' && own.reason !== 'OptedOut';
    const followUp = isUpdated ? ownerFollowUp(this.#cluster, facts.claim) : undefined;
    // A claim that is being resized is not behind yet.
    const blockage = own.reason === 'ResizeInFlight' ? followUp : (blockages[0] ?? followUp);
    if (blockage) return { action: 'block', ...blockage };
    return isGrowing(own) ? AWAITING_OWNER : own;
  }

  readonly #ownPlanOf = (known: RuleFacts): GrowthPlan => {
    const { claim } = known;
    const remembered = this.#ownPlans.get(claim);
    if (remembered) return remembered;
    const { nowMs } = this.#cluster;
    const plan = planGrowth(merged(known, { nowMs, ...this.#cluster.observedOf(claim) }));
    const awaitsOwner =
      (isGrowing(plan) || plan.reason === 'BudgetSpent') &&
      (pendingSizeOf(this.#cluster, known)?.bytes ?? 0n) > requestOf(claim).bytes;
    const own = awaitsOwner ? AWAITING_OWNER : plan;
    // Nearly every claim has room, and is asked about only once.
    if (own.action !== 'none') this.#ownPlans.set(claim, own);
    return own;
  };
}

function isShared({ kind }: Room): boolean {
  return kind !== 'Quota';
}

/** `undefined` if the room is only held, for a claim that cannot take it yet. */
function serve(
  { demand, rooms }: Candidate,
  allotment: Allotment,
): ClaimPlan | Blockage | undefined {
  const shared = rooms.filter(isShared);
  const [first, ...others] = demand.members;
  let fitted = allotment.fit(demand, rooms);
  let refusal;
  const isPlain = others.length === 0 && (first?.set?.writes ?? 'Claims') === 'Claims';
  if (typeof fitted === 'bigint') allotment.take(rooms, fitted);
  else if (fitted.kind === 'Quota' && isPlain) {
    refusal = fitted.blockage;
    fitted = allotment.fit(demand, shared);
  }
  if (typeof fitted !== 'bigint') return fitted.blockage;

  const grant = grantOf(demand, fitted);
  if (grant.steps.length + grant.owners.length === 0) return undefined;
  const plan = grant.steps.find(({ facts }) => facts === first?.facts)?.plan ?? AWAITING_OWNER;
  const dependsOnOthers = shared.length + others.length > 0;
  return { ...plan, grant, dependsOnOthers, ...(refusal && { refusal }) };
}
