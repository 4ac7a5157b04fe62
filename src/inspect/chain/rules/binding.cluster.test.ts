import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, useCluster } from '../../../../test/support/cluster.js';
import { diagnosisOf } from '../../../../test/support/diagnosis.js';
import * as kinds from '../../../kube/resources.js';

const controllers = [
  ...['persistentvolume-binder', 'persistentvolume-protection', 'persistentvolumeclaim-protection'],
  ...['statefulset', 'resourcequota', 'ephemeral-volume', 'serviceaccount'],
];
const cluster = useCluster({
  controllerManager: true,
  scheduler: true,
  controllerManagerArgs: [
    `--controllers=${controllers.map((name) => `${name}-controller`)}`,
    '--kube-api-qps=500',
    '--kube-api-burst=500',
  ],
});
const LATER = { afterMs: 600_000 };
const DRIVER = 'disk.example.com';
const containers = [{ name: 'app', image: 'app' }];
const wants = (storage = '1Gi') => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage } },
});

beforeAll(async () => {
  const { client } = cluster;
  await client.create(kinds.csiDrivers, { metadata: { name: DRIVER }, spec: {} });
  await client.create(kinds.nodes, { metadata: { name: 'node-a' } });
  const room = { pods: '100', cpu: '4', memory: '8Gi' };
  const status = { allocatable: room, conditions: [{ type: 'Ready', status: 'True' }] };
  await client.patch(kinds.nodes, { name: 'node-a' }, { status }, { subresource: 'status' });
  await client.patch(kinds.nodes, { name: 'node-a' }, { spec: { taints: null } });
});

/** A namespace, whose name its class and its volume have too. */
async function scene(namespace) {
  const { client, controlPlane } = cluster;
  await cluster.createNamespace(namespace);
  await eventually(() => client.find(kinds.serviceAccounts, { namespace, name: 'default' }));
  const create = (kind, name, rest) =>
    client.create(kind, { metadata: { name, ...(kind.namespaced && { namespace }) }, ...rest });
  const until = (kind, name, check) =>
    eventually(async () => check(await client.find(kind, { namespace, name })));
  const claimIs = (name, phase) =>
    until(kinds.persistentVolumeClaims, name, (it) => it?.status.phase === phase);
  const claim = (name, spec = {}) =>
    create(kinds.persistentVolumeClaims, name, {
      spec: { ...wants(), storageClassName: namespace, ...spec },
    });
  const volume = (spec = {}, metadata = {}) =>
    client.create(kinds.persistentVolumes, {
      metadata: { name: namespace, ...metadata },
      spec: {
        ...{ accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' } },
        ...{ storageClassName: namespace, nfs: { server: 'nfs.invalid', path: '/' }, ...spec },
      },
    });
  return {
    ...{ create, until, claim, claimIs, volume },
    now: diagnosisOf(controlPlane, namespace),
    later: diagnosisOf(controlPlane, namespace, LATER),
    remove: (kind, name) => client.delete(kind, { namespace, name }),
    storageClass: (provisioner, rest = {}) =>
      create(kinds.storageClasses, namespace, { provisioner, ...rest }),
    pod: (name, claimName, spec = {}) =>
      create(kinds.pods, name, {
        spec: {
          containers,
          volumes: [{ name: 'v', persistentVolumeClaim: { claimName } }],
          ...spec,
        },
      }),
    async bound(name, spec = {}, metadata = {}) {
      await volume(spec, metadata);
      await claim(name, { volumeName: namespace });
      await claimIs(name, 'Bound');
    },
    async quota(hard) {
      await create(kinds.resourceQuotas, 'disks', { spec: { hard } });
      await until(kinds.resourceQuotas, 'disks', (it) => it.status?.used);
    },
  };
}

/** Runs a suggested command, split into words by a shell as it would be for the user. */
async function follow({ command }) {
  const { stdout } = await promisify(execFile)('sh', ['-c', `printf '%s\\n' ${command}`]);
  const [program, ...args] = stdout.trimEnd().split('\n');
  expect(program).toBe('kubectl');
  expect(await cluster.controlPlane.kubectl(args)).toMatchObject({ code: 0 });
}

const csi = (volumeHandle) => ({ nfs: undefined, csi: { driver: DRIVER, volumeHandle } });

describe.concurrent('as the controller manager and the scheduler leave it', () => {
  test('a class that is missing, beside one that only names a volume made by hand', async () => {
    const { now, claim, pod, bound } = await scene('classless');
    await Promise.all([claim('typo', { storageClassName: 'fsat' }), pod('app', 'typo')]);
    await claim('unnamed', { storageClassName: undefined });
    await bound('sound');
    expect((await now.expectReason('pod/app', 'ClassMissing')).broken).toEqual([
      'StorageClass fsat',
    ]);
    await now.expectReason('pvc/unnamed', 'NoDefaultClass');
    await now.expectQuiet('pv/classless');
  });

  test('a provisioner that is not installed needs action once a claim asks for it', async () => {
    const { now, storageClass, claim } = await scene('gp2');
    await storageClass('kubernetes.io/aws-ebs');
    await now.expectQuiet('storageclass/gp2', 'NoProvisioner');
    await claim('data');
    const { broken } = await now.expectReason('pvc/data', 'NoProvisioner');
    expect(broken).toEqual(['Driver ebs.csi.aws.com']);
    await now.expectReason('storageclass/gp2', 'NoProvisioner');
  });

  test('a controller that is down is told from one that does not deliver', async () => {
    const { now, later, storageClass, claim, create } = await scene('slow');
    await create(kinds.csiDrivers, 'slow.example.com', { spec: {} });
    await storageClass('slow.example.com');
    const spec = { holderIdentity: 'one', leaseDurationSeconds: 15 };
    const { metadata } = await create(kinds.leases, 'slow-example-com', { spec });
    await claim('data');
    await now.expectQuiet('pvc/data', 'NotBound');
    await later.expectReason('pvc/data', 'ProvisionerDown');
    await cluster.client.patch(kinds.leases, metadata, { spec: { leaseDurationSeconds: 3600 } });
    await later.expectReason('storageclass/slow', 'ProvisioningStalled');
  });

  test('a pod with nodeName never gets a volume that binds on first use', async () => {
    const { now, later, storageClass, claim, pod, until } = await scene('late');
    await storageClass(DRIVER, { volumeBindingMode: 'WaitForFirstConsumer' });
    await Promise.all(['idle', 'pinned', 'placed'].map((name) => claim(name)));
    await Promise.all([pod('pinned', 'pinned', { nodeName: 'node-a' }), pod('placed', 'placed')]);
    await later.expectQuiet('pvc/idle', 'NotBound');
    await follow((await now.expectReason('pod/pinned', 'SchedulerBypassed')).next.at(-1));
    for (const name of ['pinned', 'placed']) {
      await until(
        kinds.persistentVolumeClaims,
        name,
        (it) => it.metadata.annotations?.['volume.kubernetes.io/storage-provisioner'],
      );
      expect(await now.explain(`pvc/${name}`)).toMatchObject({
        needsAction: false,
        summary: `The claim ${name} waits for ${DRIVER} to make its volume.`,
      });
    }
  });

  test('a pod finds no volume in a class without a provisioner, until one is made', async () => {
    const { now, storageClass, claim, claimIs, pod, volume } = await scene('local');
    await storageClass('kubernetes.io/no-provisioner', {
      volumeBindingMode: 'WaitForFirstConsumer',
    });
    await claim('data');
    await pod('app', 'data');
    await now.expectReason('pod/app', 'NoMatchingVolume');
    await volume();
    await claimIs('data', 'Bound');
  });

  test('a finished pod holds a claim, and the claim its volume', async () => {
    const { now, bound, pod, remove, until } = await scene('held');
    await bound('data', { ...csi('held'), persistentVolumeReclaimPolicy: 'Delete' });
    const { metadata } = await pod('job', 'data', { nodeName: 'node-a', restartPolicy: 'Never' });
    const status = { phase: 'Succeeded' };
    await cluster.client.patch(kinds.pods, metadata, { status }, { subresource: 'status' });
    await remove(kinds.persistentVolumes, 'held');
    await now.expectReason('pv/held', 'VolumeHeld');
    await remove(kinds.persistentVolumeClaims, 'data');
    const { summary, next } = await now.expectReason('pvc/data', 'ClaimHeld');
    expect(summary).toContain('the finished pod job');
    for (const step of next) await follow(step);
    await until(kinds.persistentVolumeClaims, 'data', (it) => !it);
  });

  test('a Released volume that nobody deletes, and then waits for its finalizer', async () => {
    const { now, later, bound, remove } = await scene('undeleted');
    await bound(
      'data',
      { ...csi('undeleted'), persistentVolumeReclaimPolicy: 'Delete' },
      {
        annotations: { 'pv.kubernetes.io/provisioned-by': DRIVER },
        finalizers: ['external-provisioner.volume.kubernetes.io/finalizer'],
      },
    );
    await remove(kinds.persistentVolumeClaims, 'data');
    await later.expectReason('pv/undeleted', 'VolumeNotDeleted');
    await remove(kinds.persistentVolumes, 'undeleted');
    await now.expectQuiet('pv/undeleted', 'Deleting');
    await later.expectReason('pv/undeleted', 'FinalizerPending');
  });

  test('a volume that Kubernetes has no means to delete fails', async () => {
    const { now, bound, remove } = await scene('failed');
    await bound('data', { persistentVolumeReclaimPolicy: 'Delete' });
    await remove(kinds.persistentVolumeClaims, 'data');
    await now.expectReason('pv/failed', 'VolumeFailed');
  });

  test('a Released volume binds again once its claimRef is mended', async () => {
    const { now, later, bound, claim, claimIs, remove } = await scene('released');
    await bound('data');
    await claim('rival', { volumeName: 'released' });
    await now.expectReason('pvc/rival', 'VolumeTaken');
    await remove(kinds.persistentVolumeClaims, 'data');
    await later.expectQuiet('pv/released', 'Released');
    await claim('data', { volumeName: 'released' });
    await follow((await now.expectReason('pvc/data', 'VolumeReleased')).next.at(-1));
    await claimIs('data', 'Bound');
  });

  test('a volume does not fit in size, class, access mode or volume mode', async () => {
    const { now, volume, claim, claimIs } = await scene('unfit');
    await volume();
    const misfits = {
      size: wants('2Gi'),
      class: { storageClassName: '' },
      access: { accessModes: ['ReadWriteMany'] },
      mode: { volumeMode: 'Block' },
    };
    for (const [name, spec] of Object.entries(misfits)) {
      await claim(name, { volumeName: 'unfit', ...spec });
      expect(await now.explain(`pvc/${name}`)).toMatchObject({ reason: 'VolumeMismatch' });
    }
    await now.expectReason('pvc/size', 'VolumeMismatch');
    // The controller manager has left the volume for this one.
    await claim('sound', { volumeName: 'unfit' });
    await claimIs('sound', 'Bound');
  });

  test('a Lost claim, whose volume is gone and then comes back from a backup', async () => {
    const { now, bound, volume, remove, claimIs, pod } = await scene('lost');
    await bound('data');
    await remove(kinds.persistentVolumes, 'lost');
    const metadata = { finalizers: null };
    await cluster.client.patch(kinds.persistentVolumes, { name: 'lost' }, { metadata });
    await claimIs('data', 'Lost');
    await now.expectReason('pvc/data', 'VolumeLost');
    await volume({ claimRef: { namespace: 'lost', name: 'data', uid: 'of-another-cluster' } });
    await follow((await now.expectReason('pvc/data', 'VolumeLost')).next.at(-1));
    await claimIs('data', 'Bound');
    await pod('app', 'dtaa');
    const { broken } = await now.expectReason('pod/app', 'ClaimMissing');
    expect(broken).toEqual(['PersistentVolumeClaim dtaa']);
  });

  const statefulSet = (storageClassName) => ({
    spec: {
      selector: { matchLabels: { app: 'db' } },
      ordinals: { start: 3 },
      template: { metadata: { labels: { app: 'db' } }, spec: { containers } },
      volumeClaimTemplates: [
        { metadata: { name: 'data' }, spec: { ...wants(), storageClassName } },
      ],
    },
  });

  test.each([
    ['bytes', { 'requests.storage': '512Mi' }],
    ['count', { 'count.storageclass.storage.k8s.io/persistentvolumeclaims': '0' }],
  ])('a quota on %s refuses a StatefulSet’s claim until it is raised', async (name, hard) => {
    const { now, quota, create, claimIs } = await scene(name);
    await quota(hard);
    await create(kinds.statefulSets, 'db', statefulSet(name));
    const { broken, next } = await now.expectReason('sts/db', 'ClaimOverQuota');
    expect(broken).toEqual(['PersistentVolumeClaim data-db-3']);
    await follow(next.at(-1));
    // A change ends the controller's pause.
    await eventually(async () => {
      const metadata = { annotations: { at: `${Date.now()}` } };
      await cluster.client.patch(kinds.statefulSets, { namespace: name, name: 'db' }, { metadata });
      return cluster.client.find(kinds.pods, { namespace: name, name: 'db-3' });
    });
    await claimIs('data-db-3', 'Pending');
  });

  test('a LimitRange refuses a StatefulSet’s claim', async () => {
    const { now, later, create } = await scene('limited');
    const limitRanges = { ...kinds.resourceQuotas, kind: 'LimitRange', plural: 'limitranges' };
    const limits = [{ type: 'PersistentVolumeClaim', max: { storage: '1Mi' } }];
    await create(limitRanges, 'small', { spec: { limits } });
    await create(kinds.statefulSets, 'db', statefulSet('limited'));
    await later.expectReason('sts/db', 'ClaimNotCreated');
    expect(await now.explain('sts/db')).toMatchObject({
      reason: 'WaitingForClaim',
      needsAction: false,
    });
  });

  test('a quota on pods is no storage trouble, and one on claims stops an ephemeral volume', async () => {
    const { now, later, quota, create, volume, claimIs } = await scene('full');
    const ephemeral = { volumeClaimTemplate: { spec: wants() } };
    await Promise.all([quota({ pods: '1', persistentvolumeclaims: '1' }), volume()]);
    await create(kinds.pods, 'filler', { spec: { containers } });
    await create(kinds.statefulSets, 'db', statefulSet('full'));
    await claimIs('data-db-3', 'Bound');
    await later.expectQuiet('sts/db', 'NoStorage');

    const other = await scene('scratch');
    await other.quota({ 'count/persistentvolumeclaims': '0' });
    await other.create(kinds.pods, 'app', {
      spec: { containers, volumes: [{ name: 'tmp', ephemeral }] },
    });
    await other.now.expectReason('pod/app', 'ClaimOverQuota');
    await now.expectQuiet('pod/filler', 'NoStorage');
  });
});
