import { describe, expect, test } from 'vitest';
import { eventually, useCluster } from '../../../../../test/support/cluster.js';
import { createSite, ZONE } from '../../../../../test/support/placement.js';
import { runStowage } from '../../../../../test/support/programs.js';
import { SELECTED_NODE } from '../../../../claims/claim.js';
import { csiStorageCapacities } from '../../../../growth/backend/resources.js';
import * as kinds from '../../../../kube/resources.js';

const cluster = useCluster({
  controllerManager: true,
  scheduler: true,
  controllerManagerArgs: [
    '--controllers=attachdetach,persistentvolume-binder,deployment,replicaset,statefulset,nodelifecycle,serviceaccount',
    '--kube-api-qps=200',
    // No kubelet sends heartbeats.
    '--node-monitor-grace-period=1h',
  ],
});

/** The node `a` runs a pod with the claim `data`, and the node `b` is free. */
async function runningSite(namespace, create, claim = {}) {
  const site = await createSite(cluster, namespace);
  await Promise.all([site.addNode('a'), site.addClaim('data', claim)]);
  await create(site);
  const old = await site.start('a');
  await site.addNode('b');
  return { ...site, old };
}
const aDeployment = (site) => site.addWorkload(kinds.deployments, 'web', ['data']);
const aPod = (site) => site.addPod('old', ['data']);

test('the program explains Multi-Attach in a rolling update from each end, and its cure works', async () => {
  const site = await runningSite('roll', aDeployment);
  await site.kubectl('rollout', 'restart', 'deployment/web');
  const pod = await site.podOn('b');
  const explainAll = () =>
    Promise.all(
      [`pod/${pod}`, 'deploy/web', 'pvc/data', 'pv/roll-data'].map((target) =>
        runStowage(['explain', target, '-n', 'roll'], {
          env: { KUBECONFIG: cluster.controlPlane.kubeconfig },
        }),
      ),
    );
  const chainOf = (stdout) =>
    stdout
      .split('\n\n')
      .find((block) => block.startsWith('Chain:'))
      .split('\n')
      .slice(1)
      .map((line) =>
        line
          .trim()
          .replace(/csi-\w+…/, 'HASH')
          .replace(/ +/g, ' '),
      );

  await eventually(async () => {
    const { items } = await cluster.client.list(kinds.events, { namespace: 'roll' });
    return items.some(({ message }) => message?.includes('Multi-Attach error'));
  });
  for (const { code, stdout } of await explainAll()) {
    expect(stdout).toContain('MultiAttach (needs action)');
    expect(stdout).toContain(`attached to roll-a, where the pod ${site.old} uses it.`);
    expect(stdout).toContain('Event FailedAttachVolume');
    expect(chainOf(stdout)).toEqual([
      `waits pod/${pod} Pending on roll-b`,
      'ok pvc/data Bound, 1Gi, ReadWriteOnce',
      'ok pv/roll-data Bound',
      'BROKEN attachment/HASH attached to roll-a',
      'ok node/roll-a Ready, in roll-a',
      'ok node/roll-b Ready, in roll-b',
      'ok driver/roll.example.com registered on roll-b',
    ]);
    expect(code).toBe(2);
  }
  const { next } = await site.now.expectReason('deploy/web', 'MultiAttach');
  expect(await site.now.explain(`pod/${site.old}`)).toMatchObject({ reason: 'Sound' });

  await site.follow(next[0]);
  await site.now.isCalm(`pod/${pod}`, 'WaitingForOldPod');
  await site.later.isBroken(`pod/${pod}`, 'OldPodStuck');
  await site.remove(site.old);
  await site.now.isCalm(`pod/${pod}`, 'Detaching');
  const unreleased = await site.later.isBroken(`pod/${pod}`, 'NotReleased');
  expect(unreleased.details[0]).toContain('volumesInUse');
  await site.unmount('a');
  await site.detach('a');
  await site.start('b');
  for (const { code, stdout } of await explainAll()) {
    expect(chainOf(stdout)).toContain('ok attachment/HASH attached to roll-b');
    expect(stdout).not.toContain('BROKEN');
    expect(code).toBe(0);
  }
});

describe.concurrent('a volume that another node or pod holds', () => {
  test.for([
    ['ReadWriteOnce', 'MultiAttach'],
    ['ReadWriteMany', 'Sound'],
  ])('two replicas on one %s claim are %s', async ([mode, reason]) => {
    const site = await runningSite(mode.toLowerCase(), aDeployment, { mode });
    await site.kubectl('scale', 'deployment/web', '--replicas=2');
    await (reason === 'Sound' ? site.start('b') : site.podOn('b'));
    const needsAction = reason !== 'Sound';
    const { next } = await site.later.expectReason('deploy/web', reason, { needsAction });
    expect(next.map(({ command }) => command)).toEqual(
      needsAction ? ['kubectl scale deployment/web --replicas=1 -n readwriteonce'] : [],
    );
  });

  test('an unrelated pod is named, and a third on its node shares the volume', async () => {
    const site = await runningSite('pair', aPod);
    await site.addPod('far', ['data']);
    await site.addPod('near', ['data'], { cpu: '0', nodeName: 'pair-a' });
    const { summary, details } = await site.now.isBroken('pod/far', 'MultiAttach');
    expect(summary).toMatch(/far on pair-b .* pair-a, where the pod (old|near) uses it/);
    expect(details.join(' ')).toContain('pod affinity');
    expect(await site.now.explain('pod/near')).toMatchObject({ needsAction: false });
  });
});

describe.concurrent('a dead node', () => {
  test('it keeps a volume through its pod and its volumesInUse, until it is out of service', async () => {
    const site = await runningSite('dead', aDeployment);
    await site.setReady('a', 'Unknown');
    await site.terminate(site.old);
    const pod = await site.podOn('b');
    const stuck = await site.now.expectReason('deploy/web', 'AttachedToDeadNode');
    expect(stuck.summary).toContain(`dead-a, which is NotReady, and where the pod ${site.old} is`);
    expect(stuck.broken).toContain('Node dead-a');

    await site.remove(site.old);
    const { next } = await site.now.isBroken(`pod/${pod}`, 'AttachedToDeadNode');
    expect(next[1]?.why).toMatch(/^Only once the machine is surely powered off, since .*corrupt/);
    await site.follow(next[1]);
    await site.detach('a');
    await site.start('b');
    await site.later.expectQuiet('deploy/web');
  });

  test('a node that is gone keeps it too', async () => {
    const site = await runningSite('gone', aPod);
    await site.addPod('new', ['data']);
    await site.podOn('b');
    await site.kubectl('delete', 'node', 'gone-a');
    const { summary, next } = await site.now.isBroken('pod/new', 'AttachedToDeadNode');
    expect(summary).toContain('gone-a, which is gone');
    expect(JSON.stringify(next)).not.toContain('taint');
  });

  test('a StatefulSet’s pod that terminates there has no successor', async () => {
    const site = await runningSite('set', (it) =>
      it.addWorkload(kinds.statefulSets, 'db', ['data']),
    );
    await site.terminate('db-0');
    await site.now.isCalm('sts/db');
    await site.setReady('a', 'Unknown');
    for (const target of ['pod/db-0', 'sts/db']) {
      expect(await site.now.expectReason(target, 'StuckOnDeadNode')).toMatchObject({
        summary: expect.stringMatching(/db-0 .* set-a, .* the StatefulSet db makes no successor/),
        broken: ['Node set-a'],
      });
    }
  });
});

describe.concurrent('attaching and detaching', () => {
  test('an attachment that nobody serves, then fails, and then succeeds', async () => {
    const site = await createSite(cluster, 'attach');
    await Promise.all([site.addNode('a'), site.addClaim('data')]);
    await site.addPod('app', ['data']);
    await site.attachmentTo('a');
    await site.now.isCalm('pod/app', 'Attaching');
    const { broken } = await site.later.expectReason('pod/app', 'NoAttacher');
    expect(broken).toEqual(['Driver attach.example.com']);

    const message = 'rpc error: code = Unauthenticated desc = the token has expired';
    await site.answer('a', { attachError: { message } });
    const { details } = await site.now.expectReason('pod/app', 'AttachFailed');
    expect(details.join(' ')).toMatch(/the token has expired.*points to credentials/);
    await site.start('a');
    await site.later.isCalm('pod/app');
  });

  test('no attachment is made for a node that the controller does not manage', async () => {
    const sites = await Promise.all([
      createSite(cluster, 'unmanaged'),
      createSite(cluster, 'unneeded', { attachRequired: false }),
    ]);
    for (const site of sites) {
      await Promise.all([site.addNode('a', { isManaged: false }), site.addClaim('data')]);
      await site.addPod('app', ['data']);
      await site.podOn('a');
    }
    await sites[0].now.isCalm('pod/app', 'Attaching');
    await sites[0].later.expectReason('pod/app', 'AttachmentNotMade');
    expect((await sites[1].later.explain('pod/app')).reason).not.toContain('Attach');
  });

  test('a detach that fails shows for the claim and the volume, and then for a pod that waits', async () => {
    const site = await runningSite('detach', aPod);
    await site.remove('old');
    await site.unmount('a');
    await site.detachAsked('a');
    await site.now.isCalm('pv/detach-data');
    await site.later.isBroken('pv/detach-data', 'DetachStuck');

    await site.answer('a', { detachError: { message: 'dial tcp: connection refused' } });
    await site.now.isBroken('pv/detach-data', 'DetachFailed');
    const alone = await site.now.expectReason('pvc/data', 'DetachFailed');
    expect(alone.troubles).toMatchObject([{ kind: 'PersistentVolume', severity: 'Warning' }]);
    await site.addPod('new', ['data'], { nodeName: 'detach-b' });
    const waiting = await site.now.expectReason('pod/new', 'DetachFailed');
    expect(waiting.troubles).toMatchObject([{ kind: 'Pod', severity: 'Critical' }]);
  });
});

describe.concurrent('a pod that the scheduler turns down', () => {
  /** A class that binds on first use, with a claim `data` of 5Gi and a pod `app`. */
  async function addUnboundPod(site, more = {}) {
    await cluster.client.create(kinds.storageClasses, {
      metadata: { name: site.namespace },
      provisioner: site.driver,
      volumeBindingMode: 'WaitForFirstConsumer',
      ...more,
    });
    const resources = { requests: { storage: '5Gi' } };
    await site.createClaim('data', { storageClassName: site.namespace, resources });
    await site.addPod('app', ['data']);
  }
  const selectedNode = ({ namespace }) =>
    eventually(async () => {
      const ref = { namespace, name: 'data' };
      const { metadata } = await cluster.client.get(kinds.persistentVolumeClaims, ref);
      return metadata.annotations?.[SELECTED_NODE];
    });

  test('another pod has its ReadWriteOncePod claim', async () => {
    const site = await runningSite('single', aPod, { mode: 'ReadWriteOncePod' });
    await site.addPod('new', ['data']);
    const { summary } = await site.now.expectReason('pod/new', 'ClaimHeldByPod');
    expect(summary).toContain('the pod old has it on the node single-a');
    expect(await site.later.explain('pod/old')).toMatchObject({ reason: 'Sound' });
  });

  test('no usable node is in its volume’s zone', async () => {
    const site = await createSite(cluster, 'zone');
    await Promise.all([
      ...['a', 'b', 'c', 'd'].map((node) => site.addNode(node)),
      ...['a', 'b', 'c', 'd', 'z'].map((zone) => site.addClaim(zone, { zone })),
      site.addClaim('labelled', { labels: { [ZONE]: 'zone-y__zone-z' } }),
    ]);
    await Promise.all([
      site.kubectl('cordon', 'zone-b'),
      site.kubectl('taint', 'node', 'zone-c', 'gpu=yes:NoSchedule'),
      site.setReady('d', 'False'),
    ]);
    await eventually(
      async () => (await cluster.client.get(kinds.nodes, { name: 'zone-d' })).spec?.taints,
    );
    const cases = [
      ['z', /in the zone zone-z, and there is no such node/],
      ['labelled', /in the zones zone-y, zone-z, and/],
      ['b', /in the zone zone-b.*zone-b is cordoned/],
      ['c', /zone-c has the taint gpu/],
      ['d', /zone-d is NotReady/],
      ['a', /zone-a does not match the pod’s nodeSelector/, { nodeSelector: { [ZONE]: 'zone-c' } }],
    ] as const;
    for (const [name, , more] of cases) await site.addPod(name, [name], more);
    await site.addPod('both', ['a', 'z']);
    for (const [name, words] of cases) {
      await site.refused(name);
      const { reason, summary, details } = await site.now.explain(`pod/${name}`);
      expect([reason, summary, ...details].join(' ')).toMatch(words);
      expect(reason).toBe('NoNodeForVolume');
    }
    const { summary } = await site.now.expectReason('pod/both', 'VolumesInDifferentPlaces');
    expect(summary).toMatch(/claim a is in the zone zone-a, but .* claim z is in the zone zone-z/);

    const { next, broken } = await site.now.expectReason('pvc/b', 'NoNodeForVolume');
    expect(broken).toEqual(['PersistentVolume zone-b']);
    await site.follow(next[0]);
    await site.start('b');
    await site.later.isCalm('pod/b');
  });

  test('a lack of CPU is no storage trouble, unless the volume pins the pod to it', async () => {
    const site = await runningSite('cpu', aPod, { zone: 'a' });
    await site.addPod('huge', ['data'], { cpu: '100' });
    await site.addPod('gated', ['data'], { schedulingGates: [{ name: 'example.com/wait' }] });
    await site.addPod('unseen', ['data'], { schedulerName: 'absent' });
    const { details } = await site.later.expectQuiet('pod/huge', 'UnschedulableNotStorage');
    expect(details[0]).toMatch(/^The scheduler says: .*Insufficient cpu/);
    expect((await site.later.status({ namespace: 'cpu' })).troubles).toEqual([]);

    await site.addPod('pinned', ['data']);
    await site.now.isCalm('pod/pinned', 'PinnedByVolume');
    const { summary } = await site.later.expectReason('pod/pinned', 'PinnedByVolume');
    expect(summary).toContain('in the zone cpu-a');
  });

  test('its class allows no zone that has a node', async () => {
    const site = await createSite(cluster, 'allowed');
    await site.addNode('a');
    const matchLabelExpressions = [{ key: ZONE, values: ['allowed-b'] }];
    await addUnboundPod(site, { allowedTopologies: [{ matchLabelExpressions }] });
    expect(await site.now.expectReason('pod/app', 'NoNodeInAllowedTopology')).toMatchObject({
      summary: expect.stringContaining('only in the zone allowed-b'),
      broken: ['StorageClass allowed'],
    });
    await site.addNode('b');
    expect(await selectedNode(site)).toBe('allowed-b');
    expect(await site.now.explain('pod/app')).toMatchObject({ needsAction: false });
  });

  test('its node takes no more volumes', async () => {
    const site = await createSite(cluster, 'count');
    const allocatable = { count: 1 };
    await Promise.all([
      site.addNode('a', { allocatable }),
      ...['data', 'more'].map((it) => site.addClaim(it)),
    ]);
    await site.addPod('first', ['data'], { cpu: '0' });
    await site.start('a');
    await site.addPod('second', ['more'], { cpu: '0' });
    const { details } = await site.now.expectReason('pod/second', 'VolumeLimitReached');
    expect(details[0]).toContain('count-a takes 1 volume of that driver and has 1 attached');
    await site.later.isCalm('pod/first');
  });

  test('the driver reports too little free storage', async () => {
    const site = await createSite(cluster, 'space', { storageCapacity: true });
    await site.addNode('a');
    const { metadata } = await cluster.client.create(csiStorageCapacities, {
      metadata: { namespace: 'space', name: 'a' },
      storageClassName: 'space',
      nodeTopology: { matchLabels: { [ZONE]: 'space-a' } },
      capacity: '2Gi',
    });
    await addUnboundPod(site);
    const { details, next } = await site.now.expectReason('pvc/data', 'NoStorageCapacity');
    expect(details[0]).toBe('The node space-a has room for 2Gi at most.');
    await site.follow(next[0]);
    await cluster.client.patch(csiStorageCapacities, metadata, { capacity: '5Gi' });
    expect(await selectedNode(site)).toBe('space-a');
    expect(await site.now.explain('pod/app')).toMatchObject({ needsAction: false });
  });
});
