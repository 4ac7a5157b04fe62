// Staged rollouts on two real nodes, under two replicas with the roles that `stowage install` grants.
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { storageDrivers } from '../../../src/drivers/resources.js';
import { PROBE_OF } from '../../../src/drivers/rollout/marks.js';
import * as kinds from '../../../src/kube/resources.js';
import { runStowage } from '../../support/programs.js';
import { BUSYBOX_IMAGE, useRealCluster } from '../cluster.js';
import { ctr } from '../node.js';
import { importStowageImages, installStowage } from '../stowage.js';
import { DRIVER, importDriverImage, installDriver } from '../xfs.js';
import { driverManifests } from '../xfs/manifests.js';
import { startWriter } from './writers.js';

const ROLLOUT = {
  strategy: 'Staged',
  soak: '5s',
  timeout: '60s',
  probe: { storageClassName: 'xfs', size: '320Mi', image: BUSYBOX_IMAGE },
};

const cluster = useRealCluster();
let disks;
let writers;

const list = async (resource, options = {}) => (await cluster.client.list(resource, options)).items;
const edit = (spec) => cluster.client.patch(storageDrivers, { name: DRIVER }, { spec });
const status = async () => (await cluster.client.get(storageDrivers, { name: DRIVER })).status;
const rollout = async () => (await status()).rollout;
const replicas = () => list(kinds.pods, { namespace: 'stowage' });
const leader = async () =>
  (await cluster.client.get(kinds.leases, { namespace: 'stowage', name: 'stowage' })).spec
    .holderIdentity;

/** It changes if a pod is replaced, or a container restarts. */
const lifeOf = ({ metadata, spec, status }) => ({
  uid: metadata.uid,
  version: spec.containers[0].env?.find(({ name }) => name === 'VERSION')?.value,
  containers: status.containerStatuses?.map(({ containerID, ready }) => ({ containerID, ready })),
});
const livesOf = async (app) => {
  const found = await list(kinds.pods, { labelSelector: `app=${app}` });
  return Object.fromEntries(found.map((pod) => [pod.spec.nodeName, lifeOf(pod)]));
};
const plugins = () => livesOf('xfs-node');
const controllers = () => livesOf('xfs-controller');
const versionsOf = (lives) => Object.values(lives).map(({ version }) => version);

beforeAll(async () => {
  await Promise.all([importDriverImage(cluster), importStowageImages(cluster)]);
  await installStowage(cluster, ['--controllers=drivers']);
  const manifests = driverManifests();
  for (const { spec } of manifests.filter(({ spec }) => spec?.template)) {
    const [driver] = spec.template.spec.containers;
    driver.env = [...(driver.env ?? []), { name: 'VERSION', value: '${VERSION}' }];
    driver.terminationMessagePolicy = 'FallbackToLogsOnError';
  }
  disks = await installDriver(cluster, manifests, { VERSION: 'v1' });
  await cluster.kubectl(['rollout', 'status', '-n', 'kube-system', 'daemonset/xfs-node']);
  writers = await Promise.all(cluster.nodes.map((node) => startWriter(cluster, node)));
});

beforeEach(({ onTestFailed }) =>
  onTestFailed(async () => {
    console.error(JSON.stringify(await status(), undefined, 2));
    for (const { metadata } of await replicas()) {
      const { stdout } = await cluster.plane.kubectl(['logs', '-n', 'stowage', metadata.name]);
      console.error(`${metadata.name}:\n${stdout}`);
    }
  }),
);

/** Resolves to how `stowage rollout status` ends. */
const follow = () =>
  runStowage(['rollout', 'status', DRIVER], { env: { KUBECONFIG: cluster.plane.kubeconfig } });

async function killLeader() {
  const first = await leader();
  const { spec, status } = (await replicas()).find((it) => first.startsWith(it.metadata.name));
  const node = cluster.nodes.find(({ name }) => name === spec.nodeName);
  const id = status.containerStatuses[0].containerID.replace('containerd://', '');
  await ctr(node, ['tasks', 'kill', '--signal=SIGKILL', id]);
  await expect.poll(leader).toSatisfy((holder) => Boolean(holder) && holder !== first);
}

/** Each writer still writes, and the disk has every number that it has acknowledged. */
async function expectNoLostWrite() {
  for (const writer of writers) {
    const earlier = await writer.acknowledged();
    await expect.poll(writer.acknowledged).toBeGreaterThan(earlier);
    const acknowledged = await writer.acknowledged();
    const stored = await writer.stored();
    expect(stored.length).toBeGreaterThanOrEqual(acknowledged);
    expect(stored).toEqual(stored.map((_, at) => at + 1));
  }
}

async function expectNoTraceOfProbes() {
  const names = writers.map(({ name }) => name);
  const namesIn = async (resource, nameOf) => (await list(resource)).map(nameOf).sort();
  await expect.poll(() => list(kinds.pods, { labelSelector: PROBE_OF })).toEqual([]);
  await expect
    .poll(() => namesIn(kinds.persistentVolumeClaims, (it) => it.metadata.name))
    .toEqual(names);
  await expect
    .poll(() => namesIn(kinds.persistentVolumes, (it) => it.spec.claimRef.name))
    .toEqual(names);
  await expect.poll(() => list(kinds.volumeAttachments)).toHaveLength(names.length);
  const [volume] = await list(kinds.persistentVolumes);
  const folder = dirname(disks.get(volume.spec.csi.volumeHandle).file);
  expect(readdirSync(folder).filter((it) => it.endsWith('.img'))).toHaveLength(names.length);
}

const writerLives = () => Promise.all(writers.map(async (it) => lifeOf(await it.pod())));

test('turning staging on restarts no pod', async () => {
  const before = [await plugins(), await controllers()];
  await edit({ rollout: ROLLOUT });
  expect(await follow()).toMatchObject({ code: 0 });
  expect([await plugins(), await controllers()]).toEqual(before);
});

test('a good version reaches the canary, then the controller, then the other node', async () => {
  const [before, writing] = [await plugins(), await writerLives()];
  await edit({ values: { VERSION: 'v2' } });
  const ending = follow();
  await expect.poll(rollout).toMatchObject({ phase: 'Controller' });
  expect(await plugins()).toMatchObject({ n1: { version: 'v2' }, n2: before.n2 });

  expect(await ending).toMatchObject({ code: 0 });
  expect(versionsOf(await plugins())).toEqual(['v2', 'v2']);
  expect(versionsOf(await controllers())).toEqual(['v2']);
  await expectNoTraceOfProbes();
  await expectNoLostWrite();
  expect(await writerLives()).toEqual(writing);
});

test.for([
  {
    what: 'a plugin that crashes',
    version: 'crashing',
    step: 'Restarting',
    cause: /restarted.*exit code 3.*cannot start/,
  },
  {
    what: 'a Ready plugin that cannot mount',
    version: 'mountless',
    step: 'Probing',
    cause: /did not mount a volume.*cannot mount/,
  },
])(
  '$what stops at the canary and is rolled back, though the leader is killed',
  async ({ version, step, cause }) => {
    const [before, controlling] = [await plugins(), await controllers()];
    const writing = await writerLives();
    await edit({ values: { VERSION: version } });
    const ending = follow();
    await expect.poll(rollout).toMatchObject({ phase: 'Canary', batch: [{ step }] });
    const [{ node: canary }] = (await rollout()).batch;
    const other = canary === 'n1' ? 'n2' : 'n1';
    await killLeader();

    const { code, stderr } = await ending;
    expect(code).toBe(2);
    expect(stderr).toContain(`failed: on node ${canary}, `);
    expect(stderr).toMatch(cause);
    expect(await rollout()).toMatchObject({ phase: 'RolledBack', failure: { node: canary } });
    const after = await plugins();
    expect(after[other]).toEqual(before[other]);
    expect(after[canary]).toMatchObject({ version: 'v2', containers: [{ ready: true }] });
    expect(after[canary].uid).not.toBe(before[canary].uid);
    expect(await controllers()).toEqual(controlling);
    await expectNoTraceOfProbes();
    await expectNoLostWrite();
    expect(await writerLives()).toEqual(writing);
  },
);

test('a drain evicts only the pods that use the driver, and they write on afterwards', async () => {
  const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);
  const [bystanders, writing] = [uidsOf(await replicas()), await writerLives()];
  await edit({ values: { VERSION: 'v3' }, rollout: { drain: true } });
  expect(await follow()).toMatchObject({ code: 0 });

  expect(versionsOf(await plugins())).toEqual(['v3', 'v3']);
  expect((await list(kinds.nodes)).filter(({ spec }) => spec.unschedulable)).toEqual([]);
  expect(uidsOf(await replicas())).toEqual(bystanders);
  for (const [at, writer] of writers.entries()) {
    await writer.untilRunning();
    expect((await writer.pod()).metadata.uid).not.toBe(writing[at].uid);
  }
  await expectNoTraceOfProbes();
  await expectNoLostWrite();
});

test('the roles that stowage install grants have refused nothing', async () => {
  const requests = (await cluster.plane.requests()).filter(({ user }) =>
    user.startsWith('system:serviceaccount:stowage:'),
  );
  expect(requests).toContainEqual(expect.objectContaining({ subresource: 'eviction' }));
  expect(requests.filter(({ code }) => code === 403)).toEqual([]);
});
