// A user's operator on all four of the library's controllers and all of its hooks. It stands for
// code that is already written, so a failing test is no reason to edit it.
import { defineResource, runOperator } from 'stowage';
import * as drivers from 'stowage/drivers';

const kind = { group: 'example.com', version: 'v1', kind: 'TapeDriver', plural: 'tapedrivers' };
const resource = defineResource({ ...kind, namespaced: false });
const namespace = 'kube-system';

const workload = (kind, name) => `
apiVersion: apps/v1
kind: ${kind}
metadata:
  name: ${name}
  annotations:
    config.openshift.io/inject-proxy: driver
    config.openshift.io/inject-proxy-cabundle: driver
spec:
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata: { labels: { app: ${name} } }
    spec:
      containers: [{ name: driver, image: 'tape:1', args: ['--v=\${LOG_LEVEL}'] }]`;

const statics = `
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: tape.example.com }
spec: { attachRequired: false }`;

const classes = `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: tape }
provisioner: tape.example.com`;

const hooksOf = (runtime) => [
  drivers.observedProxyHook(),
  drivers.caBundleHook(runtime, { namespace, name: 'authorities' }),
  drivers.configMapHashHook(runtime, { namespace, name: 'authorities' }),
  drivers.secretHashHook(runtime, { namespace, name: 'credentials' }),
];

const controllers = [
  [drivers.NodeServiceController, 'Node', workload('DaemonSet', 'tape-node'), hooksOf],
  [drivers.ControllerServiceController, 'Controller', workload('Deployment', 'tape'), hooksOf],
  [drivers.StaticResourcesController, 'Static', statics],
  [drivers.StorageClassController, 'Classes', classes],
].map(([Controller, name, manifest, hooks]) => (runtime) => {
  const operator = new drivers.OperatorClient(runtime, { resource, name: 'cluster' });
  const shared = { operator, namespace, removable: true, driverName: 'tape.example.com' };
  return new Controller(runtime, { ...shared, name, manifest, hooks: hooks?.(runtime) });
});

await runOperator({ name: 'tape-operator', controllers });
