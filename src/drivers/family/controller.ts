import { runSupported, type Runnable } from '../../base/runnable.js';
import { keyOf } from '../../kube/object.js';
import type { Condition } from '../../runtime/conditions.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import type { Informer } from '../../runtime/informer.js';
import { ObjectLifecycle, type PassOutcome } from '../../runtime/lifecycle.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { wakeOn } from '../../runtime/source.js';
import { publishDriverConditions } from './condition-gauge.js';
import { Custody } from './custody.js';
import type { DriverFamily } from './family.js';
import { runPass } from './pass.js';
import type { DriverObject } from './spec.js';
import { REMOVAL_BLOCKED } from '../conditions.js';
import { statusAfter } from './status.js';
import { syncStateOf } from './sync-request.js';
import { basicKinds } from '../manifests/kinds.js';
import { Rollouts } from '../rollout/rollouts.js';
import { USE_RECHECK_MS } from '../sync/in-use.js';
import { ObjectKeeper } from '../sync/keeper.js';
import { operatorNamespaceOf } from '../sync/ownership.js';
import { toRemove } from '../sync/prune.js';
import { HealthWatches, reportedIn } from '../workloads/health-watch.js';
import { ReferenceWatches } from '../workloads/references-watch.js';

const DRIVER_FINALIZER = 'stowage.dev/driver';
const LONGEST_BACKOFF_MS = 30_000;

/**
 * Applies, prunes and removes the drivers of one kind of resource. A pass writes the status at most
 * once, and nothing at all when the driver is settled. The finalizer is added before the first
 * side effect, and removed after the last.
 */
export class DriverController<T extends DriverObject> implements Runnable {
  readonly #runtime: Runtime;
  readonly #family: DriverFamily<T>;
  readonly #instances: Informer<T>;
  readonly #keeper: ObjectKeeper;
  readonly #references: ReferenceWatches;
  readonly #rollouts: Rollouts;
  readonly #health: HealthWatches;
  /** Absent if the operator does not know its own namespace. */
  readonly #custody: Custody<T> | undefined;
  readonly #controller: Controller;
  readonly #lifecycle: ObjectLifecycle<T>;

  constructor(runtime: Runtime, family: DriverFamily<T>) {
    const wake = (name: string): void => this.#controller.enqueue(name);
    this.#runtime = runtime;
    this.#family = family;
    this.#instances = runtime.informers.get(family.resource);
    this.#references = new ReferenceWatches(runtime, wake);
    this.#rollouts = new Rollouts(runtime, wake);
    this.#health = new HealthWatches(runtime, wake);
    this.#keeper = new ObjectKeeper(runtime, {
      kinds: family.kinds ?? basicKinds,
      wake: ({ kind, name }) => {
        if (kind === family.resource.kind) wake(name);
      },
    });
    this.#custody = family.home
      ? new Custody(runtime, family, this.#keeper, family.home)
      : undefined;
    this.#lifecycle = new ObjectLifecycle(runtime, {
      informer: this.#instances,
      finalizer: DRIVER_FINALIZER,
      needsFinalizer: (instance) => this.#needsFinalizer(instance),
      pass: (instance, request) => this.#reconcile(instance, request),
      forget: (name) => this.#release(name),
    });
    this.#controller = new Controller(runtime, {
      name: family.name,
      sources: [
        wakeOn(this.#instances),
        { informers: this.#keeper.informers, start: () => () => undefined },
        ...(family.sources?.(() => this.#instances.list().map(keyOf)) ?? []),
      ],
      backoff: { initialMs: 100, maxMs: LONGEST_BACKOFF_MS },
      reconcile: (request) => this.#admit(request),
    });
  }

  /** Settles once `signal` has aborted and the work in progress has drained. */
  async run(signal: AbortSignal): Promise<void> {
    const { home } = this.#family;
    const withdraw = publishDriverConditions(
      this.#runtime.metrics,
      this.#family.resource.kind,
      () =>
        this.#instances
          .list()
          .filter((it) => !home || (operatorNamespaceOf(it) ?? home) === home)
          .map((it) => ({ name: keyOf(it), conditions: it.status?.conditions })),
    );
    try {
      await runSupported([this.#keeper], (stopping) => this.#controller.run(stopping), signal);
    } finally {
      withdraw();
      await this.#references.close();
      await this.#rollouts.close();
      await this.#health.close();
    }
  }

  #admit(request: ReconcileRequest): Promise<Outcome> {
    const { key, signal } = request;
    const instance = this.#instances.get(key);
    const serve = (): Promise<Outcome> => this.#lifecycle.reconcile(request);
    if (!instance) this.#custody?.forget(key);
    if (!instance || !this.#custody) return serve();
    const release = (): Promise<void> => this.#release(key);
    const finalizersOf = (it: T): string[] | undefined =>
      !it.metadata.deletionTimestamp && this.#needsFinalizer(it)
        ? [...new Set(it.metadata.finalizers).add(DRIVER_FINALIZER)]
        : undefined;
    return this.#custody.admit(instance, { serve, release, finalizersOf }, signal);
  }

  async #reconcile(instance: T, request: ReconcileRequest): Promise<PassOutcome> {
    const parts = { family: this.#family, keeper: this.#keeper, references: this.#references };
    const report = await runPass({
      ...parts,
      rollouts: this.#rollouts,
      instance,
      signal: request.signal,
    });
    const isAtRest = report.state === 'Removed' || report.state === 'Unmanaged';
    if (isAtRest) await this.#release(request.key);
    if (isAtRest && instance.metadata.deletionTimestamp) return { isFinalized: true };

    const reported = reportedIn(instance.status?.conditions);
    const health = isAtRest
      ? undefined
      : await this.#health.judge(request.key, report.workloads, reported, request.signal);
    const change = (status: T['status']): NonNullable<T['status']> =>
      statusAfter({ ...instance, status }, { ...report, health }, this.#runtime.clock.now());
    await this.#lifecycle.writeStatus(instance, { change, isWarning }, request);
    const isFinalized = report.state === 'Removed';
    const { blocked, troubles, rollout } = report;
    const requeueAfterMs = rollout?.requeueAfterMs;
    if (blocked)
      return { isFinalized, requeueAfterMs: Math.min(requeueAfterMs ?? Infinity, USE_RECHECK_MS) };
    // A back-off must not hold up a rollback. The rollout's next look also tries the rest again.
    if (requeueAfterMs !== undefined)
      return { requeueAfterMs: Math.min(requeueAfterMs, LONGEST_BACKOFF_MS) };
    return { isFinalized, failed: [...troubles, rollout].some((it) => it?.isRetried) };
  }

  #needsFinalizer(instance: T): boolean {
    const state = syncStateOf(this.#family.resource.kind, instance);
    const wish = state.managementState;
    if (wish !== 'Removed') return wish === 'Managed';
    return toRemove(this.#keeper.owned(state.owner), [], state).length > 0;
  }

  async #release(name: string): Promise<void> {
    await this.#keeper.release({ kind: this.#family.resource.kind, name });
    await this.#references.release(name);
    await this.#health.release(name);
    await this.#rollouts.suspend(name, this.#runtime.fence.signal);
  }
}

function isWarning({ type, status }: Condition): boolean {
  return status === 'True' && (type === 'Degraded' || type === REMOVAL_BLOCKED);
}
