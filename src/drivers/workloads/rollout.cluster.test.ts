// Kubernetes' own DaemonSet controller makes the pods. The test marks them ready, as kubelet would.
import { expect, it } from 'vitest';
import { background, testRuntime, useCluster } from '../../../test/support/cluster.js';
import { configMaps, daemonSets, nodes, pods } from '../../kube/resources.js';
import { driversClusterRules } from '../rbac.js';
import { StorageDriverController } from '../storage-driver-controller.js';
import { storageDriverCrd, storageDrivers } from '../storage-driver.js';

const cluster = useCluster({
  controllerManager: true,
  controllerManagerArgs: ['--controllers=daemonset-controller,serviceaccount-controller'],
});
const namespace = 'stowage';
const name = 'disk';
const manifest = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ${name}}
spec:
  selector: {matchLabels: {app: node}}
  template:
    metadata: {labels: {app: node}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: driver, image: "disk:1", args: ["--v=\${LOG_LEVEL}"]}]
`;

it('Three nodes roll; later a fourth joins: Progressing for the rollout, not for the newcomer', async () => {
  const { client, controlPlane } = cluster;
  await cluster.installCrds(storageDriverCrd);
  const account = await controlPlane.createAccount({
    namespace,
    name: 'operator',
    clusterRules: driversClusterRules,
  });
  await client.create(configMaps, { metadata: { namespace, name }, data: { node: manifest } });
  const runtime = testRuntime(account.connection);
  background(new StorageDriverController(runtime, { namespace }));

  const condition = (driver, type) =>
    driver.status?.conditions.find((each) => each.type === `NodeService${type}`)?.status;
  const now = async (type) => condition(await client.get(storageDrivers, { name }), type);
  const progressing = [];
  runtime.informers.get(storageDrivers).subscribe(({ object }) => {
    const status = condition(object, 'Progressing');
    if (status !== progressing.at(-1)) progressing.push(status);
  });
  const listPods = async () => (await client.list(pods, { namespace })).items;
  const setReady = ({ metadata }, status) =>
    client.patch(
      pods,
      metadata,
      { status: { conditions: [{ type: 'Ready', status }] } },
      { subresource: 'status' },
    );
  async function startThreePods() {
    for (let started = 0; started < 3; started++) {
      const waiting = async () => (await listPods()).find((pod) => !pod.status.conditions);
      await expect.poll(waiting).toBeDefined();
      expect(await now('Progressing')).toBe('True');
      await setReady(await waiting(), 'True');
    }
    await expect.poll(() => now('Progressing')).toBe('False');
  }

  for (const node of ['a', 'b', 'c']) await client.create(nodes, { metadata: { name: node } });
  await client.create(storageDrivers, {
    metadata: { name },
    spec: { manifests: { configMap: name } },
  });
  await expect.poll(() => now('Progressing')).toBe('True');
  await startThreePods();
  await client.patch(storageDrivers, { name }, { spec: { logLevel: 'Debug' } });
  await expect.poll(() => now('Progressing')).toBe('True');
  await startThreePods();

  await client.create(nodes, { metadata: { name: 'd' } });
  await expect
    .poll(
      async () => (await client.get(daemonSets, { namespace, name })).status.desiredNumberScheduled,
    )
    .toBe(4);
  // Losing every pod is a later change that shows once the newcomer has been seen.
  for (const pod of await listPods()) await setReady(pod, 'False');
  await expect.poll(() => now('Available')).toBe('False');
  expect(progressing).toEqual(['True', 'False', 'True', 'False']);
});
