import { stat } from 'node:fs/promises';
import { storageDrivers } from '../drivers/storage-driver.js';
import { parseQuantity } from '../kube/quantity.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  persistentVolumeClaims,
  persistentVolumes,
  storageClasses,
} from '../kube/resources.js';
import type { CsiMethod } from '../testing/csi-driver/script.js';
import { startSimulatedNode, type SimulatedNode } from '../testing/simulated-node.js';
import { growByPolicy } from './growth-tour.js';
import * as objects from './objects.js';
import { observeCapacity, observeField, runPod } from './observe-cluster.js';
import { observe } from './observe.js';
import { doing, heading, seen } from './output.js';
import type { Scene, Stage } from './stage.js';

const { claim, DRIVER_NAME, FIRST_SIZE, GROWN_SIZE, pod, storageDriver, volume, VOLUME_ID } =
  objects;

/** Installs a driver and grows volumes, on one node. */
export const tour: Scene<SimulatedNode> = {
  usageIntervalMs: 500,
  async startNodes({ client }, driver) {
    const node = await startSimulatedNode({ client, drivers: [driver], intervalMs: 250 });
    seen(`Node ${node.name} stands in for kubelet: it reports pods as running, but runs nothing`);
    return node;
  },
  async play(stage, node) {
    await installDriver(stage);
    await useVolume(stage);
    await growVolume(stage);
    await growByPolicy(stage, node);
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
  doing(`Creating a ${FIRST_SIZE} volume (the sandbox has no provisioner), a claim and a pod`);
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
