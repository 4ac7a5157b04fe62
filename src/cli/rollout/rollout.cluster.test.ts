// What the commands say of staged rollouts. Kubelets are simulated; test/node/rollout has real ones.
import { beforeAll, expect, test } from 'vitest';
import { CEPH_NAMESPACE, installCephCrds, releasedCrds } from '../../../test/support/ceph.js';
import { background, testRuntime } from '../../../test/support/cluster.js';
import { runStowage, startStowage } from '../../../test/support/programs.js';
import { simulateNodes, useStagedDrivers } from '../../../test/support/rollouts.js';
import { DriverReconciler } from '../../ceph/driver/reconciler.js';
import { cephDrivers } from '../../ceph/resources.js';
import { PAUSED, ROLLOUT } from '../../drivers/rollout/marks.js';
import * as kinds from '../../kube/resources.js';
import { MEMBER_LABELS } from '../../leases/member-labels.js';

const { cluster, install } = useStagedDrivers();
const MINUTE = 60_000;

const options = (input) => ({ env: { KUBECONFIG: cluster.controlPlane.kubeconfig }, input });
const rollout = (...args) => runStowage(['rollout', ...args], options());
const startStatus = (...args) => startStowage(['rollout', 'status', ...args], options());

/** The summary, with these objects as its file. */
async function diff(...objects) {
  const file = objects.length > 0 ? ['-f', '-'] : [];
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
  const { code, stdout, stderr } = await runStowage(
    ['diff', '-n', 'stowage', ...file],
    options(input),
  );
  return { code, stderr, lines: stdout.match(/^# .*/gm) ?? [] };
}

async function edited(driver, change) {
  const { apiVersion, kind, spec } = await driver.get();
  return { apiVersion, kind, metadata: { name: driver.name }, spec: { ...spec, ...change } };
}

async function createFragileVolume(driver) {
  const csi = { driver, volumeHandle: 'x', volumeAttributes: { mounter: 'rbd-nbd' } };
  const spec = { csi, accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' } };
  await cluster.client.create(kinds.persistentVolumes, { metadata: { name: driver }, spec });
}

// The controllers of these tests run without an operator around them.
beforeAll(() =>
  cluster.client.create(kinds.leases, {
    metadata: { namespace: 'stowage', name: 'replica', labels: MEMBER_LABELS },
    spec: { holderIdentity: 'replica', leaseDurationSeconds: 3600 },
  }),
);

test('diff foresees the stages, and status follows them through a pause', async () => {
  const settings = { soak: '2m', maxUnavailable: '50%' };
  const driver = await install({ nodes: [...'abcdefgh'], rollout: settings });
  const { name, world } = driver;
  const title = `StorageDriver ${name}`;
  await world.setReady('a', false);
  await createFragileVolume(name);
  expect(await rollout('pause', name)).toMatchObject({
    code: 0,
    stdout: `storagedriver.stowage.dev/${name} paused\n`,
  });
  await driver.upgrade('disk:2');
  const { metadata, spec } = await driver.get();
  expect(await diff()).toMatchObject({
    code: 1,
    lines: expect.arrayContaining([
      `# change DaemonSet ${name}/node; restarts its pods in stages`,
      `# rollout of ${title}: it is paused, so nothing changes until stowage rollout resume; the canary b, then the controller, then 6 nodes in batches of 2, 4; each node is restarted and watched for 2m; left as they are until they are ready: 1 node`,
      expect.stringContaining(
        `# warning: ${title}: PersistentVolume ${name} is mounted with rbd-nbd`,
      ),
    ]),
  });

  const status = startStatus('-w', `storagedriver/${name}`);
  await expect.poll(() => status.stdout).toContain('Waiting for stowage rollout resume\n');
  expect(await rollout('resume', 'storagedriver', name)).toMatchObject({ code: 0 });
  await expect.poll(() => status.stdout).toContain('Canary: 1 of 8 nodes updated; b (Soaking)\n');
  const [explained, timedOut] = await Promise.all([
    runStowage(['explain', `driver/${name}`], options()),
    rollout('status', name, '--timeout=200ms'),
  ]);
  expect(explained.stdout).toContain('Staged rollout, Canary: 1 of 8 nodes updated; b (Soaking)');
  expect(explained.stdout).toContain(`Warning: PersistentVolume ${name} is mounted with rbd-nbd`);
  expect(explained.stdout).toContain(`stowage rollout status storagedriver/${name}\n`);
  expect(timedOut).toMatchObject({ code: 3, stderr: expect.stringContaining('timed out') });

  await driver.elapse(2 * MINUTE);
  await expect.poll(driver.controllerStep).toBe('Soaking');
  for (const batch of ['cd', 'efgh']) {
    await driver.elapse(2 * MINUTE);
    await driver.reaches({ batch: [...batch].map((node) => ({ node, step: 'Soaking' })) });
  }
  await driver.elapse(2 * MINUTE);
  const { code, stdout, stderr } = await status.exited;
  expect([code, stdout.split('\n').at(-2)]).toEqual([0, `${title} successfully rolled out`]);
  expect(stderr).toContain('Warning: Left as they are until they are ready: 1 node');
  const after = await driver.get();
  expect([after.metadata.generation, after.spec]).toEqual([metadata.generation, spec]);
  expect(after.metadata.annotations).not.toHaveProperty([PAUSED]);
});

test('a version that has failed is named by every command, and tried again only on request', async () => {
  const driver = await install({ nodes: ['a', 'b'] });
  const { name, world } = driver;
  await driver.stop();
  await driver.upgrade('disk:crash');
  // The status still says Complete.
  const status = startStatus(name);
  await expect.poll(() => status.stdout).toMatch(/^Waiting for an operator to see the change/);
  driver.start();
  const cause = /on node a, Pod \S+, container driver restarted: Error, exit code 2: no such flag/;
  const { code, stderr } = await status.exited;
  expect(code).toBe(2);
  expect(stderr).toMatch(cause);
  expect(stderr).toContain(`stowage rollout retry storagedriver/${name}\n`);

  const [same, changed, overview] = await Promise.all([
    edited(driver, {}).then(diff),
    edited(driver, { logLevel: 'Debug' }).then(diff),
    runStowage(['status'], options()),
  ]);
  const failed = expect.stringMatching(/: this version has failed, and is not tried again until/);
  expect(same).toEqual({ code: 0, stderr: '', lines: [failed] });
  expect(same.lines[0]).toMatch(cause);
  expect(changed.code).toBe(1);
  expect(changed.lines.at(-1)).toContain('the canary a, then the controller, then 1 node');
  expect(overview.stdout).toMatch(/RolledBack +2 of 2 nodes on the last good version/);

  await driver.stop();
  expect(await rollout('retry', name)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('retried'),
  });
  expect(await rollout('status', name, '--watch=false')).toMatchObject({ code: 3 });
  driver.start();
  await expect
    .poll(() => world.started)
    .toEqual(Array(2).fill(['a disk:crash', 'a disk:1']).flat());
});

test('a driver that is not staged is followed too, and turning staging on restarts no pod', async () => {
  const driver = await install({ nodes: ['a'], rollout: { strategy: undefined } });
  const { name, world } = driver;
  await createFragileVolume(name);
  const [turnedOn, refused] = await Promise.all([
    edited(driver, { rollout: { strategy: 'Staged' } }).then(diff),
    rollout('pause', name),
  ]);
  expect(turnedOn.lines).toEqual([
    `# change DaemonSet ${name}/node`,
    `# rollout of StorageDriver ${name}: staging is turned on, which restarts no pod`,
  ]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('is not staged') });

  await driver.stop();
  await driver.upgrade('disk:2');
  const status = startStatus(name);
  expect((await diff()).lines.at(-1)).toMatch(/^# warning: .* is mounted with rbd-nbd/);
  world.hold('a');
  driver.start();
  await expect.poll(() => status.stdout).toContain(`Waiting for DaemonSet ${name}/node: `);
  world.release('a');
  expect(await status.exited).toMatchObject({ code: 0 });
  expect(world.images()).toEqual(['disk:2']);
});

test('a Ceph Driver without a status is followed, foreseen and retried', async () => {
  const { client, controlPlane } = cluster;
  const [namespace, name] = [CEPH_NAMESPACE, 'rbd.csi.ceph.com'];
  const ref = { namespace, name };
  await installCephCrds(cluster, releasedCrds);
  await cluster.createNamespace(namespace);
  for (const part of ['nodeplugin', 'ctrlplugin'])
    await client.create(kinds.serviceAccounts, { metadata: { namespace, name: `rbd-${part}-sa` } });
  const world = await simulateNodes(cluster, { namespace, driverName: name, names: ['a', 'b'] });
  for (const tag of ['1', 'crash']) {
    const metadata = { namespace, name: `images-${tag}` };
    await client.create(kinds.configMaps, { metadata, data: { plugin: `ceph:${tag}` } });
  }
  const driverWith = (tag) => ({
    apiVersion: cephDrivers.apiVersion,
    kind: cephDrivers.kind,
    metadata: { ...ref, annotations: { [ROLLOUT]: '{strategy: Staged, soak: 0s}' } },
    spec: { imageSet: { name: `images-${tag}` } },
  });
  const apply = (tag) => client.patch(cephDrivers, ref, driverWith(tag), { type: 'apply' });
  const settings = { operatorNamespace: namespace, serviceAccountPrefix: '' };
  background(new DriverReconciler(testRuntime(controlPlane.connection), settings));
  await apply('1');
  expect(await rollout('status', name)).toMatchObject({ code: 0 });
  expect(world.images()).toEqual(['ceph:1', 'ceph:1']);

  expect((await diff(driverWith('crash'))).lines.at(-1)).toContain(
    'the canary a, then the controller',
  );
  await apply('crash');
  const { code, stderr } = await rollout('status', 'driver', name, '-n', namespace);
  expect([code, stderr]).toEqual([2, expect.stringContaining('failed: on node a, ')]);
  expect(await diff(driverWith('crash'))).toMatchObject({
    code: 0,
    lines: [expect.stringContaining('this version has failed')],
  });
  world.started.length = 0;
  expect((await rollout('retry', name)).stdout).toBe(`driver.csi.ceph.io/${name} retried\n`);
  await expect.poll(() => world.started).toEqual(['a ceph:crash', 'a ceph:1']);
});
