import { UserError } from '../../base/errors.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Source } from '../../runtime/source.js';
import { cacheOf, type KindCache } from '../caches.js';
import { objectsDespite } from '../optional-kinds.js';
import { namespacesOf, type CephSettings } from '../settings.js';

/** The caches of one kind, one for each watched namespace. */
export class NamespaceCaches<T extends KubeObject> {
  readonly #caches = new Map<string, KindCache<T>>();

  constructor(runtime: Runtime, settings: CephSettings, resource: Resource<T>) {
    for (const namespace of namespacesOf(settings)) {
      this.#caches.set(namespace, cacheOf(runtime, resource, { namespace }));
    }
  }

  /** They wake a controller whose keys are namespaces. */
  sources(): Source[] {
    return [...this.#caches].map(([namespace, cache]) => cache.source(() => [namespace]));
  }

  /** Whether the kind is optional and cannot be watched, so that `list` tells nothing. */
  isDisabled(namespace: string): boolean {
    return this.#caches.get(namespace)?.disabled !== undefined;
  }

  listIfKnown(namespace: string): T[] | undefined {
    const feature = this.#caches.get(namespace)?.disabled;
    return feature ? objectsDespite(feature) : this.list(namespace);
  }

  list(namespace: string): T[] {
    return this.#caches.get(namespace)?.informer.list() ?? [];
  }

  /** Keeps the answer to a write, so that the next look at the cache does not ask for it again. */
  remember(answer: T): T {
    return this.#caches.get(answer.metadata.namespace ?? '')?.informer.remember(answer) ?? answer;
  }
}

/** The namespace of an object that a caller names. Default: the operator's. */
export function watchedNamespaceOf(ref: ObjectRef, settings: CephSettings): string {
  const namespace = ref.namespace ?? settings.operatorNamespace;
  if (namespacesOf(settings).includes(namespace)) return namespace;
  throw new UserError(`the namespace "${namespace}" is not watched; add it to watchNamespaces`);
}
