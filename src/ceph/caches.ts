import type { KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import type { AnyInformer, Informer } from '../runtime/informer.js';
import type { SharedInformerOptions } from '../runtime/informers.js';
import { OptionalInformer } from '../runtime/optional-informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn, type Source, type WakeOptions } from '../runtime/source.js';
import { disabledFeature, isOptional, type DisabledFeature } from './optional-kinds.js';

/** The operator may watch neither CRDs nor roles, so it asks again. */
export const RECHECK_MS = 10_000;

type Options<T> = Pick<SharedInformerOptions<T>, 'namespace' | 'trim'>;

/** The cache of a kind, and for an optional kind, whether the feature that needs it is off. */
export class KindCache<T extends KubeObject> {
  /** Read from this, unless the feature is off. It then tells nothing about what exists. */
  readonly informer: Informer<T>;
  readonly #optional: OptionalInformer<T> | undefined;

  constructor(runtime: Runtime, resource: Resource<T>, options: Options<T>) {
    if (!isOptional(resource)) {
      this.informer = runtime.informers.get(resource, options);
      return;
    }
    const tolerance = { toleratesForbidden: true, recheckMs: RECHECK_MS };
    this.informer = runtime.informers.getOptional(resource, options);
    this.#optional = new OptionalInformer(runtime, resource, { ...options, ...tolerance });
    this.#optional.onToggle(() => {
      const fields = { resource: resourceName(resource), namespace: options.namespace };
      if (this.disabled) runtime.log.warn(fields, this.disabled.message);
      else runtime.log.info(fields, 'this kind can be watched now, and its feature is on');
    });
  }

  /** What to run and to wait for. */
  get watch(): AnyInformer {
    return this.#optional ?? this.informer;
  }

  get disabled(): DisabledFeature | undefined {
    if (!this.#optional?.unavailable) return undefined;
    const { resource, unavailable } = this.#optional;
    const isServed = unavailable === 'forbidden';
    const cause = isServed
      ? `the operator may not list and watch ${resourceName(resource)}`
      : `the cluster has no CustomResourceDefinition ${resourceName(resource)}`;
    return disabledFeature(resource, { cause, isServed });
  }

  /** Like `wakeOn`. It also adds `everyKey` whenever the feature turns on or off. */
  source(everyKey: () => Iterable<string>, options: WakeOptions<T> = { keys: everyKey }): Source {
    const changes = wakeOn(this.informer, options);
    return {
      ...changes,
      informers: [this.watch],
      start: (add) => {
        const unsubscribe = changes.start(add);
        const stopFollowing = this.#optional?.onToggle(() => {
          for (const key of everyKey()) add(key);
        });
        return () => {
          stopFollowing?.();
          unsubscribe();
        };
      },
    };
  }
}

const byRuntime = new WeakMap<Runtime, Map<string, unknown>>();

/** The same runtime, kind and namespace give the same cache, with the first caller's `trim`. */
export function cacheOf<T extends KubeObject>(
  runtime: Runtime,
  resource: Resource<T>,
  options: Options<NoInfer<T>>,
): KindCache<T> {
  const known = byRuntime.get(runtime) ?? new Map<string, unknown>();
  const key = `${resource.kind} ${options.namespace ?? ''}`;
  const cache =
    (known.get(key) as KindCache<T> | undefined) ?? new KindCache(runtime, resource, options);
  byRuntime.set(runtime, known.set(key, cache));
  return cache;
}
