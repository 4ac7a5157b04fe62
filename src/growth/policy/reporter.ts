import { sleep } from '../../base/clock.js';
import type { Runnable } from '../../base/runnable.js';
import { TimeSlice } from '../../base/time-slice.js';
import { requestOf } from '../../claims/claim.js';
import { isNotFound } from '../../kube/api-error.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { formatQuantity } from '../../kube/quantity.js';
import { setConditions } from '../../runtime/conditions.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { patchStatus } from '../../runtime/status.js';
import { WarnOnce } from '../../runtime/warn-once.js';
import { headroomFigure } from '../backend/headroom.js';
import { GrowthCaches } from '../caches.js';
import { AbandonedReservations } from '../caps/abandoned.js';
import { reservationsWith } from '../caps/reservations.js';
import { sharedFigures } from '../figures.js';
import { SharedVerdict } from '../health/shared-verdict.js';
import { LivePlanner } from '../live-planner.js';
import { STUCK_AFTER_MS } from '../plan/in-flight.js';
import { RESIZE_STUCK } from '../plan/obstacles.js';
import type { GrowthPolicy } from './policy.js';
import { growthPolicies } from '../resources.js';
import { disabledFeaturesOf, FEATURES_DISABLED, policyFlawOf, readinessOf } from './conditions.js';
import type { PolicyFlaw } from './conditions.js';
import { publishGauges } from './gauges.js';
import { payersOf } from './match.js';
import { recommendationsOf, type Recommendations } from './recommendations.js';
import { claimStatusOf, countsOf, resizeAgeMs, type PolicyTally } from './tally.js';

/** How soon a warning whose Event has expired is given again. */
const REWARN_MS = 600_000;
const RECOUNT_MS = 60_000;
const SOONEST_MS = 250;
/** Counting visits every claim, so it gets at most this share of the time. */
const BUSY_SHARE = 0.05;

/**
 * Writes each GrowthPolicy's status, publishes the same counts as metrics, and warns of resizes that
 * are stuck. It reads what the claims record, and takes from its process's `GrowthController`
 * whether figures arrive, whether writes succeed, and what would grow under `Recommend`. Run it on
 * the leader.
 */
export class GrowthReporter implements Runnable {
  readonly #runtime: Runtime;
  readonly #caches: GrowthCaches;
  readonly #controller: Controller;
  readonly #warnings: WarnOnce;
  readonly #verdict: SharedVerdict;
  readonly #planner: LivePlanner;
  readonly #abandoned: AbandonedReservations;
  /** By policy; claims with only annotations are under the empty name. */
  #tallies = new Map<string, PolicyTally>();
  /** The versions of the policies whose CRD, of an earlier release, has dropped the newer fields. */
  readonly #pruned = new Map<string, string | undefined>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#caches = new GrowthCaches(runtime);
    this.#warnings = new WarnOnce(runtime, { repeatAfterMs: REWARN_MS });
    this.#verdict = SharedVerdict.of(runtime);
    this.#planner = new LivePlanner(runtime, this.#caches);
    this.#abandoned = new AbandonedReservations(runtime);
    const { claims, volumes, classes, namespaces, policies, claimOwners, nodes } = this.#caches;
    const informers = [...this.#caches.all, nodes];
    const start = (add: (key: string) => void): (() => void) => {
      add('all');
      const subscriptions = [
        claims,
        volumes,
        classes,
        namespaces,
        policies,
        claimOwners,
        this.#verdict,
      ].map((it) => it.subscribe(() => add('all')));
      return () => subscriptions.forEach((unsubscribe) => unsubscribe());
    };
    this.#controller = new Controller(runtime, {
      name: 'growth-status',
      sources: [{ informers, start }],
      reconcile: (request) => this.#reconcile(request),
      workers: 1,
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const withdrawals = publishGauges(
      this.#runtime,
      () => this.#tallies,
      (policy) => this.#flawOf(policy),
    );
    await this.#controller.run(signal).finally(() => withdrawals.forEach((withdraw) => withdraw()));
  }

  async #reconcile({ signal }: ReconcileRequest): Promise<Outcome> {
    const { clock } = this.#runtime;
    const isRecommending = this.#caches.policies.list().some(onlyRecommends);
    if (isRecommending) await this.#planner.survey('Report', signal);
    await this.#planner.renewHeadroom(signal);
    const startedAt = clock.monotonic();
    // A policy that is edited during the count refuses this status, and is counted again.
    const policies = this.#caches.policies.list();
    const stuck = await this.#count(policies);
    const recommended = recommendationsOf(isRecommending ? this.#planner.recent().planAll() : []);
    const pauseMs = Math.min((clock.monotonic() - startedAt) / BUSY_SHARE, 2000);
    const writes = policies.map((policy) => this.#writeStatus(policy, recommended(policy), signal));
    const failure = (await Promise.allSettled(writes)).find(({ status }) => status === 'rejected');
    this.#warnings.retain(stuck);
    for (const claim of stuck) {
      await this.#warnings.record(claim, [{ type: 'Warning', ...RESIZE_STUCK }], signal);
    }
    const untilAbandonedMs = await this.#abandoned.end(this.#caches.policies.list(), signal);
    if (pauseMs > 0) await sleep(clock, pauseMs, signal);
    if (failure?.status === 'rejected') throw failure.reason;
    const followsFigures = isRecommending || policies.some(({ spec }) => spec.headroom);
    const intervalMs =
      (followsFigures ? sharedFigures(this.#runtime)?.intervalMs : undefined) ?? Infinity;
    return {
      requeueAfterMs: Math.max(Math.min(RECOUNT_MS, intervalMs, untilAbandonedMs), SOONEST_MS),
    };
  }

  /** Gives the claims whose resize is stuck. */
  async #count(policies: readonly GrowthPolicy[]): Promise<PersistentVolumeClaim[]> {
    const tallies = new Map<string, PolicyTally>();
    for (const policy of [...policies, undefined])
      tallies.set(policy?.metadata.name ?? '', { policy, claims: [], requestedBytes: 0n });
    const nowMs = this.#runtime.clock.now();
    const stuck: PersistentVolumeClaim[] = [];
    const slice = new TimeSlice();
    for (const claim of this.#caches.claims.list()) {
      if (slice.isSpent) await slice.next();
      const facts = this.#caches.factsOf(claim);
      if (!facts) continue;
      for (const { metadata } of payersOf(facts)) {
        const tally = tallies.get(metadata.name);
        if (tally) tally.requestedBytes += requestOf(claim).bytes;
      }
      const claimStatus = claimStatusOf(facts);
      if (!claimStatus) continue;
      tallies.get(facts.policy?.metadata.name ?? '')?.claims.push(claimStatus);
      if (resizeAgeMs(claimStatus, nowMs) >= STUCK_AFTER_MS) stuck.push(claim);
    }
    this.#tallies = tallies;
    for (const name of this.#pruned.keys()) if (!tallies.has(name)) this.#pruned.delete(name);
    return stuck;
  }

  #flawOf(policy: GrowthPolicy): PolicyFlaw | undefined {
    const reader = sharedFigures(this.#runtime)?.headroom;
    const answer = reader?.last(policy.spec.headroom?.query ?? '');
    return policyFlawOf(policy, {
      hasClass: (name) => this.#caches.classes.get(name) !== undefined,
      headroom: answer && headroomFigure(policy, answer, this.#runtime.clock.now()),
    });
  }

  async #writeStatus(
    policy: GrowthPolicy,
    recommendations: Recommendations,
    signal: AbortSignal,
  ): Promise<void> {
    const { client, clock } = this.#runtime;
    const { name, generation: observedGeneration, resourceVersion } = policy.metadata;
    const { claims = [], requestedBytes = 0n } = this.#tallies.get(name) ?? {};
    const conditions = [
      readinessOf(policy, this.#flawOf(policy), this.#verdict),
      ...disabledFeaturesOf(this.#caches, this.#caches.ownerTable().problems),
    ].map((condition) => ({ ...condition, observedGeneration }));
    const kept = policy.status?.conditions?.filter(
      ({ type }) => type !== FEATURES_DISABLED || conditions.length > 1,
    );
    const status = {
      observedGeneration,
      ...countsOf(claims),
      ...(this.#pruned.get(name) !== resourceVersion && {
        requested: formatQuantity(requestedBytes),
        ...recommendations,
      }),
      reservations: reservationsWith(policy, this.#caches.claims),
      conditions: setConditions(kept, conditions, clock.now()),
    } as NonNullable<GrowthPolicy['status']>;
    try {
      const answer = await patchStatus(client, growthPolicies, policy, status, { signal });
      if (answer !== policy) this.#caches.policies.remember(answer);
      if (!answer.status?.requested) this.#pruned.set(name, answer.metadata.resourceVersion);
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }
}

function onlyRecommends({ spec }: GrowthPolicy): boolean {
  return spec.mode === 'Recommend';
}
