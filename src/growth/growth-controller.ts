import { sleep } from '../base/clock.js';
import { messageOf, unlessMalformed } from '../base/errors.js';
import { jsonEqual } from '../base/json.js';
import { runAll, type Runnable } from '../base/runnable.js';
import { isNotFound } from '../kube/api-error.js';
import { keyOf } from '../kube/object.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { LiveMembers } from '../leases/live-members.js';
import { Controller, type ReconcileRequest } from '../runtime/controller.js';
import type { AnyInformer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn, type Source } from '../runtime/source.js';
import { blockageOf } from './plan/blockage.js';
import { GrowthCaches } from './caches.js';
import { Grower } from './grower.js';
import { Observations } from './usage/observations.js';
import { planGrowth } from './plan/plan.js';
import { rulesFor } from './policy/rules.js';
import { UnmeasuredClaims } from './usage/unmeasured.js';
import type { Usage, UsageSource } from './usage/usage.js';

const SHORTEST_USAGE_LIFETIME_MS = 30_000;
/** No pass reports an unmounted claim, whose recorded blockage may end with time. */
const RESYNC_MS = 600_000;
/** The one member that this key falls to looks for claims that nobody measures. */
const UNMEASURED_DUTY = 'unmeasured claims';
const ANY_NAMESPACE = '*';

export interface GrowthControllerOptions {
  /** It is closed when the controller stops. */
  readonly source: UsageSource;
  /** The time between two passes over the source. Default: 30 s. */
  readonly intervalMs?: number | undefined;
  /** Replicas to split the nodes with. Default: this one reads them all. */
  readonly members?: LiveMembers | undefined;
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
  readonly #intervalMs: number;
  readonly #caches: GrowthCaches;
  readonly #observations: Observations;
  readonly #grower: Grower;
  readonly #unmeasured: UnmeasuredClaims;
  readonly #informers: readonly AnyInformer[];
  readonly #controller: Controller;
  /** The last error of each part of the source, so that each is logged once. */
  #failures = new Map<string, string>();
  #passes = 0;

  constructor(runtime: Runtime, options: GrowthControllerOptions) {
    const { intervalMs = 30_000, source } = options;
    if (!(intervalMs > 0)) throw new RangeError('intervalMs must be above zero');
    this.#runtime = runtime;
    this.#options = options;
    this.#intervalMs = intervalMs;
    this.#caches = new GrowthCaches(runtime);
    this.#observations = new Observations(
      runtime.clock,
      Math.max(3 * intervalMs, SHORTEST_USAGE_LIFETIME_MS),
    );
    this.#grower = new Grower(runtime, this.#caches.claims);
    this.#unmeasured = new UnmeasuredClaims(runtime, this.#caches, this.#observations);
    this.#informers = [...this.#caches.all, this.#grower.quotas, ...(source.informers ?? [])];
    this.#controller = new Controller(runtime, {
      name: 'growth',
      // All else that matters is seen in the next pass.
      sources: [
        { ...wakeOn(this.#caches.claims), informers: this.#informers },
        ...blockedClaimsOnChange(this.#caches),
      ],
      reconcile: (request) => this.#reconcile(request),
      workers: 8,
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
        () => this.#observations.size,
      ),
      gauge(
        'stowage_usage_failing_parts',
        'Nodes or queries that failed in the last pass.',
        () => this.#failures.size,
      ),
      gauge(
        'stowage_growth_recommended_claims',
        'Claims that would grow but for Recommend.',
        () => this.#grower.recommendations,
      ),
    ];
    try {
      await runAll([this.#controller, { run: (stop) => this.#poll(stop) }], signal);
    } finally {
      for (const withdraw of withdrawals) withdraw();
      this.#options.source.close?.();
    }
  }

  /** A pass that hangs on one node does not put the next one off. */
  async #poll(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer.whenSynced(signal)));
    const passes = new Set<Promise<unknown>>();
    while (!signal.aborted) {
      const pass: Promise<unknown> = this.#pass(signal).then(() => passes.delete(pass));
      passes.add(pass);
      await sleep(this.#runtime.clock, this.#intervalMs, signal);
    }
    await Promise.all(passes);
  }

  async #pass(signal: AbortSignal): Promise<void> {
    const { source, members } = this.#options;
    const { log } = this.#runtime;
    const failures = new Map<string, string>();
    const fail = (part: string, error: unknown): void => {
      if (signal.aborted) return;
      failures.set(part, messageOf(error));
      if (this.#failures.get(part) === messageOf(error)) return;
      this.#failures.set(part, messageOf(error));
      log.warn({ source: source.name, part, error: messageOf(error) }, 'cannot read usage');
    };
    const isMine = (key: string): boolean => members?.owns(key) ?? true;
    const pass = ++this.#passes;
    const report = (key: string, usage: Usage): void => this.#note(key, usage, pass);
    await source
      .collect({ isMine, report, fail, signal })
      .catch((error: unknown) => fail('all', error));
    this.#failures = failures;
    this.#observations.sweep();
    if (isMine(UNMEASURED_DUTY))
      await this.#unmeasured.check(() => this.#readOthers(signal), signal);
  }

  /** Reads the other replicas' share of the source. They act on it, and report its failures. */
  async #readOthers(signal: AbortSignal): Promise<Map<string, Usage>> {
    const { source, members } = this.#options;
    const found = new Map<string, Usage>();
    if (!members || members.list().length < 2) return found;
    const isMine = (key: string): boolean => !members.owns(key);
    const report = (key: string, usage: Usage): void => void found.set(key, usage);
    const fail = (): void => undefined;
    await source.collect({ isMine, report, fail, signal }).catch(fail);
    return found;
  }

  #note(key: string, usage: Usage, pass: number): void {
    const claim = this.#caches.claims.get(key);
    const facts = claim && this.#caches.factsOf(claim);
    if (claim?.status?.phase !== 'Bound' || !facts) return;
    // A claim with malformed rules counts as managed, so that the plan says what is wrong.
    const rules = unlessMalformed(() => rulesFor(facts));
    const isManaged = typeof rules !== 'string';
    if (isManaged) this.#observations.note(claim, usage, { pass, lookaheadMs: rules?.lookaheadMs });
    if (isManaged || blockageOf(claim)) this.#controller.enqueue(key, { keepBackoff: true });
  }

  async #reconcile({ key, signal }: ReconcileRequest): Promise<void> {
    const claim = this.#caches.claims.get(key);
    if (!claim) {
      this.#grower.forget(key);
      return;
    }
    const known = this.#caches.factsOf(claim);
    const observed = this.#observations.of(claim);
    // With a stale cache, a policy may have been tightened or withdrawn.
    const isStale = this.#caches.all.some(({ failure }) => failure);
    if (!known || isStale) return;
    const facts = { ...known, ...observed, nowMs: this.#runtime.clock.now() };
    try {
      await this.#grower.act(facts, planGrowth(facts), signal);
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }
}

/** A blockage may end with a change of what chooses the claim's rules, measured or not. */
function blockedClaimsOnChange({ claims, policies, classes, namespaces }: GrowthCaches): Source[] {
  claims.addIndex('blocked', namespaceIfBlocked);
  const blockedIn = (namespace: string): string[] =>
    claims.byIndex('blocked', namespace).map(keyOf);
  const all = (): string[] => blockedIn(ANY_NAMESPACE);
  return [
    wakeOn(policies, { keys: all, when: (now, before) => !jsonEqual(now.spec, before.spec) }),
    wakeOn(classes, { keys: all }),
    wakeOn(namespaces, { keys: ({ metadata }) => blockedIn(metadata.name) }),
  ];
}

function namespaceIfBlocked(claim: PersistentVolumeClaim): string[] {
  return blockageOf(claim) ? [claim.metadata.namespace ?? '', ANY_NAMESPACE] : [];
}
