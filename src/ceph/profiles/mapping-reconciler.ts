import type { Runnable } from '../../base/runnable.js';
import { ApiError, isNotFound } from '../../kube/api-error.js';
import type { CallOptions } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/object.js';
import { configMaps, type ConfigMap } from '../../kube/resources.js';
import { Controller } from '../../runtime/controller.js';
import type { Runtime } from '../../runtime/runtime.js';
import { Batcher } from '../batcher.js';
import { CephCaches } from '../caches.js';
import { clientProfileMappings } from '../resources.js';
import type { ClientProfileMapping } from '../schema/profile.js';
import { watchedNamespaceOf, type CephSettings } from '../settings.js';
import { ownersOf } from '../shared-config-owners.js';
import { emptyConfig, SharedConfig } from '../shared-config.js';
import { MAPPING_FILE, withMappings } from './plan-mappings.js';
import { throwAny, untilUnraced, writeEach } from './writes.js';

/**
 * Keeps `cluster-mapping.json` equal to the ClientProfileMappings of its namespace. Where there are
 * none, a hand-written file is left alone.
 */
export class ClientProfileMappingReconciler implements Runnable {
  readonly #runtime: Runtime;
  readonly #shared: SharedConfig;
  readonly #caches: CephCaches;
  /** Where the last pass found mappings. The garbage collector may leave no other trace of them. */
  readonly #inUse = new Set<string>();
  readonly #passes = new Batcher<undefined, void>(async (namespace, _items, signal) => {
    throwAny(await untilUnraced(() => writeEach([namespace], (it) => this.#pass(it, signal))));
  });

  constructor(runtime: Runtime, settings: CephSettings) {
    this.#runtime = runtime;
    this.#caches = new CephCaches(runtime, settings, [clientProfileMappings, configMaps]);
    this.#shared = new SharedConfig(runtime.client, this.#caches);
  }

  run(signal: AbortSignal): Promise<void> {
    return new Controller(this.#runtime, {
      name: 'ceph-mappings',
      sources: this.#caches.namespaceSources(),
      reconcile: (request) => this.#settle(request.key, request.signal),
    }).run(signal);
  }

  /** Rebuilds the file of this mapping's namespace, from live reads. The mapping need not exist. */
  async reconcile(ref: ObjectRef, { signal }: Pick<CallOptions, 'signal'> = {}): Promise<void> {
    await this.#passes.add(watchedNamespaceOf(ref, this.#caches.settings), undefined, signal);
  }

  async #settle(namespace: string, signal: AbortSignal): Promise<void> {
    const mappings = this.#caches.listing(clientProfileMappings, namespace);
    if (!Array.isArray(mappings)) return;
    const config = this.#shared.cached(namespace) ?? emptyConfig(namespace);
    if (this.#change(namespace, mappings)(config) === config) this.#note(namespace, mappings);
    else await this.#passes.add(namespace, undefined, signal);
  }

  async #pass(namespace: string, signal: AbortSignal): Promise<void> {
    const seen = await this.#shared.read(namespace, signal);
    const { items } = await this.#runtime.client.list(clientProfileMappings, { namespace, signal });
    const basis = (config: ConfigMap | undefined): unknown => [
      ownersOf(config, clientProfileMappings),
      config?.data?.[MAPPING_FILE],
    ];
    const change = this.#change(namespace, items);
    try {
      await this.#shared.edit(namespace, { seen, basis, change, signal });
    } catch (error) {
      if (seen || !isNamespaceGoing(error)) throw error;
    }
    this.#note(namespace, items);
  }

  #change(
    namespace: string,
    mappings: readonly ClientProfileMapping[],
  ): (config: ConfigMap) => ConfigMap {
    const { fieldManager } = this.#runtime.client;
    const hadMappings = this.#inUse.has(namespace);
    return (config) => withMappings(config, { mappings, hadMappings, fieldManager });
  }

  #note(namespace: string, mappings: readonly ClientProfileMapping[]): void {
    if (mappings.some(({ metadata }) => !metadata.deletionTimestamp)) this.#inUse.add(namespace);
    else this.#inUse.delete(namespace);
  }
}

/** For the error of a creation. */
function isNamespaceGoing(error: unknown): boolean {
  if (isNotFound(error)) return true;
  return (
    error instanceof ApiError && error.causes.some((it) => it.reason === 'NamespaceTerminating')
  );
}
