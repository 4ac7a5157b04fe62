import { beforeAll, expect, inject, test } from 'vitest';
import { ProxyUsageSource } from '../../src/growth/usage/proxy.js';
import { leases, nodes, pods, volumeAttachments } from '../../src/kube/resources.js';
import { background, kubeIsAtLeast, testRuntime } from '../support/cluster.js';
import { startPass } from '../support/kubelets.js';
import { useRealCluster } from './cluster.js';
import { importStowageImages, installStowage } from './stowage.js';
import { createClaim, createPod, startPod } from './workloads.js';
import { importDriverImage, installDriver } from './xfs.js';

const MiB = 2 ** 20;

const cluster = useRealCluster();
const namespace = 'stowage';
let disks;

beforeAll(async () => {
  await Promise.all([importDriverImage(cluster), importStowageImages(cluster)]);
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: namespace, labels },
  });
  const flags = ['--usage-interval=1s', '--kubelet-insecure-tls'];
  await installStowage(cluster, ['--controllers=drivers,growth', '--', ...flags]);
  disks = await installDriver(cluster);
});

/** A policy for the claims that have the label `policy: name`. */
const applyPolicy = (name, spec) =>
  cluster.apply({
    apiVersion: 'stowage.dev/v1alpha1',
    kind: 'GrowthPolicy',
    metadata: { name },
    spec: { selector: { matchLabels: { policy: name } }, ...spec },
  });
const diskOf = async (claim) => disks.get((await claim.volume()).spec.csi.volumeHandle);

const replicas = async () => (await cluster.client.list(pods, { namespace })).items;
const leader = async () =>
  (await cluster.client.get(leases, { namespace, name: 'stowage' })).spec.holderIdentity;

test('both kubelets have the version that was asked for', async () => {
  const { items } = await cluster.client.list(nodes);
  const asked = expect.stringContaining(`v${inject('kubeVersion')}.`);
  expect(items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual([asked, asked]);
});

test('the image runs as no root, within its memory limit, and also answers at /manager', async () => {
  const inPod = (...command) =>
    cluster.kubectl(['exec', '-n', namespace, 'deployment/stowage', '--', ...command]);
  expect(await inPod('id', '-u')).toBe('65532\n');
  expect(await inPod('cat', '/proc/1/environ')).toContain('--max-old-space-size=258 ');
  expect(await inPod('/manager', '--version')).toMatch(/^stowage-ceph /);
  await expect(inPod('touch', '/app/x')).rejects.toThrow(/Read-only/);
});

test('the default resizer image runs as root, beside a socket that only root may use', async () => {
  const exec = ['exec', '-n', 'kube-system', 'deployment/xfs-controller', '-c', 'csi-resizer'];
  const inResizer = (...command) => cluster.kubectl([...exec, '--', ...command]);
  expect(await inResizer('stat', '-c', '%u %a', '/csi/csi.sock')).toBe('0 755\n');
  expect(await inResizer('id', '-u')).toBe('0\n');
  expect(await inResizer('/csi-resizer', '--version')).toMatch(/^stowage-resizer /);
});

// Once it has grown a file system, kubelet gives the request as the capacity. Before 1.32 it gave
// the volume's size.
const afterResize = kubeIsAtLeast('1.32') ? '1500Mi' : '2Gi';

test.concurrent.for([
  { how: 'created at that size', name: 'created', first: '1500Mi', capacity: '2Gi' },
  { how: 'raised to it by hand', name: 'raised', first: '1Gi', capacity: afterResize },
])(
  'a claim of 1500Mi grows twice on a driver that rounds up: $how',
  async ({ name, first, capacity }, { expect }) => {
    await applyPolicy(name, { limit: '10Gi' });
    const labels = { policy: name };
    const claim = await createClaim(cluster, name, {
      storageClassName: 'xfs-rounded',
      storage: first,
      labels,
    });
    const pod = await startPod(cluster, name, { claim });
    const { containerStatuses } = await pod.status();
    await claim.request('1500Mi');
    await expect.poll(async () => (await claim.get()).status.capacity.storage).toBe(capacity);

    // XFS keeps 64 MiB for its log.
    const sizeOf = (gibibytes) => ({ sizeMiB: gibibytes * 1024 - 64 });
    expect(await pod.df()).toMatchObject(sizeOf(2));
    for (const gibibytes of [3, 4]) {
      await pod.exec(`head -c ${4 * MiB} /dev/urandom >/data/${gibibytes}.db`);
      await pod.exec(`md5sum /data/${gibibytes}.db >>/data/sums && sync /data/*`);
      await pod.exec(`fallocate -l ${(await pod.df()).freeMiB - 50}M /data/${gibibytes}`);
      await expect.poll(pod.df).toMatchObject(sizeOf(gibibytes));
      expect((await diskOf(claim)).bytes).toBe(gibibytes * 1024 * MiB);
    }
    expect(await claim.resizes()).toEqual(['3Gi', '4Gi']);
    // Read from the disk, and not from the page cache.
    const sumOf = (file) =>
      `echo "$(dd if=${file} iflag=direct bs=1M | md5sum | cut -c-32)  ${file}"`;
    const sums = await pod.exec(['/data/3.db', '/data/4.db'].map(sumOf).join('; '));
    expect(sums).toBe(await pod.exec('cat /data/sums'));
    expect((await pod.status()).containerStatuses).toEqual(containerStatuses);
  },
);

test.concurrent(
  'a volume follows its pod to the other node, and goes with its claim',
  async ({ expect }) => {
    const [n1, n2] = cluster.nodes;
    const claim = await createClaim(cluster, 'mover', {
      storageClassName: 'xfs',
      storage: '320Mi',
    });
    const first = await startPod(cluster, 'first', { claim, node: n1 });
    await first.exec('echo "written on n1" > /data/note');
    const { metadata, spec } = await claim.volume();
    const whereItIs = async () => {
      const { items } = await cluster.client.list(volumeAttachments);
      const attachments = items.filter(
        (it) => it.spec.source.persistentVolumeName === metadata.name,
      );
      const isStaged = async (node) => {
        const file = `/${spec.csi.volumeHandle}.img`;
        const devices = await node.run('losetup', ['--list', '-n', '-O', 'NAME,BACK-FILE']);
        const mounts = await node.run('cat', ['/proc/mounts']);
        const lines = devices.split('\n').filter((line) => line.endsWith(file));
        return lines.some((line) => mounts.includes(`${line.split(' ')[0]} `));
      };
      return {
        disk: (await diskOf(claim)).node,
        attachments: attachments.map((it) => it.spec.nodeName),
        staged: await Promise.all(cluster.nodes.map(isStaged)),
      };
    };

    const second = await createPod(cluster, 'second', { claim, node: n2 });
    await expect.poll(second.events).toContainEqual(expect.stringContaining('Multi-Attach error'));
    expect(await whereItIs()).toEqual({ disk: 'n1', attachments: ['n1'], staged: [true, false] });

    await first.delete();
    await second.untilRunning();
    expect(await whereItIs()).toEqual({ disk: 'n2', attachments: ['n2'], staged: [false, true] });
    expect(await second.exec('cat /data/note')).toBe('written on n1\n');

    await second.delete();
    await claim.delete();
    await expect.poll(() => disks.has(spec.csi.volumeHandle)).toBe(false);
  },
);

test('a pod writes three times its volume’s first size and never finds it full, though the leader is deleted', async () => {
  const FIRST_MIB = 320;
  const parts = (3 * FIRST_MIB) / 8;
  // The writer is fast for so small a volume, so it must grow early.
  await applyPolicy('early', { limit: '2Gi', usedAbove: '25%', increase: '100%', roundTo: '64Mi' });
  const claim = await createClaim(cluster, 'database', {
    storageClassName: 'xfs',
    storage: `${FIRST_MIB}Mi`,
    labels: { policy: 'early' },
  });
  // It keeps its pace whatever room is left, and any failed write ends the pod.
  const script = `cd /data
    for part in $(seq ${parts}); do
      head -c ${8 * MiB} /dev/urandom | tee $part | md5sum | sed "s/-/$part/" >> sums
      sleep 0.8
    done
    sync; echo written`;
  const writer = await startPod(cluster, 'database', { claim, script });
  const { containerStatuses } = await writer.status();
  expect((await writer.df()).sizeMiB).toBeLessThan(FIRST_MIB);

  await expect.poll(claim.resizes).toEqual(['640Mi']);
  const first = await leader();
  const pod = (await replicas()).find(({ metadata }) => first.startsWith(metadata.name));
  await cluster.client.delete(pods, pod.metadata);
  await expect.poll(leader).toSatisfy((holder) => Boolean(holder) && holder !== first);

  await expect.poll(writer.log, { timeout: 240_000, interval: 1000 }).not.toBe('');
  expect(await writer.log()).toBe('written\n');
  expect((await writer.df()).sizeMiB).toBeGreaterThan(3 * FIRST_MIB);
  expect((await writer.status()).containerStatuses).toEqual(containerStatuses);
  const sums = await writer.exec('cd /data && md5sum -c sums');
  expect(sums.match(/: OK$/gm)).toHaveLength(parts);

  expect(await claim.resizes()).toEqual(['640Mi', '1280Mi', '2Gi']);
  const policy = async () =>
    JSON.parse(await cluster.kubectl(['get', 'growthpolicy/early', '-o=json'])).status;
  await expect.poll(policy).toMatchObject({ matched: 1, growing: 0, atLimit: 1 });

  // Only here is there a node that the API server will relay to.
  const source = new ProxyUsageSource(testRuntime(cluster.plane.connection));
  for (const informer of source.informers) background(informer);
  await expect.poll(() => source.informers.every(({ synced }) => synced)).toBe(true);
  const { usage } = await startPass(source).done;
  expect(usage['default/database'].usedBytes).toBeGreaterThan(2 * FIRST_MIB * MiB);

  const restarts = (await replicas()).map(({ status }) => status.containerStatuses[0].restartCount);
  expect(restarts).toEqual([0, 0]);
  const refused = (await cluster.plane.requests()).filter(
    ({ user, code }) => code === 403 && user.includes(':stowage:'),
  );
  expect(refused).toEqual([]);
});
