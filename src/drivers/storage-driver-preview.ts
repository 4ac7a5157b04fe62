import { keyOf } from '../kube/object.js';
import { configMaps } from '../kube/resources.js';
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';
import { sourcesInFile } from '../preview/input-objects.js';
import type { Intent } from '../preview/intent.js';
import type { DriverPlan } from './family/family.js';
import { sourcesOf, type Environment } from './manifests/render.js';
import { previewDrivers } from './preview.js';
import { planStorageDriver } from './storage-driver-plan.js';
import { storageDrivers, type StorageDriver } from './storage-driver.js';

export function previewStorageDrivers(
  snapshot: ClusterSnapshot,
  environment: Environment,
): Promise<Intent[]> {
  return previewDrivers(snapshot, storageDrivers, (instance) => ({
    driverName: instance.metadata.name,
    namespace: instance.spec.namespace ?? snapshot.namespace,
    plan: () => planFromManifests(snapshot, instance, environment),
  }));
}

async function planFromManifests(
  snapshot: ClusterSnapshot,
  { metadata, spec }: StorageDriver,
  environment: Environment,
): Promise<DriverPlan> {
  const { namespace } = snapshot;
  const ref = { namespace, name: spec.manifests.configMap };
  const given = snapshot.given(configMaps, ref);
  const live = given ? undefined : await snapshot.live(configMaps, ref);
  const sources = given ? sourcesInFile(given) : live && sourcesOf(live);
  const mistake = (problem: string): Error =>
    snapshot.mistake(
      storageDrivers,
      metadata,
      ['spec', 'manifests', 'configMap'],
      `ConfigMap ${keyOf(ref)} ${problem}`,
    );
  if (!sources) throw mistake('is missing; pass it with -f, or name Stowage’s namespace with -n');
  const plan = planStorageDriver({ spec, sources, namespace, environment });
  if (plan.documents.length === 0) throw mistake('holds no objects; add the driver’s manifests');
  return plan;
}
