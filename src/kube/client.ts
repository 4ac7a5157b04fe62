import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { APIResourceList } from 'kubernetes-types/meta/v1.js';
import { systemClock, type Clock } from '../base/clock.js';
import { UserError } from '../base/errors.js';
import { parseJson } from '../base/json.js';
import type { Logger } from '../base/logger.js';
import { Metrics } from '../base/metrics.js';
import { version } from '../base/version.js';
import { isExpired, isNotFound } from './api-error.js';
import type { RequestOptions } from './http/attempt.js';
import type { Connection } from './connection.js';
import { noFence, type Fence } from './fence.js';
import { withoutManagedFields } from './managed-fields.js';
import type { KubeObject, ObjectRef } from './object.js';
import type { RateLimit } from './http/rate-limit.js';
import { Requester } from './http/requester.js';
import { collectionPath, groupVersionPath, objectPath, type Resource } from './resource.js';

/**
 * What the API server does with a field that the kind does not have, such as a misspelt one.
 * `Ignore` drops it, `Warn` drops it with a warning, and `Strict` refuses the write.
 */
export type FieldValidation = 'Ignore' | 'Warn' | 'Strict';

export interface ClientOptions {
  /** Who the API server records as the writer of fields. Default: `stowage`. */
  readonly fieldManager?: string;
  /** For every write that does not ask for another. Default: `Ignore`, which is the fastest. */
  readonly fieldValidation?: FieldValidation | undefined;
  readonly userAgent?: string;
  readonly clock?: Clock;
  readonly metrics?: Metrics;
  /** Default: none. Watches and Leases are never limited. */
  readonly rateLimit?: RateLimit | undefined;
  /**
   * Called once for each warning of the API server, such as that a field or a kind is deprecated.
   * Default: they go to the log of the first operator or runtime that is given this client.
   */
  readonly onWarning?: ((warning: string) => void) | undefined;
}

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** How long the server may be silent. Default: 30 s. */
  readonly timeoutMs?: number | undefined;
}

/** Which objects of a kind are meant. */
export interface Selection {
  /** Default: all namespaces. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface ListOptions extends Selection, CallOptions {
  /** 0 asks for everything at once. Default: 500. */
  readonly pageSize?: number;
  /** @internal May leave out `managedFields`, which are half of the cost of parsing. */
  readonly skipsManagedFields?: boolean | undefined;
}

export interface ObjectList<T> {
  readonly items: T[];
  readonly resourceVersion: string;
}

export interface WriteOptions extends CallOptions {
  readonly subresource?: string | undefined;
  /** Validate and answer, but store nothing. */
  readonly dryRun?: boolean | undefined;
  readonly fieldManager?: string | undefined;
  /** Default: the client's. */
  readonly fieldValidation?: FieldValidation | undefined;
}

export interface PatchOptions extends WriteOptions {
  /** Default: `merge`. */
  readonly type?: 'merge' | 'strategic' | 'json' | 'apply';
  /** For `apply`: take fields that others own. */
  readonly force?: boolean | undefined;
}

export interface DeleteOptions extends CallOptions {
  /** Delete only the object with this UID, or only this version; else a conflict. */
  readonly uid?: string | undefined;
  readonly resourceVersion?: string | undefined;
  /** Default: `Background`. */
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan';
  /** @internal With 0, a pod goes without waiting for its kubelet. Default: the pod's own. */
  readonly gracePeriodSeconds?: number | undefined;
}

const patchContentTypes = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
} as const;

/**
 * Reads and writes any kind, as plain JSON. Every request has a deadline and honours `Retry-After`.
 * A refusal throws `ApiError`; no answer throws `ConnectionError`.
 *
 * @example
 * ```ts
 * import { Client, configMaps, loadConnection } from 'stowage';
 *
 * const client = new Client(await loadConnection(), { fieldValidation: 'Strict' });
 * const ref = { namespace: 'default', name: 'settings' };
 * await client.create(configMaps, { metadata: ref, data: { mode: 'fast' } });
 * await client.patch(configMaps, ref, { data: { mode: 'safe' } });
 * client.close();
 * ```
 */
export class Client {
  readonly connection: Connection;
  readonly fieldManager: string;
  readonly clock: Clock;
  readonly metrics: Metrics;
  #fieldValidation: FieldValidation;
  #requester: Requester;
  #fence = noFence;

  constructor(connection: Connection, options: ClientOptions = {}) {
    this.connection = connection;
    this.fieldManager = options.fieldManager ?? 'stowage';
    this.#fieldValidation = options.fieldValidation ?? 'Ignore';
    this.clock = options.clock ?? systemClock;
    this.metrics = options.metrics ?? new Metrics();
    this.#requester = new Requester(connection, {
      clock: this.clock,
      metrics: this.metrics,
      rateLimit: options.rateLimit,
      userAgent: options.userAgent ?? `stowage/${version}`,
    });
    this.#requester.warnings.listener = options.onWarning;
  }

  /** @internal It does nothing if the warnings go somewhere already. */
  logWarningsTo(log: Logger): void {
    this.#requester.warnings.listener ??= (warning) =>
      log.warn({ warning }, 'the API server sent a warning');
  }

  /** A view on the same connections whose requests end with `fence`, which each write checks. */
  fenced(fence: Fence): Client {
    const view = new Client(this.connection, this);
    view.#fieldValidation = this.#fieldValidation;
    view.#requester = this.#requester;
    view.#fence = fence;
    return view;
  }

  async get<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    options: CallOptions = {},
  ): Promise<T> {
    return this.request({ ...options, path: objectPath(resource, ref) });
  }

  /** Like `get`, but gives `undefined` for an object that does not exist. */
  find<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    options?: CallOptions,
  ): Promise<T | undefined> {
    return unlessNotFound(this.get(resource, ref, options));
  }

  /** One consistent list. If it expires between two pages, it is asked for again in one piece. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    options?: ListOptions,
  ): Promise<ObjectList<T>> {
    try {
      return await this.#collect(resource, options);
    } catch (error) {
      if (!isExpired(error)) throw error;
      return this.#collect(resource, { ...options, pageSize: 0 });
    }
  }

  async #collect<T extends KubeObject>(
    resource: Resource<T>,
    options?: ListOptions,
  ): Promise<ObjectList<T>> {
    const items: T[][] = [];
    let resourceVersion = '';
    for await (const page of this.pages(resource, options)) {
      items.push(page.items);
      resourceVersion = page.resourceVersion;
    }
    return { items: items.flat(), resourceVersion };
  }

  /** One consistent list, a page at a time. */
  async *pages<T extends KubeObject>(
    resource: Resource<T>,
    { namespace, labelSelector, fieldSelector, ...options }: ListOptions = {},
  ): AsyncGenerator<ObjectList<T>> {
    const { pageSize = 500, skipsManagedFields, ...call } = options;
    let next: string | undefined;
    do {
      const text = await this.text({
        ...call,
        path: collectionPath(resource, namespace),
        query: { labelSelector, fieldSelector, limit: pageSize, continue: next },
      });
      const { items, metadata } = this.#parse(
        skipsManagedFields ? withoutManagedFields(text) : text,
      ) as { items: T[] | null; metadata: { resourceVersion: string; continue?: string } };
      // Lists of built-in kinds leave these out.
      const { apiVersion, kind } = resource;
      yield {
        items: (items ?? []).map((item) => ({ apiVersion, kind, ...item })),
        resourceVersion: metadata.resourceVersion,
      };
      next = metadata.continue;
      if (next) await yieldToEventLoop();
    } while (next);
  }

  async create<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<T>,
    options: Omit<WriteOptions, 'subresource'> = {},
  ): Promise<T> {
    const { namespace } = object.metadata;
    if (resource.namespaced && !namespace) {
      throw new UserError(`${resource.kind} "${object.metadata.name}" needs a namespace`);
    }
    const path = collectionPath(resource, namespace);
    return this.#write('POST', path, withKind(resource, object), options);
  }

  /** Replaces the object. If it has a `resourceVersion`, that guards the write. */
  async update<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<T>,
    options: WriteOptions = {},
  ): Promise<T> {
    const path = objectPath(resource, object.metadata, options.subresource);
    return this.#write('PUT', path, withKind(resource, object), options);
  }

  /** To guard a patch, put `metadata.resourceVersion` or `metadata.uid` in it. */
  async patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    patch: object,
    options: PatchOptions = {},
  ): Promise<T> {
    const { type = 'merge', subresource } = options;
    const body = type === 'apply' ? withKind(resource, patch) : patch;
    const path = objectPath(resource, ref, subresource);
    return this.#write('PATCH', path, body, options, { 'content-type': patchContentTypes[type] });
  }

  /** Resolves to false if the object was gone already. */
  async delete(resource: Resource, ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const {
      uid,
      resourceVersion,
      propagation = 'Background',
      gracePeriodSeconds,
      ...call
    } = options;
    const deleted = this.text({
      ...call,
      method: 'DELETE',
      path: objectPath(resource, ref),
      body: {
        preconditions: { uid, resourceVersion },
        propagationPolicy: propagation,
        gracePeriodSeconds,
      },
    });
    return (await unlessNotFound(deleted)) !== undefined;
  }

  /** Whether the server has this kind. It needs no right on the kind. */
  async serves(resource: Resource, options: CallOptions = {}): Promise<boolean> {
    const path = groupVersionPath(resource.apiVersion);
    const served = await unlessNotFound(this.request<APIResourceList>({ ...options, path }));
    return served?.resources.some(({ name }) => name === resource.plural) ?? false;
  }

  /** Any request whose answer is JSON. */
  async request<T>(options: RequestOptions): Promise<T> {
    return this.#parse(await this.text(options)) as T;
  }

  #parse(text: string): unknown {
    const answer = parseJson(text);
    if (answer !== undefined) return answer;
    throw new UserError(
      `the answer of ${this.connection.server} is not JSON; check that it is a Kubernetes API server`,
    );
  }

  /** Any request, with its answer as text. */
  text(options: RequestOptions): Promise<string> {
    return this.#requester.text(options, this.#fence);
  }

  /** @internal */
  whenQuiet(patienceMs: number, signal: AbortSignal): Promise<void> {
    return this.#requester.traffic.whenQuiet(patienceMs, signal);
  }

  /** @internal */
  stream(options: RequestOptions, silenceMs: number): AsyncGenerator<string> {
    return this.#requester.chunks(options, this.#fence, silenceMs);
  }

  /** @internal */
  get closed(): AbortSignal {
    return this.#requester.closed;
  }

  /** Ends all requests, watches and connections for good, those of fenced views too. */
  close(): void {
    this.#requester.close();
  }

  #write<T>(
    method: 'POST' | 'PUT' | 'PATCH',
    path: string,
    body: object,
    { signal, timeoutMs, dryRun, force, fieldManager, fieldValidation }: PatchOptions,
    headers: Record<string, string> = {},
  ): Promise<T> {
    const query = {
      fieldManager: fieldManager ?? this.fieldManager,
      // Always sent: left to itself, the server looks for unknown fields, which costs time.
      fieldValidation: fieldValidation ?? this.#fieldValidation,
      dryRun: dryRun ? 'All' : undefined,
      force: force ? true : undefined,
    };
    return this.request({ method, path, query, body, headers, signal, timeoutMs });
  }
}

function withKind({ apiVersion, kind }: Resource, object: object): object {
  return { apiVersion, kind, ...object };
}

async function unlessNotFound<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}
