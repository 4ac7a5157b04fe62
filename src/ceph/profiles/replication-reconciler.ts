import type { Runnable } from '../../base/runnable.js';
import type { CallOptions } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/object.js';
import { Controller } from '../../runtime/controller.js';
import type { Runtime } from '../../runtime/runtime.js';
import { hasStatus, patchStatus } from '../../runtime/status.js';
import { Batcher } from '../batcher.js';
import { CephCaches } from '../caches.js';
import { clientProfileReplications, clientProfiles } from '../resources.js';
import type { ClientProfile, ClientProfileReplication } from '../schema/profile.js';
import { watchedNamespaceOf, type CephSettings } from '../settings.js';
import { planReplications } from './plan-replications.js';
import { throwAny, untilUnraced, writeEach } from './writes.js';

/**
 * Says in each ClientProfileReplication's status whether it is the one accepted for its profile.
 * The profile's entry is written by `ClientProfileReconciler`, which makes the same choice.
 */
export class ClientProfileReplicationReconciler implements Runnable {
  readonly #runtime: Runtime;
  readonly #caches: CephCaches;
  readonly #passes = new Batcher<undefined, void>(async (namespace, _items, signal) => {
    throwAny(await untilUnraced(() => this.#pass(namespace, signal)));
  });

  constructor(runtime: Runtime, settings: CephSettings) {
    this.#runtime = runtime;
    this.#caches = new CephCaches(runtime, settings, [clientProfileReplications, clientProfiles]);
  }

  run(signal: AbortSignal): Promise<void> {
    return new Controller(this.#runtime, {
      name: 'ceph-replications',
      sources: this.#caches.namespaceSources(),
      reconcile: async ({ key, signal: attempt }) => {
        const profiles = this.#caches.listing(clientProfiles, key);
        if (!Array.isArray(profiles)) return;
        const due = dueStatuses(this.#caches.list(clientProfileReplications, key), profiles);
        if (due.length > 0) await this.#passes.add(key, undefined, attempt);
      },
    }).run(signal);
  }

  /**
   * Decides for this replication, from live reads, and for the others of its namespace, whose
   * outcome may hang on it. It need not exist.
   */
  async reconcile(ref: ObjectRef, { signal }: Pick<CallOptions, 'signal'> = {}): Promise<void> {
    await this.#passes.add(watchedNamespaceOf(ref, this.#caches.settings), undefined, signal);
  }

  async #pass(namespace: string, signal: AbortSignal): Promise<Map<unknown, unknown>> {
    const { client } = this.#runtime;
    const replications = await client.list(clientProfileReplications, { namespace, signal });
    const profiles = await client.list(clientProfiles, { namespace, signal });
    const due = dueStatuses(replications.items, profiles.items);
    const write = async ({ replication, status }: (typeof due)[number]): Promise<void> => {
      const answer = await patchStatus(client, clientProfileReplications, replication, status, {
        signal,
      });
      this.#caches.remember(clientProfileReplications, answer);
    };
    // Rejections go first, and one that fails holds up its group, so that no two are Ready at once.
    const errors = await writeEach(
      due.filter(({ status }) => status.phase !== 'Ready'),
      write,
    );
    const contested = new Set(
      [...errors.keys()]
        .filter(({ replication }) => replication.status?.phase === 'Ready')
        .map(({ profile }) => profile),
    );
    const accepted = due.filter((it) => it.status.phase === 'Ready' && !contested.has(it.profile));
    return new Map([...errors, ...(await writeEach(accepted, write))]);
  }
}

function dueStatuses(
  replications: readonly ClientProfileReplication[],
  profiles: readonly ClientProfile[],
): ReturnType<typeof planReplications> {
  const names = new Set(profiles.map(({ metadata }) => metadata.name));
  return planReplications(replications, names).filter(
    (it) => !hasStatus(it.replication, it.status),
  );
}
