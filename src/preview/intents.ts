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
import type { World } from './cluster-snapshot.js';

/** What the operator wants for every resource. What stands in the way goes to `world.problems`. */
export async function intentsOf(world: World, environment: Environment): Promise<Intent[]> {
  const list = async <T extends KubeObject>(resource: Resource<T>): Promise<T[]> =>
    (await world.attempt(`could not read ${resourceName(resource)}`, () => world.list(resource))) ??
    [];
  const subjects: DriverSubject[] = [
    ...(await list(storageDrivers)).map((instance) => ({
      instance,
      owner: { kind: storageDrivers.kind, name: instance.metadata.name },
      driverName: instance.metadata.name,
      namespace: instance.spec.namespace ?? world.namespace,
      plan: () => planFromManifests(world, instance, environment),
    })),
    ...(await list(ebsDrivers)).map((instance) => ({
      instance,
      owner: { kind: ebsDrivers.kind, name: instance.metadata.name },
      driverName: DRIVER_NAME,
      namespace: instance.spec.namespace ?? DEFAULT_NAMESPACE,
      plan: async () =>
        planEbsDriver({
          spec: instance.spec,
          nodeCount: await world.nodeCount(COUNTED_NODES),
          hasSnapshots: (await world.served(volumeSnapshotClasses)) !== undefined,
        }),
    })),
  ];
  const found: (Intent[] | undefined)[] = [];
  for (const subject of subjects) {
    const { kind, name } = subject.owner;
    found.push(await world.attempt(`${kind} ${name}`, () => driverIntents(world, subject)));
  }
  found.push(
    await world.attempt('could not read the Ceph kinds', () => cephIntents(world, environment)),
  );
  if (world.problems.size === 0) {
    for (const { object } of world.unused(configMaps)) {
      world.note(`ConfigMap ${keyOf(object)} is passed over: no resource names it`);
    }
  }
  return found.flatMap((intents) => intents ?? []);
}

async function planFromManifests(
  world: World,
  { metadata, spec }: StorageDriver,
  environment: Environment,
): Promise<DriverPlan> {
  const { namespace } = world;
  const ref = { namespace, name: spec.manifests.configMap };
  const given = world.given(configMaps, ref);
  const live = given ? undefined : await world.live(configMaps, ref);
  const sources = given ? sourcesInFile(given) : live && sourcesOf(live);
  const mistake = (problem: string): Error =>
    world.mistake(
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
