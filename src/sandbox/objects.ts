import type { StorageDriver } from '../drivers/storage-driver.js';
import type { GrowthPolicy } from '../growth/policy/policy.js';
import type {
  ConfigMap,
  CSIDriver,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
} from '../kube/resources.js';

export const STOWAGE_NAMESPACE = 'stowage';
export const DRIVER_NAME = 'disk.example.com';
export const DRIVER_IMAGE = 'disk:1';
export const VOLUME_ID = 'data';
export const FIRST_SIZE = '1Gi';
export const GROWN_SIZE = '5Gi';

export const daemonSetRef = { namespace: STOWAGE_NAMESPACE, name: 'disk-node' };

const nodeService = `apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ${daemonSetRef.name}
  namespace: \${NAMESPACE}
spec:
  selector:
    matchLabels: {app: disk-node}
  template:
    metadata:
      labels: {app: disk-node}
    spec:
      containers:
        - name: csi-driver
          image: \${DRIVER_IMAGE}
          args: ["--v=\${LOG_LEVEL}"]
`;

export const manifests: ConfigMap = {
  metadata: { namespace: STOWAGE_NAMESPACE, name: 'disk' },
  data: { 'node.yaml': nodeService },
};

export const storageDriver: StorageDriver = {
  metadata: { name: DRIVER_NAME },
  spec: { manifests: { configMap: manifests.metadata.name }, values: { DRIVER_IMAGE } },
};

export const csiDriver: CSIDriver = {
  metadata: { name: DRIVER_NAME },
  spec: { attachRequired: false },
};

export const storageClass: StorageClass = {
  metadata: { name: 'disk' },
  provisioner: DRIVER_NAME,
  allowVolumeExpansion: true,
};

interface Workload {
  readonly volume: PersistentVolume;
  readonly claim: PersistentVolumeClaim;
  readonly pod: Pod;
}

/** A pod with one claim. The driver knows the volume by the claim's name. */
function workload(app: string, claimName: string): Workload {
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: storageClass.metadata.name };
  const volumeName = `disk-${claimName}`;
  return {
    volume: {
      metadata: { name: volumeName },
      spec: {
        ...common,
        capacity: { storage: FIRST_SIZE },
        csi: { driver: DRIVER_NAME, volumeHandle: claimName, fsType: 'ext4' },
      },
    },
    claim: {
      metadata: { namespace: 'default', name: claimName, labels: { app } },
      spec: { ...common, resources: { requests: { storage: FIRST_SIZE } }, volumeName },
    },
    pod: {
      metadata: { namespace: 'default', name: app },
      spec: {
        containers: [
          { name: app, image: `${app}:1`, volumeMounts: [{ name: 'data', mountPath: '/data' }] },
        ],
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }],
      },
    },
  };
}

export const { volume, claim, pod } = workload('database', VOLUME_ID);
export const journal = workload('writer', 'journal');

export const growthPolicy = {
  metadata: { name: 'journals' },
  spec: {
    selector: { matchLabels: { app: 'writer' } },
    usedAbove: '80%',
    increase: '50%',
    limit: '10Gi',
  },
} satisfies GrowthPolicy;

/** The merge patch that makes a claim ask for `size`. */
export function requestPatch(size: string): object {
  return { spec: { resources: { requests: { storage: size } } } };
}
