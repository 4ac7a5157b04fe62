import { UserError } from '../../base/errors.js';
import type { Runnable } from '../../base/runnable.js';
import { linkSignals } from '../../base/signals.js';
import { KeyedMutex } from '../../base/keyed-mutex.js';
import { Rollouts } from '../../drivers/rollout/rollouts.js';
import { troublesIn } from '../../drivers/rollout/view.js';
import { Fights } from '../../drivers/sync/fights.js';
import { HealthWatches } from '../../drivers/workloads/health-watch.js';
import { keyOf, refOf, type ObjectRef } from '../../kube/object.js';
import { Controller } from '../../runtime/controller.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { CephCaches, RECHECK_MS } from '../caches.js';
import { cephDrivers } from '../resources.js';
import type { Driver } from '../schema/driver.js';
import type { CephSettings } from '../settings.js';
import { SharedConfig } from '../shared-config.js';
import { STATUS_RECHECK_MS } from '../status-support.js';
import { CsiDrivers } from './csi-drivers.js';
import { CephCustody } from './custody.js';
import { DriverPass, type PassTools } from './pass.js';
import { Reporter } from './reporter.js';
import { DRIVER_KINDS, driverSources } from './sources.js';
import type { Findings } from './status.js';

const RESYNC_MS = 10 * 3_600_000;

/**
 * Keeps the CSIDriver, the workloads and the other objects of each Ceph Driver as its spec says. It
 * writes only what differs, and deletes only what the Driver owns.
 */
export class DriverReconciler implements Runnable {
  readonly #runtime: Runtime;
  readonly #tools: PassTools;
  readonly #reporter: Reporter;
  readonly #custody: CephCustody;
  readonly #health: HealthWatches;
  readonly #fights = new Map<string, Fights>();
  /** Drivers of one name share a CSIDriver, so they take turns. */
  readonly #mutex = new KeyedMutex();
  #controller: Controller | undefined;

  constructor(runtime: Runtime, settings: CephSettings) {
    const { client } = runtime;
    const caches = new CephCaches(runtime, settings, DRIVER_KINDS);
    const wake = (key: string): void => this.#controller?.enqueue(key);
    this.#runtime = runtime;
    this.#health = new HealthWatches(runtime, wake);
    this.#custody = new CephCustody(runtime, caches);
    this.#reporter = new Reporter(runtime, caches);
    this.#tools = {
      client,
      caches,
      csiDrivers: new CsiDrivers(client, caches),
      sharedConfig: new SharedConfig(client, caches),
      rollouts: new Rollouts(runtime, wake),
    };
  }

  /** Follows every Driver of the watched namespaces until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const controller = new Controller(this.#runtime, {
      name: 'ceph-driver',
      sources: driverSources(this.#tools.caches),
      reconcile: (request) => this.#inTurn(refOf(request.key), request.signal),
      workers: 8,
      resyncMs: RESYNC_MS,
    });
    const withdraw = this.#reporter.publishGauge();
    this.#controller = controller;
    try {
      await this.#withCaches(signal, (stopping) => controller.run(stopping));
    } finally {
      withdraw();
      this.#controller = undefined;
      await this.#endWatches();
    }
  }

  /**
   * One pass over one Driver, whether or not `run` is at work. A deleted Driver is no error, and
   * neither is a mistake in its spec, which is reported on it. Rejects if a write failed.
   */
  async reconcile(ref: ObjectRef, options: { readonly signal?: AbortSignal } = {}): Promise<void> {
    const { client, caches } = this.#tools;
    if (!caches.namespaces.includes(ref.namespace ?? '')) {
      throw new UserError(
        `the Driver ${keyOf(ref)} is in no watched namespace; add its namespace to watchNamespaces`,
      );
    }
    await this.#withCaches(options.signal, async (signal) => {
      const driver = await client.find(cephDrivers, ref, { signal });
      if (!driver) return;
      caches.remember(cephDrivers, driver);
      try {
        await this.#inTurn(ref, signal);
      } finally {
        if (!this.#controller) await this.#endWatches();
      }
    });
    options.signal?.throwIfAborted();
  }

  async #withCaches(
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const stop = linkSignals(signal, this.#runtime.fence.signal);
    try {
      await this.#tools.caches.during(work, stop.signal);
    } finally {
      stop.release();
    }
  }

  async #endWatches(): Promise<void> {
    await Promise.all([this.#tools.rollouts.close(), this.#health.close()]);
  }

  async #release(key: string, signal: AbortSignal): Promise<void> {
    this.#reporter.forget(key);
    this.#fights.delete(key);
    await this.#health.release(key);
    await this.#tools.rollouts.suspend(key, signal);
  }

  async #withHealth(driver: Driver, findings: Findings, signal: AbortSignal): Promise<Findings> {
    const { workloads, troubles } = findings;
    const reported = this.#reporter.reported(driver, workloads);
    const health = await this.#health.judge(keyOf(driver), workloads, reported, signal);
    const faults = [...health.values()].flatMap(({ fault }) => fault ?? []);
    return { ...findings, health, troubles: [...troubles, ...faults] };
  }

  #inTurn(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    return this.#mutex.run(ref.name, () => this.#pass(ref, signal));
  }

  async #pass(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const driver = this.#tools.caches.get(cephDrivers, ref);
    if (!driver || driver.metadata.deletionTimestamp) {
      this.#custody.forget(keyOf(ref));
      await this.#release(keyOf(ref), signal);
      return {};
    }
    const deferral = await this.#custody.deferral(driver, signal);
    if (deferral) {
      await this.#release(keyOf(ref), signal);
      return deferral;
    }
    const fights = this.#fights.get(keyOf(ref)) ?? new Fights(this.#tools.client);
    this.#fights.set(keyOf(ref), fights);
    const pass = new DriverPass(this.#tools, driver, fights, signal);
    const findings = await pass.run();
    if (!findings) return {};
    await this.#custody.mark(driver, signal);
    const judged = await this.#withHealth(driver, findings, signal);
    const hasStatus = await this.#reporter.report(driver, judged, { signal });
    // A back-off must not hold up a rollback. The rollout's next look also tries the rest again.
    if (findings.requeueAfterMs !== undefined)
      return { requeueAfterMs: Math.min(findings.requeueAfterMs, RECHECK_MS) };
    if (findings.isRetried) {
      const troubles = [...findings.troubles, ...troublesIn(findings.rollout)];
      throw new Error(troubles.map(({ message }) => message).join('; '));
    }
    if (pass.lacksWritePermission) return { requeueAfterMs: RECHECK_MS };
    return hasStatus ? {} : { requeueAfterMs: STATUS_RECHECK_MS };
  }
}
