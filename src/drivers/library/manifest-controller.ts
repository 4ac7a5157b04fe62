import { messageOf, UserError } from '../../base/errors.js';
import { runSupported, type Runnable } from '../../base/runnable.js';
import { isConflict } from '../../kube/api-error.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import { findCondition } from '../../runtime/conditions.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { wakeOn, type Source } from '../../runtime/source.js';
import { assessDriver, removalBlocked } from '../conditions.js';
import { isWorkload } from '../manifests/kinds.js';
import { USE_RECHECK_MS } from '../sync/in-use.js';
import type { Workload } from '../workloads/pod-changes.js';
import { generationOf, rolloutOf, type RolloutRecord } from '../workloads/rollout.js';
import { finalizerOf, intentOf, type Part } from './intent.js';
import { ManifestObjects, type SyncReport } from './manifest-objects.js';
import type { OperatorObject, WorkloadGeneration } from './operator-types.js';
import type { ManifestControllerOptions } from './options.js';
import { idOf, recallRollouts, withReport } from './status.js';

/** What the four controllers share: follow the operator's states, keep the objects, report. */
export class ManifestController<
  T extends OperatorObject,
  Kept extends KubeObject,
> implements Runnable {
  readonly #runtime: Runtime;
  readonly #part: Part;
  readonly #options: ManifestControllerOptions<T, Kept>;
  readonly #objects: ManifestObjects<T, Kept>;
  readonly #controller: Controller;
  #records: RolloutRecord[] | undefined;
  /** Every workload seen, so that its entry in the status can go when it does. */
  readonly #seen = new Map<string, WorkloadGeneration>();

  /** @throws UserError for a bad name, or a manifest that is unreadable or has the wrong kinds. */
  protected constructor(runtime: Runtime, part: Part, options: ManifestControllerOptions<T, Kept>) {
    const { name, operator, informers = [], hooks = [] } = options;
    if (!/^[A-Za-z][A-Za-z0-9]{0,62}$/.test(name)) {
      throw new UserError(
        `${JSON.stringify(name)} cannot prefix conditions; use up to 63 letters and digits, such as DiskNodeService`,
      );
    }
    this.#runtime = runtime;
    this.#part = part;
    this.#options = options;
    const wake = (): void => this.#controller.enqueue(keyOf(operator.ref));
    this.#objects = new ManifestObjects(runtime, part, options, wake);
    const extra = [...informers, ...hooks.flatMap((hook) => hook.informers ?? [])];
    const others: Source = {
      informers: [...extra, ...this.#objects.keeper.informers],
      start() {
        const stops = extra.map((informer) => informer.subscribe(wake));
        return () => stops.forEach((stop) => stop());
      },
    };
    this.#controller = new Controller(runtime, {
      name,
      sources: [wakeOn(operator.informer), others],
      reconcile: (request) => this.#reconcile(request),
    });
  }

  /** Runs its informers too. Settles once `signal` has aborted and the work has drained. */
  run(signal: AbortSignal): Promise<void> {
    return runSupported([this.#objects.keeper], (stop) => this.#controller.run(stop), signal);
  }

  async #reconcile({ key, signal, log }: ReconcileRequest): Promise<Outcome> {
    const { name, operator, removable = false } = this.#options;
    if (key !== keyOf(operator.ref)) return {};
    const instance = operator.getInstance();
    if (!instance) {
      await this.#objects.release();
      return {};
    }
    const intent = intentOf(instance, { part: this.#part, removable });
    const finalizer = finalizerOf(this.#part, name);
    this.#noteWorkloads();
    let result: SyncReport = {};
    try {
      if (intent.finalizer === 'hold' && !(await operator.addFinalizer(finalizer, { signal }))) {
        return {};
      }
      if (intent.objects !== 'leave')
        result = await this.#objects.sync(instance, intent.objects, signal);
    } catch (error) {
      if (isConflict(error)) throw error;
      result = { failure: messageOf(error) };
    }
    const { failure, hasLeftovers, blocked } = result;
    if (intent.objects !== 'leave' || failure !== undefined) {
      await this.#report(instance, result, signal);
    }
    const before = findCondition(instance.status?.conditions, `${name}Degraded`);
    if (failure !== undefined && failure !== before?.message) {
      log.warn({ error: failure }, 'the sync failed');
      const event = { type: 'Warning', reason: 'SyncError', message: failure } as const;
      this.#runtime.events.record(instance, event);
    }
    if (intent.finalizer === 'drop' && failure === undefined && !hasLeftovers) {
      await operator.removeFinalizer(finalizer, { signal });
    }
    return { failed: failure !== undefined, ...(blocked && { requeueAfterMs: USE_RECHECK_MS }) };
  }

  /** The workloads that exist now. */
  #noteWorkloads(): Workload[] {
    const workloads = this.#objects.workloads();
    for (const entry of workloads.map(generationOf)) this.#seen.set(idOf(entry), entry);
    return workloads;
  }

  async #report(
    instance: T,
    { failure, note, blocked }: SyncReport,
    signal: AbortSignal,
  ): Promise<void> {
    const { name, operator, driverName } = this.#options;
    const workloads = this.#noteWorkloads();
    const { conditions, records } = assessDriver({
      prefix: name,
      rollouts: workloads.map(rolloutOf),
      records: this.#records ?? recallRollouts(name, instance.status, workloads),
      troubles: failure === undefined ? [] : [{ message: failure }],
    });
    this.#records = records;
    const [, , degraded] = conditions;
    // Only objects without pods can be of a kind that the cluster lacks.
    const noted = note && degraded.status === 'False' ? { ...degraded, message: note } : degraded;
    const isGuarded = driverName && this.#part !== 'class';
    const report = {
      observedGeneration: instance.metadata.generation ?? 0,
      conditions: [
        ...(isWorkload({ part: this.#part }) ? conditions : [noted]),
        ...(isGuarded ? [removalBlocked({ prefix: name, blocked })] : []),
      ],
      workloads,
      records,
      former: [...this.#seen.values()],
    };
    await operator.changeStatus(
      ({ metadata, status = {} }) =>
        metadata.uid === instance.metadata.uid
          ? withReport(status, report, this.#runtime.clock.now())
          : status,
      { signal },
    );
  }
}
