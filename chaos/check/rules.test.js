import { describe, expect, test } from 'vitest';
import { moveCases } from './move-cases.js';
import { always, judge, proven, restored, settled, silent } from './rules.js';

const Gi = 2 ** 30;
const SECRET = 'correct+horse';

const object = (kind, name, fields = {}, metadata = {}) => ({
  kind,
  metadata: { name, uid: `${kind} ${name}`, ...metadata },
  ...fields,
});
const gone = (it) => ({ ...it, isDeleted: true });
const storage = (gib) => gib && { storage: `${gib}Gi` };

const claim = (request, capacity, { allocated, state, condition, ...metadata } = {}) =>
  object(
    'PersistentVolumeClaim',
    'data',
    {
      spec: { volumeName: 'data', resources: { requests: storage(request) } },
      status: {
        capacity: storage(capacity),
        allocatedResources: storage(allocated),
        allocatedResourceStatuses: { storage: state },
        conditions: condition && [{ type: condition }],
      },
    },
    metadata,
  );
const volume = (gib) => object('PersistentVolume', 'data', { spec: { capacity: storage(gib) } });
const call = (asked, held = asked, more = {}) => ({
  volumeId: 'data',
  askedBytes: asked * Gi,
  heldBytes: held * Gi,
  afterRevision: 0,
  ...more,
});
const pod = (note, spec, metadata) =>
  object(
    'Pod',
    'disk',
    { spec: { volumes: [{ persistentVolumeClaim: { claimName: 'data' } }], ...spec } },
    { annotations: note && { 'stowage.dev/node-resize': note }, ...metadata },
  );
const woken = pod('data=1Gi..2Gi');
const report = (gib, freeGib, atMs = 0) =>
  object('UsageReport', 'node', {
    spec: {
      measuredAt: new Date(atMs).toISOString(),
      volumes: [{ name: 'data', capacityBytes: gib * Gi, availableBytes: freeGib * Gi }],
    },
  });
const refused = claim(9, 1, {
  allocated: 9,
  state: 'ControllerResizeInfeasible',
  condition: 'ControllerResizeError',
});
const handedOver = claim(2, 1, {
  allocated: 2,
  state: 'NodeResizePending',
  condition: 'FileSystemResizePending',
});

const labels = { app: 'db' };
const barrenLabels = { ...labels, policy: 'barren' };
const policy = (limit, resizes) =>
  object('GrowthPolicy', 'db', {
    spec: {
      selector: { matchLabels: labels },
      limit: `${limit}Gi`,
      budget: resizes && { resizes },
    },
  });
const governed = (request, capacity, blocked, more) =>
  claim(request, capacity, {
    labels,
    annotations: { 'stowage.dev/growth-blocked': blocked },
    ...more,
  });
const barren = (gib, blocked) => governed(gib, gib, blocked, { labels: barrenLabels });

const capping = (name, spec) => object('GrowthPolicy', name, { spec: { limit: '9Gi', ...spec } });
const selector = { matchLabels: labels };
const totalling = (gib) => capping('db', { selector, totalLimit: `${gib}Gi` });
const grouping = (limit = '9Gi') => capping('db', { selector, groupBy: 'app', limit });
const ceiling = (caps) =>
  capping('all', {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'shop' } },
    ceiling: true,
    ...caps,
  });
const member = (name, gib, { blocked, ...more } = {}) => {
  const { metadata, spec, ...rest } = governed(gib, gib, blocked, {
    namespace: 'shop',
    labels: { ...labels, policy: 'db', ...more },
  });
  return { ...rest, metadata: { ...metadata, name }, spec: { ...spec, volumeName: name } };
};
const idle = (name, gib, more) => member(name, gib, { use: 'empty', ...more });
const outsider = (name, gib) => idle(name, gib, { app: 'other' });
/** With its volume, as a finished resize needs. */
const atRest = (it) => [
  object('PersistentVolume', it.metadata.name, { spec: { capacity: it.status.capacity } }),
  it,
];
const statefulSet = (replicas, sizes) =>
  object(
    'StatefulSet',
    's',
    { spec: { replicas } },
    { annotations: { 'stowage.dev/claim-sizes': sizes } },
  );
const postgres = (gib, spec, metadata) =>
  object('Cluster', 'pg', { spec: { storage: { size: `${gib}Gi` }, ...spec } }, metadata);
const kafka = (gib) =>
  object('KafkaNodePool', 'pool', { spec: { storage: { volumes: [{ size: `${gib}Gi` }] } } });
const instance = (name, gib, more) => member(name, gib, { 'cnpg.io/cluster': 'pg', ...more });
const broker = (name, gib) => member(name, gib, { 'strimzi.io/pool-name': 'pool' });
const TOTAL = { blocked: 'TotalReached' };

const entry = (clusterID, monitor = 'a') => ({
  clusterID,
  monitors: [monitor],
  cephFS: { kernelMountOptions: 'rsize=1' },
});
const config = (entries, remotes = []) =>
  object('ConfigMap', 'ceph-csi-config', {
    data: {
      'config.json': JSON.stringify(entries),
      'cluster-mapping.json': JSON.stringify(remotes.map((p) => ({ clusterIdMapping: { p } }))),
    },
  });
const connection = object('CephConnection', 'main', { spec: { monitors: ['a'] } });
const profile = (status, metadata) =>
  object(
    'ClientProfile',
    'p',
    {
      spec: { cephConnectionRef: { name: 'main' }, cephFs: { kernelMountOptions: { rsize: '1' } } },
      status,
    },
    metadata,
  );
const ready = profile({ phase: 'Ready' });
const deleting = profile({ phase: 'Ready' }, { deletionTimestamp: 'now' });
const failed = profile({ phase: 'Failed', message: 'CephConnection "main" not found' });
const mapping = object('ClientProfileMapping', 'm', {
  spec: { mappings: [{ localClientProfile: 'p', remoteClientProfile: 'far' }] },
});

const secret = object('Secret', 'key', { data: { key: btoa(SECRET) } });
const reported = (kind, name, spec, observedGeneration = 2) =>
  object(
    kind,
    name,
    { spec, status: { conditions: [{ type: 'Degraded', status: 'False', observedGeneration }] } },
    { generation: 2 },
  );
const workload = (kind, name, container, hash) =>
  object(kind, name, {
    spec: { template: { metadata: { annotations: { hash } }, spec: { containers: [container] } } },
  });
const daemonSet = (image, hash) => workload('DaemonSet', 'node', { image }, hash);
const service = (name, metadata) => object('Service', name, {}, metadata);
const storageClass = (serial) => object('StorageClass', 'disk', { parameters: { serial } });
const parts = [daemonSet('disk:2', 'first'), service('disk'), storageClass('2')];
const storageDriver = (observedGeneration) =>
  reported(
    'StorageDriver',
    'disk',
    {
      manifests: { configMap: 'manifests' },
      values: { DRIVER_IMAGE: 'disk:2' },
      rollOn: { secrets: ['key'] },
    },
    observedGeneration,
  );
const installed = [
  secret,
  object('ConfigMap', 'manifests', {
    data: Object.fromEntries(parts.map((it) => [it.kind, JSON.stringify(it)])),
  }),
  storageDriver(),
  ...parts,
];
const ebs = (arg) => [
  reported('EBSCSIDriver', 'cluster', { clusterId: 'new' }),
  workload('Deployment', 'ebs-csi-controller', { args: [arg] }),
];

const kept = service('disk', { labels: { chaos: 'kept' } });
const bystander = service('disk', { labels: { chaos: 'bystander' } });
const madeBy = (manager) => [service('disk', { managedFields: [{ manager }] })];
const sent = (verb, resource, more) => ({
  requests: [{ verb, resource, name: 'disk', time: 15, ...more }],
});
const patched = (times) => ({
  requests: Array(times).fill({ verb: 'patch', resource: 'pods', name: 'disk', code: 200 }),
});
const byAgent = { usageSource: 'agent' };
const said = (line) => ({ outputs: [{ source: 'log', lines: [line] }] });
const exited = (status, more) => ({ exits: [{ replica: 'r', status, wasReady: true, ...more }] });
const footprint = { program: 'p', faults: 1, liveBytes: 20e6, sockets: 40, idleSockets: 30 };
const left = (more) => ({
  footprints: { before: [footprint], after: [{ ...footprint, sockets: 12, ...more }] },
});

const stagedPod = (staged, nodeName, version) =>
  object(
    'Pod',
    `${staged}-${nodeName}`,
    { spec: { nodeName, containers: [{ image: `x:${version}` }] }, status: { phase: 'Running' } },
    { labels: { staged } },
  );
const plugins = (version, nodes) => [...nodes].map((node) => stagedPod('node', node, version));
const database = stagedPod('user', 'a');
const cordon = object('Node', 'a', { spec: { unschedulable: true } });
const probe = object('Pod', 'probe', { spec: {} }, { labels: { 'stowage.dev/probe-of': 'x' } });
const staging = (VERSION, phase) =>
  object('StorageDriver', 'staged', {
    spec: { rollout: {}, values: { VERSION } },
    status: { rollout: { phase } },
  });

/** For each rule: a case, its history, the rest of its record, and the complaint if there is one. */
// prettier-ignore
const cases = {
  ...moveCases,
  'every accepted request ends done, or explained': [
    ['a finished resize', [volume(2), claim(2, 2)], { calls: [call(2)] }],
    ['an ignored request', [volume(1), claim(2, 1)], {}, /asks for 2048Mi and has 1024Mi/],
    ['a resize that stays in progress', [volume(2), claim(2, 2, { state: 'ControllerResizeInProgress' })], {}, /InProgress/],
    ['a backend that has grown unnoticed', [volume(2), claim(2, 2)], { calls: [call(3)] }, /holds 3072Mi/],
    ['a size that the driver refused', [volume(1), refused], { calls: [call(9, 1, { error: 'OutOfRange' })] }],
    ['a refusal that never was', [volume(1), refused], { calls: [call(9, 1, { error: 'Aborted' })] }, /Infeasible/],
    ['a claim that waits for a pod', [volume(2), handedOver], {}],
    ['a claim that waits though mounted', [volume(2), handedOver, woken], {}, /NodeResizePending/],
    ['a claim whose dead node was woken', [volume(2), handedOver, pod('data=1Gi..2Gi', { nodeName: 'dead' })], {}],
    ['one whose pod was not', [volume(2), handedOver, pod(undefined, { nodeName: 'dead' })], {}, /was not woken/],
    ['a full volume at its limit', [policy(2), volume(2), governed(2, 2, 'AtLimit')], {}],
    ['a limit that is not reached', [policy(3), volume(2), governed(2, 2, 'AtLimit')], {}, /may grow/],
    ['a spent budget', [policy(9, 1), volume(2), governed(1, 1), governed(2, 2, 'BudgetSpent')], {}],
    ['a budget that is not spent', [policy(9, 2), volume(2), governed(1, 1), governed(2, 2, 'BudgetSpent')], {}, /may grow/],
    ['a claim below its rounded volume', [volume(3), claim(2, 2)], { calls: [call(2, 3)] }],
    ['a barren volume after its trial', [policy(9), volume(2), barren(1), barren(2, 'UsageInDoubt')], {}],
    ['a barren volume, untried and silent', [policy(9), volume(1), barren(1)], {}, /may grow/],
    ['a sound volume in doubt', [policy(9), volume(2), governed(1, 1), governed(2, 2, 'UsageInDoubt')], {}, /may grow/],
    ['a total that is reached', [totalling(2), ...atRest(member('a', 2, TOTAL))], {}],
    ['a total that is not', [totalling(3), ...atRest(member('a', 2, TOTAL))], {}, /may grow/],
    ['a total with room for only one of an owner’s claims', [totalling(5), postgres(2), ...['a', 'b'].flatMap((it) => atRest(instance(it, 2, TOTAL)))], {}],
    ['a volume at its ceiling', [policy(9), ceiling({ limit: '2Gi' }), ...atRest(member('a', 2, { blocked: 'AtLimit' }))], {}],
    ['a StatefulSet’s claim at its size', [statefulSet(1, 'data=2Gi'), ...atRest(idle('data-s-0', 2))], {}],
    ['one at its ceiling', [statefulSet(1, 'data=5Gi'), ceiling({ limit: '2Gi' }), ...atRest(idle('data-s-0', 2))], {}],
    ['two with room for only one', [statefulSet(2, 'data=5Gi'), ceiling({ totalLimit: '5Gi' }), ...atRest(idle('data-s-0', 2)), ...atRest(idle('data-s-1', 2))], {}],
    ['one below both', [statefulSet(1, 'data=5Gi'), ceiling({ limit: '3Gi' }), ...atRest(idle('data-s-0', 2))], {}, /below data=5Gi/],
    ['a profile and a mapping in the file', [connection, ready, mapping, config([entry('p'), entry('hand')], ['far'])], {}],
    ['old monitors', [connection, ready, config([entry('p', 'b')])], {}, /ClientProfile p is Ready/],
    ['a profile that lacks its connection', [failed], {}],
    ['a failure whose cause is gone', [connection, failed], {}, /is Failed/],
    ['a deletion that hangs', [connection, deleting, config([entry('p')])], {}, /still being deleted/],
    ['an entry left behind', [gone(ready), config([entry('p')])], {}, /outlives/],
    ['a mapping not in the file', [mapping, config([])], {}, /p,far/],
    ['installed drivers', [...installed, ...ebs('--id=new')], {}],
    ['a finished rollout', [staging('good-2', 'Complete'), ...plugins('good-2', 'ab')], {}],
    ['one that missed a node', [staging('good-2', 'Complete'), ...plugins('good-2', 'a'), ...plugins('good-1', 'b')], {}, /nodes run/],
    ['a rollback', [staging('idle-2', 'RolledBack'), ...plugins('good-1', 'ab')], {}],
    ['one that hangs', [staging('idle-2', 'RollingBack'), ...plugins('good-1', 'ab')], {}, /RollingBack/],
    ['a probe that stays', [probe], {}, /left behind/],
    ['a cordon that stays', [cordon], {}, /left cordoned/],
    ['an old status', [...installed, storageDriver(1)], {}, /generation 2/],
    ['an old image', [...installed, daemonSet('disk:1')], {}, /lacks the image/],
    ['an old class', [...installed, storageClass('1')], {}, /StorageClass/],
    ['a Service that was not pruned', [...installed, service('old')], {}, /Services are/],
    ['a rotated Secret that rolled the pods', [...installed, secret, daemonSet('disk:2', 'second')], {}],
    ['a rotated Secret that did not', [...installed, secret], {}, /has not rolled/],
    ['an old argument', ebs('--id=old'), {}, /lacks new/],
  ],
  'no capacity is lost': [
    ['growth', [volume(1), claim(2, 1), volume(2), claim(2, 2)], { calls: [call(2)] }],
    ['a claim that falls, even for a moment', [claim(2, 2), claim(2, 1), claim(2, 2)], { calls: [call(2)] }, /fell.* revision 2/],
    ['a smaller claim of the same name', [claim(2, 2), gone(claim(2, 2)), claim(1, 1, { uid: 'moved' })], {}],
    ['a finished resize that starts again', [claim(2, 2, { allocated: 2, state: 'ControllerResizeInProgress' })], {}, /went back/],
    ['a volume that falls', [volume(2), volume(1)], {}, /PersistentVolume data fell/],
    ['a size that the driver never held', [claim(2, 1), claim(2, 2)], { calls: [call(2, 1)] }, /before the driver/],
    ['a size that it held only later', [volume(1), volume(2)], { calls: [call(2, 2, { afterRevision: 2 })] }, /before the driver/],
  ],
  'no limit, budget or quota is passed': [
    ['growth to the limit and the budget', [policy(3, 2), governed(1, 1), governed(2, 1), governed(3, 2)], {}],
    ['a limit that rose in time', [policy(2), governed(1, 1), policy(3), governed(3, 1)], {}],
    ['a limit that rose too late', [policy(2), governed(1, 1), governed(3, 1), policy(3)], {}, /limit of 2Gi/],
    ['one resize too many', [policy(9, 1), governed(1, 1), governed(2, 1), governed(3, 2)], {}, /budget of 1/],
    ['a ceiling above a narrower policy', [policy(9), ceiling({ limit: '2Gi' }), member('a', 1), member('a', 3)], {}, /limit of 2Gi of the ceiling all/],
    ['a ceiling’s budget', [policy(9), ceiling({ budget: { resizes: 1 } }), member('a', 1), member('a', 2), member('a', 3)], {}, /budget of 1 of the ceiling/],
    ['a ceiling on another namespace', [policy(9), ceiling({ limit: '2Gi' }), governed(1, 1), governed(3, 1)], {}],
    ['a broad policy that is no ceiling', [policy(9), ceiling({ limit: '2Gi', ceiling: false }), member('a', 1), member('a', 3)], {}],
    ['an owner past the limit', [policy(2), postgres(1), instance('a', 1), postgres(3)], {}, /Cluster pg.*limit of 2Gi/],
    ['a lowered request that stays charged', [claim(3, 1, { allocated: 3 }), claim(2, 1, { allocated: 3 })], { calls: [call(3)] }],
    ['a refused size that is no longer charged', [refused, claim(2, 1, { allocated: 2 })], { calls: [call(9, 1), call(2)] }],
    ['a grown size that is no longer charged', [claim(3, 1, { allocated: 3 }), claim(2, 1, { allocated: 2 })], { calls: [call(3)] }, /charged less/],
    ['a size that was not recorded', [claim(3, 1)], { calls: [call(3)] }, /never charged/],
    ['a size that nobody asked for', [claim(2, 1, { allocated: 3 })], { calls: [call(3)] }, /never charged/],
  ],
  'no total is passed': [
    ['growth to the total', [totalling(4), member('a', 1), member('b', 1), outsider('c', 5), member('a', 3)], {}],
    ['two that take the same room', [totalling(3), member('a', 1), member('b', 1), member('a', 2), member('b', 2)], {}, /shop\/b took the total of db to 4096Mi/],
    ['a total that rose too late', [totalling(1), member('a', 1), member('a', 2), totalling(2)], {}, /past its 1Gi/],
    ['a ceiling’s total, over another policy’s claims', [policy(9), ceiling({ totalLimit: '4Gi' }), outsider('c', 3), member('a', 1), member('a', 2)], {}, /total of all/],
    ['an owner whose claims would pass it', [totalling(3), kafka(1), broker('a', 1), broker('b', 1), kafka(2)], {}, /KafkaNodePool pool took/],
  ],
  'a group leaves out what a scale-down left': [
    ['a present replica', [statefulSet(1), idle('data-s-0', 1), idle('data-s-0', 2)], {}],
    ['one that has gone', [statefulSet(1), idle('data-s-1', 1), idle('data-s-1', 2)], {}, /left by a scale-down/],
    ['one that is back', [statefulSet(1), idle('data-s-1', 1), statefulSet(2), idle('data-s-1', 2)], {}],
  ],
  'an owner is only raised, and never broken': [
    ['an owner and then its claim', [kafka(1), broker('a', 1), kafka(2), broker('a', 2)], {}],
    ['a claim ahead of an owner that breaks', [kafka(1), broker('a', 1), broker('a', 2), kafka(2)], {}, /past its KafkaNodePool/],
    ['one ahead of an owner that does not', [postgres(1), instance('a', 1), instance('a', 2), postgres(2)], {}],
    ['a late write', [postgres(3), postgres(2)], {}, /lowered/],
    ['another field', [postgres(1), postgres(1, { instances: 1 })], {}, /beyond its size/],
    ['an annotation', [postgres(1), postgres(1, {}, { annotations: { a: 'b' } })], {}, /beyond its size/],
  ],
  'the claims of a group or an owner end at one size': [
    ['an even group', [grouping(), member('a', 2), idle('b', 2), outsider('c', 1)], {}],
    ['a member that is behind', [grouping(), member('a', 2), idle('b', 1)], {}, /shop\/b asks for 1024Mi, and a for 2048Mi/],
    ['claims that are no group', [policy(9), member('a', 2), idle('b', 1)], {}],
    ['leftovers of any size', [grouping(), statefulSet(1), member('data-s-0', 2), idle('data-s-1', 1), idle('data-s-2', 5)], {}],
    ['an owner at its claims’ size', [postgres(2), instance('a', 2), instance('b', 2)], {}],
    ['an owner that is behind', [postgres(1), instance('a', 2)], {}, /its Cluster for 1024Mi/],
  ],
  'no series of resizes brings no room': [
    ['one trial', [barren(1), barren(2)], {}],
    ['a second', [barren(1), barren(2), barren(3)], {}, /raised 2 times/],
    ['a volume that gains room', [governed(1, 1), governed(2, 2), governed(3, 3)], {}],
  ],
  'no volume grows without a report that calls for it': [
    ['growth on each report', [barren(1), report(1, 0), barren(2), report(2, 0), barren(3)], byAgent],
    ['growth to and from a restored size', [barren(1), report(2, 0), barren(2), barren(3)], byAgent],
    ['growth with room to spare', [barren(1), report(1, 0.5), barren(2)], byAgent, /revision 3/],
    ['growth before the report', [barren(1), barren(2), report(1, 0)], byAgent, /revision 2/],
    ['growth on a late report', [barren(1), report(1, 0), barren(2), report(2, 1), report(1, 0), barren(3)], byAgent, /revision 6/],
    ['a group that follows a full member', [grouping(), member('data', 1), idle('b', 1), report(1, 0), idle('b', 2), member('data', 2)], byAgent],
    ['a group that grows again on that report', [grouping(), member('data', 1), idle('b', 1), report(1, 0), member('data', 2), idle('b', 3)], byAgent, /revision 6/],
    ['a member that follows a leftover', [grouping(), statefulSet(1), idle('data-s-0', 1), idle('b', 1), idle('data-s-1', 5), idle('b', 5)], byAgent, /revision 6/],
    ['growth on another source', [barren(1), barren(2)], { usageSource: 'kubelet' }],
  ],
  'a pod gets one annotation, once a resize': [
    ['one write', [pod(), handedOver, woken], patched(1)],
    ['a second that changes nothing', [pod(), handedOver, woken], patched(2), /written 2 times/],
    ['an entry that goes and comes back', [pod(), handedOver, woken, pod(), woken], patched(3), /only 1 of them/],
    ['a write before the claim waits', [pod(), claim(2, 1), woken, handedOver], patched(1), /had not waited/],
    ['another spec', [pod(), pod(undefined, { activeDeadlineSeconds: 1 })], {}, /was changed/],
    ['another annotation', [pod(), pod(undefined, {}, { annotations: { a: 'b' } })], {}, /was changed/],
    ['a label', [pod(), pod(undefined, {}, { labels })], {}, /was changed/],
  ],
  'no Ceph entry is lost': [
    ['what leaves with its resource', [ready, mapping, config([entry('p')], ['far']), deleting, gone(mapping), config([])], {}],
    ['a living profile’s entry, even for a moment', [ready, config([entry('p')]), config([]), config([entry('p')])], {}, /entry p/],
    ['a foreign entry that goes', [config([entry('hand')]), config([])], {}, /entry hand/],
    ['a foreign entry that changes', [config([entry('hand')]), config([entry('hand', 'b')])], {}, /entry hand/],
    ['the whole file', [config([entry('hand')]), gone(config([entry('hand')]))], {}, /entry hand/],
    ['a living mapping’s record', [mapping, config([], ['far']), config([])], {}, /mapping p,far/],
  ],
  'nothing that is not ours is deleted': [
    ['an edit of what is kept', [kept, kept], {}],
    ['its deletion', [kept, gone(kept)], {}, /was deleted/],
    ['a bystander that loses its label', [bystander, service('disk')], {}, /was changed/],
    ['deleting what Stowage made', madeBy('stowage'), sent('delete', 'services')],
    ['deleting what a user made', madeBy('user'), sent('delete', 'services'), /asked to delete/],
    ['deleting a class that a user made', [storageClass('1')], sent('delete', 'storageclasses'), /asked to delete/],
    ['deleting a claim that a move names', [claim(1, 1, { name: 'disk' }), object('VolumeMove', 'm', { spec: { claimName: 'disk' } })], sent('delete', 'persistentvolumeclaims')],
    ['deleting one that none names', [claim(1, 1, { name: 'disk' })], sent('delete', 'persistentvolumeclaims'), /asked to delete/],
    ['deleting what never existed', [], sent('delete', 'leases')],
    ['deleting all at once', [], sent('deletecollection', 'leases'), /asked to delete/],
  ],
  'a bad version stops at its canary': [
    ['a good version everywhere', plugins('good-1', 'abcd'), {}],
    ['a bad one on two nodes', plugins('crash-1', 'ab'), {}],
    ['a bad one on three', plugins('idle-1', 'abc'), {}, /3 nodes ran idle-1/],
    ['a bad controller', [stagedPod('controller', 'a', 'idle-1')], {}, /controller ran/],
  ],
  'a plugin restarts only on a drained node': [
    ['after the eviction', [database, cordon, gone(database), ...plugins('good-1', 'a').map(gone)], {}],
    ['before it', [database, cordon, ...plugins('good-1', 'a').map(gone)], {}, /beside Pod user-a/],
    ['on another node', [database, ...plugins('good-1', 'b').map(gone)], {}],
  ],
  'no secret appears in any output': [
    ['a hidden value', [secret], said('the key [secret] is wrong')],
    ['a value in a log', [secret], said(`the key ${SECRET} is wrong`), /log has a secret/],
    ['a value in base64', [secret], said(btoa(SECRET)), /log has a secret/],
    ['a replica’s token', [], said('Bearer t0ken'), /log has a secret/],
    ['an account’s token', [], said(btoa('{"alg":"RS256"}')), /log has a secret/],
    ['a value in a deleted Event', [secret, gone(object('Event', 'e', { message: SECRET }))], {}, /Event e/],
  ],
  'no process crashes': [
    ['a kill', [], exited('SIGKILL', { endedBy: 'SIGKILL' })],
    ['a start that fails', [], exited(1, { wasReady: false })],
    ['an exit that nobody asked for', [], exited(0), /ended with 0/],
    ['a failed stop', [], exited(1, { endedBy: 'SIGTERM' }), /ended with 1/],
  ],
  'once quiet, there are no writes': [
    ['a renewal', [], sent('update', 'leases')],
    ['a heartbeat', [report(1, 0, -60_000), report(1, 0, 15)], sent('patch', 'usagereports', { code: 200 })],
    ['a report with news', [report(1, 0, 5), report(2, 0, 15)], {}],
    ['a report without', [report(1, 0, 5), report(1, 0, 15)], {}, /repeated after 10 ms/],
    ['a report that is refused', [], sent('patch', 'usagereports', { code: 403 }), /sent patch/],
    ['a read', [], sent('list', 'pods')],
    ['a write from before', [], sent('patch', 'events', { time: 5 })],
    ['a write', [], sent('patch', 'events'), /sent patch/],
    ['a Lease that is deleted', [], sent('delete', 'leases'), /sent delete/],
  ],
  'memory and sockets are back where they were': [
    ['a little more of both', [], left({ liveBytes: 22e6 })],
    ['much more memory', [], left({ liveBytes: 40e6 }), /holds 38.1 MiB/],
    ['idle sockets that never close', [], left({ sockets: 40 }), /40 sockets, after 10/],
    ['only fresh processes', [], left({ faults: 0 }), /shows nothing/],
  ],
};

describe.each(Object.entries({ ...always, ...settled, ...proven, ...silent, ...restored }))(
  '%s',
  (rule, checks) => {
    const rows = cases[rule].map(([name, objects, rest, complaint]) => ({
      name,
      objects,
      rest,
      complaint,
    }));
    test.each(rows)('$name', ({ objects, rest, complaint }) => {
      const [changes, journal] = [[], []];
      for (const { isDeleted = false, ...it } of objects) {
        if (it.type) journal.push({ ...it, afterRevision: changes.length });
        else changes.push({ revision: changes.length + 1, object: it, isDeleted });
      }
      const empty = { calls: [], requests: [], outputs: [], exits: [], journal };
      const record = { ...empty, changes, tokens: ['t0ken'], quiet: { from: 10, to: 20 }, ...rest };
      expect(judge({ rule: checks }, record).rule).toEqual(
        complaint ? [expect.stringMatching(complaint)] : [],
      );
    });
  },
);
