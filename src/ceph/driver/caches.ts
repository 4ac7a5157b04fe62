import { runSupported } from '../../base/runnable.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  deployments,
  networkPolicies,
  nodes,
  serviceAccounts,
  services,
} from '../../kube/resources.js';
import type { Informer } from '../../runtime/informer.js';
import { trimNode } from '../../runtime/nodes.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Source, WakeOptions } from '../../runtime/source.js';
import { cacheOf, type KindCache } from '../caches.js';
import type { DisabledFeature } from '../optional-kinds.js';
import {
  cephConnections,
  cephDrivers,
  clientProfileMappings,
  clientProfileReplications,
  clientProfiles,
  operatorConfigs,
} from '../resources.js';
import type { Driver, DriverSpec } from '../schema/driver.js';
import { configRefOf, namespacesOf, type CephSettings } from '../settings.js';

/** The kinds, besides ConfigMaps, of which a Driver has objects in its namespace. */
export const OWNED_KINDS: readonly Resource[] = [
  deployments,
  daemonSets,
  networkPolicies,
  services,
];

/** Other controllers work on these. A Driver's status is where their absence is told. */
export const REPORTED_KINDS: readonly Resource[] = [
  cephConnections,
  clientProfiles,
  clientProfileMappings,
  clientProfileReplications,
];

/** All that passes over Drivers read. */
export class DriverCaches {
  readonly namespaces: readonly string[];
  readonly configRef: ObjectRef;
  readonly #caches = new Map<string, KindCache<KubeObject>>();

  constructor(runtime: Runtime, settings: CephSettings) {
    this.namespaces = namespacesOf(settings);
    this.configRef = configRefOf(settings);
    const add = (resource: Resource, namespace?: string, trim?: typeof identityOf): void => {
      const cache = cacheOf(runtime, resource, { namespace, trim });
      this.#caches.set(`${resource.kind} ${namespace ?? ''}`, cache);
    };
    add(csiDrivers);
    add(nodes, undefined, trimNode);
    add(operatorConfigs, settings.operatorNamespace);
    for (const namespace of this.namespaces) {
      for (const resource of [cephDrivers, configMaps, ...REPORTED_KINDS]) add(resource, namespace);
      for (const resource of OWNED_KINDS) add(resource, namespace, trimUnrelated);
      add(serviceAccounts, namespace, identityOf);
    }
  }

  of<T extends KubeObject>(resource: Resource<T>, namespace?: string): Informer<T> {
    return this.#cacheOf(resource, namespace).informer as unknown as Informer<T>;
  }

  /** Like `wakeOn`. A feature that turns on or off also adds `everyKey`. */
  source(
    resource: Resource,
    namespace: string | undefined,
    { everyKey, ...options }: WakeOptions<KubeObject> & { readonly everyKey: () => string[] },
  ): Source {
    return this.#cacheOf(resource, namespace).source(everyKey, options);
  }

  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): T | undefined {
    return this.of(resource, ref.namespace).get(ref);
  }

  drivers(): Driver[] {
    return this.namespaces.flatMap((namespace) => this.of(cephDrivers, namespace).list());
  }

  get defaults(): DriverSpec | undefined {
    return this.get(operatorConfigs, this.configRef)?.spec?.driverSpecDefaults;
  }

  /** The features that are off for the Drivers of a namespace. */
  disabledIn(namespace: string): DisabledFeature[] {
    return [...this.#caches].flatMap(([key, cache]) => {
      const { kind } = cache.informer.resource;
      const applies =
        kind === operatorConfigs.kind || ['', namespace].some((it) => key === `${kind} ${it}`);
      return applies ? (cache.disabled ?? []) : [];
    });
  }

  /** False also where RBAC does not let us look. */
  lacksAccount(ref: ObjectRef): boolean {
    const accounts = this.of(serviceAccounts, ref.namespace);
    return accounts.synced && !accounts.get(ref);
  }

  /** Runs `work` once the caches are in, and keeps them current until it ends. */
  async during(work: (signal: AbortSignal) => Promise<void>, signal: AbortSignal): Promise<void> {
    const caches = [...this.#caches.values()].map(({ watch }) => watch);
    await runSupported(
      caches,
      async (stopping) => {
        await Promise.all(caches.map((it) => it.whenSynced(stopping)));
        if (!stopping.aborted) await work(stopping);
      },
      signal,
    );
  }

  #cacheOf(resource: Resource, namespace = ''): KindCache<KubeObject> {
    const cache = this.#caches.get(`${resource.kind} ${namespace}`);
    if (!cache) throw new RangeError(`no ${resource.plural} are watched in "${namespace}"`);
    return cache;
  }
}

function identityOf({
  metadata: { name, namespace, uid, resourceVersion },
}: KubeObject): KubeObject {
  return { metadata: { name, namespace, uid, resourceVersion } };
}

/** The namespace may also hold a whole Ceph cluster, with a Deployment for each disk. */
function trimUnrelated(object: KubeObject): KubeObject {
  return /csi[.-]ceph[.-]com-/.test(object.metadata.name) ? object : identityOf(object);
}
