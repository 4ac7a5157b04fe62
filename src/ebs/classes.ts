import type { KubeObject } from '../kube/object.js';
import type { CSIDriver, StorageClass } from '../kube/resources.js';
import { DRIVER_NAME, metadataOf } from './names.js';
import type { Settings } from './settings.js';

export function csiDriver({ node }: Settings): CSIDriver {
  const spec = {
    attachRequired: true,
    podInfoOnMount: false,
    fsGroupPolicy: 'File',
    // Network interfaces share attachment slots with volumes, so a node's limit changes.
    nodeAllocatableUpdatePeriodSeconds: 10,
    ...(node?.selinux && { seLinuxMount: true }),
  };
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSIDriver',
    metadata: metadataOf(DRIVER_NAME),
    spec,
  };
}

/** `gp3-csi` asks to be the default. */
export function storageClass(type: 'gp2' | 'gp3', { kmsKeyArn }: Settings): StorageClass {
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { ...metadataOf(`${type}-csi`), ...(type === 'gp3' && { annotations }) },
    provisioner: DRIVER_NAME,
    parameters: { type, encrypted: 'true', ...(kmsKeyArn && { kmsKeyId: kmsKeyArn }) },
    allowVolumeExpansion: true,
    reclaimPolicy: 'Delete',
    volumeBindingMode: 'WaitForFirstConsumer',
  };
}

export function snapshotClass(): KubeObject & { driver: string; deletionPolicy: string } {
  return {
    apiVersion: 'snapshot.storage.k8s.io/v1',
    kind: 'VolumeSnapshotClass',
    metadata: metadataOf('csi-aws-vsc'),
    driver: DRIVER_NAME,
    deletionPolicy: 'Delete',
  };
}
