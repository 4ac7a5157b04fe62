import { volumeSnapshotClasses } from '../drivers/manifests/kinds.js';
import type { DriverPlan } from '../drivers/family/family.js';
import { sourcesOf, type Environment } from '../drivers/manifests/render.js';
import { planStorageDriver } from '../drivers/storage-driver-plan.js';
import { storageDrivers, type StorageDriver } from '../drivers/storage-driver.js';
import { ebsDrivers } from '../ebs/ebs-driver.js';
import { COUNTED_NODES, DEFAULT_NAMESPACE, DRIVER_NAME } from '../ebs/names.js';
import { planEbsDriver } from '../ebs/plan.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import { configMaps } from '../kube/resources.js';
import { cephIntents } from '../ceph/preview.js';
import { driverIntents, type DriverSubject } from '../drivers/preview.js';
import { sourcesInFile } from './input-objects.js';
import type { Intent } from './intent.js';
import type { ClusterSnapshot } from './cluster-snapshot.js';

/** What the operator wants for every resource. What stands in the way goes to `snapshot.problems`. */
export async function intentsOf(
  snapshot: ClusterSnapshot,
  environment: Environment,
): Promise<Intent[]> {
  const list = async <T extends KubeObject>(resource: Resource<T>): Promise<T[]> =>
    (await snapshot.attempt(`could not read ${resourceName(resource)}`, () =>
      snapshot.list(resource),
    )) ?? [];
  const subjects: DriverSubject[] = [
    ...(await list(storageDrivers)).map((instance) => ({
      instance,
      owner: { kind: storageDrivers.kind, name: instance.metadata.name },
      driverName: instance.metadata.name,
      namespace: instance.spec.namespace ?? snapshot.namespace,
      plan: () => planFromManifests(snapshot, instance, environment),
    })),
    ...(await list(ebsDrivers)).map((instance) => ({
      instance,
      owner: { kind: ebsDrivers.kind, name: instance.metadata.name },
      driverName: DRIVER_NAME,
      namespace: instance.spec.namespace ?? DEFAULT_NAMESPACE,
      plan: async () =>
        planEbsDriver({
          spec: instance.spec,
          nodeCount: await snapshot.nodeCount(COUNTED_NODES),
          hasSnapshots: (await snapshot.served(volumeSnapshotClasses)) !== undefined,
        }),
    })),
  ];
  const found: (Intent[] | undefined)[] = [];
  for (const subject of subjects) {
    const { kind, name } = subject.owner;
    found.push(await snapshot.attempt(`${kind} ${name}`, () => driverIntents(snapshot, subject)));
  }
  found.push(
    await snapshot.attempt('could not read the Ceph kinds', () =>
      cephIntents(snapshot, environment),
    ),
  );
  if (snapshot.problems.size === 0) {
    for (const { object } of snapshot.unused(configMaps)) {
      snapshot.note(`ConfigMap ${keyOf(object)} is passed over: no resource names it`);
    }
  }
  return found.flatMap((intents) => intents ?? []);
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
