import { existsSync } from 'node:fs';
import type { VolumeNodeAffinity } from 'kubernetes-types/core/v1.js';
import { classNameOf, requestOf, SELECTED_NODE } from '../claims/claim.js';
import type { Client } from '../kube/client.js';
import * as kinds from '../kube/resources.js';
import type { TestDriver } from '../testing/csi-driver.js';
import type { SimulatedDisk } from '../testing/simulated-mover.js';
import { isDueForDeletion, needsVolume } from '../testing/simulated-provisioner.js';
import { volumeFor, volumeNameFor } from '../testing/simulated-provisioner.js';
import type { Caches } from './caches.js';
import { SIMULATED } from './objects.js';

/** As ext4 has. */
export const TRAITS = { overheadPercent: 2 };

export interface Backend {
  readonly client: Client;
  readonly driver: TestDriver;
  readonly caches: Caches;
  /** What movers have seen of each volume, by its name. */
  readonly disks: Map<string, SimulatedDisk>;
  /** On the monotonic clock. */
  readonly startedAt: number;
}

/** Where a claim's new volume can be mounted. `undefined` is everywhere. */
export type Placement = (claim: kinds.PersistentVolumeClaim) => VolumeNodeAffinity | undefined;

/** The writes that external-provisioner and external-attacher would make now. */
export function sidecarWrites(backend: Backend, place?: Placement): Promise<unknown>[] {
  const { client, driver, caches } = backend;
  const attached = { status: { attached: true } };
  return [
    ...caches.claims.list().map((claim) => provision(claim, backend, place)),
    ...caches.volumes
      .list()
      .filter((volume) => isDueForDeletion(volume, driver.name))
      .map(({ metadata }) => client.delete(kinds.persistentVolumes, metadata)),
    ...caches.attachments
      .list()
      .filter(({ spec, status }) => spec.attacher === driver.name && !status?.attached)
      .map(({ metadata }) =>
        client.patch(kinds.volumeAttachments, metadata, attached, { subresource: 'status' }),
      ),
  ];
}

async function provision(
  claim: kinds.PersistentVolumeClaim,
  { client, driver, caches }: Backend,
  place: Placement | undefined,
): Promise<void> {
  const volumeName = volumeNameFor(claim);
  if (!needsVolume(claim) || caches.volumes.get(volumeName)) return;
  const storageClass = caches.classes.get(classNameOf(claim) ?? '');
  if (storageClass?.provisioner !== driver.name) return;
  const hasNode = claim.metadata.annotations?.[SELECTED_NODE] !== undefined;
  const nodeAffinity = place?.(claim);
  const waitsForPod = storageClass.volumeBindingMode === 'WaitForFirstConsumer';
  if (waitsForPod && !hasNode && !nodeAffinity) return;

  const { bytes } = requestOf(claim);
  if (!existsSync(driver.volumePath(volumeName))) driver.createVolume(volumeName, bytes, TRAITS);
  const { metadata, spec } = volumeFor(claim, storageClass);
  const volume = await client.create(kinds.persistentVolumes, {
    metadata: { ...metadata, labels: SIMULATED },
    spec: { ...spec, nodeAffinity },
  });
  caches.volumes.remember(volume);
}
