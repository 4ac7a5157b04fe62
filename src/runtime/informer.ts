import { messageOf, UserError } from '../base/errors.js';
import { createLogger, type Logger } from '../base/logger.js';
import { ApiError } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { keyOf, type KubeObject, type ObjectRef } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import { Cache, type Change } from './cache.js';
import { freezeSharing } from './share.js';
import { SharedRun } from './shared-run.js';
import { Waiters } from './waiters.js';
import { tolerantTrim, watch, type WatchEvent, type WatchOptions } from './watch.js';

export interface InformerOptions<T> extends WatchOptions<T> {
  readonly log?: Logger | undefined;
}

/** Why something that keeps trying does not work. */
export interface Failure {
  readonly error: Error;
  /** Since when, on the monotonic clock. */
  readonly since: number;
}

/** What can be done with an informer of any kind. */
export interface AnyInformer {
  readonly resource: Resource;
  readonly size: number;
  readonly synced: boolean;
  readonly failure: Failure | undefined;
  subscribe(listener: (change: Change<KubeObject>) => void): () => void;
  whenSynced(signal: AbortSignal): Promise<void>;
  run(signal: AbortSignal): Promise<void>;
}

/** A cache of one kind that a watch keeps current. Its objects are frozen. */
export class Informer<T extends KubeObject> implements AnyInformer {
  readonly resource: Resource<T>;
  readonly #client: Client;
  readonly #options: WatchOptions<T>;
  readonly #trim: (object: T) => T;
  readonly #log: Logger;
  readonly #cache = new Cache<T>();
  readonly #listeners = new Set<(change: Change<T>) => void>();
  readonly #waiters = new Waiters();
  readonly #shared = new SharedRun(
    (signal) => this.#follow(signal),
    () => {
      this.#failure = undefined;
      this.#synced = false;
      this.#cache.clear();
    },
  );
  #synced = false;
  #failure: Failure | undefined;

  constructor(client: Client, resource: Resource<T>, { log, ...options }: InformerOptions<T> = {}) {
    this.resource = resource;
    this.#client = client;
    this.#options = options;
    this.#log = (log ?? createLogger()).child({ resource: resourceName(resource) });
    const trim = tolerantTrim(options.trim, (object, error) => {
      const fields = { key: keyOf(object), error: messageOf(error) };
      this.#log.error(fields, 'trim failed; the object is kept whole');
    });
    let latest: T | undefined;
    this.#trim = (object) => (latest = freezeSharing(trim(object), latest));
  }

  get size(): number {
    return this.#cache.store.size;
  }

  /** @internal Differs whenever what the cache holds does. */
  get revision(): number {
    return this.#cache.store.revision;
  }

  /** @internal The cache holds every change up to this resourceVersion. */
  get version(): string | undefined {
    return this.#cache.version;
  }

  /** Whether the first list is in and has been followed. */
  get synced(): boolean {
    return this.#synced;
  }

  /** Set from a failure of the watch until one works again. Meanwhile the cache may be stale. */
  get failure(): Failure | undefined {
    return this.#failure;
  }

  get(target: string | ObjectRef): T | undefined {
    return this.#cache.store.get(typeof target === 'string' ? target : keyOf(target));
  }

  list(): T[] {
    return this.#cache.store.values();
  }

  /** Adds an index, unless there is one of this name. An object for which it throws is left out. */
  addIndex(name: string, valuesOf: (object: T) => readonly string[]): void {
    this.#cache.store.addIndex(name, (object) => {
      try {
        return valuesOf(object);
      } catch (error) {
        const fields = { index: name, key: keyOf(object), error: messageOf(error) };
        this.#log.error(fields, 'an index threw');
        return [];
      }
    });
  }

  byIndex(name: string, value: string): T[] {
    return this.#cache.store.byIndex(name, value);
  }

  /**
   * Tells `listener` of what is cached, then of each change, until the returned function is called.
   * A new UID under an old name is a deletion and an addition.
   */
  subscribe(listener: (change: Change<T>) => void): () => void {
    const safely = (change: Change<T>): void => {
      try {
        listener(change);
      } catch (error) {
        this.#log.error({ key: keyOf(change.object), error: messageOf(error) }, 'a listener threw');
      }
    };
    this.#listeners.add(safely);
    for (const object of this.list()) safely({ type: 'added', object, initial: true });
    return () => void this.#listeners.delete(safely);
  }

  /**
   * Takes the server's answer to a write or a read, so that no later `get` gives an older version.
   * Listeners hear of it when the watch brings it. Returns the answer as it is cached.
   */
  remember(answer: T): T {
    const object = this.#trim(answer);
    this.#cache.remember(object);
    return object;
  }

  /**
   * Resolves once the cache is in, or `signal` aborts. Rejects if the server refuses the kind (no
   * right, no CRD), which waiting would not mend.
   */
  whenSynced(signal: AbortSignal): Promise<void> {
    if (this.#synced || signal.aborted) return Promise.resolve();
    const refusal = this.#refusal();
    return refusal ? Promise.reject(refusal) : this.#waiters.wait(signal);
  }

  /** Many may run one informer. They share one watch, which ends with the last of them. */
  run(signal: AbortSignal): Promise<void> {
    return this.#shared.run(signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const options = { ...this.#options, trim: this.#trim, signal };
    for await (const event of watch(this.#client, this.resource, options)) {
      if (signal.aborted) return;
      for (const change of this.#handle(event)) {
        for (const listener of [...this.#listeners]) listener(change);
      }
    }
  }

  #handle(event: WatchEvent<T>): Change<T>[] {
    switch (event.type) {
      case 'listed':
        return this.#cache.replace(event.objects, event.resourceVersion);
      case 'added':
      case 'modified':
        return this.#cache.put(event.object);
      case 'deleted':
        return this.#cache.remove(event.object);
      case 'bookmark':
        this.#cache.advance(event.resourceVersion);
        return [];
      case 'connected':
        if (this.#failure) this.#log.info({}, 'the watch is back');
        this.#failure = undefined;
        this.#synced = true;
        this.#waiters.settle();
        return [];
      case 'failed':
        this.#cache.expectList();
        this.#fail(event.error);
        return [];
    }
  }

  #fail(error: Error): void {
    const isRepeat = this.#failure?.error.message === error.message;
    this.#failure = { error, since: this.#failure?.since ?? this.#client.clock.monotonic() };
    this.#client.metrics
      .counter({
        name: 'stowage_watch_failures_total',
        help: 'Lists and watches that failed and were tried again.',
        labelNames: ['resource'],
      })
      .inc({ resource: resourceName(this.resource) });
    const refusal = this.#refusal();
    if (refusal && this.#waiters.size > 0) this.#waiters.settle(refusal);
    else if (!isRepeat) this.#log.warn({ error: error.message }, 'the watch failed; trying again');
  }

  #refusal(): Error | undefined {
    return refusalOf(this.resource, this.#failure?.error);
  }
}

/** The error to show if the server's answer to a list or a watch is one that waiting will not mend. */
export function refusalOf(resource: Resource, error: unknown): UserError | undefined {
  if (!(error instanceof ApiError) || ![400, 401, 403, 404].includes(error.code)) return undefined;
  const message =
    error.code === 404
      ? `the cluster has no ${resourceName(resource)} (${resource.version}); install its CustomResourceDefinition`
      : error.message;
  return new UserError(message, { cause: error });
}
