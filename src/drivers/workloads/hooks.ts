import { messageOf } from '../../base/errors.js';
import { cloneJson } from '../../base/json.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { configMaps, secrets } from '../../kube/resources.js';
import type { AnyInformer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { OperatorSpec } from '../library/operator-types.js';
import { addCaBundle, addConfigMapHash, addProxy, addSecretHash, proxyOf } from './pod-changes.js';
import type { Workload } from './pod-changes.js';

/**
 * Changes an object after its manifest is parsed, and before it is applied.
 *
 * @example
 * ```ts
 * import type { Hook } from 'stowage/drivers';
 *
 * const critical: Hook = {
 *   name: 'Critical',
 *   run(workload) {
 *     const pod = workload.spec?.template.spec;
 *     if (pod) pod.priorityClassName = 'system-node-critical';
 *   },
 * };
 * ```
 */
export interface Hook<T extends KubeObject = Workload, Spec = OperatorSpec> {
  /** Shown when it fails. */
  readonly name: string;
  /** What it reads. The controller runs these, waits for them, and syncs when they change. */
  readonly informers?: readonly AnyInformer[];
  /** Changes `object` in place. A throw stops the sync, and nothing is applied. */
  run(object: T, spec: Spec): void | Promise<void>;
}

/** The one Secret or ConfigMap that a hook reads. It is watched by name. */
export interface HookSource {
  readonly namespace: string;
  readonly name: string;
}

/** Gives a changed copy. Hooks run in order, and the first failure is thrown with its hook's name. */
export async function runHooks<T extends KubeObject, Spec>(
  object: T,
  hooks: readonly Hook<T, Spec>[],
  spec: Spec,
): Promise<T> {
  const copy = cloneJson(object);
  for (const hook of hooks) {
    try {
      await hook.run(copy, spec);
    } catch (cause) {
      throw new Error(`the hook ${hook.name} failed: ${messageOf(cause)}`, { cause });
    }
  }
  return copy;
}

/** Gives the proxy's variables to the containers named in `config.openshift.io/inject-proxy`. */
export function observedProxyHook(): Hook {
  return { name: 'ObservedProxy', run: (workload, spec) => addProxy(workload, proxyOf(spec)) };
}

/**
 * Mounts a ConfigMap's `ca-bundle.crt` in the containers named in
 * `config.openshift.io/inject-proxy-cabundle`, and rolls the pods when it changes.
 */
export function caBundleHook(runtime: Runtime, configMap: HookSource): Hook {
  return readingHook('CABundle', runtime, configMaps, configMap, addCaBundle);
}

/** Rolls the pods when a Secret changes. The hash tells a reader nothing about its content. */
export function secretHashHook(runtime: Runtime, secret: HookSource): Hook {
  return readingHook('SecretHash', runtime, secrets, secret, addSecretHash);
}

/** Rolls the pods when a ConfigMap changes. */
export function configMapHashHook(runtime: Runtime, configMap: HookSource): Hook {
  return readingHook('ConfigMapHash', runtime, configMaps, configMap, addConfigMapHash);
}

/** A hook that does nothing while its object is missing. */
function readingHook<T extends KubeObject>(
  name: string,
  { informers }: Runtime,
  resource: Resource<T>,
  source: HookSource,
  change: (workload: Workload, object: T) => void,
): Hook {
  const fieldSelector = `metadata.name=${source.name}`;
  const informer = informers.get(resource, { namespace: source.namespace, fieldSelector });
  return {
    name,
    informers: [informer],
    run(workload) {
      // An empty cache would pass for a missing object, and roll the pods.
      if (!informer.synced) throw new Error('its informer is not running');
      const object = informer.get(source);
      if (object) change(workload, object);
    },
  };
}
