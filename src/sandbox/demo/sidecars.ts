import { existsSync } from 'node:fs';
import { classNameOf, requestOf } from '../../claims/claim.js';
import type { Client } from '../../kube/client.js';
import { keyOf } from '../../kube/object.js';
import { formatQuantity } from '../../kube/quantity.js';
import * as kinds from '../../kube/resources.js';
import type { TestDriver } from '../../testing/csi-driver.js';
import type { Caches } from './caches.js';
import { SELECTED_NODE, SIMULATED } from './manifests.js';
import { EMPTY_ZONE, ZONE_LABEL, ZONES } from './topology.js';
import { TRAITS } from './writers.js';

/** The claim whose volume was made in a zone that has since lost its nodes. */
export const STRANDED_CLAIM = { namespace: 'search', name: 'data-opensearch-2' };

export interface Backend {
  readonly client: Client;
  readonly driver: TestDriver;
  readonly caches: Caches;
  /** On the monotonic clock. */
  readonly startedAt: number;
}

/** The writes that external-provisioner and external-attacher would make now. */
export function sidecarWrites(backend: Backend): Promise<unknown>[] {
  const { client, driver, caches } = backend;
  const attached = { status: { attached: true } };
  return [
    ...caches.claims.list().map((claim) => provision(claim, backend)),
    ...caches.volumes
      .list()
      .filter(({ spec }) => spec?.csi?.driver === driver.name)
      .filter(isDueForDeletion)
      .map(({ metadata }) => client.delete(kinds.persistentVolumes, metadata)),
    ...caches.attachments
      .list()
      .filter(({ spec, status }) => spec.attacher === driver.name && !status?.attached)
      .map(({ metadata }) =>
        client.patch(kinds.volumeAttachments, metadata, attached, { subresource: 'status' }),
      ),
  ];
}

function isDueForDeletion({ metadata, spec, status }: kinds.PersistentVolume): boolean {
  const isReleased = status?.phase === 'Released' && !metadata.deletionTimestamp;
  return isReleased && spec?.persistentVolumeReclaimPolicy === 'Delete';
}

async function provision(
  claim: kinds.PersistentVolumeClaim,
  { client, driver, caches }: Backend,
): Promise<void> {
  const { namespace, name, uid = '', annotations } = claim.metadata;
  const volumeName = `pvc-${uid}`;
  if (claim.spec?.volumeName || caches.volumes.get(volumeName)) return;
  const storageClass = caches.classes.get(classNameOf(claim) ?? '');
  if (storageClass?.provisioner !== driver.name) return;
  const zone =
    keyOf(claim) === keyOf(STRANDED_CLAIM) ? EMPTY_ZONE : ZONES[annotations?.[SELECTED_NODE] ?? ''];
  if (!zone && storageClass.volumeBindingMode === 'WaitForFirstConsumer') return;

  const { bytes } = requestOf(claim);
  if (!existsSync(driver.volumePath(volumeName))) driver.createVolume(volumeName, bytes, TRAITS);
  const matchExpressions = [{ key: ZONE_LABEL, operator: 'In', values: [zone ?? ''] }];
  const volume = await client.create(kinds.persistentVolumes, {
    metadata: {
      name: volumeName,
      labels: SIMULATED,
      annotations: { 'pv.kubernetes.io/provisioned-by': driver.name },
    },
    spec: {
      capacity: { storage: formatQuantity(bytes) },
      accessModes: claim.spec?.accessModes,
      volumeAttributesClassName: claim.spec?.volumeAttributesClassName,
      volumeMode: claim.spec?.volumeMode,
      storageClassName: storageClass.metadata.name,
      persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid },
      csi: { driver: driver.name, volumeHandle: volumeName, fsType: 'ext4' },
      nodeAffinity: zone ? { required: { nodeSelectorTerms: [{ matchExpressions }] } } : undefined,
    },
  });
  caches.volumes.remember(volume);
}
