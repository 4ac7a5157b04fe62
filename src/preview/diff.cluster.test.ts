import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { readCase } from '../../test/support/ceph-cases.js';
import { cephCrds } from '../ceph/schema/kinds.js';
import { useCluster } from '../../test/support/cluster.js';
import { workload } from '../../test/support/drivers.js';
import { runStowage, startStowage } from '../../test/support/programs.js';
import { cephResources } from '../ceph/resources.js';
import { driverKinds } from '../drivers/manifests/kinds.js';
import { storageDriverCrd, storageDrivers } from '../drivers/storage-driver.js';
import { ebsDriverCrd, ebsDrivers } from '../ebs/ebs-driver.js';
import { growthPolicies } from '../growth/resources.js';
import { configMaps, daemonSets, pods, secrets, serviceAccounts } from '../kube/resources.js';
import { deployments, persistentVolumes } from '../kube/resources.js';
import { hashOf } from '../base/json.js';

const cluster = useCluster({ auditLog: true });
beforeAll(() =>
  Promise.all([storageDriverCrd, ebsDriverCrd, ...cephCrds].map((crd) => cluster.installCrds(crd))),
);

const kinds = [
  storageDrivers,
  ebsDrivers,
  ...cephResources,
  ...driverKinds.map((it) => it.resource),
];
const resourceOf = ({ kind }) => kinds.find((it) => it.kind === kind);
const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
const of = ({ apiVersion, kind }, metadata, rest) => ({ apiVersion, kind, metadata, ...rest });

/** Also checks that every request but a read was a dry run. */
async function diff(
  namespace,
  items = [],
  { kubeconfig = cluster.controlPlane.kubeconfig, env = {} } = {},
) {
  const { length } = await cluster.controlPlane.requests();
  const args = ['diff', '--kubeconfig', kubeconfig, '-n', namespace, '-f', '-'];
  const result = await runStowage(args, { input: listOf(items), env });
  const made = (await cluster.controlPlane.requests())
    .slice(length)
    .filter((it) => it.userAgent.startsWith('stowage'));
  expect(made).not.toEqual([]);
  expect(
    made.filter(
      ({ verb, uri }) => !['get', 'list', 'watch'].includes(verb) && !uri.includes('dryRun=All'),
    ),
  ).toEqual([]);
  return result;
}

test('a policy alone is previewed without the drivers of the cluster', async () => {
  const metadata = { name: 'elsewhere' };
  await cluster.client.create(storageDrivers, {
    metadata,
    spec: { manifests: { configMap: 'far' } },
  });
  onTestFinished(() => cluster.client.delete(storageDrivers, metadata));
  const policy = of(growthPolicies, { name: 'all' }, { spec: { limit: '1Ti' } });
  expect(await diff('default', [policy])).toMatchObject({ code: 0, stderr: '' });
  expect(await diff('default', [])).toMatchObject({ code: 2 });
});

test('a field that was patched into a driver stays, as it does under kubectl apply', async () => {
  const { client, controlPlane } = cluster;
  const [metadata, namespace] = [{ name: 'patched' }, await cluster.createNamespace()];
  const node = workload('DaemonSet', 'node', { containers: [{ name: 'a', image: 'a:1' }] });
  const inputs = [
    of(configMaps, { ...metadata, namespace }, { data: { node: JSON.stringify(node) } }),
    of(storageDrivers, metadata, { spec: { manifests: { configMap: metadata.name } } }),
  ];
  await controlPlane.kubectl(['apply', '-f', '-'], { input: listOf(inputs) });
  onTestFinished(() => client.delete(storageDrivers, metadata));
  expect((await diff(namespace, inputs)).stdout).not.toContain('OnDelete');
  await client.patch(storageDrivers, metadata, { spec: { rollout: { strategy: 'Staged' } } });
  expect((await diff(namespace, inputs)).stdout).toContain('type: OnDelete');
});

test('render equals what the operator applies, and diff follows it', async () => {
  const { client, controlPlane } = cluster;
  const namespace = await cluster.createNamespace();
  const labels = { app: 'node' };
  const pod = (image) => ({ metadata: { labels }, spec: { containers: [{ name: 'a', image }] } });
  const node = (image) =>
    of(
      daemonSets,
      { name: 'node' },
      { spec: { selector: { matchLabels: labels }, template: pod(image) } },
    );
  const disks = (type) => ({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'disks' },
    provisioner: 'disk',
    parameters: { type },
  });
  const manifests = (...items) =>
    of(configMaps, { name: 'disk', namespace }, { data: { 'a.json': listOf(items) } });
  const driver = (spec = {}) =>
    of(storageDrivers, { name: 'disk' }, { spec: { manifests: { configMap: 'disk' }, ...spec } });
  const inputs = [
    manifests(node('a:1'), disks('a'), of(serviceAccounts, { name: 'old' })),
    driver(),
    of(ebsDrivers, { name: 'cluster' }, { spec: {} }),
  ];
  const first = await diff(namespace, inputs);
  expect(first).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`# create DaemonSet ${namespace}/node`),
  });

  for (const object of inputs) await client.create(resourceOf(object), object);
  const operator = startStowage([
    'run',
    '--kubeconfig',
    controlPlane.kubeconfig,
    '-n',
    namespace,
    '--controllers=drivers,ebs',
  ]);
  const args = [
    'render',
    '-f',
    '-',
    '-n',
    namespace,
    '-o',
    'json',
    '--without',
    'VolumeSnapshotClass',
  ];
  const { items } = JSON.parse((await runStowage(args, { input: listOf(inputs) })).stdout);
  expect(items.length).toBeGreaterThan(10);
  for (const object of items) {
    // The server drops this one while its feature gate is off.
    delete object.spec?.nodeAllocatableUpdatePeriodSeconds;
    const live = () => client.find(resourceOf(object), object.metadata);
    await expect.poll(live).toMatchObject(object);
    if (object.spec?.template)
      expect((await live()).metadata.annotations['stowage.dev/applied-hash']).toBe(hashOf(object));
  }
  await expect
    .poll(async () => (await client.get(storageDrivers, { name: 'disk' })).status?.rollouts)
    .toHaveLength(1);
  await operator.stop();
  expect(await diff(namespace)).toMatchObject({ code: 0, stdout: '' });

  await client
    .create(serviceAccounts, { metadata: { namespace, name: 'default' } })
    .catch(() => undefined);
  await client.create(pods, { ...pod('a:1'), metadata: { namespace, name: 'node-x', labels } });
  await client.create(secrets, {
    metadata: { namespace, name: 'key' },
    stringData: { a: 'hunter2' },
  });
  const changed = await diff(namespace, [
    manifests(node('a:2'), disks('b')),
    driver({ rollOn: { secrets: ['key'] } }),
  ]);
  expect(changed.stdout).toMatch(/^- .*image: a:1\n\+ .*image: a:2$/m);
  expect(changed.stdout.match(/^# .*/gm)).toEqual([
    `# change DaemonSet ${namespace}/node; restarts its pods: node-x`,
    '# re-create StorageClass disks',
    `# prune ServiceAccount ${namespace}/old`,
  ]);
  expect(changed.stdout + changed.stderr).not.toMatch(/hunter2|aHVudGVyMg/);
  const newKey = of(secrets, { name: 'key' }, { stringData: { a: 'hunter3' } });
  expect(await diff(namespace, [driver({ rollOn: { secrets: ['key'] } }), newKey])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a change to it restarts pods'),
  });

  const emptied = manifests(node('a:2'));
  emptied.data['b.yaml'] = '';
  expect(await diff(namespace, [emptied])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/b\.yaml.*nothing is applied or pruned/),
  });

  // Only the live status still says that this workload is the driver's.
  const nodeService = { namespace, name: 'node' };
  const marks = { 'stowage.dev/owner': null, 'stowage.dev/claim': null };
  await client.patch(daemonSets, nodeService, { metadata: { labels: marks, annotations: marks } });
  const source = { csi: { driver: 'disk', volumeHandle: 'h' } };
  await client.create(persistentVolumes, {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, ...source },
  });
  const controller = { namespace: 'kube-system', name: 'ebs-csi-controller' };
  const { spec } = await client.get(deployments, controller);
  await client.create(serviceAccounts, { metadata: { ...controller, name: 'default' } });
  const metadata = { ...controller, name: 'ebs-x', labels: spec.selector.matchLabels };
  await client.create(pods, { ...pod('a:1'), metadata });
  const held = await diff(namespace, [
    manifests(node('a:1'), disks('a')),
    driver(),
    of(ebsDrivers, { name: 'cluster' }, { spec: { replicas: 1 } }),
  ]);
  expect([held.code, ...held.stdout.match(/^# .*/gm)]).toEqual([
    1,
    `# change DaemonSet ${namespace}/node`,
    `# prune ServiceAccount ${namespace}/old; held back: the driver is in use by PersistentVolume data`,
    '# change Deployment kube-system/ebs-csi-controller; stops 1 of its pods: ebs-x',
  ]);

  const { kubeconfig } = await controlPlane.createAccount({ namespace, name: 'nobody' });
  expect(await diff(namespace, [], { kubeconfig })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('could not read storagedrivers'),
  });
  await client.patch(storageDrivers, { name: 'disk' }, { spec: { managementState: 'Unmanaged' } });
  expect(await diff(namespace, [manifests(node('a:2'))])).toMatchObject({ code: 0, stdout: '' });
});

test('a Ceph takeover shows nothing but what is held, and a release the fields that it would remove', async () => {
  const { client } = cluster;
  const namespace = await cluster.createNamespace();
  const uids = new Map();
  const { applied, objects: recorded } = readCase('rbd-minimal', namespace);
  for (const { object } of applied[0]) {
    const made = await client.create(resourceOf(object), {
      ...object,
      metadata: { namespace, ...object.metadata },
    });
    uids.set(object.kind, made.metadata.uid);
  }
  // As ceph-csi-operator left them, under its name.
  for (const object of recorded.filter((it) => !it.apiVersion.startsWith('csi.ceph.io'))) {
    for (const owner of object.metadata.ownerReferences ?? []) owner.uid = uids.get(owner.kind);
    await client.create(resourceOf(object), object, { fieldManager: 'manager' });
  }
  const env = { CSI_SERVICE_ACCOUNT_PREFIX: '' };
  const quiet = await diff(namespace, [], { env });
  expect(quiet.stdout).toBe('');
  expect(quiet).toMatchObject({ code: 0 });

  const { metadata } = recorded.find(({ kind }) => kind === 'DaemonSet');
  const patch = { spec: { template: { spec: { nodeSelector: { by: 'hand' } } } } };
  await client.patch(daemonSets, metadata, patch, { fieldManager: 'kubectl-edit' });
  expect(await diff(namespace, [], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^# held: DaemonSet .* would remove nodeSelector\..*\n$/),
  });

  const { object: driver } = applied[0].find(({ object }) => object.kind === 'Driver');
  const annotations = { 'stowage.dev/release-holds': 'DaemonSet' };
  const released = { ...driver, metadata: { ...driver.metadata, annotations } };
  const { code, stdout } = await diff(namespace, [released], { env });
  expect(stdout.match(/^[-+] .*/gm)).toEqual(['-      nodeSelector:', '-        by: hand']);
  expect(code).toBe(1);
});
