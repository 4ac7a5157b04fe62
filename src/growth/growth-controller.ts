import { KeyedMutex } from '../base/keyed-mutex.js';
import { runAll, type Runnable } from '../base/runnable.js';
import { isConflict, isNotFound } from '../kube/api-error.js';
import type { LiveMembers } from '../leases/live-members.js';
import { Controller, type ReconcileRequest } from '../runtime/controller.js';
import { namespaceOfKey } from '../runtime/lanes.js';
import type { Outcome } from '../runtime/queue.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn } from '../runtime/source.js';
import { ensureEvent } from '../runtime/standing-events.js';
import { HeadroomReader } from './backend/headroom-reader.js';
import { GrowthCaches } from './caches.js';
import { Reserver, type Decision } from './caps/reserver.js';
import { shareFigures } from './figures.js';
import { Grower, OwnerChanged } from './grower.js';
import { growingMembers } from './health/growing-members.js';
import { HealthMonitor } from './health/monitor.js';
import { CLAIM_WRITE_BACKOFF, unrecordedFailure, writeFailureOf } from './health/write-failure.js';
import { LivePlanner } from './live-planner.js';
import { ownerSizeOf } from './plan/owner-size.js';
import type { GrowthFacts } from './plan/plan.js';
import type { ClaimPlan } from './plan/planner.js';
import { payersOf } from './policy/match.js';
import type { PrometheusOptions } from './usage/prometheus-client.js';
import { UsageReader } from './usage/reader.js';
import { Survey } from './usage/survey.js';
import type { UsageSource } from './usage/usage.js';
import { wakeUps } from './wake-ups.js';

/** No pass reports an unmounted claim, whose recorded blockage may end with time. */
const RESYNC_MS = 600_000;
/** For a claim that counts as failing, since no pass says when its measurement lapses. */
const RECHECK = { requeueAfterMs: 15_000 };
/** GitOps undoes a change within minutes, or at a later sync, which a resync then notices. */
const OWNER_WATCHED_MS = 3_600_000;

export interface GrowthControllerOptions {
  /** It is closed when the controller stops. */
  readonly source: UsageSource;
  /** The time between two passes over the source. Default: 30 s. */
  readonly intervalMs?: number | undefined;
  /**
   * Replicas to split the nodes with. Default: this one reads them all. With `replica.members`,
   * `stowage status` also notices when no replica runs.
   */
  readonly members?: LiveMembers | undefined;
  /** Where the policies' `headroom` queries are asked. Without it, such a policy grows nothing. */
  readonly prometheus?: PrometheusOptions | undefined;
}

/**
 * Raises a claim's request before its file system is full. Any number of replicas may run it at
 * once: each write is guarded by the claim's version, and carries its own bookkeeping.
 *
 * @example
 * ```ts
 * import { runOperator } from 'stowage';
 * import { GrowthController, GrowthReporter, PrometheusUsageSource } from 'stowage/growth';
 *
 * const url = 'http://prometheus.monitoring:9090';
 * await runOperator({
 *   name: 'grower',
 *   controllers: [
 *     (runtime) =>
 *       new GrowthController(runtime, { source: new PrometheusUsageSource(runtime, { url }) }),
 *     (runtime) => new GrowthReporter(runtime),
 *   ],
 *   leaderElection: true,
 * });
 * ```
 */
export class GrowthController implements Runnable {
  readonly #runtime: Runtime;
  readonly #options: GrowthControllerOptions;
  readonly #caches: GrowthCaches;
  readonly #reader: UsageReader;
  readonly #headroom: HeadroomReader;
  readonly #planner: LivePlanner;
  readonly #reserver: Reserver;
  readonly #grower: Grower;
  readonly #health: HealthMonitor;
  readonly #controller: Controller;
  /** By namespace, so that two workers neither raise the same set nor spend the same quota. */
  readonly #sets = new KeyedMutex();
  /** For a claim that waits for something of which no watch tells. */
  readonly #lookAgain: Outcome;

  constructor(runtime: Runtime, options: GrowthControllerOptions) {
    const { intervalMs = 30_000, source, members, prometheus } = options;
    if (!(intervalMs > 0)) throw new RangeError('intervalMs must be above zero');
    this.#runtime = runtime;
    this.#options = options;
    this.#caches = new GrowthCaches(runtime);
    this.#health = new HealthMonitor(runtime, this.#caches, source, members);
    this.#reader = new UsageReader(runtime, this.#caches, {
      source,
      intervalMs,
      members: members && growingMembers(members),
      onMeasured: (key) => this.#controller.enqueue(key, { keepBackoff: true }),
      onPass: (pass) => this.#health.notePass(pass),
    });
    this.#headroom = new HeadroomReader(runtime, prometheus, { maxAgeMs: intervalMs });
    shareFigures(runtime, {
      intervalMs,
      observations: this.#reader.observations,
      survey: new Survey(runtime.clock, source, intervalMs),
      headroom: this.#headroom,
      isSplit: () => (members?.list().length ?? 0) > 1,
    });
    this.#planner = new LivePlanner(runtime, this.#caches, intervalMs);
    this.#reserver = new Reserver(runtime, this.#caches);
    this.#grower = new Grower(runtime, this.#caches);
    this.#lookAgain = { requeueAfterMs: Math.max(intervalMs, 250) };
    const informers = [...this.#reader.informers, this.#caches.nodes];
    this.#controller = new Controller(runtime, {
      name: 'growth',
      // All else that matters is seen in the next pass.
      sources: [{ ...wakeOn(this.#caches.claims), informers }, ...wakeUps(this.#caches)],
      reconcile: (request) => this.#reconcile(request),
      workers: 16,
      laneOf: namespaceOfKey,
      backoff: CLAIM_WRITE_BACKOFF,
      resyncMs: RESYNC_MS,
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { metrics } = this.#runtime;
    const gauge = (name: string, help: string, read: () => number): (() => void) =>
      metrics.gauge({ name, help }, () => [{ value: read() }]);
    const withdrawals = [
      gauge(
        'stowage_usage_measured_claims',
        'Managed claims that this replica has measured.',
        () => this.#reader.observations.size,
      ),
      gauge(
        'stowage_usage_failing_parts',
        'Nodes or queries that failed in the last pass.',
        () => this.#reader.failingParts,
      ),
      gauge(
        'stowage_growth_recommended_claims',
        'Claims that would grow but for Recommend.',
        () => this.#grower.blockages.recommendations,
      ),
    ];
    try {
      await runAll([this.#controller, this.#reader, this.#health], signal);
    } finally {
      for (const withdraw of withdrawals) withdraw();
      this.#options.source.close?.();
      this.#headroom.close();
    }
  }

  async #reconcile({ key, signal }: ReconcileRequest): Promise<Outcome> {
    const { clock } = this.#runtime;
    const { writes } = this.#health;
    const claim = this.#caches.claims.get(key);
    if (!claim) {
      this.#grower.forget(key);
      writes.forget(key);
      return {};
    }
    const facts = this.#factsOf(key);
    if (!facts) return writes.has(key) ? RECHECK : {};
    const triedAt = clock.monotonic();
    let plan;
    try {
      const step = (): Promise<ClaimPlan | undefined> => this.#planAndAct(key, signal);
      const { groupBy, owners } = facts.policy?.spec ?? {};
      const writesOthers = groupBy !== undefined || owners === 'Update';
      plan = await (writesOthers ? this.#sets.run(namespaceOfKey(key), step) : step());
    } catch (error) {
      if (isNotFound(error)) return {};
      if (error instanceof OwnerChanged) {
        this.#planner.owners.forget();
        return { failed: true };
      }
      if (isConflict(error) || signal.aborted) throw error;
      const news = writes.note(facts, writeFailureOf(error), triedAt);
      if (news) {
        const { reason, message } = news;
        const report = { type: 'Warning', reason: `Growth${reason}`, message } as const;
        await ensureEvent(this.#runtime, claim, report, signal);
      }
      throw error;
    }
    const unrecorded = this.#grower.blockages.unrecorded(key);
    if (unrecorded) writes.note(facts, unrecordedFailure(key, unrecorded), triedAt);
    else writes.forget(key);
    if (unrecorded) return RECHECK;
    // A claim that is measured is looked at with each measurement.
    const waitsUnmeasured = !facts.usage && (plan?.action === 'block' || plan?.grant);
    return waitsUnmeasured || this.#watchesOwner(facts) ? this.#lookAgain : {};
  }

  #watchesOwner({ claim, policy, nowMs }: GrowthFacts): boolean {
    if (policy?.spec.owners !== 'Update') return false;
    // Such an operator fails for as long as its size is reverted.
    if (this.#caches.ownerTable().ownershipOf(claim)?.writes === 'Owner') return true;
    const asked = ownerSizeOf(this.#caches.claims.get(claim.metadata) ?? claim);
    return asked !== undefined && (!asked.isWritten || nowMs - asked.atMs < OWNER_WATCHED_MS);
  }

  /** `undefined` while the caches cannot tell. */
  #factsOf(key: string): GrowthFacts | undefined {
    const claim = this.#caches.claims.get(key);
    const known = claim && !this.#caches.isStale ? this.#caches.factsOf(claim) : undefined;
    if (!known) return undefined;
    return {
      ...known,
      ...this.#reader.observations.of(known.claim),
      nowMs: this.#runtime.clock.now(),
    };
  }

  /** Most plans are made from the claim and its group. Only one that shares room looks further. */
  async #planAndAct(key: string, signal: AbortSignal): Promise<ClaimPlan | undefined> {
    let first = await this.#planAlone(key, signal);
    const withHeadroom = payersOf(first?.facts ?? {}).filter(({ spec }) => spec.headroom);
    if (withHeadroom.length > 0 && (first?.plan.grant ?? first?.plan.action === 'block')) {
      await this.#planner.askHeadroom(withHeadroom, signal);
      first = await this.#planAlone(key, signal);
    }
    if (!first) return undefined;
    const { facts, plan } = first;
    const { grant, dependsOnOthers } = plan;
    if (facts.policy?.spec.mode === 'Recommend') {
      if (dependsOnOthers) await this.#planner.survey('Report', signal);
      const ranked = dependsOnOthers ? this.#planner.recent().planAll().get(key) : undefined;
      await this.#grower.act(facts, ranked ?? plan, signal);
      return ranked ?? plan;
    }
    if (grant && this.#grower.isHeldBack(grant)) return plan;
    if (grant && !(await this.#grower.checkOwners(facts, grant, signal))) return plan;
    if (!dependsOnOthers) {
      await this.#grower.act(facts, plan, signal);
      return plan;
    }
    if (grant && !(await this.#grower.checkClaims(grant, signal))) return plan;
    await this.#planner.survey('Raise', signal);
    return this.#actInTurn(key, signal);
  }

  #planAlone(
    key: string,
    signal: AbortSignal,
  ): Promise<{ facts: GrowthFacts; plan: ClaimPlan } | undefined> {
    return this.#planner.alone((planner) => {
      const facts = this.#factsOf(key);
      return facts && { facts, plan: planner.planAlone(facts) };
    }, signal);
  }

  #actInTurn(key: string, signal: AbortSignal): Promise<ClaimPlan | undefined> {
    let facts: GrowthFacts | undefined;
    const decide = (): Promise<Decision<ClaimPlan | undefined>> =>
      this.#planner.alone((alone) => {
        // This has the group's owners read, which the plan in turn takes as they were last known.
        const known = (facts = this.#factsOf(key));
        if (known) alone.planAlone(known);
        return {
          cluster: this.#planner.surveyed(known?.claim),
          plan: (planner) => {
            const plan = known && planner.planInTurn(known, this.#planner.recent());
            return plan?.grant && this.#grower.isHeldBack(plan.grant) ? undefined : plan;
          },
        };
      }, signal);
    const act = async (plan: ClaimPlan | undefined): Promise<void> => {
      if (facts && plan) await this.#grower.act(facts, plan, signal);
    };
    return this.#reserver.run(decide, act, signal);
  }
}
