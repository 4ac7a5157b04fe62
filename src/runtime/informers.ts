import type { Logger } from '../base/logger.js';
import type { Client, Selection } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { Informer, type AnyInformer } from './informer.js';
import type { WatchOptions } from './watch.js';

export type SharedInformerOptions<T> = Selection & Pick<WatchOptions<T>, 'trim'>;

interface Entry {
  readonly identity: string;
  readonly trim: unknown;
  readonly informer: AnyInformer;
}

/** The informers of one process, so that controllers which read the same objects share a cache. */
export class Informers {
  readonly #client: Client;
  readonly #log: Logger;
  readonly #entries: Entry[] = [];
  readonly #required = new Set<AnyInformer>();

  constructor(client: Client, log: Logger) {
    this.#client = client;
    this.#log = log;
  }

  /** The same kind, selection and `trim` function give the same informer. It is not started. */
  get<T extends KubeObject>(
    resource: Resource<T>,
    options: SharedInformerOptions<NoInfer<T>> = {},
  ): Informer<T> {
    const informer = this.getOptional(resource, options);
    this.#required.add(informer);
    return informer;
  }

  /** @internal The informer that `get` would give, but the process's health does not depend on it. */
  getOptional<T extends KubeObject>(
    resource: Resource<T>,
    options: SharedInformerOptions<NoInfer<T>>,
  ): Informer<T> {
    const { namespace, labelSelector, fieldSelector, trim } = options;
    const { apiVersion, plural } = resource;
    const identity = JSON.stringify([apiVersion, plural, namespace, labelSelector, fieldSelector]);
    const known = this.#entries.find((entry) => entry.identity === identity && entry.trim === trim);
    if (known?.informer instanceof Informer) return known.informer as Informer<T>;
    const informer = this.create(resource, options);
    this.#entries.push({ identity, trim, informer });
    return informer;
  }

  /** An informer of your own, for objects that are needed only for a while. It is not started. */
  create<T extends KubeObject>(
    resource: Resource<T>,
    options: SharedInformerOptions<NoInfer<T>> = {},
  ): Informer<T> {
    return new Informer(this.#client, resource, { ...options, log: this.#log });
  }

  /** All that `get` has given out. */
  all(): AnyInformer[] {
    return [...this.#required];
  }
}
