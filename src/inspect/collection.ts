import { isForbidden, isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import { freezeSharing } from '../runtime/share.js';
import { watch, type WatchOptions } from '../runtime/watch.js';

/** The kinds whose `managedFields` the rules read, to date a change. */
const DATED_KINDS = ['PersistentVolumeClaim', 'StatefulSet', 'VolumeMove'];
/** Every kind is listed at once, and 500 pods are several megabytes before they are trimmed. */
const PAGE_SIZE = 64;

/** Something that could not be read, so that a view may be incomplete. */
export interface Gap {
  readonly what: string;
  readonly why: string;
}

/** The first for each thing. */
export function distinctGaps(gaps: readonly Gap[]): Gap[] {
  return gaps.filter(({ what }, at) => gaps.findIndex((it) => it.what === what) === at);
}

export interface Following {
  /** False stops after the first list. */
  readonly isLive: boolean;
  /** Called after each change, and once the first list has succeeded or failed. */
  readonly onChange: () => void;
  readonly signal: AbortSignal;
}

interface CollectionOptions<T extends KubeObject> extends WatchOptions<T> {
  /** Few callers have the right to list it, so a refusal is no gap. */
  readonly isOptional?: boolean;
}

/** As many objects of one kind as the caller may see. Unlike an informer, it accepts a refusal. */
export class Collection<T extends KubeObject> {
  readonly #client: Client;
  readonly #resource: Resource<T>;
  readonly #options: CollectionOptions<T>;
  #objects = new Map<string, T>();
  #isSettled = false;
  #isRead = false;
  #isAbsent = false;
  #listedIn: { readonly namespace: string | undefined } | undefined;
  #problem: string | undefined;

  constructor(client: Client, resource: Resource<T>, options: CollectionOptions<T> = {}) {
    this.#client = client;
    this.#resource = resource;
    const listing = {
      pageSize: PAGE_SIZE,
      skipsManagedFields: !DATED_KINDS.includes(resource.kind),
    };
    this.#options = { ...options, listing, trim: options.trim && sharing(options.trim) };
  }

  /** Whether the first attempt has ended, one way or the other. */
  get isSettled(): boolean {
    return this.#isSettled;
  }

  /** Only then does the absence of an object mean that it does not exist. */
  get isRead(): boolean {
    return this.#isRead;
  }

  /** Whether the cluster is known to lack the kind. */
  get isAbsent(): boolean {
    return this.#isAbsent;
  }

  /** Whether the selection was listed in this namespace or, for `undefined`, in all. */
  covers(namespace?: string): boolean {
    if (!this.#listedIn) return this.#isRead;
    return this.#listedIn.namespace === undefined || this.#listedIn.namespace === namespace;
  }

  get size(): number {
    return this.#objects.size;
  }

  get gap(): Gap | undefined {
    return this.#problem === undefined
      ? undefined
      : { what: resourceName(this.#resource), why: this.#problem };
  }

  /** @param key `namespace/name`, or the name of a cluster-scoped object. */
  get(key: string | undefined): T | undefined {
    return this.#objects.get(key ?? '');
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  async follow(following: Following): Promise<void> {
    const mayNarrow = this.#resource.namespaced && this.#options.namespace === undefined;
    if (await this.#follow(this.#options, following, mayNarrow)) return;
    const { namespace } = this.#client.connection;
    await this.#follow(
      { ...this.#options, namespace },
      following,
      false,
      `only those in ${namespace} may be read`,
    );
  }

  /** Resolves to false if the list was forbidden and `mayNarrow` is set. */
  async #follow(
    options: WatchOptions<T>,
    following: Following,
    mayNarrow: boolean,
    caveat?: string,
  ): Promise<boolean> {
    const { isLive, onChange, signal } = following;
    const { isOptional = false } = this.#options;
    for await (const event of watch(this.#client, this.#resource, { ...options, signal })) {
      if (event.type === 'bookmark') continue;
      if (event.type === 'failed') {
        if (mayNarrow && !this.#isSettled && isForbidden(event.error)) return false;
        // A cluster without the kind has no such objects, which is no gap.
        const isAbsent = isNotFound(event.error);
        this.#isRead ||= isAbsent;
        this.#isAbsent ||= isAbsent;
        if (isAbsent) this.#objects.clear();
        const isExpected = isAbsent || (isOptional && isForbidden(event.error));
        this.#problem = isExpected ? undefined : event.error.message;
      } else {
        this.#problem = isOptional ? undefined : caveat;
        this.#isAbsent = false;
        if (event.type === 'listed') {
          this.#objects = new Map(event.objects.map((object) => [keyOf(object), object]));
          this.#isRead = caveat === undefined;
          this.#listedIn = { namespace: options.namespace };
        } else if (event.type === 'deleted') this.#objects.delete(keyOf(event.object));
        else if (event.type !== 'connected') this.#objects.set(keyOf(event.object), event.object);
      }
      this.#isSettled = true;
      onChange();
      if (!isLive) break;
    }
    return true;
  }
}

/** Each object shares what it has in common with the one before it, and is therefore frozen. */
function sharing<T>(trim: (object: T) => T): (object: T) => T {
  let previous: T | undefined;
  return (object) => (previous = freezeSharing(trim(object), previous));
}
