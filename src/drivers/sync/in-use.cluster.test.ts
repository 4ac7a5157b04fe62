// Pruning and removal, and the guard that holds them back.
import { expect, it } from 'vitest';
import { plain, storage, useDrivers, workload } from '../../../test/support/drivers.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  namespaces,
  persistentVolumes,
  pods,
  serviceAccounts,
  services,
  storageClasses,
  volumeAttachments,
} from '../../kube/resources.js';
import { storageDrivers } from '../storage-driver.js';

const { cluster, newDriver, restartWithout, writes } = useDrivers();
const node = workload('DaemonSet', 'node');
const account = plain('ServiceAccount', 'sa');
const csiDriver = (name) => storage('CSIDriver', name, { spec: {} });
const classOf = ({ name }) => storage('StorageClass', name, { provisioner: name });
const blocked = async (driver) => (await driver.condition('RemovalBlocked'))?.message;

const volume = (name, source = { csi: { driver: name, volumeHandle: 'h' } }) => ({
  metadata: { name },
  spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, ...source },
});
async function use(resource, object) {
  const { client } = cluster;
  const { metadata } = await client.create(resource, object);
  return async () => {
    await client.patch(resource, metadata, { metadata: { finalizers: null } });
    await client.delete(resource, metadata);
  };
}

it('adds the finalizer first, applies in order, and deletes the workloads first', async () => {
  const driver = await newDriver();
  const before = (await writes()).length;
  await driver.install([
    classOf(driver),
    node,
    account,
    csiDriver(driver.name),
    plain('Namespace', driver.name),
  ]);
  await cluster.client.delete(storageDrivers, { name: driver.name });
  await expect.poll(driver.exists).toBe(false);
  const steps = async () =>
    (await writes())
      .slice(before)
      .filter(({ resource }) => resource !== 'events')
      .map(({ verb, resource, subresource }) => `${verb} ${subresource || resource}`);
  await expect
    .poll(steps)
    .toEqual([
      ...'storagedrivers namespaces serviceaccounts csidrivers daemonsets storageclasses status'
        .split(' ')
        .map((each) => `patch ${each}`),
      ...'daemonsets storageclasses csidrivers serviceaccounts'
        .split(' ')
        .map((each) => `delete ${each}`),
      'patch storagedrivers',
    ]);
  expect((await driver.find(namespaces, driver.name)).metadata.deletionTimestamp).toBeUndefined();
});

const attachment = ({ name }) => ({
  metadata: { name },
  spec: { attacher: name, nodeName: 'a', source: { persistentVolumeName: 'a' } },
});
const inline = ({ name, namespace }) => ({
  metadata: { name, namespace },
  spec: {
    containers: [{ name: 'a', image: 'a' }],
    volumes: [{ name: 'a', csi: { driver: name } }],
  },
});
it.each([
  ['a volume', persistentVolumes, ({ name }) => volume(name)],
  ["a volume of the manifests' CSIDriver", persistentVolumes, ({ name }) => volume(`${name}.csi`)],
  [
    'a migrated volume',
    persistentVolumes,
    ({ name }) => volume(name, { awsElasticBlockStore: { volumeID: 'vol-1' } }),
    'ebs.csi.aws.com',
  ],
  ['an attachment', volumeAttachments, attachment],
  ['an inline volume', pods, inline],
])(
  'keeps a deleted driver running for %s, and then goes by itself',
  async (_, resource, make, name = undefined) => {
    const { client } = cluster;
    const driver = await newDriver(name);
    await client.create(serviceAccounts, {
      metadata: { namespace: driver.namespace, name: 'default' },
    });
    await driver.install([node, csiDriver(`${driver.name}.csi`)]);
    const end = await use(resource, make(driver));
    await client.delete(storageDrivers, { name: driver.name });
    await expect
      .poll(() => blocked(driver))
      .toMatch(new RegExp(`in use by ${resource.kind} .*force-removal`));
    await client.delete(daemonSets, { namespace: driver.namespace, name: 'node' });
    await expect.poll(() => driver.find(daemonSets, 'node')).toBeDefined();
    await end();
    await expect.poll(driver.exists).toBe(false);
    expect(await driver.find(daemonSets, 'node')).toBeUndefined();
  },
);

it('takes a failed read for a use, until removal is forced', async () => {
  const driver = await newDriver();
  await driver.install([node]);
  await restartWithout('volumeattachments');
  await cluster.client.delete(configMaps, driver.manifests);
  await cluster.client.delete(storageDrivers, { name: driver.name });
  await expect.poll(() => blocked(driver)).toMatch('volumeattachments cannot be listed');
  expect(await driver.find(daemonSets, 'node')).toBeDefined();
  await driver.force();
  await expect.poll(driver.exists).toBe(false);
  expect(await driver.find(daemonSets, 'node')).toBeUndefined();
});

it('stays Removed when a volume appears, and comes back when Managed', async () => {
  const driver = await newDriver();
  await driver.install([node, classOf(driver)], { logLevel: 'Normal' });
  await driver.edit({ managementState: 'Removed', storageClassState: 'Unmanaged' });
  expect(await driver.condition('Available')).toMatchObject({ status: 'False', reason: 'Removed' });
  expect(await driver.find(storageClasses, driver.name)).toBeDefined();
  await use(persistentVolumes, volume(driver.name));
  await driver.edit({ logLevel: 'Debug' });
  expect(await driver.find(daemonSets, 'node')).toBeUndefined();

  await driver.edit({ managementState: 'Managed' });
  await driver.edit({ managementState: 'Removed' });
  expect(await driver.condition('Progressing')).toMatchObject({ status: 'True', reason: 'InUse' });
  expect(await driver.find(daemonSets, 'node')).toBeDefined();
});

it('does not install a removed driver again while the removal of its class waits', async () => {
  const driver = await newDriver();
  await driver.install([node, classOf(driver)]);
  await driver.edit({ managementState: 'Removed', storageClassState: 'Unmanaged' });
  await use(persistentVolumes, volume(driver.name));
  await driver.edit({ storageClassState: 'Managed' });
  expect(await blocked(driver)).toMatch('in use by PersistentVolume');
  expect(await driver.find(daemonSets, 'node')).toBeUndefined();
});

it('prunes what leaves the manifests, but not while they cannot be read', async () => {
  const driver = await newDriver();
  const failure = async () => (await driver.condition('Degraded')).message;
  await driver.install([node, account]);
  await driver.putData({ all: 'a: b: c' });
  await expect.poll(failure).toMatch('not valid YAML');
  await cluster.client.delete(configMaps, driver.manifests);
  await expect.poll(failure).toMatch('does not exist');
  expect(await driver.find(serviceAccounts, 'sa')).toBeDefined();
  await driver.put([node]);
  await expect.poll(() => driver.find(serviceAccounts, 'sa')).toBeUndefined();
  expect(await driver.find(daemonSets, 'node')).toBeDefined();
});

it('keeps what a driver in use needs when all of it leaves the manifests', async () => {
  const driver = await newDriver();
  const other = `${driver.name}.csi`;
  await driver.install([node, account, csiDriver(other), classOf(driver)]);
  await driver.rollOut();
  const end = await use(persistentVolumes, volume(other));
  await driver.put([{ ...account, metadata: { name: 'another' } }]);
  await expect.poll(driver.holding).toBe('Available RemovalBlocked');
  expect(await blocked(driver)).toMatch(/DaemonSet.*CSIDriver.*ServiceAccount/);
  expect(await driver.find(storageClasses, driver.name)).toBeUndefined();
  await end();
  await expect.poll(() => driver.find(csiDrivers, other)).toBeUndefined();
  await expect.poll(driver.holding).toBe('Available');
});

it('announces the old copy after a move, and keeps it until there is a new one', async () => {
  const driver = await newDriver();
  await driver.install([node, account]);
  await driver.edit({ namespace: driver.name });
  expect(await driver.find(daemonSets, 'node')).toBeDefined();

  await use(persistentVolumes, volume(driver.name));
  await cluster.createNamespace(driver.name);
  await expect
    .poll(() => driver.condition('Degraded'))
    .toMatchObject({
      reason: 'OldCopyRunning',
      message: expect.stringContaining(`DaemonSet ${driver.namespace}/node`),
    });
  await driver.force();
  await expect.poll(driver.holding).toBe('Progressing');
  expect(await driver.find(daemonSets, 'node')).toBeUndefined();
  expect((await driver.status()).generations).toMatchObject([{ namespace: driver.name }]);
});

it('keeps a Service that alone leaves the manifests of a driver in use', async () => {
  const driver = await newDriver();
  const service = { ...plain('Service', 'api'), spec: { ports: [{ port: 80 }] } };
  await driver.install([node, service]);
  const end = await use(persistentVolumes, volume(driver.name));
  await driver.put([node]);
  await expect.poll(() => blocked(driver)).toMatch(`Service ${driver.namespace}/api`);
  expect(await driver.find(services, 'api')).toBeDefined();
  await end();
  await expect.poll(() => driver.find(services, 'api')).toBeUndefined();
});

it('keeps the old account of a workload whose update is refused', async () => {
  const driver = await newDriver();
  await driver.install([node, account]);
  const renamed = plain('ServiceAccount', 'renamed');
  await driver.put([{ ...node, spec: { ...node.spec, minReadySeconds: -1 } }, renamed]);
  await expect
    .poll(async () => (await driver.condition('Degraded')).message)
    .toMatch('minReadySeconds');
  expect(await driver.find(serviceAccounts, 'sa')).toBeDefined();
  await driver.put([node, renamed]);
  await expect.poll(() => driver.find(serviceAccounts, 'sa')).toBeUndefined();
});
