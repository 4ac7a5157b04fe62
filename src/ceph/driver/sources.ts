import { jsonEqual, member } from '../../base/json.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import { configMaps, csiDrivers, nodes, serviceAccounts } from '../../kube/resources.js';
import { wakeOn, type Source } from '../../runtime/source.js';
import { objectNames } from '../render/context.js';
import { claimantOf } from '../render/csi-driver.js';
import { cephDrivers, operatorConfigs, SHARED_CONFIG } from '../resources.js';
import { OWNED_KINDS, REPORTED_KINDS, type DriverCaches } from './caches.js';
import { isOwnedBy } from './plan-slot.js';

const BY_OBJECT = 'names of objects';

/** Which Drivers each change concerns. The caches must be running. */
export function driverSources(caches: DriverCaches): Source[] {
  const { configRef } = caches;
  const everyDriver = (): string[] => caches.drivers().map(keyOf);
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
      keys: ({ metadata }) =>
        metadata.name === caches.defaults?.imageSet?.name ? everyDriver() : [],
    }),
    caches.source(nodes, undefined, {
      everyKey: everyDriver,
      // Only whether there is exactly one matters.
      keys: () => (caches.of(nodes).size <= 2 ? everyDriver() : []),
      when: () => false,
    }),
  ];
}

function namespaceSources(caches: DriverCaches, namespace: string): Source[] {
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
    caches.drivers().flatMap((driver) => {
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
