import { describe, expect, test } from 'vitest';
import { snapshotOf } from '../../../../../test/support/diagnosis.js';
import { attachmentProblem, detachProblem } from '../attachment.js';
import { heldElsewhereProblem } from '../held-elsewhere.js';
import { schedulingProblem } from '../scheduling.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const ZONE = 'topology.kubernetes.io/zone';
const driver = 'disk.example.com';

const affinity = (key, ...values) => ({
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }] },
});
const volume = (spec = {}, name = 'pv') => ({
  metadata: { name },
  spec: { accessModes: ['ReadWriteOnce'], csi: { driver, volumeHandle: 'disk' }, ...spec },
});
const claim = (spec = {}, metadata = {}) => ({
  metadata: { namespace: 'shop', name: 'data', ...metadata },
  spec: { volumeName: 'pv', resources: { requests: { storage: '5Gi' } }, ...spec },
  status: { phase: 'volumeName' in spec ? 'Pending' : 'Bound' },
});
const node = (name, { ready = 'True', born = 99, ...spec } = {}) => ({
  metadata: { name, labels: { [ZONE]: `zone-${name}` }, creationTimestamp: ago(born) },
  spec,
  status: { conditions: [{ type: 'Ready', status: ready }] },
});
const pod = (name, nodeName, metadata = {}) => ({
  metadata: { namespace: 'shop', name, creationTimestamp: ago(10), ...metadata },
  spec: { nodeName, volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
});
const ownedBy = (kind) => ({ ownerReferences: [{ kind, name: 'owner', controller: true }] });
const attachment = (nodeName, status = {}, metadata = {}, persistentVolumeName = 'pv') => ({
  metadata: { name: `to-${nodeName}`, creationTimestamp: ago(1), ...metadata },
  spec: { attacher: driver, nodeName, source: { persistentVolumeName } },
  status,
});
const csiDriver = (spec) => ({ metadata: { name: driver }, spec });
const attached = attachment('a', { attached: true });

const snapshotWith = (objects) =>
  snapshotOf(
    { claims: [claim()], volumes: [volume()], nodes: [node('a'), node('b')], ...objects },
    NOW,
  );
const told = (problem) =>
  problem
    ? [`${problem.severity} ${problem.reason}:`, problem.summary, ...(problem.details ?? [])]
        .concat((problem.next ?? []).map(({ command }) => command))
        .join(' ')
    : 'nothing';

describe('a pod on the node b', () => {
  const answerTo = (objects, subject = pod('new', 'b')) => {
    const snapshot = snapshotWith(objects);
    const [own] = snapshot.claimsOf(subject);
    return told(
      heldElsewhereProblem(subject, own, snapshot) ?? attachmentProblem(subject, own, snapshot),
    );
  };
  const lease = (minutes) => ({
    metadata: { namespace: 'csi', name: 'external-attacher-leader-disk-example-com' },
    spec: { holderIdentity: 'one', leaseDurationSeconds: 15, renewTime: ago(minutes) },
  });
  const old = { creationTimestamp: ago(10) };
  const outOfService = { ready: 'Unknown', taints: [{ key: 'node.kubernetes.io/out-of-service' }] };

  test.for([
    ['a local volume', { volumes: [volume({ csi: undefined, local: {} })] }, /^nothing/],
    ['attachments that cannot be read', { attachments: null }, /^nothing/],
    ['CSIDrivers that cannot be read', { csiDrivers: null }, /^nothing/],
    ['a node that is gone', { nodes: [] }, /^nothing/],
    [
      'an in-tree volume whose driver may need no attachment',
      { volumes: [volume({ csi: undefined, azureFile: {} })] },
      /^nothing/,
    ],
    [
      'an attachment left from when the driver attached',
      { attachments: [attached], csiDrivers: [csiDriver({ attachRequired: false })] },
      /^nothing/,
    ],
    [
      'a Job’s pod on the other node',
      { attachments: [attached], pods: [pod('backup', 'a', ownedBy('Job'))] },
      /^Critical MultiAttach.*belongs to the Job owner, and frees the claim when it ends/,
    ],
    [
      'pods that cannot be listed',
      { attachments: [attached], pods: null },
      /^Critical MultiAttach.*Which pod uses it there is unknown/,
    ],
    [
      'nodes that cannot be read',
      { attachments: [attached], pods: [pod('old', 'a')], nodes: null },
      /^Critical MultiAttach/,
    ],
    [
      'a second volume with the same handle on the other node',
      {
        volumes: [volume(), volume({}, 'twin')],
        attachments: [attachment('a', { attached: true }, {}, 'twin')],
      },
      /^Critical MultiAttach.*through the volume twin/,
    ],
    [
      'a second volume with the same handle on its own node',
      {
        volumes: [volume(), volume({}, 'twin')],
        attachments: [attachment('b', { attached: true }, {}, 'twin')],
      },
      /^nothing/,
    ],
    [
      'an old pod within a long grace period',
      { attachments: [attached], pods: [pod('old', 'a', { deletionTimestamp: ago(-20) })] },
      /^Info WaitingForOldPod/,
    ],
    [
      'a dead node that is already out of service',
      { attachments: [attached], nodes: [node('a', outOfService), node('b')] },
      /^Critical AttachedToDeadNode(?!.*kubectl taint)/,
    ],
    [
      'a detach from a dead node that is under way',
      {
        attachments: [attachment('a', { attached: true }, { deletionTimestamp: ago(1) })],
        nodes: [],
      },
      /^Info Detaching/,
    ],
    [
      'an attacher that has left',
      { attachments: [attachment('b')], leases: [lease(5)] },
      /^Critical NoAttacher.*Nobody renews.*kubectl get pods -n csi/,
    ],
    [
      'an attacher that lives and does not answer',
      {
        attachments: [attachment('b', {}, old)],
        leases: [
          lease(0),
          { ...lease(5), metadata: { ...lease(5).metadata, namespace: 'former' } },
        ],
      },
      /^Critical AttachStuck/,
    ],
    [
      'no attacher and no CSIDriver',
      { attachments: [attachment('b', {}, old)] },
      /^Critical NoAttacher.*attachRequired: false/,
    ],
  ] as const)('with %s', ([, objects, answer]) => {
    expect(answerTo(objects)).toMatch(answer);
  });

  test.for([
    ['code = Internal desc = UnauthorizedOperation: not allowed', /points to credentials/],
    ['failed to load secret "csi/key": secrets "key" not found', /points to credentials/],
    ['code = Unavailable desc = dial tcp: no such host', /points to the network/],
    ['code = NotFound desc = Volume "vol-1" not found', /does not find the volume/],
    ['code = NotFound desc = Instance "i-1" not found', /node is unknown/],
    [
      'code = Internal desc = could not attach to node "b": InvalidVolume.NotFound',
      /find the volume/,
    ],
    ['code = ResourceExhausted desc = no device names are left', /points to a limit/],
    ['code = Internal desc = RequestLimitExceeded', /throttling/],
    ['code = Internal desc = VolumeInUse: vol-1', /on another machine/],
    ['code = Internal desc = odd', /^Critical AttachFailed.*desc = odd kubectl/],
    ['code = DeadlineExceeded desc = context deadline exceeded', /^Info Attaching/],
  ] as const)('whose attacher says %s', ([message, answer]) => {
    expect(answerTo({ attachments: [attachment('b', { attachError: { message } })] })).toMatch(
      answer,
    );
  });

  test('a call that keeps timing out is a failure', () => {
    const attachError = { message: 'code = DeadlineExceeded desc = context deadline exceeded' };
    const attachments = [attachment('b', { attachError }, old)];
    expect(answerTo({ attachments })).toMatch(/^Critical AttachFailed/);
  });

  test.for([
    ['ReplicaSet', 'holds no attachment', {}, /^nothing/],
    ['ReplicaSet', 'holds one', { attachments: [attachment('b')] }, /^Warning StuckOnDeadNode/],
    ['StatefulSet', 'holds no attachment', {}, /^Critical StuckOnDeadNode.*kubectl taint/],
    ['StatefulSet', 'is about to be collected', { nodes: [] }, /^Info WaitingForOldPod/],
    [
      'StatefulSet',
      'has a local volume',
      { volumes: [volume({ nodeAffinity: affinity('kubernetes.io/hostname', 'b') })] },
      /^Critical StuckOnDeadNode(?!.*taint).*on that machine itself/,
    ],
  ] as const)('of a %s, which terminates on a dead node and %s', ([kind, , objects, answer]) => {
    const dead = node('b', { ready: 'Unknown' });
    Object.assign(dead.metadata.labels, { 'kubernetes.io/hostname': 'b' });
    const subject = pod('old', 'b', { ...ownedBy(kind), deletionTimestamp: ago(1) });
    expect(answerTo({ nodes: [dead], ...objects }, subject)).toMatch(answer);
  });
});

test('a failed detach of a shared volume shows although a pod waits on another node', () => {
  const shared = volume({
    accessModes: ['ReadWriteMany'],
    claimRef: { namespace: 'shop', name: 'data' },
  });
  const attachments = [attachment('a', { detachError: {} }, { deletionTimestamp: ago(1) })];
  const snapshot = snapshotWith({ volumes: [shared], attachments, pods: [pod('new', 'b')] });
  expect(told(detachProblem(shared, snapshot))).toMatch(/^Warning DetachFailed/);
});

describe('an unschedulable pod', () => {
  const refused = (message, spec = {}, name = 'app') => {
    const { metadata, spec: usual } = pod(name, undefined);
    const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message };
    return { metadata, spec: { ...usual, ...spec }, status: { conditions: [condition] } };
  };
  const inZone = (zone) => ({ volumes: [volume({ nodeAffinity: affinity(ZONE, zone) })] });
  const unbound = (volumeBindingMode, metadata = {}) => ({
    claims: [claim({ volumeName: undefined, storageClassName: 'fast' }, metadata)],
    classes: [{ metadata: { name: 'fast' }, provisioner: driver, volumeBindingMode }],
  });
  const tracked = {
    ...unbound('WaitForFirstConsumer'),
    csiDrivers: [csiDriver({ storageCapacity: true })],
  };
  const capacity = (figures) => ({
    metadata: { name: 'all' },
    storageClassName: 'fast',
    nodeTopology: {},
    ...figures,
  });
  const limited = {
    csiNodes: ['a', 'b'].map((name) => ({
      metadata: { name },
      spec: { drivers: [{ name: driver, allocatable: { count: 1 } }] },
    })),
  };
  const notReady = { taints: [{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }] };
  const CPU = '2 Insufficient cpu. preemption: 0/2 nodes are available';
  const COUNT = '2 node(s) exceed max volume count.';
  const SPACE = '2 node(s) did not have enough free storage.';
  const PLACE = '1 node(s) had volume node affinity conflict.';
  const NOT_STORAGE = /^Info UnschedulableNotStorage/;

  test.for([
    ['a claim that binds at once and is unbound', CPU, unbound('Immediate'), /^nothing/],
    ['a claim that is missing', CPU, { claims: [] }, /^nothing/],
    ['a volume that is missing', CPU, { volumes: [] }, /^nothing/],
    [
      'a claim for which no static volume is left',
      "2 node(s) didn't find available persistent volumes to bind.",
      unbound('WaitForFirstConsumer'),
      /^nothing/,
    ],
    [
      'a volume that is being made for the chosen node',
      SPACE,
      {
        ...tracked,
        ...unbound('WaitForFirstConsumer', {
          annotations: { 'volume.kubernetes.io/selected-node': 'a' },
        }),
      },
      /^nothing/,
    ],
    ['too little CPU', CPU, inZone('zone-a'), /^Info Unsched.*says: 2 Insufficient cpu\. kubectl/],
    [
      'a selector that matches no node',
      '',
      inZone('zone-a'),
      NOT_STORAGE,
      { nodeSelector: { a: 'b' } },
    ],
    [
      'an affinity for another zone',
      '',
      inZone('zone-a'),
      /^Critical NoNodeForVolume.*a does not match the pod’s node affinity/,
      {
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: affinity(ZONE, 'zone-b').required,
          },
        },
      },
    ],
    [
      'a taint that it tolerates',
      CPU,
      { ...inZone('zone-a'), nodes: [node('a', notReady)] },
      NOT_STORAGE,
      { tolerations: [{ operator: 'Exists' }] },
    ],
    [
      'a node that an autoscaler has just added',
      PLACE,
      { ...inZone('zone-a'), nodes: [node('a', { ...notReady, born: 1 }), node('b')] },
      /^Info NodeStarting/,
    ],
    [
      'a migrated volume with the beta label',
      CPU,
      {
        volumes: [
          volume({
            csi: undefined,
            awsElasticBlockStore: {},
            nodeAffinity: affinity('failure-domain.beta.kubernetes.io/zone', 'zone-a'),
          }),
        ],
      },
      NOT_STORAGE,
    ],
    [
      'nodes that cannot be read',
      PLACE,
      { ...inZone('zone-z'), nodes: null },
      /^Critical PinnedByVolume.*in the zone zone-z.*nodes could not be read/,
    ],
    [
      'a ReadWriteOncePod claim whose holder terminates',
      '',
      {
        claims: [claim({ accessModes: ['ReadWriteOncePod'] })],
        pods: [pod('old', 'a', { deletionTimestamp: ago(0) })],
      },
      /^Info WaitingForOldPod/,
    ],
    ['a count that only the scheduler sees', COUNT, limited, /^Critical VolumeLimitReached/],
    [
      'a full node that has its volume already',
      CPU,
      { ...limited, ...inZone('zone-a'), attachments: [attached] },
      NOT_STORAGE,
    ],
    [
      'a driver that reports no capacity',
      SPACE,
      tracked,
      /^Critical NoStorageCapacity.*--enable-capacity/,
    ],
    ['capacities that cannot be read', CPU, { ...tracked, capacities: null }, NOT_STORAGE],
    [
      'enough space, but not in one piece',
      SPACE,
      { ...tracked, capacities: [capacity({ capacity: '1Ti', maximumVolumeSize: '4Gi' })] },
      /^Critical NoStorageCapacity.*room for 4Gi at most/,
    ],
    [
      'a capacity that the scheduler is not told to use',
      CPU,
      { ...tracked, csiDrivers: [csiDriver({})], capacities: [capacity({ capacity: '1Gi' })] },
      NOT_STORAGE,
    ],
  ] as const)('with %s', ([, message, objects, answer, spec]) => {
    expect(told(schedulingProblem(refused(message, spec), snapshotWith(objects)))).toMatch(answer);
  });

  test('pods that ask the same share one look at the nodes', () => {
    let looks = 0;
    const nodes = Array.from({ length: 50 }, (_, at) => ({
      metadata: node(`n${at}`).metadata,
      get spec() {
        looks += 1;
        return {};
      },
    }));
    const snapshot = snapshotWith({ ...tracked, nodes });
    schedulingProblem(refused(SPACE), snapshot);
    const once = looks;
    expect(told(schedulingProblem(refused(SPACE, {}, 'next'), snapshot))).toMatch(
      /NoStorageCapacity/,
    );
    expect(looks).toBe(once);
  });
});
