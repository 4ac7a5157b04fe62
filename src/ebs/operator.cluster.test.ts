// Kubernetes' own controllers and scheduler make and place the pods. The nodes are simulated.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { background, eventually, testRuntime, useCluster } from '../../test/support/cluster.js';
import { badSpecs, containerOf, goodSpecs, pluginVariables } from '../../test/support/ebs.js';
import { defineResource } from '../kube/resource.js';
import { clusterRoleBindings, configMaps, daemonSets, deployments } from '../kube/resources.js';
import { podDisruptionBudgets, pods, secrets, storageClasses } from '../kube/resources.js';
import { minimalCrd } from '../testing/minimal-crd.js';
import { startSimulatedNode } from '../testing/simulated-node.js';
import { ebsDriverCrd, ebsDrivers } from './ebs-driver.js';
import { EbsOperator } from './operator.js';
import { ebsClusterRules } from './rbac.js';

const controllers = ['deployment', 'replicaset', 'daemonset', 'disruption', 'serviceaccount'];
const cluster = useCluster({
  controllerManager: true,
  scheduler: true,
  controllerManagerArgs: [`--controllers=${controllers.map((name) => `${name}-controller`)}`],
});
const namespace = 'kube-system';
const replicaSets = defineResource({ ...deployments, kind: 'ReplicaSet', plural: 'replicasets' });
const instance = { name: 'cluster' };
const controllerRef = { namespace, name: 'ebs-csi-controller' };

const controller = () => cluster.client.get(deployments, controllerRef);
const nodeService = () => cluster.client.get(daemonSets, { namespace, name: 'ebs-csi-node' });
const edit = (spec) => cluster.client.patch(ebsDrivers, instance, { spec });
const status = async () => (await cluster.client.get(ebsDrivers, instance)).status;
const controllerPods = async () =>
  (await cluster.client.list(pods, { labelSelector: 'app=ebs-csi-controller' })).items;
const conditions = async () =>
  Object.fromEntries((await status()).conditions.map(({ type, status }) => [type, status]));
const healthy = { Available: 'True', Progressing: 'False', Degraded: 'False' };

/** Edits the spec, and waits until the operator has acted on it. */
async function change(spec) {
  const { generation } = (await edit(spec)).metadata;
  await expect.poll(async () => (await status()).observedGeneration).toBe(generation);
}

let account;
const simulatedNodes = [];
const addNode = async (name) =>
  simulatedNodes.push(await startSimulatedNode({ client: cluster.client, name }));

beforeAll(async () => {
  await cluster.installCrds(ebsDriverCrd);
  const options = { namespace: 'stowage', name: 'operator', clusterRules: ebsClusterRules };
  account = await cluster.controlPlane.createAccount(options);
  await addNode('a');
});
afterAll(() => Promise.all(simulatedNodes.map((node) => node.stop())));

describe('the CRD', () => {
  const tryOut = (spec, metadata = instance) =>
    cluster.client.create(ebsDrivers, { metadata, spec }, { dryRun: true });

  it('accepts good specs, and an absent one', async () => {
    for (const spec of goodSpecs) expect((await tryOut(spec)).spec).toEqual(spec);
    expect((await tryOut(undefined)).spec).toEqual({});
  });

  it('refuses bad values and other names', async () => {
    for (const [spec, problem] of badSpecs) await expect(tryOut(spec)).rejects.toThrow(problem);
    await expect(tryOut({}, { name: 'ebs' })).rejects.toThrow('metadata.name');
  });
});

// Each test goes on from the one before.
describe('one installation', () => {
  beforeEach(() => void background(new EbsOperator(testRuntime(account.connection))));

  it('installs from no spec, with one replica on one node', async () => {
    await cluster.client.create(ebsDrivers, { metadata: instance });
    await expect.poll(conditions).toMatchObject(healthy);
    await expect.poll(status).toMatchObject({ driverVersion: 'v1.64.0', readyReplicas: 2 });
    expect((await controller()).spec.replicas).toBe(1);
    expect(containerOf(await controller(), 'csi-snapshotter')).toBeUndefined();
    expect((await status()).skippedKinds.join()).toContain('VolumeSnapshotClass');
    const { items } = await cluster.client.list(storageClasses);
    expect(items.map(({ metadata }) => metadata.name)).toEqual(['gp2-csi', 'gp3-csi']);
  });

  it('lets the only replica be evicted', async () => {
    const budget = async () =>
      (await cluster.client.get(podDisruptionBudgets, controllerRef)).status;
    await expect.poll(budget).toMatchObject({ expectedPods: 1, disruptionsAllowed: 1 });
    const [{ metadata }] = await controllerPods();
    await cluster.client.request({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/pods/${metadata.name}/eviction`,
      body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } },
    });
    await expect
      .poll(async () => (await controllerPods()).map((pod) => pod.metadata.name))
      .not.toContain(metadata.name);
  });

  it('spreads a second replica to a second node, and rolls both without asking for a third', async () => {
    await addNode('b');
    const placed = async () => (await controllerPods()).map(({ spec }) => spec.nodeName).sort();
    await expect.poll(placed).toEqual(['a', 'b']);

    // Kubernetes bounds what its ReplicaSets ask for. Their pods follow in any order.
    const { informers } = testRuntime(cluster.controlPlane.connection);
    const sets = informers.get(replicaSets, { labelSelector: 'app=ebs-csi-controller' });
    const asking = () => sets.list().filter(({ spec }) => spec.replicas > 0);
    const counts = new Set();
    background(sets);
    await eventually(() => sets.synced);
    sets.subscribe(() => counts.add(asking().reduce((sum, { spec }) => sum + spec.replicas, 0)));

    const image = 'example.com/ebs:v2';
    await change({ images: { 'ebs-plugin': image } });
    await expect.poll(status).toMatchObject({ driverVersion: 'v2' });
    await expect
      .poll(() => asking().map((it) => containerOf(it, 'ebs-plugin').image))
      .toEqual([image]);
    await expect
      .poll(async () => (await controllerPods()).map(({ spec }) => spec.containers[0].image))
      .toEqual([image, image]);
    expect(Math.max(...counts)).toBe(2);
  });

  it('names a missing Secret, and rolls only the controller when it changes', async () => {
    const metadata = { namespace, name: 'aws' };
    const { generation } = (await nodeService()).metadata;
    const annotations = async () => (await controller()).spec.template.metadata.annotations;
    await change({ credentials: { secret: 'aws' } });
    await expect.poll(async () => (await status()).missing.join()).toContain('aws');

    await cluster.client.create(secrets, {
      metadata,
      stringData: { key_id: 'a', access_key: 'b' },
    });
    await expect.poll(annotations).toBeDefined();
    const first = await annotations();
    await cluster.client.patch(secrets, metadata, { stringData: { access_key: 'c' } });
    await expect.poll(annotations).not.toEqual(first);
    await change({ replicas: 2 });
    expect((await nodeService()).metadata.generation).toBe(generation);
  });

  it('gives the SDK the proxy, and the CA bundle only once it is mounted', async () => {
    const proxy = { httpsProxy: 'http://proxy.example.com:3128', noProxy: '.corp' };
    await change({ proxy, trustedCA: { configMap: 'corp-ca' } });
    const before = pluginVariables(await controller());
    expect(before.HTTPS_PROXY).toBe(proxy.httpsProxy);
    expect(before.NO_PROXY).toMatch(/^\.corp,169\.254\./);
    expect(before).not.toHaveProperty('AWS_CA_BUNDLE');
    expect(containerOf(await controller(), 'csi-attacher').env).toBeUndefined();

    const data = { 'ca-bundle.crt': 'certificates' };
    await cluster.client.create(configMaps, { metadata: { namespace, name: 'corp-ca' }, data });
    const bundle = async () => pluginVariables(await controller()).AWS_CA_BUNDLE;
    await expect.poll(bundle).toBeDefined();
    const deployment = await controller();
    const mount = containerOf(deployment, 'ebs-plugin').volumeMounts.at(-1);
    const volume = deployment.spec.template.spec.volumes.find(({ name }) => name === mount.name);
    expect(await bundle()).toBe(`${mount.mountPath}/${volume.configMap.items[0].path}`);

    await change({ proxy: null, trustedCA: null });
    expect(Object.keys(pluginVariables(await controller())).join()).not.toMatch(/PROXY|BUNDLE/);
  });

  it('adds the snapshotter, its role and the class when the snapshot kinds appear', async () => {
    const [classes] = await installSnapshotKinds();
    await eventually(async () => containerOf(await controller(), 'csi-snapshotter'));
    await eventually(() => cluster.client.get(classes, { name: 'csi-aws-vsc' }));
    const binding = { name: 'ebs-csi-snapshotter-binding' };
    expect((await cluster.client.get(clusterRoleBindings, binding)).subjects).toMatchObject([
      { namespace, name: 'ebs-csi-controller-sa' },
    ]);
  });

  it('removes the driver with its resource', async () => {
    await uninstall();
    for (const kind of [deployments, daemonSets, storageClasses]) {
      expect((await cluster.client.list(kind)).items).toEqual([]);
    }
  });

  it.each([
    ['Helm', (kind, object) => cluster.client.create(kind, object, { fieldManager: 'helm' })],
    [
      'EKS',
      (kind, object) =>
        cluster.client.patch(kind, object.metadata, object, { type: 'apply', fieldManager: 'eks' }),
    ],
  ])('adopts workloads written as %s writes them, once told to', async (_, write) => {
    const { metadata, spec } = await write(deployments, chartWorkload('ebs-csi-controller'));
    await write(daemonSets, chartWorkload('ebs-csi-node'));
    await cluster.client.create(ebsDrivers, { metadata: instance });
    await expect.poll(conditions).toMatchObject({ Degraded: 'True' });
    expect((await controller()).spec).toEqual(spec);

    const annotations = { 'stowage.dev/accept-losses': 'true' };
    await cluster.client.patch(ebsDrivers, instance, { metadata: { annotations } });
    await change({ adopt: true, ec2Endpoint: 'https://ec2.example.com' });
    await expect.poll(conditions).toMatchObject(healthy);
    const adopted = await controller();
    expect([adopted.metadata.uid, adopted.spec.selector]).toEqual([metadata.uid, spec.selector]);
    expect(pluginVariables(adopted).AWS_EC2_ENDPOINT).toBe('https://ec2.example.com');
    expect(containerOf(await nodeService(), 'ebs-plugin').image).toContain('v1.64.0');
    await uninstall();
  });
});

async function uninstall() {
  await cluster.client.delete(ebsDrivers, instance);
  await expect.poll(async () => (await cluster.client.list(ebsDrivers)).items).toEqual([]);
  // No garbage collector runs here.
  for (const { metadata } of (await cluster.client.list(replicaSets)).items) {
    await cluster.client.delete(replicaSets, metadata);
  }
}

function chartWorkload(name) {
  const labels = {
    app: name,
    'app.kubernetes.io/name': 'aws-ebs-csi-driver',
    'app.kubernetes.io/instance': 'my-release',
  };
  const configMapKeyRef = { name: 'aws-meta', key: 'endpoint', optional: true };
  const env = [{ name: 'AWS_EC2_ENDPOINT', valueFrom: { configMapKeyRef } }];
  const containers = [{ name: 'ebs-plugin', image: 'example.com/ebs:old', env }];
  return {
    metadata: { namespace, name, labels },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  };
}

async function installSnapshotKinds() {
  const group = 'snapshot.storage.k8s.io';
  const kinds = [
    { kind: 'VolumeSnapshotClass', plural: 'volumesnapshotclasses' },
    { kind: 'VolumeSnapshotContent', plural: 'volumesnapshotcontents' },
    { kind: 'VolumeSnapshot', plural: 'volumesnapshots' },
  ];
  await cluster.installCrds(
    ...kinds.map((names) =>
      minimalCrd({ group, version: 'v1', ...names, namespaced: names.kind === 'VolumeSnapshot' }),
    ),
  );
  return kinds.map((names) =>
    defineResource({ group, version: 'v1', namespaced: false, ...names }),
  );
}
