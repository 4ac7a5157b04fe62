// What external-provisioner decides, for the callers that play it.
import { requestOf } from '../claims/claim.js';
import { formatQuantity } from '../kube/quantity.js';
import type { PersistentVolume, PersistentVolumeClaim, StorageClass } from '../kube/resources.js';

const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

export function volumeNameFor({ metadata }: PersistentVolumeClaim): string {
  return `pvc-${metadata.uid ?? ''}`;
}

export function needsVolume({ metadata, spec }: PersistentVolumeClaim): boolean {
  return !spec?.volumeName && !metadata.deletionTimestamp;
}

/** The driver knows the volume by the name of this PersistentVolume. */
export function volumeFor(
  claim: PersistentVolumeClaim,
  { metadata, provisioner, reclaimPolicy }: StorageClass,
): PersistentVolume {
  const { namespace, name, uid } = claim.metadata;
  const volumeName = volumeNameFor(claim);
  return {
    metadata: { name: volumeName, annotations: { [PROVISIONED_BY]: provisioner } },
    spec: {
      capacity: { storage: formatQuantity(requestOf(claim).bytes) },
      accessModes: claim.spec?.accessModes,
      volumeAttributesClassName: claim.spec?.volumeAttributesClassName,
      volumeMode: claim.spec?.volumeMode,
      storageClassName: metadata.name,
      persistentVolumeReclaimPolicy: reclaimPolicy,
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid },
      csi: { driver: provisioner, volumeHandle: volumeName, fsType: 'ext4' },
    },
  };
}

export function isDueForDeletion(
  { metadata, spec, status }: PersistentVolume,
  provisioner: string,
): boolean {
  const isReleased = status?.phase === 'Released' && !metadata.deletionTimestamp;
  const isOwn = metadata.annotations?.[PROVISIONED_BY] === provisioner;
  return isOwn && isReleased && spec?.persistentVolumeReclaimPolicy === 'Delete';
}
