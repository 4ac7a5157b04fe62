import type { OwnerReference } from 'kubernetes-types/meta/v1.js';
import { jsonEqual } from '../base/json.js';
import { isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { configMaps, type ConfigMap } from '../kube/resources.js';
import { retryOnConflict } from '../runtime/guarded-write.js';
import { Batcher } from './batcher.js';
import type { CephCaches } from './caches.js';
import { cephDrivers, SHARED_CONFIG } from './resources.js';
import { ownersOf, withOwners } from './shared-config-owners.js';

const MOST_ATTEMPTS = 20;

export interface ConfigEdit {
  /** The ConfigMap as it was read, before the objects that the change was worked out from. */
  readonly seen: ConfigMap | undefined;
  /** Is given an empty ConfigMap if there is none. Returning its argument writes nothing. */
  readonly change: (config: ConfigMap) => ConfigMap;
  /** What the change relies on. If another writer has altered that, the conflict is thrown. */
  readonly basis: (config: ConfigMap | undefined) => unknown;
  readonly signal: AbortSignal;
}

/** The ConfigMap `ceph-csi-config` of each namespace. Every write is guarded by its version. */
export class SharedConfig {
  readonly #client: Client;
  readonly #caches: CephCaches;
  readonly #newOwners = new Batcher<OwnerReference, void>((namespace, owners, signal) =>
    this.#addOwners(namespace, owners, signal),
  );

  constructor(client: Client, caches: CephCaches) {
    this.#client = client;
    this.#caches = caches;
  }

  cached(namespace: string): ConfigMap | undefined {
    return this.#caches.get(configMaps, { namespace, name: SHARED_CONFIG });
  }

  read(namespace: string, signal: AbortSignal): Promise<ConfigMap | undefined> {
    return this.#client.find(configMaps, { namespace, name: SHARED_CONFIG }, { signal });
  }

  /**
   * Makes a Driver an owner, creating the ConfigMap if need be. Calls share writes, and an owner
   * that is there already costs no request. A Driver that is gone or going is not added.
   */
  async addOwner(namespace: string, owner: OwnerReference, signal?: AbortSignal): Promise<void> {
    if (!this.#hasOwner(namespace, owner)) await this.#newOwners.add(namespace, owner, signal);
  }

  /** Writes a change, and makes it again on top of what others have written elsewhere meanwhile. */
  async edit(namespace: string, { seen, change, basis, signal }: ConfigEdit): Promise<void> {
    await retryOnConflict(seen, {
      attempts: MOST_ATTEMPTS,
      write: async (current) => {
        const before = current ?? emptyConfig(namespace);
        const after = change(before);
        if (after === before) return;
        const written = current
          ? await this.#client.update(configMaps, after, { signal })
          : await this.#client.create(configMaps, after, { signal });
        this.#caches.remember(configMaps, written);
      },
      reread: async (error) => {
        const current = await this.read(namespace, signal);
        // A creation that is not found has lost its namespace, which no further attempt mends.
        if (!seen && !current && isNotFound(error)) throw error;
        if (!jsonEqual(basis(current), basis(seen))) throw error;
        return current;
      },
    });
  }

  #hasOwner(namespace: string, { uid }: OwnerReference): boolean {
    return ownersOf(this.cached(namespace), cephDrivers).some((owner) => owner.uid === uid);
  }

  async #addOwners(
    namespace: string,
    owners: readonly OwnerReference[],
    signal: AbortSignal,
  ): Promise<void> {
    if (owners.every((owner) => this.#hasOwner(namespace, owner))) return;
    const seen = await this.read(namespace, signal);
    // Read live: with a dead Driver as its only owner, the ConfigMap would be collected.
    const { items } = await this.#client.list(cephDrivers, { namespace, signal });
    const living = new Set(
      items.filter((it) => !it.metadata.deletionTimestamp).map((it) => it.metadata.uid),
    );
    const add = owners.filter(({ uid }) => living.has(uid));
    const change = (config: ConfigMap): ConfigMap => withOwners(config, { add, remove: [] });
    await this.edit(namespace, { seen, change, basis: () => null, signal });
  }
}

export function emptyConfig(namespace: string): ConfigMap {
  return { metadata: { namespace, name: SHARED_CONFIG } };
}
