// Runs a CSI driver as OpenShift's ClusterCSIDriver says. docs/driver-operators.md explains it.
import { readFileSync } from 'node:fs';
import { runOperator, type Runtime, type StorageClass } from 'stowage';
import { ControllerServiceController, NodeServiceController } from 'stowage/drivers';
import { StaticResourcesController, StorageClassController } from 'stowage/drivers';
import { observedProxyHook, OperatorClient, type Hook } from 'stowage/drivers';
import { clusterCsiDrivers, type ClusterCsiDriver } from './resource.js';
import { versionController } from './version.js';

// A ClusterCSIDriver is named after its driver.
const driverName = 'ebs.csi.aws.com';
const namespace = 'openshift-cluster-csi-drivers';
const version = process.env.OPERATOR_VERSION ?? 'unknown';

const operatorOf = (runtime: Runtime) =>
  new OperatorClient(runtime, { resource: clusterCsiDrivers, name: driverName });

const optionsOf = (runtime: Runtime, name: string, file: string) => ({
  name,
  operator: operatorOf(runtime),
  manifest: readFileSync(new URL(file, import.meta.url)),
  namespace,
  driverName,
  values: { DRIVER_NAME: driverName, OPERATOR_VERSION: version },
  environment: process.env,
});

const kmsKeyHook: Hook<StorageClass, ClusterCsiDriver['spec']> = {
  name: 'KMSKey',
  run(storageClass, { driverConfig }) {
    const kmsKeyId = driverConfig?.aws?.kmsKeyARN;
    if (kmsKeyId) storageClass.parameters = { ...storageClass.parameters, kmsKeyId };
  },
};

await runOperator({
  name: 'cluster-csi-driver',
  leaderElection: true,
  controllers: [
    (runtime) =>
      new StaticResourcesController(runtime, optionsOf(runtime, 'Static', 'static.yaml')),
    (runtime) =>
      new NodeServiceController(runtime, {
        ...optionsOf(runtime, 'NodeService', 'node.yaml'),
        hooks: [observedProxyHook()],
      }),
    (runtime) =>
      new ControllerServiceController(runtime, {
        ...optionsOf(runtime, 'ControllerService', 'controller.yaml'),
        hooks: [observedProxyHook()],
      }),
    (runtime) =>
      new StorageClassController(runtime, {
        ...optionsOf(runtime, 'StorageClass', 'class.yaml'),
        hooks: [kmsKeyHook],
      }),
    (runtime) => versionController(runtime, { operator: operatorOf(runtime), namespace, version }),
  ],
});
