// What a StorageDriver and the library's four controllers both promise.
// No controller manager runs here: the tests write each workload's status as it would.
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { useCluster } from '../../test/support/cluster.js';
import { useLibraryOperator, useStorageDriver } from '../../test/support/driver-contract.js';
import { plain, rollOut, storage, workload } from '../../test/support/drivers.js';
import { csiDrivers, daemonSets, deployments, events } from '../kube/resources.js';
import { persistentVolumes, serviceAccounts, storageClasses } from '../kube/resources.js';

const cluster = useCluster({ auditLog: true });
const DEFAULT = 'storageclass.kubernetes.io/is-default-class';

const runs = (name, container) =>
  workload('DaemonSet', name, {
    containers: [{ name: 'driver', image: '${DRIVER_IMAGE}', ...container }],
  });
// The server respells these quantities, which must not count as drift.
const resources = { requests: { cpu: 0.1, memory: '1024Mi' } };
const node = runs('node', { args: ['--v=${LOG_LEVEL}'], resources });
const controller = workload('Deployment', 'controller');
const account = plain('ServiceAccount', 'sa');

describe.each([
  ['a StorageDriver', useStorageDriver],
  ["the library's controllers", useLibraryOperator],
])('%s', (_, use) => {
  const newDriver = use(cluster);
  let client, driver;
  beforeEach(async () => {
    ({ client } = cluster);
    driver = await newDriver();
  });

  const csiDriver = (spec = {}) => storage('CSIDriver', driver.name, { spec });
  const storageClass = (rest) =>
    storage('StorageClass', driver.name, { provisioner: driver.name, ...rest });
  const whole = () => [node, controller, account, csiDriver(), storageClass()];
  const all = ['CSIDriver', 'DaemonSet', 'Deployment', 'ServiceAccount', 'StorageClass'];
  const liveNode = () => driver.find(daemonSets, 'node');
  const liveClass = () => driver.find(storageClasses, driver.name);
  const container = async () => (await liveNode())?.spec.template.spec.containers[0];
  const degraded = () => driver.says('Degraded');
  const blocked = () => driver.says('RemovalBlocked');

  /** The kinds of `whole` whose object exists. */
  async function existing() {
    const found = await Promise.all([
      driver.find(csiDrivers, driver.name),
      liveNode(),
      driver.find(deployments, 'controller'),
      driver.find(serviceAccounts, 'sa'),
      liveClass(),
    ]);
    return all.filter((_, index) => found[index]);
  }

  async function installWhole() {
    await driver.install(whole());
    await expect.poll(existing).toEqual(all);
  }

  /** Gives a function that deletes it. */
  async function createVolume() {
    const metadata = { name: driver.name };
    const csi = { driver: driver.name, volumeHandle: 'h' };
    const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, csi };
    await client.create(persistentVolumes, { metadata, spec });
    return async () => {
      await client.patch(persistentVolumes, metadata, { metadata: { finalizers: null } });
      await client.delete(persistentVolumes, metadata);
    };
  }

  it('creates its objects with Events and labels, and without owner references', async () => {
    await installWhole();
    const { metadata } = await liveNode();
    expect(metadata.labels['stowage.dev/owner']).toBe(driver.name);
    expect(metadata.ownerReferences).toBeUndefined();
    expect(await container()).toMatchObject({ image: 'disk:1', args: ['--v=2'] });
    const fieldSelector = `involvedObject.name=${driver.name}`;
    const reasons = async () =>
      (await client.list(events, { fieldSelector })).items.map(({ reason }) => reason).sort();
    await expect.poll(reasons).toEqual(all.map((kind) => `${kind}Created`));
  });

  it.each([
    ['is up', node, 'NodeServiceAvailable'],
    ['lacks an image', runs('node', { image: '${OTHER_IMAGE}' }), 'NodeServiceDegraded'],
  ])('writes nothing after a restart if the driver %s', async (_, daemonSet, type) => {
    await driver.install([daemonSet, ...whole().slice(1)]);
    await driver.handled({ logLevel: 'Debug' });
    await rollOut(client, driver.namespace);
    await expect.poll(driver.holding).toContain(type);
    await expect.poll(() => driver.says('Progressing')).toBe('');
    expect(await driver.restart()).toEqual([]);
  });

  it('is Progressing for a whole rollout, and not for a new node, also after a restart', async () => {
    async function reportPods(wanted, updated, available) {
      const { metadata } = await liveNode();
      const status = {
        observedGeneration: metadata.generation,
        desiredNumberScheduled: wanted,
        updatedNumberScheduled: updated,
        numberAvailable: available,
      };
      await client.patch(daemonSets, metadata, { status }, { subresource: 'status' });
    }
    await driver.install([node]);
    await expect.poll(driver.holding).toEqual(['NodeServiceProgressing']);
    await reportPods(3, 3, 3);
    await expect.poll(driver.holding).toEqual(['NodeServiceAvailable']);

    await driver.edit({ logLevel: 'Debug' });
    await expect.poll(driver.holding).toEqual(['NodeServiceAvailable', 'NodeServiceProgressing']);
    expect((await container()).args).toEqual(['--v=4']);
    expect(await driver.status()).toMatchObject({
      observedGeneration: 2,
      generations: [{ resource: 'daemonsets', name: 'node', lastGeneration: 2 }],
    });
    await reportPods(3, 1, 3);
    await expect.poll(() => driver.says('Progressing')).toMatch('its pods to be updated');
    await reportPods(3, 3, 3);
    await expect.poll(driver.holding).toEqual(['NodeServiceAvailable']);

    await reportPods(4, 3, 0);
    await driver.restart();
    expect(await driver.holding()).toEqual([]);
  });

  it('applies the rest when one object is refused, and degrades only its service', async () => {
    const bad = workload('Deployment', 'bad', { containers: null });
    await driver.install([bad, plain('ServiceAccount', 'Bad_'), account, node]);
    await expect.poll(degraded).toMatch(/containers/);
    await expect.poll(degraded).toMatch(/Bad_/);
    await expect.poll(existing).toEqual(['DaemonSet', 'ServiceAccount']);
    await expect
      .poll(driver.holding)
      .toEqual(['ControllerServiceDegraded', 'NodeServiceProgressing']);
  });

  it('repairs edits, additions, lost labels and deletion, but lets a restart stand', async () => {
    await driver.install([node]);
    await expect.poll(container).toBeDefined();
    const original = await container();
    const ref = { namespace: driver.namespace, name: 'node' };
    const patch = (body) =>
      client.patch(daemonSets, ref, body, { type: 'strategic', fieldManager: 'admin' });
    await cluster.controlPlane.kubectl(['-n', ref.namespace, 'rollout', 'restart', 'ds/node']);
    for (const change of [
      { image: 'other' },
      { env: [{ name: 'A', value: 'b' }] },
      { args: null },
    ]) {
      await patch({
        spec: { template: { spec: { containers: [{ name: 'driver', ...change }] } } },
      });
      await expect.poll(container).toEqual(original);
    }
    expect((await liveNode()).spec.template.metadata.annotations).toHaveProperty([
      'kubectl.kubernetes.io/restartedAt',
    ]);

    await patch({ metadata: { labels: null } });
    await expect
      .poll(async () => (await liveNode()).metadata.labels?.['stowage.dev/owner'])
      .toBe(driver.name);
    await client.delete(daemonSets, ref);
    await expect.poll(container).toEqual(original);
  });

  it('re-creates the CSIDriver of a driver in use, and leaves its pods alone', async () => {
    await driver.install([node, csiDriver()]);
    await expect.poll(existing).toEqual(['CSIDriver', 'DaemonSet']);
    const before = await liveNode();
    await createVolume();
    await driver.put([node, csiDriver({ attachRequired: false })]);
    await expect
      .poll(async () => (await driver.find(csiDrivers, driver.name))?.spec.attachRequired)
      .toBe(false);
    expect(await liveNode()).toEqual(before);
  });

  it('refuses to re-create a class until its finalizer is gone', async () => {
    const hold = (finalizers) =>
      client.patch(storageClasses, { name: driver.name }, { metadata: { finalizers } });
    await driver.install([storageClass()]);
    await expect.poll(liveClass).toBeDefined();
    const held = await hold(['example.com/hold']);
    await driver.put([storageClass({ parameters: { a: '1' } })]);
    await expect.poll(degraded).toMatch('has the finalizer example.com/hold');
    expect(await liveClass()).toEqual(held);
    await hold(null);
    await expect.poll(liveClass).toMatchObject({ parameters: { a: '1' } });
    await expect.poll(degraded).toBe('');
  });

  it('prunes a renamed workload, but only once its successor exists', async () => {
    await driver.install([node]);
    await expect.poll(liveNode).toBeDefined();
    await driver.put([runs('next', { imagePullPolicy: 'Maybe' })]);
    await expect.poll(degraded).toMatch('imagePullPolicy');
    expect(await liveNode()).toBeDefined();
    await driver.put([runs('next')]);
    await expect.poll(driver.status).toMatchObject({ generations: [{ name: 'next' }] });
    expect(await liveNode()).toBeUndefined();
  });

  it("leaves someone else's DaemonSet alone, until it is gone", async () => {
    const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
    const metadata = { namespace: driver.namespace, name: 'node', labels };
    const theirs = await client.create(daemonSets, { ...runs('node', { image: 'a' }), metadata });
    await driver.install([node]);
    await expect.poll(degraded).toMatch(`DaemonSet ${driver.namespace}/node belongs to Helm`);
    expect(await liveNode()).toEqual(theirs);
    await client.delete(daemonSets, metadata);
    await expect.poll(driver.holding).toEqual(['NodeServiceProgressing']);
  });

  it("takes over someone else's object with adopt", async () => {
    const metadata = { namespace: driver.namespace, name: 'sa' };
    const { uid } = (await client.create(serviceAccounts, { metadata })).metadata;
    await driver.install([account]);
    await expect.poll(degraded).toMatch('set adopt: true');
    await driver.adopt();
    await expect.poll(degraded).toBe('');
    expect((await driver.find(serviceAccounts, 'sa')).metadata).toMatchObject({
      uid,
      labels: { 'stowage.dev/owner': driver.name },
    });
  });

  it('neither prunes nor removes a driver in use, unless forced', async () => {
    const old = () => driver.find(daemonSets, 'old');
    await createVolume();
    await driver.install([runs('old')]);
    await expect.poll(old).toBeDefined();
    await driver.put(whole());
    await expect.poll(blocked).toMatch('/old waits: the driver is in use by PersistentVolume');
    await expect.poll(existing).toEqual(all);

    await driver.delete();
    await driver.handled({ logLevel: 'Debug' });
    expect(await blocked()).toMatch(/in use by PersistentVolume .*force-removal/);
    expect([await existing(), await old()]).toEqual([all, expect.anything()]);
    await driver.patch({ metadata: { annotations: { 'stowage.dev/force-removal': 'true' } } });
    await expect.poll(driver.exists).toBe(false);
    expect([await existing(), await old()]).toEqual([[], undefined]);
  });

  it('is Removed by itself once the last volume is gone, and comes back when Managed', async () => {
    const deleteVolume = await createVolume();
    await installWhole();
    await driver.edit({ managementState: 'Removed' });
    await expect.poll(blocked).toMatch('in use by PersistentVolume');
    expect(await existing()).toEqual(all);
    await deleteVolume();
    await expect.poll(existing).toEqual([]);
    await driver.edit({ managementState: 'Managed' });
    await expect.poll(existing).toEqual(all);
  });

  it('touches nothing while Unmanaged, also when deleted', async () => {
    await installWhole();
    const before = await liveNode();
    await driver.handled({ managementState: 'Unmanaged' });
    await client.delete(serviceAccounts, { namespace: driver.namespace, name: 'sa' });
    await driver.handled({ logLevel: 'Debug' });
    await driver.delete();
    await expect.poll(driver.exists).toBe(false);
    expect(await existing()).toEqual(all.filter((kind) => kind !== 'ServiceAccount'));
    expect(await liveNode()).toEqual(before);
  });

  it('follows storageClassState, also in use and for a class that is given a namespace', async () => {
    await createVolume();
    const metadata = { name: driver.name, namespace: 'stray' };
    await driver.install([storageClass({ metadata }), node], { storageClassState: 'Unmanaged' });
    await driver.handled({ logLevel: 'Debug' });
    expect(await liveClass()).toBeUndefined();
    await driver.edit({ storageClassState: 'Managed' });
    await expect.poll(liveClass).toBeDefined();
    const { uid } = (await liveClass()).metadata;
    await driver.handled({ logLevel: 'Normal' });
    await driver.handled({ storageClassState: 'Unmanaged' });
    expect((await liveClass()).metadata.uid).toBe(uid);
    await driver.edit({ storageClassState: 'Removed' });
    await expect.poll(existing).toEqual(['DaemonSet']);
    await driver.edit({ storageClassState: 'Managed' });
    await expect.poll(liveClass).toBeDefined();
  });

  describe('the default class', () => {
    const find = (name) => driver.find(storageClasses, name);
    const markOf = async (name) => (await find(name))?.metadata.annotations[DEFAULT];
    function defaultClass(name, rest) {
      onTestFinished(() => client.delete(storageClasses, { name }));
      return storageClass({ metadata: { name, annotations: { [DEFAULT]: 'true' } }, ...rest });
    }
    // Otherwise the operator would make the class again for the next test.
    const stopKeeping = () => driver.handled({ storageClassState: 'Unmanaged' });

    it('stays the default when it is renamed, and is kept until its replacement exists', async () => {
      await driver.install([defaultClass('before')]);
      await expect.poll(() => markOf('before')).toBe('true');
      await driver.put([defaultClass('after', { reclaimPolicy: 'Never' })]);
      await expect.poll(degraded).toMatch('reclaimPolicy');
      expect(await markOf('before')).toBe('true');
      await driver.put([defaultClass('after')]);
      await expect.poll(() => find('before')).toBeUndefined();
      expect(await markOf('after')).toBe('true');
      await stopKeeping();
    });

    it("leaves the place to someone else's default", async () => {
      await client.create(storageClasses, defaultClass('theirs'));
      await driver.install([defaultClass('ours')]);
      await expect.poll(() => markOf('ours')).toBe('false');
      expect(await markOf('theirs')).toBe('true');
      await stopKeeping();
    });
  });
});
