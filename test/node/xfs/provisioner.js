// Stands in for external-provisioner, without topology, secrets, snapshots or clones.
import { Controller, formatQuantity, parseQuantity, wakeOn } from '../../../src/index.js';
import { persistentVolumeClaims, persistentVolumes, storageClasses } from '../../../src/index.js';
import { DRIVER } from './names.js';

const WANTED_FROM = 'volume.kubernetes.io/storage-provisioner';
const MADE_BY = 'pv.kubernetes.io/provisioned-by';

export const provisioner = (call) => (runtime) => {
  const claims = runtime.informers.get(persistentVolumeClaims);
  const volumes = runtime.informers.get(persistentVolumes);

  async function reconcile({ key }) {
    const { metadata, spec } = claims.get(key) ?? {};
    if (metadata?.annotations?.[WANTED_FROM] !== DRIVER) return;
    const name = `pvc-${metadata.uid}`;
    if (metadata.deletionTimestamp || spec.volumeName || volumes.get(name)) return;

    const { accessModes, storageClassName, volumeMode } = spec;
    const storageClass = await runtime.client.get(storageClasses, { name: storageClassName });
    const { volume } = await call('CreateVolume', {
      name,
      capacityRange: { requiredBytes: Number(parseQuantity(spec.resources.requests.storage)) },
      volumeCapabilities: [volumeMode === 'Block' ? { block: {} } : { mount: {} }],
      parameters: storageClass.parameters,
    });
    const fsType = storageClass.parameters?.['csi.storage.k8s.io/fstype'];
    const created = await runtime.client.create(persistentVolumes, {
      metadata: { name, annotations: { [MADE_BY]: DRIVER } },
      spec: {
        ...{ accessModes, storageClassName, volumeMode },
        capacity: { storage: formatQuantity(BigInt(volume.capacityBytes)) },
        claimRef: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
        csi: { driver: DRIVER, volumeHandle: volume.volumeId, fsType },
        persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      },
    });
    volumes.remember(created);
  }

  const sources = [wakeOn(claims), wakeOn(volumes, { keys: () => [] })];
  return new Controller(runtime, { name: 'provisioner', sources, reconcile });
};

export const deleter = (call) => (runtime) => {
  const volumes = runtime.informers.get(persistentVolumes);

  async function reconcile({ key }) {
    const { metadata, spec, status } = volumes.get(key) ?? {};
    if (metadata?.annotations?.[MADE_BY] !== DRIVER || metadata.deletionTimestamp) return;
    if (status.phase !== 'Released' || spec.persistentVolumeReclaimPolicy !== 'Delete') return;
    await call('DeleteVolume', { volumeId: spec.csi.volumeHandle });
    await runtime.client.delete(persistentVolumes, metadata);
  }

  return new Controller(runtime, { name: 'deleter', sources: [wakeOn(volumes)], reconcile });
};
