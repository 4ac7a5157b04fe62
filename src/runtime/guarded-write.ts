import { KeyedMutex } from '../base/keyed-mutex.js';
import { ApiError, isConflict, isNotFound } from '../kube/api-error.js';
import type { CallOptions, Client } from '../kube/client.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import type { Informer } from './informer.js';

/** `patch`, made to fail with a conflict unless the object still has this version. */
export function withVersion<P extends object>(
  { metadata: { name, resourceVersion } }: KubeObject,
  patch: P & { readonly metadata?: object },
): P {
  // An empty version would switch the guard off.
  if (!resourceVersion) throw new Error(`${name} has no resourceVersion`);
  return { ...patch, metadata: { ...patch.metadata, resourceVersion } };
}

export interface RetryOptions<T, R> {
  readonly write: (current: T) => Promise<R>;
  /** Reads what the next attempt starts from. It may throw `error` to give up. */
  readonly reread: (error: unknown) => Promise<T>;
  /** Default: 5. */
  readonly attempts?: number;
}

/** Calls `write`, and again after a new read whenever its guard fails or its object has gone. */
export async function retryOnConflict<T, R>(
  first: T,
  { write, reread, attempts = 5 }: RetryOptions<T, R>,
): Promise<R> {
  let current = first;
  for (let attempt = 1; ; attempt++) {
    try {
      return await write(current);
    } catch (error) {
      if (!isOutdated(error) || attempt === attempts) throw error;
      current = await reread(error);
    }
  }
}

export interface GuardedWriteOptions<T extends KubeObject> extends CallOptions {
  /**
   * Sends a write that is guarded by the version or UID of `latest`, and gives the answer. It gives
   * `latest` itself if there is nothing to write, and `undefined` if the object is gone.
   */
  readonly write: (latest: T) => Promise<T | undefined>;
  /**
   * The first attempt starts from this cache, which remembers every answer. Writers that share a
   * cache take turns on each object, so they never conflict with each other.
   */
  readonly cache?: Informer<T> | undefined;
}

export interface Written<T> {
  /** What the last call of `write` was given. */
  readonly before: T;
  /** The server's answer, or `before` itself if nothing was written. */
  readonly after: T;
}

const mutexByCache = new WeakMap<object, KeyedMutex>();

/**
 * Writes to the newest version of `object`. When someone else wrote first, it reads the object and
 * calls `write` again. Gives `undefined` if the object is gone or another has taken its name.
 */
export function guardedWrite<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: NoInfer<T>,
  { write, cache, ...call }: GuardedWriteOptions<NoInfer<T>>,
): Promise<Written<T> | undefined> {
  const attempt = async (before: T | undefined): Promise<Written<T> | undefined> => {
    if (!before || before.metadata.uid !== object.metadata.uid) return undefined;
    try {
      const after = await write(before);
      if (after && after !== before) cache?.remember(after);
      return after && { before, after };
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  };
  const reread = async (): Promise<T | undefined> => {
    const live = await client.find(resource, object.metadata, call);
    if (live) cache?.remember(live);
    return live;
  };
  const start = (first: T | undefined): Promise<Written<T> | undefined> =>
    retryOnConflict(first, { write: attempt, reread });
  if (!cache) return start(object);

  const key = keyOf(object);
  const mutex = mutexByCache.get(cache) ?? new KeyedMutex();
  mutexByCache.set(cache, mutex);
  return mutex.run(key, () => start(cache.get(key)));
}

/** The server words a failed guard by UID as an invalid field, and one by version as a conflict. */
function isOutdated(error: unknown): boolean {
  return (
    isConflict(error) ||
    isNotFound(error) ||
    (error instanceof ApiError && error.causes.some(({ field }) => field === 'metadata.uid'))
  );
}
