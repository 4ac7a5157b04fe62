import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { beforeAll, beforeEach, expect, inject, test } from 'vitest';
import { leases, namespaces, nodes, pods, volumeAttachments } from '../../src/kube/resources.js';
import { kubeIsAtLeast } from '../support/cluster.js';
import { diagnosisOf } from '../support/diagnosis.js';
import { runStowage, startStowage } from '../support/programs.js';
import { useRealCluster } from './cluster.js';
import { ABSENT, createFailures, FAILURES } from './failures.js';
import { testMoves } from './moves/proof.js';
import { run } from './processes.js';
import { IMAGE_NODE, importStowageImages, installStowage } from './stowage.js';
import { createClaim, createPod, startPod } from './workloads.js';
import { importDriverImage, installDriver } from './xfs.js';

const MiB = 2 ** 20;
const FIRST_MIB = 320;
const CONTROLLERS = '--controllers=drivers,growth,moves';

const cluster = useRealCluster();
const namespace = 'stowage';
let disks;

beforeAll(async () => {
  await Promise.all([importDriverImage(cluster), importStowageImages(cluster, ['operator'])]);
  // Not with `kubectl apply`, whose labels the installation's own apply would remove.
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.client.create(namespaces, { metadata: { name: namespace, labels } });
  await cluster.kubectl(['taint', 'node', 'n2', 'dedicated=databases:NoSchedule']);
  await Promise.all([
    installStowage(cluster, [CONTROLLERS, '--usage-source=agent']),
    importStowageImages(cluster, ['resizer']),
  ]);
  disks = await installDriver(cluster);
  // Now, so that kubelet's back-offs and its first measurements pass during the other tests.
  await createFailures(cluster, disks);
});

beforeEach(({ onTestFailed }) =>
  onTestFailed(async () => {
    for (const { metadata } of await replicas()) {
      const { stdout } = await cluster.plane.kubectl(['logs', '-n', namespace, metadata.name]);
      console.error(`${metadata.name}:\n${stdout}`);
    }
  }),
);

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

const requestsOfStowage = async () =>
  (await cluster.plane.requests()).filter(({ user }) =>
    /^system:serviceaccount:stowage/.test(user),
  );

/** What `stowage status` says, and by name the bytes that it finds used in each claim. */
async function status(flags = [], { kubeconfig } = cluster.plane) {
  const env = { KUBECONFIG: kubeconfig };
  const { code, stdout, stderr } = await runStowage(['status', '--output=json', ...flags], { env });
  if (!stdout) throw new Error(stderr);
  const { volumes, ...rest } = JSON.parse(stdout);
  return { code, ...rest, used: Object.fromEntries(volumes.map((it) => [it.name, it.usedBytes])) };
}

test('both kubelets have the version that was asked for', async () => {
  const { items } = await cluster.client.list(nodes);
  const asked = expect.stringContaining(`v${inject('kubeVersion')}.`);
  expect(items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual([asked, asked]);
});

test('the image runs as no root, within its memory limit, and also answers at /manager', async () => {
  const inPod = (...command) =>
    cluster.kubectl(['exec', '-n', namespace, 'deployment/stowage', '--', ...command]);
  expect(await inPod('id', '-u')).toBe('65532\n');
  expect(await inPod('node', '--version')).toBe(await run(IMAGE_NODE, ['--version']));
  expect(await inPod('cat', '/proc/1/environ')).toContain('--max-old-space-size=258 ');
  expect(await inPod('/manager', '--version')).toMatch(/^stowage-ceph /);
  await expect(inPod('touch', '/app/x')).rejects.toThrow(/Read-only/);
});

test('beside the agent, Stowage’s own namespace stays restricted', async () => {
  const { metadata } = await cluster.client.get(namespaces, { name: namespace });
  expect(metadata.labels['pod-security.kubernetes.io/enforce']).toBe('restricted');
  expect((await replicas()).map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
});

test('the agent runs on a tainted node too, as no root, with no capability and no open port', async () => {
  const { items } = await cluster.client.list(pods, { namespace: 'stowage-agent' });
  expect(items.map(({ spec }) => spec.nodeName).sort()).toEqual(['n1', 'n2']);
  const { metadata } = items.find(({ spec }) => spec.nodeName === 'n2');
  const inAgent = (...command) =>
    cluster.kubectl(['exec', '-n', metadata.namespace, metadata.name, '--', ...command]);

  const process = await inAgent('cat', '/proc/1/status');
  expect(process).toMatch(/^Uid:(\s+65532){4}$/m);
  expect(process.match(/^Cap\w+:\s+0+$/gm)).toHaveLength(5);
  // Its one socket on the network is its connection to the API server.
  const sockets = (await inAgent('netstat', '-tuwan')).match(/^(tcp|udp|raw).*/gm) ?? [];
  expect(sockets.filter((line) => !line.includes('10.96.0.1:443'))).toEqual([]);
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
  'a request that is raised by hand wakes kubelet, with one annotation',
  async ({ expect }) => {
    const claim = await createClaim(cluster, 'manual', {
      storageClassName: 'xfs-rounded',
      storage: '1Gi',
    });
    const pod = await startPod(cluster, 'manual', { claim, node: cluster.nodes[1] });
    await claim.request('2Gi');
    // By itself, kubelet would not sync a pod that has just started for another minute.
    await expect.poll(pod.df, { timeout: 30_000 }).toMatchObject({ sizeMiB: 2048 - 64 });

    const { annotations } = (await pod.get()).metadata;
    expect(annotations).toEqual({ 'stowage.dev/node-resize': 'manual=1Gi..2Gi' });
    const writes = (await requestsOfStowage()).filter(
      ({ verb, resource, name, code }) =>
        verb === 'patch' && resource === 'pods' && name === 'manual' && code === 200,
    );
    expect(writes).toHaveLength(1);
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

test.concurrent(
  'a burst is met: a pod writes three times its volume’s first size and never finds it full, though the leader is deleted',
  async ({ expect }) => {
    const parts = (3 * FIRST_MIB) / 8;
    await applyPolicy('burst', { limit: '2Gi' });
    // No other volume of this class is resized, so Stowage cannot know yet how quick that is.
    const claim = await createClaim(cluster, 'database', {
      storageClassName: 'xfs',
      storage: `${FIRST_MIB}Mi`,
      labels: { policy: 'burst' },
    });
    // It keeps its pace whatever room is left, and any failed write ends the pod.
    const script = `head -c ${8 * MiB} /dev/urandom >/part
      for part in $(seq ${parts}); do cp /part /data/$part; sleep 0.5; done
      sync -f /data; echo written`;
    const writer = await startPod(cluster, 'database', { claim, script, node: cluster.nodes[1] });
    const { containerStatuses } = await writer.status();

    await expect
      .poll(claim.events)
      .toContainEqual(expect.stringMatching(/to 1Gi.* at its present rate/));
    await expect.poll(writer.df).toMatchObject({ sizeMiB: 1024 - 64 });
    // The next resize falls to the other replica.
    const first = await leader();
    const pod = (await replicas()).find(({ metadata }) => first.startsWith(metadata.name));
    await cluster.client.delete(pods, pod.metadata);
    await expect.poll(leader).toSatisfy((holder) => Boolean(holder) && holder !== first);

    await expect.poll(writer.log, { timeout: 240_000, interval: 1000 }).not.toBe('');
    expect(await writer.log()).toBe('written\n');
    expect((await writer.status()).containerStatuses).toEqual(containerStatuses);
    const [sum, ...sums] = (await writer.exec('md5sum /part /data/*')).match(/^\w+/gm);
    expect(sums).toEqual(Array(parts).fill(sum));
    expect(await claim.resizes()).toEqual(['1Gi', '2Gi']);
    const policy = async () =>
      JSON.parse(await cluster.kubectl(['get', 'growthpolicy/burst', '-o=json'])).status;
    await expect.poll(policy).toMatchObject({ matched: 1, growing: 0, atLimit: 1 });
  },
);

testMoves(cluster);

const diagnosis = (afterMs = 0) => diagnosisOf(cluster.plane, FAILURES, { afterMs });
const PAST_GRACE_MS = 600_000;

/** Until kubelet has said this of the pod. */
const untilEvent = (pod, text) =>
  expect
    .poll(() => cluster.kubectl(['events', '-n', FAILURES, `--for=pod/${pod}`]))
    .toContain(text);

test('a mount that fails is told from one that works, with the driver’s words', async () => {
  await untilEvent('damaged', 'mkfs.xfs');
  const { expectReason, expectQuiet } = diagnosis(PAST_GRACE_MS);
  const { details, broken } = await expectReason('pod/damaged', 'MountOverdue');
  expect(broken).toEqual(['PersistentVolume damaged']);
  expect(details).toContainEqual(expect.stringContaining('kubelet has begun to mount it'));
  expect(details).toContainEqual(expect.stringMatching(/^Event FailedMount.*mkfs\.xfs/));
  await expectQuiet('pod/sound');
});

test('a driver that is not registered is followed to its DaemonSet, which Helm installed', async () => {
  const { expectReason } = diagnosis(PAST_GRACE_MS);
  const shunned = await expectReason('pod/inline-n2', 'DriverNotRegistered');
  expect(shunned.summary).toContain('does not tolerate the taint dedicated=databases:NoSchedule');
  expect(shunned.broken).toEqual([`Driver ${ABSENT}`]);

  const { details, next } = await expectReason('pod/inline-n1', 'DriverNotRegistered');
  expect(details).toContainEqual(expect.stringContaining('kubelet directory'));
  expect(await cluster.kubectl(next[0].command.split(' ').slice(1))).toMatch(/^absent-node-/m);

  const { explainDriver, status } = diagnosis(PAST_GRACE_MS);
  const verdict = { reason: 'PodsNotStarting', needsAction: true };
  await expect
    .poll(() => explainDriver(ABSENT))
    .toMatchObject({
      ...verdict,
      summary: expect.stringMatching(/container registrar: \w+: no socket to register$/),
      details: expect.arrayContaining([`Helm installed it, as the release ${FAILURES}/absent.`]),
    });
  await expect
    .poll(async () => (await status({ namespace: 'default' })).drivers)
    .toMatchObject([{ kind: 'StorageDriver' }, { kind: 'CSIDriver', name: ABSENT, ...verdict }]);
  await cluster.kubectl(['delete', '-n', FAILURES, 'daemonset/absent-node', '--wait=false']);
});

test('a pod that may not write to its volume runs after the suggested command', async () => {
  const { expectReason, expectQuiet } = diagnosis();
  const skipped = await expectReason('deploy/skipped', 'FsGroupSkipped');
  expect(skipped.summary).toContain('the volume has no fsType');

  const { next } = await expectReason('deploy/denied', 'NoFsGroup');
  const follow = ({ command }) => cluster.kubectl(command.replaceAll("'", '').split(' ').slice(1));
  await follow(next[1]);
  const list = ['get', 'pods', '-n', FAILURES, '-l', 'app=denied', '--no-headers'];
  await expect.poll(() => cluster.kubectl(list)).toMatch(/^denied-\S+ +1\/1 +Running.*\n$/);
  await expectQuiet('deploy/denied');
});

// Kubelet leaves out of its statistics a pod in which no container runs.
test.for([
  ['proxy', 'NoSpaceLeft'],
  ['agent', 'VolumeFull'],
])('by the source %s, a pod that restarts on a full volume has %s', async ([source, reason]) => {
  const args = [
    'explain',
    'pod/restarting',
    '-n',
    FAILURES,
    `--usage-source=${source}`,
    '--output=json',
  ];
  const explain = async () => {
    const { code, stdout } = await runStowage(args, {
      env: { KUBECONFIG: cluster.plane.kubeconfig },
    });
    return { code, ...JSON.parse(stdout) };
  };
  await expect
    .poll(explain)
    .toMatchObject({ code: 2, troubles: [{ reason, severity: 'Critical' }] });
});

test('stowage status shows figures to someone without nodes/proxy', async () => {
  // A resource's wildcard would include its subresources.
  const resources = [
    'persistentvolumeclaims',
    'persistentvolumes',
    'namespaces',
    'nodes',
    'pods',
    'events',
    'resourcequotas',
  ];
  const verbs = ['get', 'list', 'watch'];
  const groups = ['stowage.dev', 'apps', 'storage.k8s.io', 'coordination.k8s.io', 'csi.ceph.io'];
  const viewer = await cluster.plane.createAccount({
    namespace: 'default',
    name: 'viewer',
    clusterRules: [
      { apiGroups: [''], resources, verbs },
      { apiGroups: groups, resources: ['*'], verbs },
    ],
  });
  const { used, ...overview } = await status([], viewer);
  expect(overview).toMatchObject({
    code: 0,
    gaps: [],
    growth: { notes: [{ reason: 'FiguresArrive' }] },
  });
  expect(used.database).toBeGreaterThan(2 * FIRST_MIB * MiB);
});

test('no container of Stowage has restarted, and none of its requests was refused', async () => {
  const agents = await cluster.client.list(pods, { namespace: 'stowage-agent' });
  const all = [...(await replicas()), ...agents.items];
  expect(all.map(({ status }) => status.containerStatuses[0].restartCount)).toEqual([0, 0, 0, 0]);
  const requests = await requestsOfStowage();
  expect(requests).toContainEqual(
    expect.objectContaining({ resource: 'usagereports', verb: 'patch' }),
  );
  // A move learns that its hold works from dry runs that are refused.
  expect(requests.filter(({ code, uri }) => code === 403 && !uri.includes('dryRun='))).toEqual([]);
});

test('the default installation says that it does not trust these kubelets, which the other sources can read', async () => {
  await cluster.kubectl([
    'delete',
    '--namespace=stowage-agent',
    'daemonset/stowage-agent',
    '--cascade=foreground',
  ]);
  await cluster.kubectl(['delete', 'usagereports', '--all']);
  await installStowage(cluster, [CONTROLLERS]);

  const message = expect.stringMatching(/certificate is not trusted.*--usage-source=agent/);
  await expect.poll(status).toMatchObject({ code: 2, growth: { problems: [{ message }] } });

  const asReader = [
    '--kubelet-insecure-tls',
    '--kubelet-service-account=stowage-kubelet-reader',
    '--namespace=stowage',
    '--all-namespaces',
  ];
  for (const flags of [['--usage-source=proxy'], ['--usage-source=kubelet', ...asReader]]) {
    const used = async () => (await status(flags)).used.created;
    await expect.poll(used).toBeGreaterThan(0);
  }
});

test('status and the page show a full volume through the proxy, in bytes and in inodes', async () => {
  const flags = ['--usage-source=proxy', '-n', FAILURES];
  const env = { KUBECONFIG: cluster.plane.kubeconfig };
  const critical = { needsAction: true, severity: 'Critical' };
  const expected = expect.arrayContaining(
    [
      { name: 'full', reason: 'VolumeFull', ...critical },
      { name: 'crowded', reason: 'OutOfInodes', ...critical },
      { name: 'sound', reason: 'AtRest', sizeBytes: (FIRST_MIB - 64) * MiB, needsAction: false },
    ].map((it) => expect.objectContaining(it)),
  );

  const page = startStowage(['ui', '--usage-interval=1s', ...flags], { env });
  await expect.poll(() => page.stdout).toContain('http://');
  const { body } = await fetch(`${/http:\S+/.exec(page.stdout)[0]}events`);
  const shown = new Map();
  const lines = createInterface(Readable.fromWeb(body)).on('error', () => undefined);
  lines.on('line', (line) => {
    const { changed = [] } = line.startsWith('data: {') ? JSON.parse(line.slice(6)) : {};
    for (const volume of changed) shown.set(volume.name, volume);
  });
  // Kubelet measures every one or two minutes.
  await expect.poll(() => [...shown.values()], { timeout: 200_000 }).toEqual(expected);

  const { code, stdout } = await runStowage(['status', '--output=json', ...flags], { env });
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 2, volumes: expected });
});
