import { unlessMalformed } from '../../base/errors.js';
import { merged } from '../../base/merged.js';
import { headroomFigure, type HeadroomAnswer } from '../../growth/backend/headroom.js';
import type { BackendFigure } from '../../growth/backend/figure.js';
import { Charges } from '../../growth/caps/charges.js';
import type { Owner, OwnerState } from '../../growth/owners/owner.js';
import type { GrowthCluster, OwnerQuestion } from '../../growth/plan/cluster.js';
import { groupOf } from '../../growth/plan/groups.js';
import { listedCluster, type Listed } from '../../growth/plan/listed-cluster.js';
import { planGrowth, type GrowthFacts } from '../../growth/plan/plan.js';
import { GrowthPlanner, type ClaimPlan } from '../../growth/plan/planner.js';
import { isGrowing } from '../../growth/plan/wishes.js';
import { larger } from '../../growth/policy/amount.js';
import { policyFlawOf, type PolicyFlaw } from '../../growth/policy/conditions.js';
import { payersOf } from '../../growth/policy/match.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import { keyOf } from '../../kube/object.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { prevailingBlockage, recordedFlawOf } from './recorded.js';

export type OwnerLookUp = (question: OwnerQuestion) => {
  readonly state: OwnerState;
  /** False if the owner was not read, or only in part. */
  readonly isWhole: boolean;
};

/** Which of the lists are complete. */
export interface Coverage {
  readonly policies: boolean;
  readonly classes: boolean;
  readonly claimOwners: boolean;
  readonly capacities: boolean;
  /** Every namespace's claims, and their usage. */
  readonly allClaims: boolean;
  readonly allUsage: boolean;
  /** A namespace's claims and StatefulSets. */
  peersIn(namespace: string): boolean;
  quotasIn(namespace: string): boolean;
}

/** What a command has seen of the cluster. `headroomOf` gives nothing for a query that it could not ask. */
export interface Sight extends Omit<Listed, 'headroomOf'> {
  readonly headroomOf?: (query: string) => HeadroomAnswer | undefined;
  readonly coverage: Coverage;
  /** The policies that are not in the cluster as they are here. */
  readonly proposed?: ReadonlySet<string>;
  readonly ownerOf: OwnerLookUp;
}

/** What the operator will do with a claim, as far as a command can tell. */
export interface Outlook {
  readonly plan: ClaimPlan;
  /** Whether the plan is the blockage that the operator recorded. */
  readonly isRecorded: boolean;
  /** What may bound the claim and could not be checked, as noun phrases. */
  readonly unchecked: readonly string[];
}

/**
 * Asks the operator's planner about what a command has seen. What it has not seen blocks nothing;
 * there it goes by what the operator recorded. It is pure.
 */
export class Forecast {
  readonly sight: Sight;
  readonly #cluster: GrowthCluster;
  readonly #planner: GrowthPlanner;
  readonly #unreadOwners = new Set<string>();
  readonly #headrooms = new Map<GrowthPolicy, BackendFigure | undefined>();

  constructor(sight: Sight) {
    const { coverage, ownerOf, namespaces = [] } = sight;
    // Only a frozen policy's rules are parsed once.
    const policies = sight.policies.map((policy) => Object.freeze({ ...policy }));
    const listed = listedCluster({ ...sight, policies, headroomOf: (it) => this.headroomOf(it) });
    const needsLabels = policies.some(({ spec }) => spec.namespaceSelector !== undefined);
    const labelled = new Set<string | undefined>(namespaces.map(({ metadata }) => metadata.name));
    this.sight = { ...sight, policies };
    this.#cluster = {
      ...listed,
      factsOf: (claim) =>
        coverage.policies && (!needsLabels || labelled.has(claim.metadata.namespace))
          ? listed.factsOf(claim)
          : undefined,
      ownerStateOf: (question) => {
        const { state, isWhole } = ownerOf(question);
        if (!isWhole) this.#unreadOwners.add(question.ownership.setKey);
        return state;
      },
    };
    const Totals = coverage.allClaims ? Charges : RecordedCharges;
    this.#planner = new GrowthPlanner(this.#cluster, new Totals(this.#cluster));
  }

  /** `undefined` if it is unknown which policies match. */
  factsOf(claim: PersistentVolumeClaim): GrowthFacts | undefined {
    const { nowMs } = this.sight;
    const facts = this.#cluster.factsOf(claim);
    return facts && merged(facts, { nowMs, ...this.sight.observedOf(claim) });
  }

  outlookOf(facts: GrowthFacts): Outlook {
    const outlook = this.#outlookAlone(facts);
    const first = outlook.plan.grant?.steps[0]?.facts;
    if (!first || keyOf(first.claim) === keyOf(facts.claim)) return outlook;
    // The others of a grant grow only if its first claim does.
    const lead = this.#outlookAlone(first);
    if (!lead.isRecorded) return outlook;
    const own = planGrowth(facts);
    return isGrowing(own) ? lead : { ...outlook, plan: own };
  }

  #outlookAlone(facts: GrowthFacts): Outlook {
    const plan = this.#planner.planOf(facts);
    const ownership = this.#cluster.ownershipOf(facts.claim);
    const isOwnerUnread = ownership !== undefined && this.#unreadOwners.has(ownership.setKey);
    const unchecked = [...this.#uncheckedOf(facts), ...(isOwnerUnread ? ['its owner'] : [])];
    const isPartial = unchecked.length > 0;
    const isProposed = payersOf(facts).some((it) => this.sight.proposed?.has(it.metadata.name));
    const limits = { ownership, isOwnerUnread, isPartial, isProposed };
    const recorded = prevailingBlockage(facts, plan, limits);
    return recorded
      ? { plan: { action: 'block', ...recorded }, isRecorded: true, unchecked }
      : { plan, isRecorded: false, unchecked };
  }

  /** Plans for each claim that has an owner, only so that `sight.ownerOf` hears the questions. */
  askAboutOwners(): void {
    for (const claim of this.sight.claims) {
      const facts = this.#cluster.ownershipOf(claim) && this.#cluster.factsOf(claim);
      if (facts) unlessMalformed(() => this.#planner.planAlone(facts));
    }
  }

  /** By the claim's labels alone, unless `mayRead` is set. */
  ownerOf(claim: PersistentVolumeClaim, mayRead = false): Owner | undefined {
    const ownership = this.#cluster.ownershipOf(claim);
    if (!ownership || !mayRead) return ownership;
    const after = claim.metadata.resourceVersion ?? '';
    return { ...ownership, ...this.sight.ownerOf({ ownership, purpose: 'Update', after }).state };
  }

  /** The names of the claims that keep one size with this one. */
  peersOf(facts: GrowthFacts): string[] {
    const group = unlessMalformed(() => groupOf(this.#cluster, facts)) ?? [];
    return group.slice(1).map(({ claim }) => claim.metadata.name);
  }

  /** The sum that the policy's `totalLimit` bounds. */
  totalOf({ metadata }: GrowthPolicy): bigint | undefined {
    return unlessMalformed(() => this.#planner.charges.totalOf(metadata.name));
  }

  flawOf(policy: GrowthPolicy): PolicyFlaw | undefined {
    const { classes, coverage } = this.sight;
    const recorded = recordedFlawOf(policy);
    if (!coverage.classes && recorded?.reason === 'ClassNotFound') return recorded;
    return policyFlawOf(policy, {
      hasClass: (name) => !coverage.classes || classes.some((it) => it.metadata.name === name),
      headroom: this.headroomOf(policy),
    });
  }

  /** `undefined` if the policy has no headroom, or nothing is known of it. */
  headroomOf(policy: GrowthPolicy | undefined): BackendFigure | undefined {
    if (!policy?.spec.headroom) return undefined;
    if (!this.#headrooms.has(policy))
      this.#headrooms.set(policy, this.#findHeadroom(policy, policy.spec.headroom.query));
    return this.#headrooms.get(policy);
  }

  #findHeadroom(policy: GrowthPolicy, query: string): BackendFigure | undefined {
    const { headroomOf, nowMs } = this.sight;
    const recorded = recordedFlawOf(policy);
    // An answer that only this command gets is of no use to the operator.
    if (recorded?.reason === 'HeadroomUnknown') {
      const blockage = { reason: recorded.reason, message: recorded.message };
      return { pool: `${query} unknown`, freeBytes: 0n, takenAtMs: nowMs, blockage };
    }
    const answer = headroomOf?.(query);
    return answer && headroomFigure(policy, answer, nowMs);
  }

  #uncheckedOf(facts: GrowthFacts): string[] {
    const { coverage } = this.sight;
    const { claim, policy } = facts;
    const { namespace = '', labels } = claim.metadata;
    const seesRivals = coverage.allClaims && coverage.allUsage;
    const hasPeers = policy?.spec.groupBy ?? this.#cluster.ownershipOf(claim);
    const hasTotal = payersOf(facts).some(({ spec }) => spec.totalLimit);
    const isBackendKnown =
      coverage.capacities &&
      payersOf(facts).every((it) => !it.spec.headroom || this.headroomOf(it)) &&
      (seesRivals || this.#cluster.figuresOf(facts).length === 0);
    return [
      hasPeers && !coverage.peersIn(namespace) && 'the claims that grow with it',
      hasTotal && !seesRivals && 'the other claims under its totalLimit',
      !isBackendKnown && 'the room in its backend',
      !coverage.quotasIn(namespace) && 'its quota',
      labels && !coverage.claimOwners && 'the ClaimOwners',
    ].filter((it) => typeof it === 'string');
  }
}

/** For a command that sees only some claims. The policy's status has the sum of all. */
class RecordedCharges extends Charges {
  readonly #requested: ReadonlyMap<string, string | undefined>;

  constructor(cluster: GrowthCluster) {
    super(cluster);
    this.#requested = new Map(
      cluster.policies().map(({ metadata, status }) => [metadata.name, status?.requested]),
    );
  }

  override totalOf(policyName: string): bigint {
    const requested = unlessMalformed(() => parseQuantity(this.#requested.get(policyName) ?? '0'));
    return larger(super.totalOf(policyName), requested ?? 0n);
  }
}
