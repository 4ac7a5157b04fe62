import { stat } from 'node:fs/promises';
import { storageDrivers } from '../drivers/storage-driver.js';
import { parseQuantity } from '../kube/quantity.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  persistentVolumeClaims,
  persistentVolumes,
  statefulSets,
  storageClasses,
} from '../kube/resources.js';
import type { CsiMethod } from '../testing/csi-driver/script.js';
import { growByPolicy } from './growth-tour.js';
import * as objects from './objects.js';
import { observeCapacity, observeField, runPod } from './observe-cluster.js';
import { observe } from './observe.js';
import { doing, heading, seen } from './output.js';
import { sidecarWrites } from './sidecars.js';
import { startSimulation } from './simulation.js';
import type { Scene, Stage } from './stage.js';
import { startTourNode } from './tour-node.js';

const { claim, DRIVER_NAME, FIRST_SIZE, GROWN_SIZE, pod, storageDriver, volume, VOLUME_ID } =
  objects;

const NODE_NAME = 'simulated-node';

/** Installs a driver and grows volumes, on one node. */
export const tour: Scene = {
  usageIntervalMs: 500,
  async startNodes({ client }, driver) {
    const simulation = await startSimulation(client, driver, {
      nodeNames: [NODE_NAME],
      startNode: startTourNode,
      writesOf: sidecarWrites,
    });
    seen(`Node ${NODE_NAME} stands in for kubelet: it reports pods as running, but runs nothing`);
    return simulation;
  },
  async play(stage, { nodes }) {
    await installDriver(stage);
    await useVolume(stage);
    await Promise.all([growVolume(stage), createArchive(stage)]);
    for (const node of nodes) await growByPolicy(stage, node);
  },
};

async function installDriver(stage: Stage): Promise<void> {
  const { plane, signal } = stage;
  heading('1. Install a driver');
  doing(`Creating the StorageDriver ${DRIVER_NAME}, and a ConfigMap with its manifest`);
  await plane.client.create(configMaps, objects.manifests, { signal });
  await plane.client.create(storageDrivers, storageDriver, { signal });

  await observeField(stage, daemonSets, objects.daemonSetRef, {
    what: 'image',
    field: ({ spec }) => spec?.template.spec?.containers[0]?.image,
    expected: objects.DRIVER_IMAGE,
  });
  seen(
    `Stowage deployed the DaemonSet ${objects.daemonSetRef.name}, with its placeholders filled in`,
  );

  await observeField(stage, storageDrivers, storageDriver.metadata, {
    what: 'condition Available',
    field: ({ status }) => status?.conditions?.find(({ type }) => type === 'Available')?.status,
    expected: 'True',
  });
  seen('The driver is Available');
}

async function useVolume(stage: Stage): Promise<void> {
  const { plane, driver, signal } = stage;
  heading('2. Use a volume');
  doing(`Creating a ${FIRST_SIZE} volume, a claim and a pod`);
  driver.createVolume(VOLUME_ID, parseQuantity(FIRST_SIZE));
  await plane.client.create(csiDrivers, objects.csiDriver, { signal });
  await plane.client.create(storageClasses, objects.storageClass, { signal });
  await plane.client.create(persistentVolumes, volume, { signal });
  await plane.client.create(persistentVolumeClaims, claim, { signal });
  await observeCapacity(stage, claim.metadata, FIRST_SIZE);

  await runPod(stage, pod);
  seen(
    `The claim ${claim.metadata.name} has ${FIRST_SIZE}, and the pod ${pod.metadata.name} uses it on the simulated node`,
  );
  await observeFile(stage, FIRST_SIZE);
}

/** For the hint after the tour, which does not wait for it. */
async function createArchive({ plane: { client }, runsMoves, signal }: Stage): Promise<void> {
  if (!runsMoves) return;
  await client.create(storageClasses, objects.otherClass, { signal });
  await client.create(statefulSets, objects.archive.statefulSet, { signal });
}

async function growVolume(stage: Stage): Promise<void> {
  const { plane, signal } = stage;
  heading('3. Grow it');
  doing(`Raising the claim's request from ${FIRST_SIZE} to ${GROWN_SIZE}`);
  const patch = objects.requestPatch(GROWN_SIZE);
  await plane.client.patch(persistentVolumeClaims, claim.metadata, patch, { signal });

  await observeCall(stage, 'ControllerExpandVolume');
  await observeField(stage, persistentVolumes, volume.metadata, {
    what: 'capacity',
    field: ({ spec }) => spec?.capacity?.storage,
    expected: GROWN_SIZE,
  });
  seen(`Stowage called the driver's ControllerExpandVolume, and the volume has ${GROWN_SIZE}`);

  await observeCall(stage, 'NodeExpandVolume');
  await observeCapacity(stage, claim.metadata, GROWN_SIZE);
  seen(`The simulated node did kubelet's part, and the claim has ${GROWN_SIZE}`);
  await observeFile(stage, GROWN_SIZE);
}

function observeCall({ driver, signal }: Stage, method: CsiMethod): Promise<void> {
  const read = (): string | undefined => driver.callsTo(method, VOLUME_ID).at(-1)?.outcome;
  return observe({ what: `the outcome of ${method}`, read, expected: 'OK' }, signal);
}

async function observeFile({ driver, signal }: Stage, size: string): Promise<void> {
  const path = driver.volumePath(VOLUME_ID);
  const expected = parseQuantity(size);
  const read = async (): Promise<bigint> => (await stat(path, { bigint: true })).size;
  await observe({ what: `the size of ${path}`, read, expected }, signal);
  seen(`On disk, ${path} has ${expected.toString()} bytes (${size})`);
}
