import { expect, test } from 'vitest';
import { snapshotOf } from '../../../../test/support/diagnosis.js';
import { claimProblem, missingClaimProblem } from './claim.js';
import { statefulSetProblem } from './stateful-set.js';
import { classProblem } from './storage-class.js';
import { volumeProblem } from './volume.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const DRIVER = 'disk.example.com';
const ASKED = 'volume.kubernetes.io/storage-provisioner';
const SELECTED = 'volume.kubernetes.io/selected-node';
const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const named = (name, more = {}) => ({
  namespace: 'shop',
  name,
  uid: name,
  creationTimestamp: ago(10),
  ...more,
});
const wants = {
  accessModes: ['ReadWriteOnce'],
  storageClassName: 'fast',
  resources: { requests: { storage: '1Gi' } },
};
const claim = (spec = {}, metadata = {}, phase = 'Pending') => ({
  metadata: named('data', metadata),
  spec: { ...wants, ...spec },
  status: { phase },
});
const volume = (spec = {}, metadata = {}, status = {}) => ({
  metadata: { name: 'pv', creationTimestamp: ago(10), ...metadata },
  spec: { ...wants, capacity: { storage: '1Gi' }, ...spec },
  status: { phase: 'Available', ...status },
});
const pod = (nodeName?: string, metadata = {}, phase = 'Pending', source = {}) => ({
  metadata: named('app', metadata),
  spec: {
    nodeName,
    volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' }, ...source }],
  },
  status: { phase },
});
const refused = (message) => {
  const conditions = [
    { type: 'PodScheduled', reason: 'Unschedulable', message, lastTransitionTime: ago(9) },
  ];
  return { pods: [{ ...pod(), status: { conditions } }] };
};
const NONE_THERE = "1 node(s) didn't find available persistent volumes to bind";
const fast = (provisioner = DRIVER, more = {}) => ({
  metadata: { name: 'fast' },
  provisioner,
  ...more,
});
const isDefault = (name, minutes) => {
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  return fast(DRIVER, { metadata: { name, annotations, creationTimestamp: ago(minutes) } });
};
const lease = (minutes, name = 'disk-example-com') => ({
  metadata: { namespace: 'csi', name },
  spec: { holderIdentity: 'one', leaseDurationSeconds: 15, renewTime: ago(minutes) },
});
const quota = (resource, hard, used, spec = {}) => ({
  metadata: named('disks'),
  spec,
  status: { hard: { [resource]: hard }, used: { [resource]: used } },
});
const ref = (name = 'data', uid: string | undefined = name) => ({
  claimRef: { namespace: 'shop', name, uid },
});
const sound = { classes: [fast()], csiDrivers: [{ metadata: { name: DRIVER } }] };
const young = { creationTimestamp: ago(0) };
const late = { volumeBindingMode: 'WaitForFirstConsumer' };
const byHand = (more = {}) => ({ classes: [fast('kubernetes.io/no-provisioner', more)] });
const released = { phase: 'Released', lastPhaseTransitionTime: ago(10) };
const underDelete = { persistentVolumeReclaimPolicy: 'Delete' };
const madeBy = (name) => ({ annotations: { 'pv.kubernetes.io/provisioned-by': name } });
const askedAt = (minutes) => ({
  annotations: { [ASKED]: DRIVER, [SELECTED]: 'node-a' },
  managedFields: [
    { time: ago(minutes), fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${ASKED}`]: {} } } } },
  ],
});
const from = (kind, apiGroup?: string) => ({ dataSourceRef: { kind, apiGroup, name: 'source' } });
const SNAPSHOT = from('VolumeSnapshot', 'snapshot.storage.k8s.io');
const bound = (metadata = {}, phase = 'Bound') => claim({ volumeName: 'pv' }, metadata, phase);
const deleting = (minutes, finalizer = 'kubernetes.io/pvc-protection') => ({
  deletionTimestamp: ago(minutes),
  finalizers: [finalizer],
});
const nodes = [{ metadata: { name: 'node-a' } }];

function expectVerdict(problem, verdict, text) {
  expect(problem ? `${problem.severity} ${problem.reason}` : 'none').toBe(verdict);
  expect(JSON.stringify(problem ?? '')).toContain(text);
  if (problem && problem.severity !== 'Info') expect(problem.next).not.toHaveLength(0);
}

// prettier-ignore
test.each([
  ['Critical ClassMissing', 'There is a class fast', claim({ storageClassName: 'fst' }, young), { pods: [pod()] }],
  ['Info NotBound', 'could not be read', claim(), { classes: null }],
  ['Info NotBound', 'no volume yet', claim({}, young), { classes: [], volumes: null }],
  ['Warning ClassMissing', 'fast', claim(), { classes: [], volumes: null }],
  ['Info NotBound', 'to the volume pv', claim({}, young), { classes: [], volumes: [volume()] }],
  ['Warning BindingStalled', 'kube-controller-manager', claim(), { volumes: [volume()] }],
  ['Info NotBound', 'default class new', claim({ storageClassName: undefined }), { classes: [isDefault('old', 9), isDefault('new', 1)] }],
  ['Warning NoMatchingVolume', 'is empty', claim({ storageClassName: '' }), { classes: [isDefault('fast', 1)] }],
  ['Warning NoMatchingVolume', 'has 1Mi and the claim asks for 1Gi', claim(), { ...byHand(), volumes: [volume({ capacity: { storage: '1Mi' } })] }],
  ['Warning NoMatchingVolume', 'selector leaves it out', claim({ selector: { matchLabels: { a: 'b' } } }), { volumes: [volume()] }],
  ['Info NotBound', 'to the volume pv', claim({ selector: { matchLabels: { a: 'b' } } }, young), { volumes: [volume({}, { labels: { a: 'b' } })] }],
  ['Warning NoProvisioner', DRIVER, claim({}, young), { csiDrivers: [], leases: [lease(9)] }],
  ['Info NotBound', 'could not be read', claim({}, young), { csiDrivers: [], leases: null }],
  ['Info NotBound', 'one holds', claim({}, young), { classes: [fast('a.io/nfs')], leases: [lease(0, 'a.io-nfs')] }],
  ['Info NotBound', 'no Lease', claim({}, young), { csiDrivers: [], csiNodes: [{ metadata: { name: 'a' }, spec: { drivers: [{ name: DRIVER }] } }] }],
  ['Info NotBound', 'no Lease', claim({}, young), { classes: [fast('a.io/nfs')], volumes: [volume(ref('other'), madeBy('a.io/nfs'))] }],
  ['Info NotBound', 'no Lease', claim({}, young), { classes: [fast('rancher.io/local-path')], deployments: [{ metadata: named('local-path-provisioner') }] }],
  ['Warning ProvisionerDown', 'get pods -n csi', claim(), { leases: [lease(9)] }],
  ['Warning ProvisioningStalled', 'runs, but refuses', claim(), { leases: [lease(9), { ...lease(0), metadata: named('disk-example-com') }] }],
  ['Warning ProvisioningStalled', 'is down, refuses or is slow', claim({}, askedAt(9)), { classes: null, nodes }],
  ['Info NotBound', 'to make its volume', claim({}, askedAt(1)), { classes: [fast(DRIVER, late)], nodes }],
  ['Warning SelectedNodeGone', 'selected-node-', claim({}, askedAt(9)), { classes: [fast(DRIVER, late)] }],
  ['Info NotBound', 'from the VolumeSnapshot source', claim(SNAPSHOT), {}],
  ['Warning ProvisioningStalled', 'describe volumesnapshot.snapshot.storage.k8s.io source', claim(SNAPSHOT, { creationTimestamp: ago(40) }), {}],
  ['Warning DataSourceMissing', 'source', claim(from('PersistentVolumeClaim'), young), {}],
  ['Info NotBound', 'Nothing shows', claim(), { classes: [fast('gone', late)], pods: [pod('node-a', {}, 'Succeeded')] }],
  ['Info NotBound', 'pod app to be scheduled', claim(), { ...byHand(late), pods: [pod()] }],
  ['Info NotBound', 'pod other to be scheduled', claim(), { ...byHand(late), pods: [pod('node-a'), pod(undefined, { name: 'other' })] }],
  ['Critical NoMatchingVolume', 'No node that could take', claim(), { ...byHand(late), ...refused(NONE_THERE), volumes: [volume()] }],
  ['Info NotBound', 'to be scheduled', claim(), { ...byHand(late), ...refused(NONE_THERE), volumes: [volume({}, young)] }],
  ['Info NotBound', 'to be scheduled', claim(), { ...byHand(late), ...refused('1 Insufficient cpu'), volumes: [volume()] }],
  ['Info NotBound', 'to be scheduled', claim(), { classes: [fast(DRIVER, late)], ...refused(NONE_THERE) }],
  ['Critical SchedulerBypassed', 'node-a', claim(), { ...byHand(late), pods: [pod('node-a')], volumes: [volume()] }],
  ['Info NotBound', 'to the volume pv', claim({}, young), { ...byHand(late), pods: [pod('node-a')], volumes: [volume({ ...ref(), storageClassName: '' })] }],
  ['Warning VolumeMissing', 'pv', claim({ volumeName: 'pv' }), {}],
  ['Warning BindingStalled', 'could not be read', claim({ volumeName: 'pv' }), { volumes: null }],
  ['Warning VolumeReleased', 'first set the volume’s reclaim policy', claim({ volumeName: 'pv' }), { volumes: [volume({ ...ref('old'), ...underDelete }, {}, released)] }],
  ['Critical VolumeReleased', 'hands the volume’s old data', claim(), { ...byHand(late), ...refused(NONE_THERE), volumes: [volume(ref('data', 'old'), {}, released)] }],
  ['Info NotBound', 'to make its volume', claim({}, young), { volumes: [volume(ref('data', 'old'), {}, released)] }],
  ['Warning VolumeMismatch', 'volume mode is Block', claim(), { ...byHand(), volumes: [volume({ ...ref(), volumeMode: 'Block' })] }],
  ['none', '', bound(), { volumes: [volume(ref())] }],
  ['none', '', bound(), { volumes: null }],
  ['none', '', bound({ ...young, ...askedAt(0) }), {}],
  ['Warning VolumeLost', 'no longer exists', bound(), {}],
  ['Warning VolumeLost', 'names the claim shop/other', bound(), { volumes: [volume(ref('other'))] }],
  ['Warning VolumeLost', 'describe pvc', bound({}, 'Lost'), { volumes: null }],
  ['Warning ClaimHeld', 'its data too', bound(deleting(0)), { pods: [pod('node-a', {}, 'Running')], volumes: [volume(underDelete)] }],
  ['Info Deleting', 'used by app', bound(deleting(9)), { pods: [pod('node-a', deleting(1))] }],
  ['Warning ClaimHeld', 'Terminating too', bound(deleting(9)), { pods: [pod('node-a', deleting(9))] }],
  ['Info Deleting', '', bound(deleting(0)), { pods: [pod()] }],
  ['Info Deleting', '', bound(deleting(9)), { pods: null }],
  ['Warning FinalizerPending', 'every VolumeSnapshot', bound(deleting(9, 'snapshot.storage.kubernetes.io/pvc-as-source-protection')), {}],
])('claim %#: %s, says "%s"', (verdict, text, subject, objects) => {
  expectVerdict(claimProblem(subject, snapshotOf({ ...sound, ...objects }, NOW)), verdict, text);
});

test('a volume that another claim uses is never offered for handing over', () => {
  const snapshot = snapshotOf({ volumes: [volume(ref('other'), {}, { phase: 'Bound' })] }, NOW);
  for (const subject of [bound({}, 'Lost'), bound({}, 'Pending')]) {
    expect(claimProblem(subject, snapshot)?.next).toMatchObject([
      { command: 'kubectl describe pv pv' },
    ]);
  }
});

const attachments = [
  {
    metadata: { name: 'va' },
    spec: { attacher: DRIVER, nodeName: 'node-a', source: { persistentVolumeName: 'pv' } },
  },
];
const ATTACHER = 'external-attacher/disk-example-com';

// prettier-ignore
test.each([
  ['none', '', volume(), {}],
  ['Info Deleting', '', volume(underDelete, {}, { ...released, lastPhaseTransitionTime: ago(1) }), {}],
  ['Warning VolumeNotDeleted', 'Nobody renews', volume(underDelete, madeBy(DRIVER), released), { leases: [lease(9)] }],
  ['Warning VolumeStillAttached', 'node-a', volume({}, deleting(9, ATTACHER), released), { attachments }],
  ['Warning FinalizerPending', `work of ${DRIVER}`, volume({ csi: { driver: DRIVER } }, deleting(9, ATTACHER), released), {}],
  ['Warning VolumeHeld', 'its data stays', volume(ref(), deleting(0), { phase: 'Bound' }), { claims: [bound()] }],
  ['Info Deleting', '', volume(ref(), deleting(9), { phase: 'Bound' }), { claims: [bound(deleting(0))] }],
])('volume %#: %s, says "%s"', (verdict, text, subject, objects) => {
  expectVerdict(volumeProblem(subject, snapshotOf({ ...sound, ...objects }, NOW)), verdict, text);
});

const classless = { ...wants, storageClassName: undefined };
const scratch = (metadata = {}) =>
  pod(undefined, metadata, 'Pending', { ephemeral: { volumeClaimTemplate: { spec: classless } } });
const ownedBy = (uid, kind = 'Pod') => ({
  ownerReferences: [{ kind, name: uid, uid, controller: true }],
});
const set = (spec = {}, availableReplicas = 0, metadata = {}) => ({
  metadata: named('db', metadata),
  spec: {
    replicas: 2,
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: wants }],
    ...spec,
  },
  status: { availableReplicas },
});
const OF_FAST = 'fast.storageclass.storage.k8s.io/requests.storage';

// prettier-ignore
test.each([
  ['Critical ClaimMissing', 'data', pod(undefined, young), {}],
  ['none', '', pod(), { claims: null }],
  ['none', '', pod('node-a', deleting(0)), {}],
  ['Info WaitingForClaim', 'app-v', scratch(young), { quotas: [quota(OF_FAST, '1Gi', '1Gi')] }],
  ['Critical ClaimOverQuota', '2Gi', scratch(young), { quotas: [quota(OF_FAST, '1Gi', '1Gi')], classes: [isDefault('fast', 1)] }],
  ['Critical ClaimNotCreated', 'LimitRange', scratch(), {}],
  ['none', '', scratch(), { claims: [claim({}, { name: 'app-v', ...ownedBy('app') })] }],
  ['Critical ClaimNameTaken', 'app-v', scratch(), { claims: [claim({}, { name: 'app-v' })] }],
  ['Info WaitingForClaim', '', pod(undefined, { ...young, name: 'db-0', ...ownedBy('db', 'StatefulSet') }, 'Pending', { persistentVolumeClaim: { claimName: 'data-db-0' } }), { statefulSets: [set()] }],
])('pod %#: %s, says "%s"', (verdict, text, subject, objects) => {
  expectVerdict(missingClaimProblem(subject, snapshotOf({ ...sound, ...objects }, NOW)), verdict, text);
});

const first = {
  claims: [claim({}, { name: 'data-db-0' })],
  pods: [pod('node-a', { name: 'db-0' })],
};
const noRoom = { quotas: [quota('persistentvolumeclaims', '1', '1')] };

// prettier-ignore
test.each([
  ['Critical ClaimOverQuota', 'data-db-1', set({}, 1), { ...first, ...noRoom }],
  ['Warning ClaimOverQuota', 'data-db-1', set(), { ...first, ...noRoom }],
  ['none', '', set(), first],
  ['none', '', set({ replicas: 1 }, 1), { ...first, ...noRoom }],
  ['none', '', set(), { claims: first.claims, ...noRoom }],
  ['none', '', set(), { claims: null, ...noRoom }],
  ['Critical ClaimOverQuota', 'data-db-1', set({ podManagementPolicy: 'Parallel', replicas: 2 ** 31 - 1 }), { claims: first.claims, ...noRoom }],
  ['Info WaitingForClaim', '', set({}, 0, young), { quotas: [quota('requests.storage', '2Gi', '1Gi')] }],
  ['Info WaitingForClaim', '', set({}, 0, { generation: 2 }), { quotas: [quota('requests.storage', '0', '0', { scopes: ['VolumeAttributesClass'] })] }],
  ['Critical ClaimNotCreated', 'describe sts db', set(), {}],
  ['Critical FinalizerPending', 'data-db-0 is Terminating', set(), { claims: [bound({ name: 'data-db-0', ...deleting(9, 'a.io/b') })] }],
])('StatefulSet %#: %s, says "%s"', (verdict, text, subject, objects) => {
  expectVerdict(statefulSetProblem(subject, snapshotOf({ ...sound, ...objects }, NOW)), verdict, text);
});

// prettier-ignore
test.each([
  ['none', '', { claims: [claim({}, young), claim({ volumeName: 'gone' }, { name: 'other' })] }],
  ['none', '', byHand()],
  ['Info ProvisionerDown', '', { leases: [lease(9)] }],
  ['Warning ProvisionerDown', 'shop/data', { leases: [lease(9)], claims: [claim()] }],
  ['Warning NoMatchingVolume', 'shop/data', { ...byHand(), claims: [claim()] }],
  ['Info SeveralDefaults', 'the newest, new', { classes: [isDefault('fast', 9), isDefault('new', 1)] }],
])('class %#: %s, says "%s"', (verdict, text, objects) => {
  const all = { ...sound, ...objects };
  expectVerdict(classProblem(all.classes[0], snapshotOf(all, NOW)), verdict, text);
});

test('thousands of claims that no volume fits cost a look at each volume, not at each pair', () => {
  let looks = 0;
  const many = (make) => Array.from({ length: 2000 }, (_, at) => make(`n${at}`));
  const volumes = many((name) => {
    const { spec, ...rest } = volume({ volumeMode: 'Block' }, { name, labels: { name } });
    return Object.defineProperty(rest, 'spec', { get: () => (looks++, spec) });
  });
  const snapshot = snapshotOf({ ...byHand(), volumes }, NOW);
  const claims = many((name) => [
    claim({}, { name }),
    claim({ selector: { matchLabels: { name } } }, { name }),
  ]).flat();
  expect(new Set(claims.map((it) => claimProblem(it, snapshot)?.reason))).toEqual(
    new Set(['NoMatchingVolume']),
  );
  expect(looks).toBeLessThan(claims.length * 50);
});
