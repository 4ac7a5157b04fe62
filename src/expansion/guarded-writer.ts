import { KeyedMutex } from '../base/keyed-mutex.js';
import { ApiError, isConflict, isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import type { Informer } from '../runtime/informer.js';
import type { GuardedPatch } from './patches.js';

const MOST_TRIES = 5;
const NOT_KEPT =
  'the API server accepted a write but did not keep it. Check the mutating admission webhooks and policies.';

/** `gone` also covers another object under the same name. */
export type WriteOutcome = 'written' | 'skipped' | 'gone';

const mutexByCache = new WeakMap<object, KeyedMutex>();

/**
 * Patches objects of one kind, and carries what it learns into their cache. Writers that share a
 * cache take turns on each object, so each builds on the other's answer and they never conflict.
 */
export class GuardedWriter<T extends KubeObject> {
  readonly #client: Client;
  readonly #resource: Resource<T>;
  readonly #cache: Informer<T>;
  readonly #subresource: string | undefined;

  constructor(client: Client, resource: Resource<T>, cache: Informer<T>, subresource?: string) {
    this.#client = client;
    this.#resource = resource;
    this.#cache = cache;
    this.#subresource = subresource;
  }

  /**
   * Sends the patch that `build` makes for the newest known version of `object`, if any. When
   * someone else wrote first, it reads the object and asks `build` again. It rejects if `isKept`
   * finds the server's answer to lack what was sent.
   */
  write(
    object: T,
    build: (latest: T) => GuardedPatch | undefined,
    signal: AbortSignal,
    isKept: (answer: T) => boolean = () => true,
  ): Promise<WriteOutcome> {
    const mutex = mutexByCache.get(this.#cache) ?? new KeyedMutex();
    mutexByCache.set(this.#cache, mutex);
    return mutex.run(keyOf(object), () => this.#send(object, build, signal, isKept));
  }

  async #send(
    object: T,
    build: (latest: T) => GuardedPatch | undefined,
    signal: AbortSignal,
    isKept: (answer: T) => boolean,
  ): Promise<WriteOutcome> {
    const options = { type: 'strategic', subresource: this.#subresource, signal } as const;
    let latest = this.#cache.get(keyOf(object));
    for (let tries = 1; latest && latest.metadata.uid === object.metadata.uid; tries++) {
      const patch = build(latest);
      if (!patch) return 'skipped';
      try {
        const answer = await this.#client.patch(this.#resource, object.metadata, patch, options);
        this.#cache.remember(answer);
        if (isKept(answer)) return 'written';
        throw new Error(NOT_KEPT);
      } catch (error) {
        if (isNotFound(error)) return 'gone';
        if (!isFailedGuard(error) || tries === MOST_TRIES) throw error;
      }
      latest = await this.refresh(object, signal);
    }
    return 'gone';
  }

  /** Reads the object from the API server. Undefined if it is gone. */
  async refresh(object: T, signal: AbortSignal): Promise<T | undefined> {
    const live = await this.#client.find(this.#resource, object.metadata, { signal });
    if (live) this.#cache.remember(live);
    return live?.metadata.uid === object.metadata.uid ? live : undefined;
  }
}

function isFailedGuard(error: unknown): boolean {
  return (
    isConflict(error) ||
    (error instanceof ApiError && error.causes.some(({ field }) => field === 'metadata.uid'))
  );
}
