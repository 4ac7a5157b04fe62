import { storageDrivers } from '../../drivers/storage-driver.js';
import { growthPolicies } from '../../growth/resources.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { SIMULATED } from '../objects.js';
import { observeCapacity, observeField } from '../observe-cluster.js';
import { observe } from '../observe.js';
import { doing, heading, seen } from '../output.js';
import { sidecarWrites } from '../sidecars.js';
import { startSimulation, type Simulation } from '../simulation.js';
import type { Scene, Stage } from '../stage.js';
import { apps, policies } from './apps.js';
import { driverManifests, NEXT_IMAGE, storageDriver } from './driver.js';
import { startKubelet, waitingPodWrites } from './kubelets.js';
import { classes, manifestsOf } from './manifests.js';
import { causeMishaps } from './mishaps.js';
import { NODE_NAMES, placeInZone } from './topology.js';

export const DEMO_NOTICE = 'This is a demo. Its nodes, workloads, volumes and usage are simulated.';

/** Fills the cluster with workloads, and with some of the troubles that clusters have. */
export const demo: Scene = {
  // Kubernetes' own default. The tests' shorter period costs too much with this many claims.
  controllerManagerArgs: ['--pvclaimbinder-sync-period=15s'],
  usageIntervalMs: 5000,
  async startNodes({ client }, driver) {
    const simulation = await startSimulation(client, driver, {
      nodeNames: NODE_NAMES,
      startNode: startKubelet,
      writesOf: (backend) => [...sidecarWrites(backend, placeInZone), ...waitingPodWrites(backend)],
    });
    seen(
      `${NODE_NAMES.length} simulated nodes in two zones report pods as running, but run nothing`,
    );
    return simulation;
  },
  async play(stage, simulation) {
    heading('Filling the cluster with simulated workloads');
    await install(stage);
    await observeRunning(stage, simulation);

    heading('Letting things go wrong');
    await causeMishaps(stage, simulation.caches);
    doing('A rollout, a scale-down, two deletions and requests that the backend will refuse');
    await beginRollout(stage);
    await observeCapacity(stage, { namespace: 'monitoring', name: 'data-prometheus-0' }, '120Gi');
    seen('A policy has grown monitoring/data-prometheus-0 from 100Gi to 120Gi');
  },
};

async function install({ plane: { client }, signal }: Stage): Promise<void> {
  const create = <T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> => {
    const metadata = { ...object.metadata, labels: { ...object.metadata.labels, ...SIMULATED } };
    return client.create(resource, { ...object, metadata }, { signal });
  };
  const namespaces = [...new Set(apps.map(({ namespace }) => namespace))];
  doing(`Creating a driver, classes, policies, and the namespaces ${namespaces.join(', ')}`);
  await create(kinds.configMaps, driverManifests);
  await create(storageDrivers, storageDriver);
  for (const it of classes) await create(kinds.storageClasses, it);
  for (const it of policies) await create(growthPolicies, it);
  for (const name of namespaces) {
    await create(kinds.namespaces, { metadata: { name } });
    // A pod is refused until its namespace has this account.
    const metadata = { namespace: name, name: 'default' };
    await client.patch(kinds.serviceAccounts, metadata, { metadata }, { type: 'apply', signal });
  }
  const manifests = apps.flatMap((it) => manifestsOf(it, NODE_NAMES[0] ?? '', client.clock.now()));
  for (const [resource, object] of manifests) await create(resource, object);
}

/** One claim has no class, and one has its volume where no node is. */
async function observeRunning({ signal }: Stage, { caches }: Simulation): Promise<void> {
  const replicas = (some: typeof apps): number => some.flatMap((it) => it.percentUsed).length;
  const claims = replicas(apps) - 1;
  const pods = replicas(apps.filter(({ kind }) => kind !== 'CronJob')) - 2;
  const bound = (): number =>
    caches.claims.list().filter(({ status }) => status?.phase === 'Bound').length;
  const running = (): number =>
    caches.pods
      .list()
      .filter((it) => it.metadata.namespace !== 'stowage' && it.status?.phase === 'Running').length;
  await observe({ what: 'the number of bound claims', read: bound, expected: claims }, signal);
  await observe({ what: 'the number of running pods', read: running, expected: pods }, signal);
  seen(`${claims} claims are bound, and ${pods} pods have their volumes attached`);
}

async function beginRollout(stage: Stage): Promise<void> {
  const { metadata } = storageDriver;
  const observePhase = (expected: string): Promise<void> =>
    observeField(stage, storageDrivers, metadata, {
      what: 'rollout’s phase',
      field: ({ status }) => status?.rollout?.phase,
      expected,
    });
  await observePhase('Complete');
  const patch = { spec: { values: { DRIVER_IMAGE: NEXT_IMAGE } } };
  await stage.plane.client.patch(storageDrivers, metadata, patch, { signal: stage.signal });
  await observePhase('Canary');
  seen(`A staged rollout of the driver ${metadata.name} has begun with one node`);
}
