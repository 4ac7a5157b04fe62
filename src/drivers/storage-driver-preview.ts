import { keyOf } from '../kube/object.js';
import { configMaps, type ConfigMap } from '../kube/resources.js';
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';
import { sourcesInFile } from '../preview/input-objects.js';
import type { Intent } from '../preview/intent.js';
import type { DriverPlan } from './family/family.js';
import { importedSources, indexOf } from './manifests/imported.js';
import { sourcesOf, type Environment, type ManifestSource } from './manifests/render.js';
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
  const mistake = (name: string, problem: string): Error =>
    snapshot.mistake(
      storageDrivers,
      metadata,
      ['spec', 'manifests', 'configMap'],
      `ConfigMap ${keyOf({ namespace, name })} ${problem}`,
    );
  async function find(name: string): Promise<ConfigMap> {
    const found = await snapshot.find(configMaps, { namespace, name });
    if (found) return found;
    const stray = snapshot.unused(configMaps).find(({ object }) => object.metadata.name === name);
    const cure = stray
      ? `the input has it in ${stray.object.metadata.namespace ?? ''}, so name Stowage’s namespace with -n, here and for stowage import`
      : 'pass it with -f, or name Stowage’s namespace with -n';
    throw mistake(name, `is missing; ${cure}`);
  }

  const { configMap: name } = spec.manifests;
  const first = await find(name);
  const index = indexOf(first);
  const given = snapshot.given(configMaps, { namespace, name });
  let sources: ManifestSource[];
  if (index)
    sources = importedSources([first, ...(await Promise.all(index.continuedIn.map(find)))]);
  else sources = given ? sourcesInFile(given) : sourcesOf(first);
  const plan = planStorageDriver({ spec, sources, namespace, environment }, index);
  if (plan.documents.length > 0) return plan;
  throw mistake(name, 'holds no objects; add the driver’s manifests');
}
