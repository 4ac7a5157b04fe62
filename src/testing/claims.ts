import type { CSIPersistentVolumeSource } from 'kubernetes-types/core/v1.js';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import {
  persistentVolumeClaims,
  persistentVolumes,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '../kube/resources.js';

export interface StaticVolumeOptions {
  readonly claim: KubeObject['metadata'];
  readonly volume: KubeObject['metadata'];
  readonly storageClassName: string;
  readonly csi: CSIPersistentVolumeSource;
  /** A quantity, such as `1Gi`. */
  readonly size: string;
}

export interface StaticVolume {
  readonly claim: PersistentVolumeClaim;
  readonly volume: PersistentVolume;
}

/** A volume and a claim that names it, as an administrator writes them without a provisioner. */
export function staticVolume(options: StaticVolumeOptions): StaticVolume {
  const { claim, volume, storageClassName, csi, size: storage } = options;
  const common = { accessModes: ['ReadWriteOnce'], storageClassName };
  return {
    claim: {
      metadata: claim,
      spec: { ...common, volumeName: volume.name, resources: { requests: { storage } } },
    },
    volume: { metadata: volume, spec: { ...common, capacity: { storage }, csi } },
  };
}

/**
 * Creates a claim, and binds it to the existing volume that it names. This is the work of the
 * controller manager, which therefore need not run.
 */
export async function bindClaim(
  client: Client,
  claim: PersistentVolumeClaim,
  capacity = claim.spec?.resources?.requests?.storage,
): Promise<void> {
  const { metadata, spec } = await client.create(persistentVolumeClaims, claim);
  const claimRef = { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid };
  await client.patch(persistentVolumes, { name: spec?.volumeName ?? '' }, { spec: { claimRef } });
  const status = { phase: 'Bound', capacity: { storage: capacity } };
  await client.patch(persistentVolumeClaims, metadata, { status }, { subresource: 'status' });
}
