import { expect, it } from 'vitest';
import {
  plain,
  sharedManifests,
  storage,
  useDrivers,
  workload,
} from '../../../test/support/drivers.js';
import { version } from '../../base/version.js';
import { defineResource } from '../../kube/resource.js';
import {
  configMaps,
  daemonSets,
  deployments,
  secrets,
  serviceAccounts,
  storageClasses,
} from '../../kube/resources.js';
import { minimalCrd } from '../../testing/minimal-crd.js';

const { cluster, newDriver, restartWithout, start, stop, writes } = useDrivers();
const node = workload('DaemonSet', 'node');
const controller = workload('Deployment', 'controller');

it('sums up both services, and sets the versions only once rolled out', async () => {
  const driver = await newDriver();
  await driver.install([node, controller]);
  await driver.rollOut([daemonSets]);
  await expect
    .poll(() => driver.condition('NodeServiceAvailable'))
    .toMatchObject({ status: 'True' });
  expect(await driver.holding()).toBe('Progressing');
  expect(await driver.status()).not.toHaveProperty('driverVersion');
  await driver.rollOut();
  await expect.poll(driver.holding).toBe('Available');
  expect(await driver.status()).toMatchObject({
    driverVersion: '1',
    operatorVersion: version,
    readyReplicas: 2,
  });

  await driver.edit({ values: { DRIVER_IMAGE: 'disk:2' } });
  expect(await driver.holding()).toBe('Available Progressing');
  expect((await driver.status()).driverVersion).toBe('1');
  await driver.rollOut();
  await expect.poll(driver.status).toMatchObject({ driverVersion: '2' });
});

it('does not let kubectl wait pass on a stale generation', async () => {
  const driver = await newDriver();
  const kubectl = (line) => cluster.controlPlane.kubectl(line.split(' '));
  const wait = () =>
    kubectl(`wait storagedriver/${driver.name} --for=condition=Available --timeout=0`);
  await driver.install([plain('ServiceAccount', 'only')]);
  expect((await wait()).stdout).toMatch('condition met');
  await stop();
  await kubectl(`patch storagedriver/${driver.name} --type=merge -p {"spec":{"logLevel":"Debug"}}`);
  expect((await wait()).stderr).toMatch('condition not met');
});

it.each([
  ['StatefulSet', 'ControllerServiceAvailable'],
  ['DaemonSet', 'NodeServiceAvailable'],
])('judges a driver with only a %s by that', async (kind, type) => {
  const driver = await newDriver();
  await driver.install([workload(kind, 'only')]);
  expect(await driver.holding()).toBe('Progressing');
  await driver.rollOut();
  await expect.poll(driver.holding).toBe('Available');
  const types = (await driver.status()).conditions.map((each) => each.type);
  expect(types.filter((each) => each.endsWith('ServiceAvailable'))).toEqual([type]);
});

it("A workload's ServiceAccount, Secret or ConfigMap does not exist: the status names it", async () => {
  const driver = await newDriver();
  const { namespace } = driver;
  const volumes = [
    { name: 'a', secret: { secretName: 'tls' } },
    { name: 'b', configMap: { name: 'settings' } },
    { name: 'c', configMap: { name: 'spare', optional: true } },
  ];
  await driver.install([workload('DaemonSet', 'node', { serviceAccountName: 'sa', volumes })]);
  const missing = [
    `ConfigMap ${namespace}/settings`,
    `Secret ${namespace}/tls`,
    `ServiceAccount ${namespace}/sa`,
  ];
  expect((await driver.status()).missing).toEqual(missing);
  expect((await driver.condition('Available')).message).toMatch(missing.join(', '));
  expect(await driver.holding()).toBe('Progressing');
  expect(await driver.find(daemonSets, 'node')).toBeDefined();

  await cluster.client.create(secrets, { metadata: { namespace, name: 'tls' } });
  await cluster.client.create(configMaps, { metadata: { namespace, name: 'settings' } });
  await cluster.client.create(serviceAccounts, { metadata: { namespace, name: 'sa' } });
  await expect.poll(driver.status).not.toHaveProperty('missing');
});

it('A setting does not apply to this driver type: accepted, and named as ignored', async () => {
  const driver = await newDriver();
  await driver.install([node], { proxy: { httpProxy: 'http://proxy.example' } });
  expect((await driver.status()).ignoredSettings).toEqual(['proxy']);
  expect((await driver.condition('Available')).message).toMatch(/Ignored.*: proxy/);

  await driver.put([
    workload('DaemonSet', 'node', {}, { 'config.openshift.io/inject-proxy': 'driver' }),
  ]);
  await expect.poll(driver.status).not.toHaveProperty('ignoredSettings');
  expect((await driver.find(daemonSets, 'node')).spec.template.spec.containers[0].env).toEqual([
    { name: 'HTTP_PROXY', value: 'http://proxy.example' },
  ]);
});

it('A referenced ConfigMap is created after the driver: picked up; its loss rolls nothing', async () => {
  const { client } = cluster;
  const driver = await newDriver();
  const ca = { namespace: driver.namespace, name: 'ca' };
  const creds = { namespace: driver.namespace, name: 'creds' };
  const live = () => driver.find(daemonSets, 'node');
  const generation = async () => (await live()).metadata.generation;
  await client.create(secrets, { metadata: creds, stringData: { key: 'one' } });
  await driver.install(
    [workload('DaemonSet', 'node', {}, { 'config.openshift.io/inject-proxy-cabundle': 'driver' })],
    { trustedCA: { configMap: 'ca' }, rollOn: { secrets: ['creds'] } },
  );
  await client.create(configMaps, { metadata: ca, data: { 'ca-bundle.crt': 'pem' } });
  await expect.poll(generation).toBe(2);
  expect((await live()).spec.template.spec.volumes).toMatchObject([{ configMap: { name: 'ca' } }]);
  await client.patch(secrets, creds, { stringData: { key: 'two' } });
  await expect.poll(generation).toBe(3);

  await client.delete(secrets, creds);
  await client.delete(configMaps, ca);
  await expect.poll(async () => (await driver.status()).missing).toHaveLength(2);
  expect(await generation()).toBe(3);
});

it('rolls nothing while a watched Secret cannot be read, and applies the rest', async () => {
  const driver = await newDriver();
  await cluster.client.create(secrets, {
    metadata: { namespace: driver.namespace, name: 'creds' },
  });
  await driver.install([node], { rollOn: { secrets: ['creds'] } });
  const before = await driver.find(daemonSets, 'node');
  await restartWithout('secrets');
  await driver.put([node, controller]);
  await expect.poll(() => driver.find(deployments, 'controller')).toBeDefined();
  await expect
    .poll(async () => (await driver.condition('Degraded')).message)
    .toMatch('creds cannot be read');
  expect(await driver.status()).not.toHaveProperty('missing');
  expect(await driver.find(daemonSets, 'node')).toEqual(before);
});

it('hashes a ConfigMap of the manifests before the first pod starts', async () => {
  const driver = await newDriver();
  await driver.install([node, plain('ConfigMap', 'own')], { rollOn: { configMaps: ['own'] } });
  const { metadata, spec } = await driver.find(daemonSets, 'node');
  expect(spec.template.metadata.annotations).toHaveProperty(['stowage.dev/configmap-own']);
  expect(metadata.generation).toBe(1);
});

it('A chart fills in every field: unset stays unset', async () => {
  const driver = await newDriver();
  const empty = { proxy: { httpProxy: '', noProxy: '' }, rollOn: { secrets: [] }, values: {} };
  await driver.install([
    workload('Deployment', 'c', {}, { 'config.openshift.io/inject-proxy': 'driver' }),
  ]);
  const before = await driver.find(deployments, 'c');
  await driver.edit({
    ...empty,
    adopt: false,
    managementState: 'Managed',
    storageClassState: 'Managed',
  });
  expect(await driver.find(deployments, 'c')).toEqual(before);
});

it('is Degraded and prunes nothing when the manifests, or one key of them, are emptied', async () => {
  const driver = await newDriver();
  const ofClass = storage('StorageClass', driver.name, { provisioner: driver.name });
  const whole = { class: JSON.stringify(ofClass), node: JSON.stringify(node) };
  const uids = async () => [
    (await driver.find(storageClasses, driver.name))?.metadata.uid,
    (await driver.find(daemonSets, 'node'))?.metadata.uid,
  ];
  const degraded = () => driver.condition('Degraded');
  // A key that never held anything does no harm.
  await driver.putData({ ...whole, unused: '# Snapshots are off.' });
  await driver.create();
  expect(await degraded()).toMatchObject({ status: 'False' });
  const before = await uids();
  expect(before).not.toContain(undefined);

  const empties = [
    '',
    '\uFEFF# Source: a.yaml\r\n',
    '---\n---\n',
    'apiVersion: v1\nkind: List\nitems: []',
  ];
  for (const [data, message] of [
    [{}, /the manifests hold no objects/],
    ...empties.flatMap((empty) => [
      [{ class: empty, node: empty }, /the manifests hold no objects/],
      [{ ...whole, class: empty }, /key class\).*remove the key to prune StorageClass disk-/],
    ]),
    [{ ...whole, node: '' }, /key node\).*remove the key to prune DaemonSet /],
  ]) {
    await driver.putData(data);
    await expect
      .poll(degraded)
      .toMatchObject({ status: 'True', message: expect.stringMatching(message) });
    expect(await uids()).toEqual(before);
  }

  await driver.putData({ node: whole.node });
  await expect.poll(degraded).toMatchObject({ status: 'False' });
  expect(await uids()).toEqual([undefined, before[1]]);
});

it('removes its classes when it is told to, though a key of the manifests holds nothing', async () => {
  const driver = await newDriver();
  const ofClass = storage('StorageClass', driver.name, { provisioner: driver.name });
  await driver.putData({ class: JSON.stringify(ofClass), unused: '# Snapshots are off.' });
  await driver.create();
  expect(await driver.find(storageClasses, driver.name)).toBeDefined();
  await driver.edit({ storageClassState: 'Removed' });
  expect(await driver.condition('Degraded')).toMatchObject({ status: 'False' });
  expect(await driver.find(storageClasses, driver.name)).toBeUndefined();
});

it.for(['smb', 'hostpath'])(
  'applies the manifests of %s unchanged, and settles',
  async (which, { skip }) => {
    const files = sharedManifests(which, { skip });
    const data = Object.fromEntries(files.map(({ name, content }) => [name, String(content)]));
    const names =
      Object.values(data)
        .join()
        .match(/(?<=\$\{)(\w+_IMAGE|TLS_\w+)/g) ?? [];
    const driver = await newDriver(`${which}.csi.k8s.io`);
    await driver.putData(data);
    await driver.create({ values: Object.fromEntries(names.map((name) => [name, 'example:7'])) });
    expect(await driver.condition('Degraded')).toMatchObject({ status: 'False', message: '' });
    expect(await driver.status()).toMatchObject({
      skippedKinds: [
        expect.stringMatching(which === 'smb' ? 'ServiceMonitor' : 'VolumeSnapshotClass'),
      ],
    });

    await stop();
    const before = (await writes()).length;
    // Listed last, so its turn comes after the other's, which a stop lets finish.
    const sentinel = await newDriver(`z-${which}`);
    const created = sentinel.create();
    start();
    await created;
    await stop();
    const after = (await writes()).slice(before);
    expect(after.filter(({ name }) => !name.startsWith('z-'))).toEqual([]);
  },
);

it('applies a skipped kind when it appears', async () => {
  const [group, kind, plural] = ['monitoring.coreos.com', 'ServiceMonitor', 'servicemonitors'];
  const driver = await newDriver();
  await driver.install([{ ...plain(kind, 'metrics'), apiVersion: `${group}/v1` }, node]);
  expect((await driver.condition('Available')).message).toMatch(/Skipped.*ServiceMonitor/);
  const monitors = defineResource({ group, version: 'v1', kind, plural, namespaced: true });
  await cluster.installCrds(minimalCrd(monitors));
  await expect.poll(driver.status).not.toHaveProperty('skippedKinds');
  expect(await driver.find(monitors, 'metrics')).toBeDefined();
});
