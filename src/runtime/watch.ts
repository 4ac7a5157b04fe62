import { backoffDelay, jittered, type BackoffPolicy } from '../base/backoff.js';
import { sleep } from '../base/clock.js';
import { toError } from '../base/errors.js';
import { linkSignals } from '../base/signals.js';
import { ApiError, isExpired } from '../kube/api-error.js';
import type { Client, ListOptions, Selection } from '../kube/client.js';
import { compareVersions, type KubeObject } from '../kube/object.js';
import { collectionPath, type Resource } from '../kube/resource.js';
import { FrameError, FrameReader, type Frame } from './frames.js';

const DEFAULT_BACKOFF: BackoffPolicy = { initialMs: 200, maxMs: 10_000, jitter: 0.5 };
const DEFAULT_SILENCE_MS = 40_000;
/** A stream has proved itself once it brings news or has lasted this long. */
const SHORTEST_HEALTHY_STREAM_MS = 500;
const IDENTITY = ['name', 'namespace', 'uid', 'resourceVersion'] as const;

export interface WatchOptions<T> extends Selection {
  /**
   * Reduces each object as it arrives. An object for which it throws, or loses the name, namespace,
   * UID or version, is kept whole.
   */
  readonly trim?: ((object: T) => T) | undefined;
  /** A connection that is silent for this long is replaced. Default: 40 s. */
  readonly silenceMs?: number | undefined;
  readonly backoff?: BackoffPolicy | undefined;
  /** @internal How to list. */
  readonly listing?: Pick<ListOptions, 'pageSize' | 'skipsManagedFields'> | undefined;
}

export type WatchEvent<T> =
  /** Everything that exists. Whatever is not in it has been deleted. */
  | { readonly type: 'listed'; readonly objects: readonly T[]; readonly resourceVersion: string }
  | { readonly type: 'added' | 'modified' | 'deleted'; readonly object: T }
  /** Nothing else changed up to this version. */
  | { readonly type: 'bookmark'; readonly resourceVersion: string }
  /** Changes are being followed. After a failure, it takes more than the server's consent. */
  | { readonly type: 'connected' }
  /** The watch tries again by itself. */
  | { readonly type: 'failed'; readonly error: Error };

/**
 * Lists, then follows every change in order, until `signal` aborts or the client is closed. It never
 * throws and never gives up: it resumes where it stopped, and lists again when the server no longer
 * can, or sends a line that stays unreadable. Each later list comes after a `failed` event.
 *
 * @example
 * ```ts
 * import { Client, loadConnection, pods, watch } from 'stowage';
 *
 * const client = new Client(await loadConnection());
 * for await (const event of watch(client, pods, { signal: AbortSignal.timeout(60_000) })) {
 *   if (event.type === 'deleted') console.log(event.object.metadata.name);
 * }
 * ```
 */
export async function* watch<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  options: WatchOptions<T> & { readonly signal: AbortSignal },
): AsyncGenerator<WatchEvent<T>> {
  const { backoff = DEFAULT_BACKOFF } = options;
  const life = linkSignals(options.signal, client.closed);
  const { signal } = life;
  const cursor = new Cursor(client, resource, { ...options, signal });
  const stopped = (): boolean => signal.aborted;
  try {
    while (!stopped()) {
      try {
        yield* cursor.resume();
      } catch (error) {
        if (stopped()) return;
        const failures = cursor.fail(error);
        yield { type: 'failed', error: toError(error) };
        if (failures === 0) continue;
        const askedMs = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
        await sleep(client.clock, askedMs + backoffDelay(backoff, failures), signal);
      }
    }
  } finally {
    life.release();
  }
}

/** Leaving out an object that `trim` cannot handle would pass for its deletion, so it stays whole. */
export function tolerantTrim<T extends KubeObject>(
  trim: ((object: T) => T) | undefined,
  onError?: (object: T, error: unknown) => void,
): (object: T) => T {
  if (!trim) return (object) => object;
  return (object) => {
    try {
      const trimmed = trim(object);
      const lost = IDENTITY.find((field) => trimmed.metadata[field] !== object.metadata[field]);
      if (lost) throw new Error(`it must keep metadata.${lost}`);
      return trimmed;
    } catch (error) {
      onError?.(object, error);
      return object;
    }
  };
}

/** Where one watch stands. Without a version it must list. */
class Cursor<T extends KubeObject> {
  readonly #client: Client;
  readonly #resource: Resource<T>;
  readonly #selection: Selection;
  readonly #signal: AbortSignal;
  readonly #silenceMs: number;
  readonly #listing: WatchOptions<T>['listing'];
  readonly #trim: (object: T) => T;
  #version: string | undefined;
  /** Failures since a stream last proved itself. */
  #failures = 0;
  /** Expiries since a stream last brought news or ran its course. */
  #expiries = 0;
  /** Lists in a row that expired between two pages. */
  #brokenLists = 0;
  /** The version after which a line last could not be read. */
  #unreadableAfter: string | undefined;

  constructor(
    client: Client,
    resource: Resource<T>,
    options: WatchOptions<T> & { readonly signal: AbortSignal },
  ) {
    const { namespace, labelSelector, fieldSelector } = options;
    this.#client = client;
    this.#resource = resource;
    this.#selection = { namespace, labelSelector, fieldSelector };
    this.#signal = options.signal;
    this.#silenceMs = options.silenceMs ?? DEFAULT_SILENCE_MS;
    this.#listing = options.listing;
    this.#trim = tolerantTrim(options.trim);
  }

  /** Follows one stream to its end, after a list if that is needed. */
  async *resume(): AsyncGenerator<WatchEvent<T>> {
    if (this.#version === undefined) yield await this.#list();
    else if (this.#failures > 0) await this.#checkNotRestored();
    const stream = linkSignals(this.#signal);
    const chunks = this.#open(stream.signal);
    try {
      yield* this.#follow(chunks, stream.signal);
    } finally {
      stream.abort();
      stream.release();
      await chunks.return(undefined);
    }
  }

  /** Returns how many failures to back off for. */
  fail(error: unknown): number {
    this.#failures++;
    if (error instanceof FrameError) {
      // Twice is no accident on the way: every resumed stream would bring that line again.
      if (this.#unreadableAfter === this.#version) this.#version = undefined;
      this.#unreadableAfter = this.#version;
    }
    if (!isExpired(error)) return this.#failures;
    if (this.#version === undefined) this.#brokenLists++;
    this.#version = undefined;
    // One expiry is routine. Several in a row would be a loop of lists.
    return this.#expiries++;
  }

  async #list(): Promise<WatchEvent<T>> {
    // Where paging keeps outlasting etcd's history, only a list in one piece can finish.
    const paging = this.#brokenLists > 1 && { pageSize: 0 };
    const options = { ...this.#selection, ...this.#listing, ...paging, signal: this.#signal };
    const objects: T[] = [];
    let resourceVersion = '';
    for await (const page of this.#client.pages(this.#resource, options)) {
      for (const item of page.items) objects.push(this.#trim(item));
      resourceVersion = page.resourceVersion;
    }
    this.#version = resourceVersion;
    this.#brokenLists = 0;
    return { type: 'listed', objects, resourceVersion };
  }

  /** The server accepts a watch from a version that it has not reached, and then says nothing. */
  async #checkNotRestored(): Promise<void> {
    const call = { pageSize: 1, signal: this.#signal, timeoutMs: this.#silenceMs / 4 };
    for await (const page of this.#client.pages(this.#resource, { ...this.#selection, ...call })) {
      if (compareVersions(page.resourceVersion, this.#version) >= 0) return;
      const message = "the cluster's versions went back, as after a restore of etcd";
      throw new ApiError({ code: 410, reason: 'Expired', message });
    }
  }

  async *#follow(
    chunks: AsyncGenerator<string>,
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<T>> {
    const { clock } = this.#client;
    const [startedAt, startVersion] = [clock.monotonic(), this.#version];
    await chunks.next();
    // A 200 proves little: the server reports an expired version or a sick etcd inside the stream.
    let probation =
      this.#failures > 0 ? sleep(clock, SHORTEST_HEALTHY_STREAM_MS, signal) : undefined;
    if (!probation) yield { type: 'connected' };
    const pass = (): WatchEvent<T> => {
      signal.throwIfAborted();
      probation = undefined;
      this.#failures = 0;
      return { type: 'connected' };
    };

    const reader = new FrameReader();
    for (;;) {
      const next = chunks.next();
      if (probation && !(await Promise.race([next, probation]))) yield pass();
      const chunk = await next;
      if (chunk.done) break;
      for (const frame of reader.push(chunk.value)) {
        yield this.#take(frame);
        if (this.#version === startVersion) continue;
        this.#expiries = 0;
        if (probation) yield pass();
      }
    }
    const wasBrief = clock.monotonic() - startedAt < SHORTEST_HEALTHY_STREAM_MS;
    if (wasBrief && this.#version === startVersion) {
      throw new Error('the server ended the watch at once');
    }
    this.#expiries = 0;
  }

  #take(frame: Frame): WatchEvent<T> {
    if (frame.type === 'ERROR') throw new ApiError(frame.object);
    const object = frame.object as unknown as T;
    const resourceVersion = (this.#version = object.metadata.resourceVersion ?? '');
    return frame.type === 'BOOKMARK'
      ? { type: 'bookmark', resourceVersion }
      : { type: eventTypes[frame.type], object: this.#trim(object) };
  }

  #open(signal: AbortSignal): AsyncGenerator<string> {
    const { namespace, ...selectors } = this.#selection;
    const silenceMs = this.#silenceMs;
    // The server ends a healthy stream well before our deadline, so silence means a dead one.
    const timeoutSeconds = Math.max(1, Math.floor(jittered(silenceMs * 0.75, 0.3) / 1000));
    const query = {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.#version,
      timeoutSeconds,
      ...selectors,
    };
    const path = collectionPath(this.#resource, namespace);
    return this.#client.stream({ path, query, signal, timeoutMs: silenceMs / 4 }, silenceMs);
  }
}

const eventTypes = { ADDED: 'added', MODIFIED: 'modified', DELETED: 'deleted' } as const;
