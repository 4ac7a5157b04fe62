import { jsonEqual, member } from '../../base/json.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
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
import { wakeOn, type Source } from '../../runtime/source.js';
import type { CephCaches } from '../caches.js';
import { objectNames } from '../render/context.js';
import { claimantOf } from '../render/csi-driver.js';
import { cephDrivers, cephResources, operatorConfigs, SHARED_CONFIG } from '../resources.js';
import type { Driver } from '../schema/driver.js';
import { configRefOf } from '../settings.js';
import { isOwnedBy } from './plan-slot.js';

const BY_OBJECT = 'names of objects';

/** The kinds, besides ConfigMaps, of which a Driver has objects in its namespace. */
const OWNED_KINDS: readonly Resource[] = [deployments, daemonSets, networkPolicies, services];
/** Other controllers work on these. A Driver's status is where their absence is told. */
const REPORTED_KINDS = cephResources.filter((it) => it !== cephDrivers && it !== operatorConfigs);
/** All that passes over Drivers read. */
export const DRIVER_KINDS = [
  csiDrivers,
  nodes,
  ...cephResources,
  configMaps,
  ...OWNED_KINDS,
  serviceAccounts,
];

/** Which Drivers each change concerns. The caches must be running. */
export function driverSources(caches: CephCaches): Source[] {
  const configRef = configRefOf(caches.settings);
  const defaultImageSet = (): string | undefined =>
    caches.get(operatorConfigs, configRef)?.spec?.driverSpecDefaults?.imageSet?.name;
  const everyDriver = (): string[] => driversIn(caches).map(keyOf);
  const named = ({ metadata }: KubeObject): string[] =>
    caches.namespaces
      .flatMap((namespace) => caches.get(cephDrivers, { namespace, name: metadata.name }) ?? [])
      .map(keyOf);
  return [
    ...caches.namespaces.flatMap((namespace) => namespaceSources(caches, namespace)),
    wakeOn(caches.of(csiDrivers), { keys: named }),
    caches.source(operatorConfigs, configRef.namespace, {
      everyKey: everyDriver,
      keys: ({ metadata }) => (metadata.name === configRef.name ? everyDriver() : []),
      when: (config, previous) => !jsonEqual(member(config, 'spec'), member(previous, 'spec')),
    }),
    wakeOn(caches.of(configMaps, configRef.namespace), {
      keys: ({ metadata }) => (metadata.name === defaultImageSet() ? everyDriver() : []),
    }),
    caches.source(nodes, undefined, {
      everyKey: everyDriver,
      // Only whether there is exactly one matters.
      keys: () => (caches.of(nodes).size <= 2 ? everyDriver() : []),
      when: () => false,
    }),
  ];
}

function namespaceSources(caches: CephCaches, namespace: string): Source[] {
  const drivers = caches.of(cephDrivers, namespace);
  drivers.addIndex(BY_OBJECT, ({ metadata, spec }) => [
    ...Object.values(objectNames(metadata.name)),
    spec?.imageSet?.name ?? '',
  ]);
  const users = ({ metadata }: KubeObject): string[] =>
    drivers.byIndex(BY_OBJECT, metadata.name).map(keyOf);
  const notYetOwners = (): string[] => {
    const shared = caches.get(configMaps, { namespace, name: SHARED_CONFIG });
    return drivers.list().flatMap((driver) => (isOwnedBy(shared, driver) ? [] : keyOf(driver)));
  };
  const waitingFor = (holder: KubeObject): string[] =>
    driversIn(caches).flatMap((driver) => {
      const csiDriver = caches.get(csiDrivers, { name: driver.metadata.name });
      const claimant = csiDriver && claimantOf(csiDriver);
      return claimant && keyOf(claimant) === keyOf(holder) ? keyOf(driver) : [];
    });
  const everyKey = (): string[] => drivers.list().map(keyOf);
  return [
    wakeOn(drivers),
    {
      informers: [],
      start: (add) =>
        drivers.subscribe(({ type, object }) => {
          if (type === 'deleted') for (const key of waitingFor(object)) add(key);
        }),
    },
    ...OWNED_KINDS.map((resource) => caches.source(resource, namespace, { everyKey, keys: users })),
    ...REPORTED_KINDS.map((resource) =>
      caches.source(resource, namespace, { everyKey, keys: () => [] }),
    ),
    wakeOn(caches.of(configMaps, namespace), {
      keys: (it) => [...users(it), ...(it.metadata.name === SHARED_CONFIG ? notYetOwners() : [])],
    }),
    caches.source(serviceAccounts, namespace, { everyKey, keys: everyKey, when: () => false }),
  ];
}

function driversIn(caches: CephCaches): Driver[] {
  return caches.namespaces.flatMap((namespace) => caches.list(cephDrivers, namespace));
}
