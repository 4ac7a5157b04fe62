import { timestamp } from '../base/clock.js';
import { persistentVolumeClaims, persistentVolumes } from '../kube/resources.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import type { EventReport } from '../runtime/events.js';
import type { Runtime } from '../runtime/runtime.js';
import { ensureEvent } from '../runtime/standing-events.js';
import { cachesOf } from './caches.js';
import { GuardedWriter } from './guarded-writer.js';

/** Records a resizer's work: in the status of claims, on volumes and in Events. */
export class Recorder {
  readonly claims: GuardedWriter<PersistentVolumeClaim>;
  readonly volumes: GuardedWriter<PersistentVolume>;
  readonly #runtime: Runtime;
  readonly #component: string | undefined;

  constructor(runtime: Runtime, eventSource: string | undefined) {
    const { claims, volumes } = cachesOf(runtime);
    this.claims = new GuardedWriter(runtime.client, persistentVolumeClaims, claims, 'status');
    this.volumes = new GuardedWriter(runtime.client, persistentVolumes, volumes);
    this.#runtime = runtime;
    this.#component = eventSource;
  }

  /** The time for a condition. */
  now(): string {
    return timestamp(this.#runtime.clock.now());
  }

  /** Records an Event on the claim, in the background. */
  event(claim: PersistentVolumeClaim, report: EventReport): void {
    this.#runtime.events.record(claim, { ...report, component: this.#component });
  }

  /** Records an Event, unless the claim still has it. */
  standingEvent(
    claim: PersistentVolumeClaim,
    report: EventReport,
    signal: AbortSignal,
  ): Promise<void> {
    return ensureEvent(this.#runtime, claim, { ...report, component: this.#component }, signal);
  }
}
