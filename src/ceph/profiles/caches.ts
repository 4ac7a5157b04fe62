import { UserError } from '../../base/errors.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Source } from '../../runtime/source.js';
import { cacheOf, type KindCache } from '../caches.js';
import { namespacesOf, type CephSettings } from '../settings.js';
import type { Listing } from './state.js';

/** The caches of some kinds, in each watched namespace. */
export class NamespaceCaches {
  /** They wake a controller whose keys are namespaces. */
  readonly sources: readonly Source[];
  readonly #runtime: Runtime;

  constructor(runtime: Runtime, settings: CephSettings, resources: readonly Resource[]) {
    this.#runtime = runtime;
    this.sources = resources.flatMap((resource) =>
      namespacesOf(settings).map((it) => this.#of(resource, it).source(() => [it])),
    );
  }

  listing<T extends KubeObject>(resource: Resource<T>, namespace: string): Listing<T> {
    const { disabled, informer } = this.#of(resource, namespace);
    return disabled ?? informer.list();
  }

  /** Empty while the kind is off, so nothing may be removed on its word. */
  list<T extends KubeObject>(resource: Resource<T>, namespace: string): T[] {
    const listing = this.listing(resource, namespace);
    return Array.isArray(listing) ? listing : [];
  }

  /** Keeps the answer to a write, so that the next look at the cache does not ask for it again. */
  remember<T extends KubeObject>(resource: Resource<T>, answer: T): T {
    return this.#of(resource, answer.metadata.namespace).informer.remember(answer);
  }

  #of<T extends KubeObject>(resource: Resource<T>, namespace: string | undefined): KindCache<T> {
    return cacheOf(this.#runtime, resource, { namespace });
  }
}

/** The namespace of an object that a caller names. Default: the operator's. */
export function watchedNamespaceOf(ref: ObjectRef, settings: CephSettings): string {
  const namespace = ref.namespace ?? settings.operatorNamespace;
  if (namespacesOf(settings).includes(namespace)) return namespace;
  throw new UserError(`the namespace "${namespace}" is not watched; add it to watchNamespaces`);
}
