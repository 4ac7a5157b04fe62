// Kubernetes' own controllers make the pods. Kubelets are simulated; test/node has real ones.
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  CEPH_NAMESPACE,
  createCephAccount,
  installCephCrds,
  releasedCrds,
} from '../../../test/support/ceph.js';
import { background, testRuntime } from '../../../test/support/cluster.js';
import { dropDrivers, plain, workload } from '../../../test/support/drivers.js';
import { CRASHING } from '../../../test/support/pod-statuses.js';
import { imageOf, simulateNodes, useStagedDrivers } from '../../../test/support/rollouts.js';
import { notesOf } from '../../ceph/driver/notes.js';
import { DriverReconciler } from '../../ceph/driver/reconciler.js';
import { cephOperatorRules } from '../../ceph/rbac/operator.js';
import { cephDrivers } from '../../ceph/resources.js';
import { ebsDriverCrd, ebsDrivers } from '../../ebs/ebs-driver.js';
import { EbsOperator } from '../../ebs/operator.js';
import { ebsClusterRules } from '../../ebs/rbac.js';
import * as kinds from '../../kube/resources.js';
import { StorageDriverController } from '../storage-driver-controller.js';
import { storageDrivers } from '../storage-driver.js';
import { ACCEPT_LOSSES } from '../sync/state.js';
import { CORDONED_BY, PAUSED, RETRY, ROLLOUT } from './marks.js';

const { cluster, install } = useStagedDrivers();
const { configMaps, daemonSets, deployments, nodes, pods, roles } = kinds;
const STATUS = { subresource: 'status' };
const MINUTE = 60_000;
const at = (node, step) => ({ batch: [{ node, step }] });
const nodeNamed = (name) => cluster.client.get(nodes, { name });
const isCordoned = async (name) => (await nodeNamed(name)).spec.unschedulable === true;
const writesOf = async (driver) =>
  (await driver.requests()).filter(
    ({ verb, resource }) => !['get', 'list', 'watch'].includes(verb) && resource !== 'events',
  );

/** Each version has settings and a right of its own, and a ConfigMap that the next one drops. */
const versioned = (image) => [
  plain('ConfigMap', 'settings', { data: { image } }),
  plain('ConfigMap', image.replace(':', '-')),
  {
    ...plain('Role', 'node', { rules: [{ apiGroups: [''], resources: [image], verbs: ['get'] }] }),
    apiVersion: 'rbac.authorization.k8s.io/v1',
  },
];
const rightsOf = async (driver) =>
  (await driver.find(roles, 'node')).rules.flatMap((it) => it.resources);

describe('a good version', () => {
  test('reaches a canary, then the controller, then growing batches, and then rests', async () => {
    const names = [...'abcdefgh'];
    const rollout = { soak: '2m', maxUnavailable: '50%', probe: {} };
    const driver = await install({ nodes: names, rollout, objects: versioned });
    const { world } = driver;
    const soaking = (batch) => ({ batch: [...batch].map((node) => ({ node, step: 'Soaking' })) });
    await driver.upgrade('disk:2');
    await driver.reaches({ phase: 'Canary', ...soaking('a'), nodes: 8, updatedNodes: 1 });
    expect(await driver.condition('Progressing')).toMatchObject({
      status: 'True',
      reason: 'Canary',
    });
    expect(await driver.imageIn(deployments, 'controller')).toBe('disk:1');
    expect(await rightsOf(driver)).toEqual(['disk:2', 'disk:1']);

    await driver.elapse(2 * MINUTE);
    await expect.poll(() => driver.imageIn(deployments, 'controller')).toBe('disk:2');
    expect(world.started).toEqual(['a disk:2']);
    await expect.poll(driver.controllerStep).toBe('Soaking');
    for (const batch of ['bc', 'defg', 'h']) {
      await driver.elapse(2 * MINUTE);
      await driver.reaches({ phase: 'Batches', ...soaking(batch) });
      expect(await driver.find(configMaps, 'disk-1')).toBeDefined();
    }
    await driver.elapse(2 * MINUTE);
    await expect.poll(() => driver.condition('Progressing')).toMatchObject({ status: 'False' });
    expect(await driver.status()).toMatchObject({
      driverVersion: '2',
      rollout: { phase: 'Complete', updatedNodes: 8 },
    });
    expect(world.started.toSorted()).toEqual(names.map((it) => `${it} disk:2`));
    expect(await driver.find(configMaps, 'disk-1')).toBeUndefined();
    expect(await rightsOf(driver)).toEqual(['disk:2']);
    await expect.poll(world.probes).toEqual([]);

    await expect.poll(async () => (await driver.status()).readyReplicas).toBe(9);
    await driver.stop();
    const before = (await writesOf(driver)).length;
    driver.start();
    await driver.annotate({ [PAUSED]: 'true' });
    await driver.reaches({ phase: 'Complete', isPaused: true });
    expect((await writesOf(driver)).slice(before).map((it) => it.subresource)).toEqual(['status']);
  });

  test('leaves the nodes that were unhealthy out of the evidence, and one that is away until it is back', async () => {
    const driver = await install();
    const { world } = driver;
    await world.setReady('a', false);
    await cluster.client.patch(pods, world.pluginOn('b').metadata, { status: CRASHING }, STATUS);
    await expect.poll(async () => (await driver.status()).readyReplicas).toBe(4);
    await driver.upgrade('disk:2');
    await driver.reaches({ phase: 'Complete', updatedNodes: 3, skippedNodes: 1 });
    expect(world.started).toEqual(['c disk:2', 'b disk:2', 'd disk:2']);
    await world.setReady('a', true);
    await driver.reaches({ phase: 'Complete', updatedNodes: 4 });
  });

  test.for([
    ['whose taint would keep the new one away', 'maintenance', []],
    ['that an autoscaler is removing', 'ToBeDeletedByClusterAutoscaler', [{ operator: 'Exists' }]],
  ])('takes no plugin from a node %s', async ([, key, tolerations]) => {
    const driver = await install({ nodes: ['a', 'b'] });
    const taint = (taints) => cluster.client.patch(nodes, { name: 'a' }, { spec: { taints } });
    await taint([{ key, effect: 'NoSchedule' }]);
    await driver.upgrade('disk:2', { pod: { tolerations } });
    await driver.reaches({ phase: 'Complete', skippedNodes: 1 });
    expect(driver.world.started).toEqual(['b disk:2']);
    await taint(null);
    await expect.poll(driver.world.images).toEqual(['disk:2', 'disk:2']);
  });

  test('waits while it is paused, before and in the middle', async () => {
    const driver = await install({ rollout: { soak: '2m' } });
    await driver.annotate({ [PAUSED]: 'true' });
    await driver.upgrade('disk:2', { controller: 'disk:1' });
    await driver.reaches({ phase: 'Pending', isPaused: true });
    expect(await driver.imageIn(daemonSets, 'node')).toBe('disk:1');
    await driver.annotate({ [PAUSED]: null });
    await driver.reaches(at('a', 'Soaking'));
    await driver.annotate({ [PAUSED]: 'true' });
    await driver.reaches({ isPaused: true });
    await driver.elapse(2 * MINUTE);
    await expect.poll(async () => (await driver.rollout()).batch).toBeUndefined();
    expect(await driver.condition('Progressing')).toMatchObject({
      status: 'True',
      reason: 'Paused',
    });
    expect(driver.world.started).toEqual(['a disk:2']);
    await driver.annotate({ [PAUSED]: null });
    await driver.reaches({ phase: 'Batches', ...at('b', 'Soaking') });
  });

  test('takes the same path for kubectl rollout restart, and for a Secret', async () => {
    const driver = await install({ nodes: ['a', 'b'] });
    const { world, name } = driver;
    const secret = { namespace: name, name: 'key' };
    await driver.edit({ spec: { rollOn: { secrets: ['key'] } } });
    await driver.reaches({ phase: 'Complete' });
    for (const change of [
      () => cluster.controlPlane.kubectl(['rollout', 'restart', 'daemonset/node', '-n', name]),
      () => cluster.client.create(kinds.secrets, { metadata: secret, stringData: { a: 'b' } }),
    ]) {
      world.started.length = 0;
      world.hold('a');
      await change();
      await driver.reaches({ phase: 'Canary', ...at('a', 'Restarting') });
      world.release('a');
      await driver.reaches({ phase: 'Complete' });
      expect(world.started).toEqual(['a disk:1', 'b disk:1']);
    }
  });

  test('restarts no pod when staging is turned off and on, and leaves no record', async () => {
    const driver = await install({ nodes: ['a'] });
    const record = { namespace: 'stowage', name: `stowage-rollout-storagedriver-${driver.name}` };
    const strategy = async () => (await driver.find(daemonSets, 'node')).spec.updateStrategy.type;
    await driver.stop();
    await driver.edit({ spec: { rollout: null } });
    driver.start();
    await expect.poll(strategy).toBe('RollingUpdate');
    await expect.poll(driver.rollout).toBeUndefined();
    expect(await cluster.client.find(configMaps, record)).toBeUndefined();
    await driver.edit({ spec: { rollout: { strategy: 'Staged' } } });
    await driver.reaches({ phase: 'Complete' });
    expect([await strategy(), driver.world.started]).toEqual(['OnDelete', []]);
  });
});

describe('a bad version', () => {
  test.for([
    ['disk:crash', undefined, /container driver restarted: Error, exit code 2: no such flag$/],
    ['disk:hang', 'Restarting', /is not Ready, after 10m$/],
    ['disk:unregistered', 'Restarting', /not registered in the CSINode, after 10m$/],
    ['disk:sleep', 'Probing', /^a probe did not mount a volume within 10m$/],
  ])('%s stops at the canary, and a new leader rolls it back', async ([image, step, cause]) => {
    const driver = await install({ rollout: { probe: {} }, objects: versioned });
    const { world } = driver;
    const { spec } = await driver.upgrade(image);
    await expect.poll(() => world.started[0]).toBe(`a ${image}`);
    await driver.stop();
    driver.start();
    if (step) {
      await driver.annotate({ [PAUSED]: 'true' });
      await driver.reaches({ ...at('a', step), isPaused: true });
      await driver.elapse(10 * MINUTE);
    }
    await driver.reaches({
      phase: 'RolledBack',
      failure: { node: 'a', cause: expect.stringMatching(cause) },
    });
    expect(world.started).toEqual([`a ${image}`, 'a disk:1']);
    expect(await driver.imageIn(daemonSets, 'node')).toBe('disk:1');
    expect(
      (await driver.find(deployments, 'controller')).spec.template.spec.containers[0].image,
    ).toBe('disk:1');
    expect((await driver.find(configMaps, 'settings')).data).toEqual({ image: 'disk:1' });
    expect(await rightsOf(driver)).toEqual(['disk:1']);
    expect(await driver.condition('Degraded')).toMatchObject({
      status: 'True',
      reason: 'RolloutFailed',
    });
    expect(await driver.condition('Progressing')).toMatchObject({ status: 'True' });
    expect(await driver.get()).toMatchObject({ spec, status: { driverVersion: '1' } });
    await expect.poll(world.probes).toEqual([]);
  });

  test('is tried again only when asked, and the old one can be applied without a restart', async () => {
    const driver = await install();
    const { world } = driver;
    await driver.upgrade('disk:crash');
    await driver.reaches({ phase: 'RolledBack' });
    await driver.stop();
    driver.start();
    await driver.annotate({ [PAUSED]: 'true' });
    await driver.reaches({ phase: 'RolledBack', isPaused: true });
    await driver.annotate({ [PAUSED]: null, [RETRY]: 'again' });
    await driver.reaches({ phase: 'RolledBack', observedRetry: 'again' });
    await driver.upgrade('disk:1');
    await driver.reaches({ phase: 'Complete' });
    expect(world.started).toEqual(['a disk:crash', 'a disk:1', 'a disk:crash', 'a disk:1']);
    expect(await driver.condition('Degraded')).toMatchObject({ status: 'False' });
    const { items } = await cluster.client.list(pods, {
      namespace: driver.name,
      labelSelector: 'app=controller',
    });
    expect(items.map(({ metadata }) => metadata.labels['pod-template-hash'])).toHaveLength(1);
  });

  test('that fails in a later batch leaves every node, and the controller', async () => {
    const driver = await install({ rollout: { probe: {} } });
    const { world } = driver;
    world.canMount = (node, image) => node !== 'c' || image === 'disk:1';
    await driver.upgrade('disk:2');
    await driver.reaches(at('c', 'Probing'));
    await driver.elapse(10 * MINUTE);
    await driver.reaches({ phase: 'RolledBack', failure: { node: 'c' } });
    expect(world.started.map((it) => it.replace(' disk:', ''))).toEqual([
      'a2',
      'b2',
      'c2',
      'c1',
      'a1',
      'b1',
    ]);
    expect(await driver.imageIn(deployments, 'controller')).toBe('disk:1');
  });

  test('of the controller alone is rolled back before the batches', async () => {
    const driver = await install();
    await driver.upgrade('disk:2', { controller: 'disk:crash' });
    const cause = expect.stringMatching(/^Pod controller-.*CrashLoopBackOff/);
    await driver.reaches({ phase: 'RolledBack', failure: { cause } });
    expect(driver.world.started).toEqual(['a disk:2', 'a disk:1']);
    expect(await driver.imageIn(deployments, 'controller')).toBe('disk:1');
  });

  test('stays on the canary under Halt, until a version that works follows', async () => {
    const driver = await install({ nodes: ['a', 'b'], rollout: { onFailure: 'Halt' } });
    await driver.upgrade('disk:crash');
    await driver.reaches({ phase: 'Halted', failure: { node: 'a' } });
    await driver.annotate({ [RETRY]: '1' });
    await driver.reaches({ phase: 'Halted', observedRetry: '1' });
    expect(driver.world.started).toEqual(['a disk:crash', 'a disk:crash']);
    await driver.upgrade('disk:3');
    await driver.reaches({ phase: 'Complete' });
    expect(driver.world.images()).toEqual(['disk:3', 'disk:3']);
  });

  test.for(['Rollback', 'Halt'])(
    'that follows another stays on the same canary, under %s',
    async (onFailure) => {
      const driver = await install({ rollout: { probe: {}, onFailure } });
      for (const image of ['disk:sleep1', 'disk:sleep2']) {
        await driver.upgrade(image);
        await expect.poll(() => driver.world.started.at(-1)).toBe(`a ${image}`);
        await driver.reaches(at('a', 'Probing'));
      }
      // The status cannot tell this probe from the first version's, so its time may not have begun.
      const failureLater = async () => {
        await driver.elapse(10 * MINUTE);
        return (await driver.rollout()).failure;
      };
      await expect.poll(failureLater, { interval: 500 }).toMatchObject({ node: 'a' });
      await driver.upgrade('disk:crash');
      await driver.reaches({ failure: { node: 'a', cause: expect.stringContaining('restarted') } });
      expect(driver.world.images().slice(1)).toEqual(['disk:1', 'disk:1', 'disk:1']);
    },
  );

  test.for([
    ['it adds', (image) => image !== 'disk:1'],
    ['ran nowhere before either', () => true],
  ])('stops at the canary beside a DaemonSet that %s', async ([, hasHelper]) => {
    const helper = (image) =>
      workload('DaemonSet', 'helper', {
        containers: [{ name: 'driver', image: `crash-${image}` }],
      });
    let isInstalled = false;
    const objects = (image) => (isInstalled && hasHelper(image) ? [helper(image)] : []);
    const driver = await install({ objects });
    const { world } = driver;
    isInstalled = true;
    await driver.upgrade('disk:1');
    await driver.reaches({ phase: 'Complete' });
    await expect.poll(() => world.started).toHaveLength(hasHelper('disk:1') ? 4 : 0);
    // The canary is chosen once all the helper's pods are there.
    await driver.edit({ spec: { rollout: { probe: { storageClassName: 'later' } } } });
    await driver.upgrade('disk:crash', { controller: 'disk:1' });
    await expect.poll(() => world.started).toHaveLength(4);
    await driver.edit({ spec: { rollout: { probe: { storageClassName: driver.name } } } });
    await driver.reaches({ phase: 'RolledBack', failure: { node: 'a' } });
    expect(world.started.filter((it) => it.includes(' disk:'))).toEqual([
      'a disk:crash',
      'a disk:1',
    ]);
  });

  test('that a rolling update has begun is not taken for the last good one', async () => {
    const driver = await install({ nodes: ['a', 'b', 'c'] });
    await driver.edit({ spec: { rollout: null } });
    await driver.upgrade('disk:crash', { controller: 'disk:1' });
    await expect.poll(driver.world.images).toContain('disk:crash');
    await driver.edit({ spec: { rollout: { strategy: 'Staged', soak: '0s' } } });
    await driver.reaches({ phase: 'RolledBack' });
    expect(driver.world.images()).toEqual(['disk:1', 'disk:1', 'disk:1']);
    expect(driver.world.started).toHaveLength(4);
  });

  test('that is adopted goes back to what ran last, however long the adoption has waited', async () => {
    const { client } = cluster;
    const name = await cluster.createNamespace('adopted');
    const world = await simulateNodes(cluster, {
      namespace: name,
      driverName: name,
      names: ['a', 'b'],
    });
    const node = (image, pod) => ({
      ...workload('DaemonSet', 'node', { containers: [{ name: 'driver', image }], ...pod }),
      metadata: { namespace: name, name: 'node' },
    });
    const helmUpgrade = async (image) => {
      const object = node(image, { nodeSelector: { pool: name } });
      await client.patch(daemonSets, object.metadata, object, { type: 'apply' });
      await expect.poll(world.images).toEqual([image, image]);
    };
    await helmUpgrade('disk:1');
    const data = { all: JSON.stringify(node('disk:crash')) };
    await client.create(configMaps, { metadata: { namespace: 'stowage', name }, data });
    onTestFinished(() => dropDrivers(client));
    const runtime = testRuntime(cluster.controlPlane.connection);
    background(new StorageDriverController(runtime, { namespace: 'stowage' }));
    const accepting = (value) => ({ name, annotations: { [ACCEPT_LOSSES]: value } });
    const rollout = async () => (await client.get(storageDrivers, { name })).status?.rollout;
    await client.create(storageDrivers, {
      metadata: accepting('false'),
      spec: {
        manifests: { configMap: name },
        namespace: name,
        adopt: true,
        rollout: { strategy: 'Staged' },
      },
    });
    await expect.poll(rollout).toMatchObject({ phase: 'Pending' });
    await helmUpgrade('disk:2');
    world.started.length = 0;
    await client.patch(storageDrivers, { name }, { metadata: accepting('true') });
    await expect.poll(rollout).toMatchObject({ phase: 'RolledBack' });
    expect(world.started).toEqual(['a disk:crash', 'a disk:2']);
  });

  test('that selects none of the nodes is not applied', async () => {
    const driver = await install();
    const uids = () =>
      driver.world
        .pods()
        .map(({ metadata }) => metadata.uid)
        .sort();
    const before = uids();
    await driver.upgrade('disk:1', { pod: { nodeSelector: { pool: 'typo' } } });
    await driver.reaches({
      phase: 'RolledBack',
      failure: { cause: expect.stringContaining('would no longer run') },
    });
    expect(uids()).toEqual(before);
  });
});

describe('a probe', () => {
  test('that fails before the change moves to another canary, and proves nothing there later', async () => {
    const driver = await install({ nodes: ['a', 'b'], rollout: { probe: {} } });
    driver.world.canMount = (node) => node !== 'a';
    await driver.upgrade('disk:2');
    await driver.reaches({ phase: 'Canary', ...at('a', 'Checking') });
    await driver.elapse(10 * MINUTE);
    await driver.reaches({ phase: 'Batches', ...at('a', 'Checking') });
    await driver.elapse(10 * MINUTE);
    await driver.reaches({ phase: 'Complete' });
    expect(driver.world.started).toEqual(['b disk:2', 'a disk:2']);
  });

  test('that works nowhere keeps the version from every node, and gives its Event', async () => {
    const driver = await install({ nodes: ['a'], rollout: { probe: {} } });
    driver.world.canMount = () => false;
    await driver.upgrade('disk:2');
    await expect.poll(driver.world.probes).toHaveLength(1);
    const [{ metadata, spec }] = driver.world.probes();
    const { namespace, name } = metadata;
    expect(spec.volumes[0].ephemeral.volumeClaimTemplate.metadata.annotations).toEqual({
      'volume.kubernetes.io/selected-node': 'a',
    });
    await cluster.client.create(kinds.events, {
      metadata: { namespace, name },
      involvedObject: { kind: 'PersistentVolumeClaim', namespace, name: `${name}-volume` },
      ...{ type: 'Warning', reason: 'ProvisioningFailed', message: 'the pool is full' },
    });
    await driver.elapse(10 * MINUTE);
    const cause = expect.stringMatching(/^even before the change, .*: the pool is full; mend that/);
    await driver.reaches({ phase: 'RolledBack', failure: { node: 'a', cause } });
    expect(driver.world.started).toEqual([]);
  });

  test('of a class that does not exist blocks the rollout', async () => {
    const driver = await install({ rollout: { probe: { storageClassName: 'typo' } } });
    await driver.upgrade('disk:2');
    await driver.reaches({
      phase: 'Canary',
      blockage: expect.stringContaining('typo does not exist'),
    });
    expect(await driver.condition('Degraded')).toMatchObject({
      status: 'True',
      reason: 'RolloutBlocked',
    });
    expect(driver.world.started).toEqual([]);
  });
});

describe('volumes in use', () => {
  async function createUser(driver, name, nodeName, csi) {
    const { client } = cluster;
    const namespace = driver.name;
    const volumeName = `${namespace}-${name}`;
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    await client.create(kinds.persistentVolumes, {
      metadata: { name: volumeName },
      spec: { ...common, capacity: { storage: '1Gi' }, csi: { volumeHandle: name, ...csi } },
    });
    await client.create(kinds.persistentVolumeClaims, {
      metadata: { namespace, name },
      spec: { ...common, volumeName, resources: { requests: { storage: '1Gi' } } },
    });
    await client.create(pods, {
      metadata: { namespace, name, labels: { app: name } },
      spec: {
        nodeName,
        containers: [{ name: 'driver', image: 'db' }],
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
      },
    });
    await expect.poll(async () => (await driver.find(pods, name)).status.phase).toBe('Running');
  }

  test("a drain evicts only the driver's users, within their budget, and undoes only its own cordon", async () => {
    const driver = await install({ nodes: ['a', 'b'], rollout: { drain: true } });
    const { client } = cluster;
    await createUser(driver, 'db', 'a', { driver: driver.name });
    await createUser(driver, 'other', 'a', { driver: 'other.example.com' });
    await client.patch(nodes, { name: 'b' }, { spec: { unschedulable: true } });
    const budget = { namespace: driver.name, name: 'db' };
    const allow = (disruptionsAllowed) => {
      const status = {
        observedGeneration: 1,
        disruptionsAllowed,
        currentHealthy: 1,
        desiredHealthy: 1,
        expectedPods: 1,
      };
      return client.patch(kinds.podDisruptionBudgets, budget, { status }, STATUS);
    };
    await client.create(kinds.podDisruptionBudgets, {
      metadata: budget,
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'db' } } },
    });
    await allow(0);
    await driver.upgrade('disk:2');
    await expect
      .poll(async () =>
        (await driver.requests()).some((it) => it.subresource === 'eviction' && it.code === 429),
      )
      .toBe(true);
    await driver.elapse(10 * MINUTE);
    await driver.reaches({
      ...at('a', 'Draining'),
      blockage: expect.stringContaining(`Pod ${driver.name}/db cannot be evicted`),
    });
    expect([await isCordoned('a'), driver.world.started]).toEqual([true, []]);

    await allow(1);
    await driver.reaches({ phase: 'Complete' });
    expect(await driver.find(pods, 'db')).toBeUndefined();
    expect(await driver.find(pods, 'other')).toBeDefined();
    expect([await isCordoned('a'), await isCordoned('b')]).toEqual([false, true]);
    expect((await nodeNamed('a')).metadata.labels[CORDONED_BY]).toBeUndefined();
  });

  test('a driver that is deleted during a drain leaves no node cordoned', async () => {
    const driver = await install({ nodes: ['a'], rollout: { drain: true, soak: '2m' } });
    await driver.upgrade('disk:2');
    await driver.reaches(at('a', 'Soaking'));
    expect(await isCordoned('a')).toBe(true);
    await driver.stop();
    await cluster.client.delete(storageDrivers, { name: driver.name });
    driver.start();
    await expect
      .poll(() => cluster.client.find(storageDrivers, { name: driver.name }))
      .toBeUndefined();
    expect(await isCordoned('a')).toBe(false);
  });

  test('without a drain, a fragile one gets a warning', async () => {
    const driver = await install({ nodes: ['a'], rollout: { soak: '2m' } });
    await createUser(driver, 'db', 'a', {
      driver: driver.name,
      volumeAttributes: { mounter: 'rbd-nbd' },
    });
    await driver.upgrade('disk:2');
    await driver.reaches({
      warning: expect.stringContaining(`${driver.name}-db is mounted with rbd-nbd`),
    });
  });
});

test('the EBS driver is staged under its own rights', async () => {
  const { client, controlPlane } = cluster;
  const [ref, namespace] = [{ name: 'cluster' }, await cluster.createNamespace('ebs')];
  await cluster.installCrds(ebsDriverCrd);
  const account = { namespace: 'stowage', name: 'ebs', clusterRules: ebsClusterRules };
  const runtime = testRuntime((await controlPlane.createAccount(account)).connection);
  const world = await simulateNodes(cluster, {
    namespace,
    driverName: 'ebs.csi.aws.com',
    names: ['a', 'b'],
  });
  background(new EbsOperator(runtime, { namespace: 'stowage' }));
  const using = (image) => ({ images: { 'ebs-plugin': image } });
  const rollout = { strategy: 'Staged', soak: '0s', drain: true };
  await client.create(ebsDrivers, {
    metadata: ref,
    spec: { namespace, rollout, ...using('ebs:1') },
  });
  await expect.poll(world.images).toEqual(['ebs:1', 'ebs:1']);
  const status = async () => (await client.get(ebsDrivers, ref)).status;
  await expect.poll(status).toMatchObject({ driverVersion: '1' });
  for (const [image, phase] of [
    ['ebs:crash', 'RolledBack'],
    ['ebs:2', 'Complete'],
  ]) {
    const { metadata } = await client.patch(ebsDrivers, ref, { spec: using(image) });
    await expect
      .poll(status)
      .toMatchObject({ rollout: { phase, observedGeneration: metadata.generation } });
  }
  expect(world.started.slice(2)).toEqual(['a ebs:crash', 'a ebs:1', 'a ebs:2', 'b ebs:2']);
});

test("a Ceph Driver is staged by its annotation, on ceph-csi-operator's CRDs, and held without the rights", async () => {
  const { client, controlPlane } = cluster;
  const [namespace, name] = [CEPH_NAMESPACE, 'rbd.csi.ceph.com'];
  const ref = { namespace, name };
  await installCephCrds(cluster, releasedCrds);
  const lesser = await createCephAccount(cluster);
  const account = await controlPlane.createAccount({
    namespace,
    name: 'stowage',
    clusterRules: cephOperatorRules,
  });
  for (const part of ['nodeplugin', 'ctrlplugin'])
    await client.create(kinds.serviceAccounts, { metadata: { namespace, name: `rbd-${part}-sa` } });
  const world = await simulateNodes(cluster, { namespace, driverName: name, names: ['a', 'b'] });
  const start = ({ connection }) =>
    background(
      new DriverReconciler(testRuntime(connection), {
        operatorNamespace: namespace,
        serviceAccountPrefix: '',
      }),
    );
  const images = { namespace, name: 'images' };
  const use = (plugin) =>
    client.patch(configMaps, images, { metadata: images, data: { plugin } }, { type: 'apply' });
  const daemonSet = () => client.find(daemonSets, { namespace, name: `${name}-nodeplugin` });
  const notes = async () => notesOf({ metadata: ref }, [await daemonSet()]);
  const annotate = (text) =>
    client.patch(cephDrivers, ref, { metadata: { annotations: { [ROLLOUT]: text } } });

  await use('ceph:1');
  await client.create(cephDrivers, { metadata: ref, spec: { imageSet: { name: 'images' } } });
  const first = start(lesser);
  await expect.poll(world.images).toEqual(['ceph:1', 'ceph:1']);
  await annotate('strategy: Stagged');
  await expect.poll(notes).toMatchObject({
    troubles: [{ message: expect.stringContaining('strategy: must be "Staged"') }],
  });
  await annotate('{"strategy": "Staged", "soak": "0s"}');
  await expect.poll(notes).toMatchObject({
    rollout: { blockage: expect.stringContaining('may not list and watch pods') },
  });
  await annotate(null);
  await use('ceph:1.1');
  await expect.poll(world.images).toEqual(['ceph:1.1', 'ceph:1.1']);
  await use('ceph:1');
  await expect.poll(world.images).toEqual(['ceph:1', 'ceph:1']);
  await annotate('{"strategy": "Staged", "soak": "0s"}');
  await expect.poll(notes).toMatchObject({ rollout: { blockage: expect.any(String) } });
  await use('ceph:crash');
  await first.stop();
  expect(imageOf((await daemonSet()).spec.template)).toBe('ceph:1');

  world.started.length = 0;
  start(account);
  await expect
    .poll(notes)
    .toMatchObject({ rollout: { phase: 'RolledBack', failure: { node: 'a' } } });
  await use('ceph:2');
  await expect.poll(notes).toMatchObject({ rollout: { phase: 'Complete' } });
  expect(world.started).toEqual(['a ceph:crash', 'a ceph:1', 'a ceph:2', 'b ceph:2']);
});

test(
  "on 500 nodes, a rollout's requests grow no faster than the nodes",
  { timeout: 300_000, tags: ['long'] },
  async () => {
    const count = 500;
    const names = Array.from({ length: count }, (_, n) => `node-${n}`);
    const driver = await install({ nodes: names });
    const before = (await driver.requests()).length;
    await driver.upgrade('disk:2');
    await expect.poll(() => driver.world.started.length, { timeout: 240_000 }).toBe(count);
    await driver.reaches({ phase: 'Complete', updatedNodes: count });
    const requests = (await driver.requests()).slice(before).filter(({ verb }) => verb !== 'watch');
    const deletions = requests.filter(
      ({ verb, resource }) => verb === 'delete' && resource === 'pods',
    );
    expect(deletions.filter(({ code }) => code === 200)).toHaveLength(count);
    expect(requests.length).toBeLessThan(2 * count);
    expect(requests.filter(({ verb }) => verb === 'list').length).toBeLessThan(20);
  },
);
