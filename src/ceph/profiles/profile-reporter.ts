import { jsonEqual } from '../../base/json.js';
import type { Runtime } from '../../runtime/runtime.js';
import { hasStatus, patchStatus } from '../../runtime/status.js';
import type { CephCaches } from '../caches.js';
import { clientProfiles } from '../resources.js';
import type { ClientProfile, PhaseStatus } from '../schema/profile.js';
import { StatusSupport } from '../status-support.js';
import { throwAny, writeEach } from './writes.js';

/** Tells of a profile's outcome in its status and, if it failed, in the log and in an Event. */
export class ProfileReporter {
  readonly #runtime: Runtime;
  readonly #caches: CephCaches;
  readonly #support: StatusSupport;
  /** The statuses that could not be stored, by namespace and then by UID. */
  readonly #pending = new Map<string | undefined, Map<string | undefined, PhaseStatus>>();

  #hasWarnedOfConnections = false;

  constructor(runtime: Runtime, caches: CephCaches) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.#support = new StatusSupport(runtime, clientProfiles, 'phase');
  }

  hasReported(profile: ClientProfile, status: PhaseStatus): boolean {
    const { namespace, uid } = profile.metadata;
    const pending = this.#pendingIn(namespace).get(uid);
    return pending ? jsonEqual(pending, status) : hasStatus(profile, status);
  }

  async report(profile: ClientProfile, status: PhaseStatus, signal: AbortSignal): Promise<void> {
    if (this.hasReported(profile, status)) return;
    await this.#store(profile, status, signal);
    if (status.phase !== 'Failed') return;
    const { message = '' } = status;
    const { namespace, name } = profile.metadata;
    this.#runtime.log.warn({ namespace, profile: name }, message);
    this.#runtime.events.record(profile, { type: 'Warning', reason: 'ReconcileFailed', message });
  }

  warnOfUnownedConnections(): void {
    if (this.#hasWarnedOfConnections) return;
    this.#hasWarnedOfConnections = true;
    this.#runtime.log.warn(
      {},
      'Owner references on connections are off, because the operator may not update cephconnections.csi.ceph.io',
    );
  }

  /** Tries again what could not be stored, and resolves to whether nothing is left. */
  async storePending(namespace: string, signal: AbortSignal): Promise<boolean> {
    const pending = this.#pendingIn(namespace);
    const profiles = this.#caches.list(clientProfiles, namespace);
    const living = new Map(profiles.map((it) => [it.metadata.uid, it]));
    const errors = await writeEach([...pending], async ([uid, status]) => {
      const profile = living.get(uid);
      if (profile) await this.#store(profile, status, signal);
      else pending.delete(uid);
    });
    throwAny(errors);
    return pending.size === 0;
  }

  async #store(profile: ClientProfile, status: PhaseStatus, signal: AbortSignal): Promise<void> {
    const { client } = this.#runtime;
    const { namespace, uid } = profile.metadata;
    const isStored = await this.#support.store(profile, async () =>
      this.#caches.remember(
        clientProfiles,
        await patchStatus(client, clientProfiles, profile, status, { signal }),
      ),
    );
    if (isStored) this.#pendingIn(namespace).delete(uid);
    else this.#pendingIn(namespace).set(uid, status);
  }

  #pendingIn(namespace: string | undefined): Map<string | undefined, PhaseStatus> {
    const pending = this.#pending.get(namespace) ?? new Map<string | undefined, PhaseStatus>();
    this.#pending.set(namespace, pending);
    return pending;
  }
}
