import type { Logger } from '../../base/logger.js';
import { runSupported, type Runnable } from '../../base/runnable.js';
import { keyOf } from '../../kube/object.js';
import { findCondition } from '../../runtime/conditions.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import { hasFinalizer } from '../../runtime/finalizers.js';
import type { Informer } from '../../runtime/informer.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { wakeOn } from '../../runtime/source.js';
import { publishDriverConditions } from './condition-gauge.js';
import type { DriverFamily } from './family.js';
import { DriverPass } from './pass.js';
import type { DriverObject } from './spec.js';
import { REMOVAL_BLOCKED } from '../conditions.js';
import { statusAfter, type DriverReport } from './status.js';
import { syncStateOf } from './sync-request.js';
import { findUse, type Use } from '../sync/in-use.js';
import { ObjectKeeper } from '../sync/keeper.js';
import { OperatorClient } from '../library/operator-client.js';
import type { Owner } from '../sync/ownership.js';
import { toRemove } from '../sync/prune.js';
import { ReferenceWatches } from '../workloads/references-watch.js';

const DRIVER_FINALIZER = 'stowage.dev/driver';

/** Volumes and pods are not watched, so a removal that waits asks again. */
const RECHECK_MS = 3_000;

/** What is kept in memory for one driver. Nothing is lost with it. */
interface Tracked<T extends DriverObject> {
  readonly operator: OperatorClient<T>;
  use?: Use | undefined;
}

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
  readonly #controller: Controller;
  readonly #finalized = new WeakSet<T>();
  readonly #tracked = new Map<string, Tracked<T>>();

  constructor(runtime: Runtime, family: DriverFamily<T>) {
    const wake = (name: string): void => this.#controller.enqueue(name);
    this.#runtime = runtime;
    this.#family = family;
    this.#instances = runtime.informers.get(family.resource);
    this.#references = new ReferenceWatches(runtime, wake);
    this.#keeper = new ObjectKeeper(runtime, {
      wake: ({ kind, name }) => {
        if (kind === family.resource.kind) wake(name);
      },
    });
    this.#controller = new Controller(runtime, {
      name: family.name,
      sources: [
        wakeOn(this.#instances),
        { informers: this.#keeper.informers, start: () => () => undefined },
        ...(family.sources?.(() => this.#instances.list().map(keyOf)) ?? []),
      ],
      backoff: { initialMs: 100, maxMs: 30_000 },
      reconcile: (request) => this.#reconcile(request),
    });
  }

  /** Settles once `signal` has aborted and the work in progress has drained. */
  async run(signal: AbortSignal): Promise<void> {
    const withdraw = publishDriverConditions(
      this.#runtime.metrics,
      this.#family.resource.kind,
      () =>
        this.#instances
          .list()
          .map((it) => ({ name: keyOf(it), conditions: it.status?.conditions })),
    );
    try {
      await runSupported([this.#keeper], (stopping) => this.#controller.run(stopping), signal);
    } finally {
      withdraw();
      await this.#references.close();
    }
  }

  async #reconcile({ key: name, signal, log }: ReconcileRequest): Promise<Outcome> {
    const tracked = this.#track(name);
    const { operator } = tracked;
    let instance = operator.getInstance();
    if (instance && this.#needsFinalizer(instance)) {
      instance = await operator.addFinalizer(DRIVER_FINALIZER, { signal });
    }
    const isDeleted = instance?.metadata.deletionTimestamp !== undefined;
    if (!instance || (isDeleted && !hasFinalizer(instance, DRIVER_FINALIZER))) {
      await this.#release(name);
      this.#tracked.delete(name);
      return {};
    }
    // The cache holds a finalized instance until the watch tells of its deletion.
    if (this.#finalized.has(instance)) return {};

    const report = await this.#pass(instance, tracked, signal);
    const isAtRest = report.state === 'Removed' || report.state === 'Unmanaged';
    if (isAtRest) await this.#release(name);
    if (!(isDeleted && isAtRest)) await this.#publish(instance, report, { operator, signal, log });
    if (report.state === 'Removed' || (isDeleted && isAtRest)) {
      await operator.removeFinalizer(DRIVER_FINALIZER, { signal });
      if (isDeleted) this.#finalized.add(instance);
    }
    if (report.blocked) return { requeueAfterMs: RECHECK_MS };
    return { failed: report.troubles.some(({ isRetried }) => isRetried) };
  }

  #needsFinalizer(instance: T): boolean {
    const state = syncStateOf(this.#family.resource.kind, instance);
    const wish = state.managementState;
    if (wish !== 'Removed' || instance.metadata.deletionTimestamp) return wish === 'Managed';
    return toRemove(this.#keeper.owned(state.owner), [], state).length > 0;
  }

  async #pass(instance: T, tracked: Tracked<T>, signal: AbortSignal): Promise<DriverReport> {
    const { client } = this.#runtime;
    const pass = new DriverPass({
      runtime: this.#runtime,
      family: this.#family,
      keeper: this.#keeper,
      references: this.#references,
      state: syncStateOf(this.#family.resource.kind, instance),
      instance,
      signal,
      serves: (resource) => this.#keeper.serves(resource),
      findUse: async (driverNames) => {
        tracked.use = await findUse(client, { driverNames, previous: tracked.use, signal });
        return tracked.use;
      },
    });
    return pass.run();
  }

  async #publish(
    instance: T,
    report: DriverReport,
    { operator, signal, log }: { operator: OperatorClient<T>; signal: AbortSignal; log: Logger },
  ): Promise<void> {
    const { clock, events } = this.#runtime;
    const written = await operator.changeStatus(
      ({ metadata, status = {} }) =>
        metadata.uid === instance.metadata.uid
          ? statusAfter({ ...instance, status }, report, clock.now())
          : status,
      { signal },
    );
    for (const type of ['Degraded', REMOVAL_BLOCKED]) {
      const now = findCondition(written?.status?.conditions, type);
      const before = findCondition(instance.status?.conditions, type);
      if (now?.status !== 'True' || now.message === before?.message) continue;
      log.warn({ condition: type }, now.message);
      events.record(instance, { type: 'Warning', reason: now.reason, message: now.message });
    }
  }

  #track(name: string): Tracked<T> {
    const tracked = this.#tracked.get(name) ?? {
      operator: new OperatorClient(this.#runtime, { resource: this.#family.resource, name }),
    };
    this.#tracked.set(name, tracked);
    return tracked;
  }

  #ownerOf(name: string): Owner {
    return { kind: this.#family.resource.kind, name };
  }

  async #release(name: string): Promise<void> {
    await this.#keeper.release(this.#ownerOf(name));
    await this.#references.release(name);
  }
}
