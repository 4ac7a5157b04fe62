import type { StorageDriver } from '../drivers/storage-driver.js';
import type { GrowthPolicy } from '../growth/policy/policy.js';
import type { ConfigMap, CSIDriver, Pod, StatefulSet, StorageClass } from '../kube/resources.js';
import { staticVolume, type StaticVolume } from '../testing/claims.js';
import { SIMULATED_LABEL } from '../testing/simulated-node.js';

export const STOWAGE_NAMESPACE = 'stowage';
export const DRIVER_NAME = 'disk.example.com';
export const DRIVER_IMAGE = 'disk:1';
export const VOLUME_ID = 'data';
export const FIRST_SIZE = '1Gi';
export const GROWN_SIZE = '5Gi';
export const SIMULATED = { [SIMULATED_LABEL]: 'true' };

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

export const otherClass: StorageClass = { ...storageClass, metadata: { name: 'cold' } };

interface Workload extends StaticVolume {
  readonly pod: Pod;
}

/** A pod with one claim. The driver knows the volume by the claim's name. */
function workload(app: string, claimName: string): Workload {
  return {
    ...staticVolume({
      claim: { namespace: 'default', name: claimName, labels: { app } },
      volume: { name: `disk-${claimName}` },
      storageClassName: storageClass.metadata.name,
      csi: { driver: DRIVER_NAME, volumeHandle: claimName, fsType: 'ext4' },
      size: FIRST_SIZE,
    }),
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

/** Something to move: its claim is far too large, and a controller brings its pod back. */
export const archive = {
  claim: { namespace: 'default', name: 'data-archive-0' },
  used: '3Gi',
  statefulSet: {
    metadata: { namespace: 'default', name: 'archive' },
    spec: {
      serviceName: 'archive',
      selector: { matchLabels: { app: 'archive' } },
      template: {
        metadata: { labels: { app: 'archive' } },
        spec: {
          containers: [
            {
              name: 'archive',
              image: 'archive:1',
              volumeMounts: [{ name: 'data', mountPath: '/data' }],
            },
          ],
        },
      },
      volumeClaimTemplates: [
        {
          metadata: { name: 'data' },
          spec: {
            accessModes: ['ReadWriteOnce'],
            storageClassName: storageClass.metadata.name,
            resources: { requests: { storage: '50Gi' } },
          },
        },
      ],
    },
  } satisfies StatefulSet,
};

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
