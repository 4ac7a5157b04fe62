import { jsonEqual, stableJson } from '../../base/json.js';
import { publishDriverConditions } from '../../drivers/family/condition-gauge.js';
import { troublesIn } from '../../drivers/rollout/view.js';
import { reportedIn } from '../../drivers/workloads/health-watch.js';
import type { Reported } from '../../drivers/workloads/health.js';
import { isNotFound } from '../../kube/api-error.js';
import type { CallOptions } from '../../kube/client.js';
import { keyOf } from '../../kube/object.js';
import { daemonSets } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import type { Runtime } from '../../runtime/runtime.js';
import { ensureEvent } from '../../runtime/standing-events.js';
import { hasStatus, patchStatus } from '../../runtime/status.js';
import { WarnOnce } from '../../runtime/warn-once.js';
import type { CephCaches } from '../caches.js';
import { cephDrivers } from '../resources.js';
import type { Driver, DriverStatus } from '../schema/driver.js';
import { StatusSupport } from '../status-support.js';
import { NOTES, notesBearerOf, notesOf } from './notes.js';
import { statusAfter, type Findings } from './status.js';

/** A failure may be worded anew at each try, and each new note would wake the Driver at once. */
const FAILED_WRITE = {
  reason: 'SyncError',
  message: "An object could not be written; the Driver's Events say why",
};

/** Tells of a pass in the log, in Events and in the status, each only when there is news. */
export class Reporter {
  readonly #runtime: Runtime;
  readonly #caches: CephCaches;
  readonly #support: StatusSupport;
  /** What has no reason is a remark for the log, and no warning. */
  readonly #said: WarnOnce<{ readonly message: string; readonly reason: string | undefined }>;
  /** Each Driver's last status, which a CRD without room for it would lose. */
  readonly #assessed = new Map<string, { uid: string | undefined; status: DriverStatus }>();

  constructor(runtime: Runtime, caches: CephCaches) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.#support = new StatusSupport(runtime, cephDrivers, 'conditions');
    this.#said = new WarnOnce(runtime);
  }

  /** Resolves to false if the status cannot be stored. */
  async report(driver: Driver, findings: Findings, call: CallOptions): Promise<boolean> {
    await this.#announce(driver, findings, call);
    const status = this.#assess(driver, findings);
    try {
      const isStored =
        hasStatus(driver, status) ||
        (await this.#support.store(driver, () => this.#write(driver, status, call)));
      await this.#annotate(driver, isStored ? { ...findings, troubles: [] } : findings, call);
      return isStored;
    } catch (error) {
      if (isNotFound(error)) return true;
      throw error;
    }
  }

  /** What the last pass has left in the cluster, in the status or else in the notes. */
  reported(driver: Driver, workloads: Findings['workloads']): Reported {
    if (driver.status?.conditions) return reportedIn(driver.status.conditions);
    const { troubles } = notesOf(driver, workloads);
    return { isAvailable: false, faults: troubles.map(({ message }) => message).join('; ') };
  }

  forget(key: string): void {
    this.#said.forget(key);
    this.#assessed.delete(key);
  }

  /** Publishes the Drivers' conditions until the returned function is called. */
  publishGauge(): () => void {
    return publishDriverConditions(this.#runtime.metrics, cephDrivers.kind, () =>
      [...this.#assessed].map(([name, { status }]) => ({ name, conditions: status.conditions })),
    );
  }

  async #write(driver: Driver, status: DriverStatus, call: CallOptions): Promise<Driver> {
    const answer = await patchStatus(this.#runtime.client, cephDrivers, driver, status, call);
    return this.#caches.remember(cephDrivers, answer);
  }

  /** Leaves the notes where the commands find them, and records an Event for each new hold. */
  async #annotate(driver: Driver, findings: Findings, call: CallOptions): Promise<void> {
    const { held, disabledFeatures, workloads, rollout } = findings;
    const troubles = findings.troubles.map((it) => (it.reason === 'SyncError' ? FAILED_WRITE : it));
    const notes = { held, disabledFeatures, troubles, rollout };
    const bearer = notesBearerOf(driver, workloads);
    const noted = notesOf(driver, workloads);
    if (!bearer || jsonEqual(noted, notes)) return;
    for (const message of held.filter((it) => !noted.held.includes(it))) {
      const report = { type: 'Normal', reason: 'Held', message } as const;
      await ensureEvent(this.#runtime, driver, report, call.signal);
    }
    const { metadata } = bearer;
    const text = Object.values(notes).flat().some(Boolean) ? stableJson(notes) : null;
    const patch = { metadata: { uid: metadata.uid, annotations: { [NOTES]: text } } };
    const answer = await this.#runtime.client.patch(daemonSets, metadata, patch, call);
    this.#caches.remember(daemonSets, answer);
  }

  #assess(driver: Driver, findings: Findings): DriverStatus {
    const { uid } = driver.metadata;
    const last = this.#assessed.get(keyOf(driver));
    const isPruned = !driver.status?.conditions && last !== undefined && last.uid === uid;
    const known = isPruned ? { ...driver, status: last.status } : driver;
    const status = statusAfter(known, findings, this.#runtime.clock.now());
    this.#assessed.set(keyOf(driver), { uid, status });
    return status;
  }

  async #announce(driver: Driver, findings: Findings, { signal }: CallOptions): Promise<void> {
    const { troubles, notices, missing, ignoredSettings } = findings;
    const { log, events } = this.#runtime;
    const remarks = [
      ...findings.held,
      ...findings.disabledFeatures.map(({ message }) => message),
      ...missing.map((title) => `${title} does not exist`),
      ...ignoredSettings.map((setting) => `ignored ${setting}`),
    ].map((message) => ({ reason: undefined, message }));
    // What the status has already was told before a restart.
    const degraded = findCondition(driver.status?.conditions, 'Degraded')?.message ?? '';
    const news = this.#said.news(driver, [
      ...troublesIn(findings.rollout),
      ...troubles,
      ...notices,
      ...remarks,
    ]);
    for (const { reason, message } of news) {
      log[reason ? 'warn' : 'info']({ driver: keyOf(driver), reason }, message);
      if (!reason || degraded.includes(message)) continue;
      const report = { type: 'Warning', reason, message } as const;
      // A failed write may be worded anew at each try, and so needs the recorder's cap.
      if (reason === 'SyncError') events.record(driver, report);
      else await ensureEvent(this.#runtime, driver, report, signal);
    }
  }
}
