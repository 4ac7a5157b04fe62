import { withDeadline } from '../base/deadline.js';
import { keyOf } from '../kube/object.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import type { BackendFigure } from './backend/figure.js';
import { headroomFigure, headroomQueriesOf } from './backend/headroom.js';
import type { GrowthCaches } from './caches.js';
import { sharedFigures, surveyedOf } from './figures.js';
import { readOwner } from './owners/read.js';
import { backendFigures, type GrowthCluster } from './plan/cluster.js';
import { OwnerAnswers } from './plan/owner-answers.js';
import { GrowthPlanner } from './plan/planner.js';
import type { GrowthPolicy } from './policy/policy.js';
import type { Observed } from './usage/observations.js';

const HEADROOM_PATIENCE_MS = 1000;
const LONGEST_OWNER_AGE_MS = 30_000;
/** A look at every claim is kept for this long for each of them, which bounds its share of the time. */
const KEPT_MS_PER_CLAIM = 0.2;

/** Gives the planner the operator's caches, and reads what they lack: owners, headroom and others' usage. */
export class LivePlanner {
  readonly owners: OwnerAnswers;
  readonly #runtime: Runtime;
  readonly #caches: GrowthCaches;
  #recent: { readonly planner: GrowthPlanner; readonly until: number } | undefined;

  constructor(runtime: Runtime, caches: GrowthCaches, intervalMs = Infinity) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.owners = new OwnerAnswers(runtime.clock, Math.min(intervalMs, LONGEST_OWNER_AGE_MS));
  }

  /** A planner that may be a moment old. It is good for reports, refusals and ranks, and never for a sum that a raise rests on. */
  recent(): GrowthPlanner {
    const now = this.#runtime.clock.monotonic();
    if (!this.#recent || now >= this.#recent.until) {
      const until = now + KEPT_MS_PER_CLAIM * this.#caches.claims.size;
      this.#recent = { planner: new GrowthPlanner(this.surveyed()), until };
    }
    return this.#recent.planner;
  }

  /** Plans by this replica's own measurements, and reads the owners that the plan asks about. */
  alone<T>(
    plan: (planner: GrowthPlanner, cluster: GrowthCluster) => T,
    signal: AbortSignal,
  ): Promise<T> {
    const observations = sharedFigures(this.#runtime)?.observations;
    return this.owners.settle(
      (ownerStateOf) => {
        const cluster = this.#cluster((claim) => observations?.of(claim) ?? {}, ownerStateOf);
        return plan(new GrowthPlanner(cluster, this.recent().charges), cluster);
      },
      ({ ownership, purpose }) => readOwner(this.#runtime.client, ownership, { purpose, signal }),
    );
  }

  /** The cluster with every replica's measurements. `subject` has only this one's, with their history. */
  surveyed(subject?: PersistentVolumeClaim): GrowthCluster {
    const figures = sharedFigures(this.#runtime);
    const key = subject && keyOf(subject);
    const observedOf = (claim: PersistentVolumeClaim): Observed => {
      if (!figures) return {};
      return keyOf(claim) === key ? figures.observations.of(claim) : surveyedOf(figures, claim);
    };
    return this.#cluster(observedOf, this.owners.lastKnown);
  }

  /** Renews what `surveyed` gives of other claims. */
  async survey(purpose: 'Raise' | 'Report', signal: AbortSignal): Promise<void> {
    const figures = sharedFigures(this.#runtime);
    const isNeeded = purpose === 'Raise' || figures?.isSplit();
    if (isNeeded) await figures?.survey.refresh(purpose, signal);
  }

  /** Asks every policy's query, and goes on without the answers that are slow. */
  renewHeadroom(signal: AbortSignal): Promise<void> {
    const deadline = { clock: this.#runtime.clock, timeoutMs: HEADROOM_PATIENCE_MS, signal };
    return withDeadline(deadline, (soon) => this.askHeadroom(this.#caches.policies.list(), soon));
  }

  async askHeadroom(policies: readonly GrowthPolicy[], signal: AbortSignal): Promise<void> {
    const reader = sharedFigures(this.#runtime)?.headroom;
    const queries = headroomQueriesOf(policies);
    if (reader) await Promise.all(queries.map((query) => reader.ask(query, signal)));
  }

  #cluster(
    observedOf: GrowthCluster['observedOf'],
    ownerStateOf: GrowthCluster['ownerStateOf'],
  ): GrowthCluster {
    const caches = this.#caches;
    const reader = sharedFigures(this.#runtime)?.headroom;
    const nowMs = this.#runtime.clock.now();
    const headroomOf = (policy: GrowthPolicy): BackendFigure | undefined =>
      headroomFigure(policy, reader?.last(policy.spec.headroom?.query ?? ''), nowMs);
    return {
      nowMs,
      policies: () => caches.policies.list(),
      claims: () => caches.claims.list(),
      claimsIn: (namespace) => caches.claimsIn(namespace),
      claimsLabelled: (namespace, key, value) => caches.claimsLabelled(namespace, key, value),
      statefulSetsOf: (stem) => [
        ...caches.sets.byIndex('stem', stem),
        ...caches.deletedSets.ofStem(stem),
      ],
      quotasIn: (namespace) => caches.quotas.byIndex('namespace', namespace),
      factsOf: (claim) => caches.factsOf(claim),
      ownershipOf: (claim) => caches.ownerTable().ownershipOf(claim),
      figuresOf: (facts) => backendFigures(facts, caches.capacityIndex(), headroomOf),
      observedOf,
      ownerStateOf,
    };
  }
}
