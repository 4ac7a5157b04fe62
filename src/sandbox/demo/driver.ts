import type { StorageDriver } from '../../drivers/storage-driver.js';
import type { ConfigMap } from '../../kube/resources.js';
import { DRIVER_NAME, STOWAGE_NAMESPACE } from '../objects.js';

export const NEXT_IMAGE = 'registry.example.com/disk:v1.9.0';

const workload = (kind: string, name: string, replicas = ''): string => `apiVersion: apps/v1
kind: ${kind}
metadata:
  name: ${name}
  labels: {stowage.dev/simulated: 'true'}
spec:
  ${replicas}
  selector:
    matchLabels: {app: ${name}}
  template:
    metadata:
      labels: {app: ${name}, stowage.dev/simulated: 'true'}
    spec:
      containers:
        - name: csi-driver
          image: \${DRIVER_IMAGE}
`;

const csiDriver = `apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: ${DRIVER_NAME}
  labels: {stowage.dev/simulated: 'true'}
spec:
  attachRequired: true
  fsGroupPolicy: File
`;

export const driverManifests: ConfigMap = {
  metadata: { namespace: STOWAGE_NAMESPACE, name: 'disk' },
  data: {
    'controller.yaml': workload('Deployment', 'disk-controller', 'replicas: 2'),
    'csi-driver.yaml': csiDriver,
    'node.yaml': workload('DaemonSet', 'disk-node'),
  },
};

export const storageDriver: StorageDriver = {
  metadata: { name: DRIVER_NAME },
  spec: {
    manifests: { configMap: driverManifests.metadata.name },
    values: { DRIVER_IMAGE: 'registry.example.com/disk:v1.8.2' },
    // With this soak, there is a rollout to look at for over an hour.
    rollout: { strategy: 'Staged', soak: '15m' },
  },
};
