import { runSupported } from '../base/runnable.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import type { Informer } from '../runtime/informer.js';
import { trimNode } from '../runtime/nodes.js';
import { OptionalInformer } from '../runtime/optional-informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn, type Source, type WakeOptions } from '../runtime/source.js';
import { disabledFeature, isOptional, type DisabledFeature } from './optional-kinds.js';
import { operatorConfigs, SHARED_CONFIG } from './resources.js';
import { namespacesOf, type CephSettings } from './settings.js';

/** The operator may watch neither CRDs nor roles, so it asks again. */
export const RECHECK_MS = 10_000;

const TRIMS: Readonly<Record<string, (object: KubeObject) => KubeObject>> = {
  DaemonSet: trimUnrelated,
  Deployment: trimUnrelated,
  NetworkPolicy: trimUnrelated,
  Node: trimNode,
  Service: trimUnrelated,
  ServiceAccount: identityOf,
};

interface KindCache {
  readonly namespace: string | undefined;
  readonly informer: Informer<KubeObject>;
  /** For an optional kind. It runs `informer` while the kind is available. */
  readonly optional?: OptionalInformer<KubeObject>;
}

/** What one Ceph controller reads: some kinds, each in every namespace where it counts. */
export class CephCaches {
  readonly settings: CephSettings;
  readonly namespaces: readonly string[];
  readonly #caches = new Map<string, KindCache>();

  constructor(runtime: Runtime, settings: CephSettings, kinds: readonly Resource[]) {
    this.settings = settings;
    this.namespaces = namespacesOf(settings);
    for (const resource of kinds) {
      const watched = resource === operatorConfigs ? [settings.operatorNamespace] : this.namespaces;
      for (const namespace of resource.namespaced ? watched : [undefined]) {
        this.#caches.set(keyFor(resource, namespace), sharedCache(runtime, resource, namespace));
      }
    }
  }

  /** While the kind's feature is off, this tells nothing about what exists. */
  of<T extends KubeObject>(resource: Resource<T>, namespace?: string): Informer<T> {
    return this.#cacheOf(resource, namespace).informer as unknown as Informer<T>;
  }

  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): T | undefined {
    return this.of(resource, ref.namespace).get(ref);
  }

  /** The objects of a kind, or why its feature is off. */
  listing<T extends KubeObject>(resource: Resource<T>, namespace: string): T[] | DisabledFeature {
    return disabledOf(this.#cacheOf(resource, namespace)) ?? this.of(resource, namespace).list();
  }

  /** Empty while the kind is off, so nothing may be removed on its word. */
  list<T extends KubeObject>(resource: Resource<T>, namespace: string): T[] {
    const listing = this.listing(resource, namespace);
    return Array.isArray(listing) ? listing : [];
  }

  /** Keeps the answer to a write, so that the next look at the cache does not ask for it again. */
  remember<T extends KubeObject>(resource: Resource<T>, answer: T): T {
    return this.of(resource, answer.metadata.namespace).remember(answer);
  }

  /** The features that are off for the objects of a namespace. */
  disabledIn(namespace: string): DisabledFeature[] {
    const applies = ({ namespace: watched = namespace, informer }: KindCache): boolean =>
      watched === namespace || informer.resource.kind === operatorConfigs.kind;
    return [...this.#caches.values()].filter(applies).flatMap((it) => disabledOf(it) ?? []);
  }

  /** Like `wakeOn`. It also adds `everyKey` whenever the kind's feature turns on or off. */
  source(
    resource: Resource,
    namespace: string | undefined,
    { everyKey, ...options }: WakeOptions<KubeObject> & { readonly everyKey: () => string[] },
  ): Source {
    const { informer, optional } = this.#cacheOf(resource, namespace);
    const changes = wakeOn(informer, options);
    if (!optional) return changes;
    return {
      ...changes,
      informers: [optional],
      start(add) {
        const unsubscribe = changes.start(add);
        const stopFollowing = optional.onToggle(() => everyKey().forEach((key) => add(key)));
        return () => {
          stopFollowing();
          unsubscribe();
        };
      },
    };
  }

  /** For a controller whose keys are namespaces. Of the ConfigMaps, only the shared one wakes it. */
  namespaceSources(): Source[] {
    return [...this.#caches.values()].map(({ informer: { resource }, namespace = '' }) =>
      this.source(resource, namespace, {
        everyKey: () => [namespace],
        keys: ({ metadata }) =>
          resource.kind !== 'ConfigMap' || metadata.name === SHARED_CONFIG ? [namespace] : [],
      }),
    );
  }

  /** Runs `work` once the caches are in, and keeps them current until it ends. */
  async during(work: (signal: AbortSignal) => Promise<void>, signal: AbortSignal): Promise<void> {
    const caches = [...this.#caches.values()].map(({ optional, informer }) => optional ?? informer);
    await runSupported(
      caches,
      async (stopping) => {
        await Promise.all(caches.map((it) => it.whenSynced(stopping)));
        if (!stopping.aborted) await work(stopping);
      },
      signal,
    );
  }

  #cacheOf(resource: Resource, namespace = ''): KindCache {
    const cache = this.#caches.get(keyFor(resource, namespace));
    if (!cache) throw new RangeError(`no ${resource.plural} are watched in "${namespace}"`);
    return cache;
  }
}

const optionalByRuntime = new WeakMap<Runtime, Map<string, KindCache>>();

/** Controllers share the cache of an optional kind, so that its lack is found and logged once. */
function sharedCache(runtime: Runtime, resource: Resource, namespace?: string): KindCache {
  const { informers, log } = runtime;
  const selection = { namespace, trim: TRIMS[resource.kind] };
  if (!isOptional(resource)) return { namespace, informer: informers.get(resource, selection) };

  const byKey = optionalByRuntime.get(runtime) ?? new Map<string, KindCache>();
  const known = byKey.get(keyFor(resource, namespace));
  if (known) return known;
  const options = { ...selection, toleratesForbidden: true, recheckMs: RECHECK_MS };
  const optional = new OptionalInformer(runtime, resource, options);
  const cache = { namespace, informer: informers.getOptional(resource, selection), optional };
  optional.onToggle(() => {
    const fields = { resource: resourceName(resource), namespace };
    const disabled = disabledOf(cache);
    if (disabled) log.warn(fields, disabled.message);
    else log.info(fields, 'this kind can be watched now, and its feature is on');
  });
  optionalByRuntime.set(runtime, byKey.set(keyFor(resource, namespace), cache));
  return cache;
}

function disabledOf({ optional }: KindCache): DisabledFeature | undefined {
  if (!optional?.unavailable) return undefined;
  const { resource, unavailable } = optional;
  return disabledFeature(resource, unavailable === 'forbidden' ? 'list and watch' : undefined);
}

function keyFor({ kind }: Resource, namespace = ''): string {
  return `${kind} ${namespace}`;
}

function identityOf({ metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion } = metadata;
  return { metadata: { name, namespace, uid, resourceVersion } };
}

/** The namespace may also hold a whole Ceph cluster, with a Deployment for each disk. */
function trimUnrelated(object: KubeObject): KubeObject {
  return /csi[.-]ceph[.-]com-/.test(object.metadata.name) ? object : identityOf(object);
}
