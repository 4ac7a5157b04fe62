import { keyOf } from '../kube/object.js';
import { configMaps, type ConfigMap } from '../kube/resources.js';
import { Controller } from '../runtime/controller.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn } from '../runtime/source.js';
import { MANIFESTS_OF } from './manifests/imported.js';
import { planHistory, REVISION, type HistoryPlan } from './storage-driver-history.js';
import { storageDrivers, type StorageDriver } from './storage-driver.js';

/** Carries out `planHistory` for every StorageDriver that is managed. */
export function manifestCleaner(runtime: Runtime, namespace: string): Controller {
  const { client, clock, events, informers } = runtime;
  const drivers = informers.get(storageDrivers);
  const cache = informers.get(configMaps, { namespace });

  function planFor(name: string, all: readonly StorageDriver[]): HistoryPlan {
    const spec = all.find(({ metadata }) => metadata.name === name)?.spec;
    if (!spec || spec.managementState === 'Unmanaged') return { obsolete: [] };
    return planHistory({
      driver: name,
      current: spec.manifests.configMap,
      configMaps: cache.list(),
      named: new Set(all.map((each) => each.spec.manifests.configMap)),
      nowMs: clock.now(),
    });
  }

  const driverOf = ({ metadata }: ConfigMap): string[] =>
    [metadata.labels?.[MANIFESTS_OF] ?? []].flat();
  return new Controller(runtime, {
    name: 'driver-manifests',
    sources: [wakeOn(drivers), wakeOn(cache, { keys: driverOf })],
    async reconcile({ key, signal }) {
      const { mark, obsolete } = planFor(key, drivers.list());
      if (mark) {
        const ref = mark.configMap.metadata;
        const metadata = { uid: ref.uid, annotations: { [REVISION]: String(mark.revision) } };
        cache.remember(await client.patch(configMaps, ref, { metadata }, { signal }));
      }
      if (obsolete.length === 0) return;
      // The cache may not show yet that a spec has gone back to one of them.
      const { items } = await client.list(storageDrivers, { signal });
      const driver = items.find(({ metadata }) => metadata.name === key);
      for (const { metadata } of planFor(key, items).obsolete) {
        const { uid, resourceVersion } = metadata;
        const isGone = await client.delete(configMaps, metadata, { uid, resourceVersion, signal });
        const message = `Deleted ConfigMap ${keyOf(metadata)}, which held an old version`;
        if (isGone && driver)
          events.record(driver, { type: 'Normal', reason: 'ManifestsDeleted', message });
      }
    },
  });
}
