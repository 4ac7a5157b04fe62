import { expect, test } from 'vitest';
import { driverErrors } from '../../../test/support/driver-errors.js';
import { NOW, policyOf, usageOf } from '../../../test/support/growth-facts.js';
import { coverageOf, sightOf } from '../../../test/support/growth-sight.js';
import { claimMetadata, exampleOf } from '../../../test/support/owners.js';
import { boundPair } from '../../../test/support/volumes.js';
import { shellWord } from '../../base/text.js';
import { requestOf } from '../../claims/claim.js';
import { progressOf } from '../../grow/progress.js';
import { blockReasons } from '../../growth/plan/blockage.js';
import { Forecast } from '../planning/forecast.js';
import { backgroundOf, diagnoseClaim } from './diagnosis.js';
import { volumeViewOf } from './view.js';

const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const rpc = (code) => `rpc error: code = ${code} desc = no`;
const fast = { metadata: { name: 'fast' }, provisioner: 'disk.example.com' };
const lease = (minutes, holderIdentity = 'resizer-0') => ({
  metadata: { namespace: 'csi', name: 'external-resizer-disk-example-com' },
  spec: { holderIdentity, leaseDurationSeconds: 15, renewTime: ago(minutes) },
});
const pod = (phase = 'Running', minutes = 600) => ({
  metadata: { name: 'db-0' },
  spec: { nodeName: 'node-a' },
  status: { phase, startTime: ago(minutes) },
});
const quota = (hard, resource = 'requests.storage') => ({
  metadata: { namespace: 'shop', name: 'disks' },
  status: { hard: { [resource]: hard }, used: { [resource]: '10Gi' } },
});
const event = (reason, message, minutes) => ({
  metadata: {},
  type: 'Warning',
  reason,
  message,
  lastTimestamp: ago(minutes),
});

/** A claim of 10Gi. Its request and conditions are `age` minutes old. */
function factsOf(scene) {
  const {
    age = 10,
    conditions = {},
    reasons = {},
    metadata = {},
    phase = 'Bound',
    sight = {},
    ...rest
  } = scene;
  const { claim, volume } = boundPair({ capacity: '10Gi', ...scene, conditions: [] });
  const fieldsV1 = { 'f:spec': { 'f:resources': { 'f:requests': { 'f:storage': {} } } } };
  const facts = {
    claim: {
      metadata: { ...claim.metadata, managedFields: [{ time: ago(age), fieldsV1 }], ...metadata },
      spec: { ...claim.spec, storageClassName: 'fast' },
      status: {
        ...claim.status,
        phase,
        conditions: Object.entries(conditions).map(([type, message]) => {
          return {
            type,
            reason: reasons[type],
            message,
            status: 'True',
            lastTransitionTime: ago(age),
          };
        }),
      },
    },
    volume,
    storageClass: { ...fast, allowVolumeExpansion: true },
    driver: 'disk.example.com',
    leases: [lease(0)],
    pods: [pod()],
    nowMs: NOW,
    isClassKnown: true,
    isPolicyKnown: true,
    isUsageKnown: true,
    ...rest,
  };
  const { policy, ceilings = [], storageClass, usage, quotas } = facts;
  const forecast = new Forecast(
    sightOf({
      policies: [policy ?? [], ceilings].flat(),
      claims: [facts.claim],
      classes: [storageClass ?? []].flat(),
      quotas,
      observedOf: () => ({ usage }),
      ...sight,
    }),
  );
  const matched = facts.isPolicyKnown ? forecast.factsOf(facts.claim) : undefined;
  const owner = forecast.ownerOf(facts.claim, true);
  return { ...facts, policy: matched?.policy, ceilings: matched?.ceilings, forecast, owner };
}

const asked = { request: '20Gi' };
const marked = { ...asked, allocated: '20Gi', state: 'ControllerResizeInProgress' };
const begun = { ...marked, conditions: { Resizing: '' } };
const failing = (code) => ({ ...marked, conditions: { ControllerResizeError: rpc(code) } });
const refused = { ...failing('OutOfRange'), state: 'ControllerResizeInfeasible' };
const answered = ([code, text]: readonly string[], scene = marked) => ({
  ...scene,
  conditions: { ControllerResizeError: `rpc error: code = ${code} desc = ${text}` },
});
const wrongKey = answered(driverErrors.cephfsWrongKey, refused);
const withSecret = boundPair({ capacity: '10Gi' }).volume;
withSecret.spec.csi['controllerExpandSecretRef'] = { namespace: 'ceph', name: 'key' };
const alone = {
  ...asked,
  conditions: { Resizing: 'Growing the volume to 20Gi.', ControllerResizeError: rpc('OutOfRange') },
  reasons: { Resizing: 'GrowingTo20Gi' },
};
const oldHandOver = { ...asked, volumeSize: '20Gi', conditions: { FileSystemResizePending: '' } };
const onNode = { ...marked, ...oldHandOver, state: 'NodeResizePending' };
const full = { usage: usageOf('10Gi', '512Mi') };
const managed = { policy: policyOf() };
const due = { ...managed, ...full };
const annotated = (key, value) => ({ metadata: { annotations: { [key]: value } } });
const recorded = (text) => annotated('stowage.dev/growth-blocked', text);
const spent = {
  ...full,
  policy: policyOf({ budget: { resizes: 1, per: '24h' } }),
  ...annotated('stowage.dev/growth', JSON.stringify({ resizes: [{ at: ago(60), to: '10Gi' }] })),
};
const blind = {
  ...{ volume: undefined, storageClass: undefined, leases: undefined, pods: undefined },
  ...{ isClassKnown: false, isPolicyKnown: false, isUsageKnown: false },
};
const ofClass = 'fast.storageclass.storage.k8s.io/requests.storage';
const resizeFailed = (text, minutes = 1) => ({
  ...begun,
  events: [event('VolumeResizeFailed', text, minutes)],
});

// prettier-ignore
test.each([
  ['AtRest', false, 'stowage grow pvc/data SIZE -n shop', {}],
  ['AtRest', false, 'could not be read', blind],
  ['AtRest', false, 'no GrowthPolicy', { usage: usageOf('1Ti', '1Gi') }],
  ['NearlyFull', true, 'stowage grow', full],
  ['NotExpandable', false, 'kubectl patch storageclass fast', { storageClass: fast }],
  ['ClassForbids', true, 'does not allow expansion', { ...full, storageClass: fast }],
  ['ClassForbids', true, 'fast does not exist', { ...due, storageClass: undefined }],
  ['QuotaFull', false, 'edit resourcequota disks -n shop', { quotas: [quota('10Gi')] }],
  ['QuotaExceeded', true, 'takes 2Gi more', { ...due, quotas: [quota('1Ti'), quota('10Gi', ofClass)] }],
  ['GrowthDue', false, 'to 11Gi', { ...due, quotas: [quota('11Gi', ofClass)] }],
  ['QuotaExceeded', true, 'exceeded quota', { ...blind, ...recorded('Refused: exceeded quota: disks') }],
  ['Refused', true, 'a webhook', { ...due, ...recorded('Refused: a webhook') }],
  ['GrowthDue', false, 'to 12Gi', { ...due, quotas: [quota('12Gi')] }],
  ['GrowthRecommended', true, 'grow pvc/data 12Gi', { ...full, policy: policyOf({ mode: 'Recommend' }) }],
  ['EnoughRoom', false, 'enough room', { ...managed, usage: usageOf('10Gi', '9Gi'), ...recorded('AtLimit: old') }],
  ['AtLimit', true, 'edit growthpolicy databases', { ...full, policy: policyOf({ limit: '10Gi' }) }],
  ['AtLimit', true, 'last recorded', { policy: policyOf({ limit: '10Gi' }), ...recorded('AtLimit: full') }],
  ['NoUsage', false, 'No pod uses', { ...managed, pods: [], ...recorded('AtLimit: before the limit was raised') }],
  ['BudgetSpent', true, 'until 2026-03-02T11:00:00Z', spent],
  ['BadSetting', true, 'topolvm.io/increase', { ...due, ...annotated('resize.topolvm.io/increase', 'lots') }],
  ['SharedFileSystem', true, 'stowage grow pvc/data 1311Gi -n shop', { ...managed, usage: usageOf('1Ti', '1Gi') }],
  ['NoUsage', true, 'nodes/node-a/proxy', managed],
  ['NoUsage', false, 'No pod uses', { ...managed, pods: [] }],
  ['NoUsage', false, 'no usage data', { ...managed, pods: [pod('Running', 1)] }],
  ['UsageUnread', false, 'could not be read', { ...managed, isUsageKnown: false }],
  ['NoResizer', true, 'for disk.example.com', { ...asked, leases: [] }],
  ['NoResizer', true, '30m ago', { ...asked, leases: [lease(30)] }],
  ['NoResizer', true, 'Nobody holds', { ...begun, leases: [lease(0, '')] }],
  ['ResizeRequested', false, 'from 10Gi to 20Gi', { ...asked, leases: [], age: 0 }],
  ['ResizeRequested', false, 'resizer-0 holds', { ...asked, leases: [lease(30), lease(0)], age: 1 }],
  ['ResizeRequested', false, 'could not be read', { ...asked, ...blind, age: 1 }],
  ['NotPickedUp', true, 'get pods -n csi', asked],
  ['Resizing', false, 'is growing', { ...begun, leases: [] }],
  ['Resizing', false, '20Gi is finished first', { ...begun, request: '15Gi' }],
  ['Resizing', false, 'to 15Gi', { ...refused, request: '15Gi' }],
  ['Resizing', false, 'is growing', resizeFailed('of an earlier resize', 20)],
  ['BackendSlow', true, '3h ago', { ...begun, age: 180 }],
  ['BackendRefused', true, 'OutOfRange', refused],
  ['BackendRefused', true, 'above 10Gi', { ...refused, ...blind }],
  ['BackendRefused', true, 'Before Kubernetes 1.32', alone],
  ['Resizing', false, 'to 30Gi', { ...alone, request: '30Gi' }],
  ['BackendRefused', true, 'grow pvc/data SIZE', answered(driverErrors.ebsTooLarge)],
  ['BackendRefused', true, 'perhaps not because of the size', answered(['NotFound', 'no image'], refused)],
  ['BackendDenied', true, 'describe secret key -n ceph', { ...wrongKey, volume: withSecret }],
  ['BackendDenied', true, 'stowage grow pvc/data 20Gi -n shop', wrongKey],
  ['BackendDenied', true, 'grow pvc/data 10445Mi', { ...wrongKey, request: '10952166604800m', allocated: '10952166604800m' }],
  ['BackendBusy', true, 'six hours a TiB', answered(driverErrors.ebsOptimizing)],
  ['BackendBusy', true, 'until it succeeds', resizeFailed(`rpc error: code = ${driverErrors.ebsTooOften.join(' desc = ')}`)],
  ['BackendFailing', true, 'FailedPrecondition', { ...failing('FailedPrecondition'), pods: [{ ...pod('Pending'), spec: {} }] }],
  ['NotPickedUp', true, 'no resizer has begun', { ...asked, allocated: '10Gi', state: 'NodeResizePending' }],
  ['BackendFailing', true, '20Gi is finished first', { ...failing('ResourceExhausted'), request: '15Gi' }],
  ['BackendFailing', true, 'DeadlineExceeded', resizeFailed(rpc('DeadlineExceeded'))],
  ['BackendFailing', true, 'FailedPrecondition', { ...failing('FailedPrecondition'), pods: [] }],
  ['WaitingForPodToStop', true, 'used by db-0', failing('FailedPrecondition')],
  ['WaitingForPodToStop', true, 'used by db-0', resizeFailed('only supports offline expansion')],
  ['WaitingForPod', true, 'No pod uses', { ...onNode, pods: [] }],
  ['WaitingForPod', true, 'describe pod db-0', { ...oldHandOver, pods: [pod('Pending')] }],
  ['WaitingForPod', true, 'if no pod uses', { ...onNode, ...blind }],
  ['WaitingForNode', false, 'kubelet', { ...onNode, pods: [pod('Running', 1)] }],
  ['NodeSlow', true, 'for 10m', onNode],
  ['NodeFailed', true, 'bad superblock', { ...onNode, conditions: { NodeResizeError: 'bad superblock' } }],
  ['NodeFailed', true, 'spec.nodeName=node-a', { ...onNode, state: 'NodeResizeInfeasible' }],
  ['NodeFailed', true, 'xfs', { ...oldHandOver, events: [event('FileSystemResizeFailed', 'xfs', 1)] }],
  ['UnknownState', true, 'Upgrade', { ...marked, state: 'Novel' }],
  ['BadSize', true, 'cannot be read', { request: '1e999' }],
  ['VolumeLost', true, 'describe pv pv', { ...asked, volume: { ...withSecret, spec: { ...withSecret.spec, claimRef: undefined } } }],
])('%s, needing action: %s, says "%s"', (reason, needsAction, text, scene) => {
  const diagnosis = diagnoseClaim(factsOf(scene));
  expect(diagnosis).toMatchObject({ reason, needsAction });
  expect(JSON.stringify(diagnosis)).toContain(text);
  expect(diagnosis.next.length).toBeGreaterThanOrEqual(Number(needsAction));
});

const under = (spec, more = {}) => ({ ...full, policy: { ...policyOf(spec), ...more } });
const ceiling = (spec) => ({ ceilings: [policyOf({ ceiling: true, ...spec }, 'cap')] });
const limited = (size) => annotated('resize.topolvm.io/storage_limit', size);
const ownedBy = (row, text = undefined) => ({
  metadata: { ...claimMetadata(exampleOf(row)), ...(text && recorded(text).metadata) },
});
const seeing = (parts) => ({ sight: { coverage: coverageOf(parts) } });
const owner = (state, isWhole = true) => ({ sight: { ownerOf: () => ({ state, isWhole }) } });
const answer = (value) => ({ sight: { headroomOf: () => ({ atMs: NOW, ...value }) } });
const headroom = { headroom: { query: 'free', keepFree: '1Gi' } };
const notReady = (reason, message) => ({
  status: { conditions: [{ type: 'Ready', status: 'False', reason, message }] },
});
const byClass = { storageClassNames: ['fast'] };
const updating = under({ owners: 'Update' });
const capacity = { metadata: { name: 'pool' }, storageClassName: 'fast', nodeTopology: {} };
const reverted = ownedBy('strimzi', 'OwnerReverted: In git, set spec.storage.size to 10Gi.');
Object.assign(reverted.metadata, { uid: 'a' }).annotations['stowage.dev/owner-size'] =
  JSON.stringify({ size: '10Gi', at: ago(5), written: true, uid: 'a' });

// prettier-ignore
test.each([
  ['the policy’s limit, below the annotation', 'AtLimit', 'edit growthpolicy databases', 'annotate', { ...under({ limit: '10Gi' }), ...limited('1Ti') }],
  ['the annotation, below the policy’s limit', 'AtLimit', 'storage_limit=SIZE', 'edit growthpolicy', { ...due, ...limited('10Gi') }],
  ['a ceiling’s limit', 'AtLimit', 'edit growthpolicy cap', 'edit growthpolicy databases', { ...under(byClass), ...ceiling({ limit: '10Gi' }) }],
  ['a recorded limit of a policy that is unread', 'AtLimit', 'edit growthpolicy cap', 'annotate', { ...blind, ...recorded('AtLimit: The limit is that of the GrowthPolicy cap.') }],
  ['a ceiling’s total', 'TotalReached', 'explain growthpolicy/cap', 'growthpolicy/databases', { ...under(byClass), ...ceiling({ totalLimit: '10Gi' }) }],
  ['a total, of which only the status has the sum', 'TotalReached', 'edit growthpolicy', 'is due', { ...under({ totalLimit: '1Ti' }, { status: { requested: '1Ti' } }), ...seeing({ allClaims: false }) }],
  ['a recorded total, with other claims unread', 'TotalReached', 'last recorded', 'is due', { ...under({ totalLimit: '1Ti' }), ...recorded('TotalReached: no'), ...seeing({ allClaims: false }) }],
  ['a recorded total that has been raised', 'GrowthDue', 'to 12Gi', 'could not check', { ...under({ totalLimit: '1Ti' }), ...recorded('TotalReached: no') }],
  ['headroom that cannot be asked', 'GrowthDue', 'could not check the room in its backend', 'prometheus-url', under(headroom)],
  ['the same, with a recorded shortage', 'LowHeadroom', 'last recorded', 'is due', { ...under(headroom), ...recorded('LowHeadroom: no') }],
  ['too little headroom', 'LowHeadroom', 'keepFree', 'recorded', { ...under(headroom), ...answer({ freeBytes: 1n }) }],
  ['headroom that only the command can ask', 'HeadroomUnknown', 'no flag', 'is due', { ...under(headroom, notReady('HeadroomUnknown', 'no flag')), ...answer({ freeBytes: 2n ** 50n }) }],
  ['a full backend', 'BackendFull', 'get csistoragecapacities', 'is due', { ...due, sight: { capacities: [{ ...capacity, capacity: '1Mi' }] } }],
  ['a backend without a figure', 'CapacityUnknown', 'describe pv', 'is due', { ...due, sight: { capacities: [capacity] } }],
  ['an owner that would break', 'OwnerWouldBreak', 'kubectl patch kafkanodepools.kafka.strimzi.io db -n shop --type merge -p \'{"spec":{"storage":{"size":"12Gi"}}}\'', 'stowage grow', { ...due, ...ownedBy('strimzi') }],
  ['such a claim at rest', 'AtRest', 'SIZE -n shop --update-owner', 'could not', ownedBy('strimzi')],
  ['such a claim on a shared disk', 'SharedFileSystem', '-n shop --update-owner', 'could not', { ...managed, ...ownedBy('strimzi'), usage: usageOf('1Ti', '1Gi') }],
  ['such a claim with a size that is refused', 'BackendRefused', 'kubectl edit kafkanodepools', 'stowage grow', { ...refused, ...ownedBy('strimzi') }],
  ['an owner that grows by itself', 'OwnerGrowsItself', 'describe elasticsearches', 'stowage grow', { ...due, ...ownedBy('elasticsearch'), ...owner({ growsItself: 'it is on' }) }],
  ['an owner that cannot be read', 'GrowthDue', 'could not check its owner', 'cannot raise', { ...updating, ...ownedBy('strimzi'), ...owner({}, false) }],
  ['an owner that the operator may not write', 'OwnerUnwritable', '"size":"12Gi"', 'is due', { ...updating, ...ownedBy('strimzi', 'OwnerUnwritable: Set it to 12Gi.') }],
  ['the same, where the claim need not wait', 'GrowthDue', 'spec.storage.size', 'recorded', { ...updating, ...ownedBy('cloudnative-pg', 'OwnerUnwritable: no') }],
  ['a reverted owner that cannot be read', 'OwnerReverted', '--show-managed-fields', 'enough room', { ...updating, usage: usageOf('10Gi', '9Gi'), ...reverted, ...owner({}, false) }],
  ['a group that is held up', 'GroupBlocked', 'describe pvc db-1', 'is due', { ...blind, ...recorded('GroupBlocked: The claim grows only together with db-1, which cannot.') }],
])('%s is %s', (_, reason, included, excluded, scene) => {
  const diagnosis = diagnoseClaim(factsOf(scene));
  const { summary, details, next } = diagnosis;
  const text = [summary, ...details, ...next.map(({ command }) => command)].join('\n');
  expect(diagnosis.reason).toBe(reason);
  expect(text).toContain(included);
  expect(text).not.toContain(excluded);
});

test.each(blockReasons)('a recorded %s has a next step', (reason) => {
  const diagnosis = diagnoseClaim(factsOf({ ...blind, ...ownedBy('strimzi', `${reason}: Why.`) }));
  expect(diagnosis).toMatchObject({ reason, needsAction: reason !== 'Moving' });
  expect(diagnosis.next[0]?.command).toMatch(/^(kubectl|stowage) /);
});

test.each([
  ['1536Mi', false, 'Info'],
  ['512Mi', true, 'Warning'],
  ['1Mi', true, 'Critical'],
])('growth that waits for a move, with %s free', (free, needsAction, severity) => {
  const scene = { ...managed, usage: usageOf('10Gi', free), ...annotated('stowage.dev/move', 'm') };
  expect(diagnoseClaim(factsOf(scene))).toMatchObject({ reason: 'Moving', needsAction, severity });
});

test('a member with room is not promised the growth of one that is recorded as blocked', () => {
  const policy = policyOf({ groupBy: 'db', totalLimit: '1Ti' });
  const roomy = usageOf('10Gi', '9Gi');
  const scene = { policy, usage: roomy, metadata: { labels: { db: 'a' } } };
  const { claim } = factsOf(scene);
  const reasonBeside = ({ metadata }) => {
    const peer = { ...claim, metadata: { ...claim.metadata, name: 'peer', ...metadata } };
    const observedOf = ({ metadata: { name } }) => (name === 'peer' ? full : { usage: roomy });
    const sight = { claims: [claim, peer], observedOf, coverage: coverageOf({ allClaims: false }) };
    return diagnoseClaim(factsOf({ ...scene, sight })).reason;
  };
  expect([{ metadata: {} }, recorded('TotalReached: no')].map(reasonBeside)).toEqual([
    'GrowthDue',
    'EnoughRoom',
  ]);
});

test('a claim with room is told its owner, group, ceiling and total', () => {
  const policy = policyOf({ ...byClass, groupBy: 'cnpg.io/cluster' });
  const scene = { policy, ...ceiling({ totalLimit: '1Ti' }), ...ownedBy('cloudnative-pg') };
  const { claim } = factsOf(scene);
  const peer = { ...claim, metadata: { ...claim.metadata, name: 'db-1' } };
  const { sight } = owner({ sizeBytes: 2n ** 30n, doubt: 'It may grow by itself.' });
  expect(backgroundOf(factsOf({ ...scene, sight: { ...sight, claims: [claim, peer] } }))).toEqual(
    expect.arrayContaining([
      'It belongs to the Cluster db of CloudNativePG, which has 1Gi in spec.storage.size.',
      'It may grow by itself.',
      'In the group cnpg.io/cluster=db, it keeps one size with db-1.',
      'The GrowthPolicy cap is a ceiling over it, with a limit of 1Ti.',
      'It counts towards the totalLimit of 1Ti of the GrowthPolicy cap, of which 20Gi are requested.',
    ]),
  );
});

const said = (message, reason = undefined) => ({
  ...marked,
  conditions: { Resizing: '', ControllerResizeError: message },
  reasons: { ControllerResizeError: reason },
});
const LOCKED = 'rpc error: code = Internal desc = lock already in use';
const mended = { ...onNode.conditions, ...answered(driverErrors.ebsTooLarge).conditions };

// prettier-ignore
test.each([
  ['a lock in use', said(LOCKED, 'Failed'), 'Retrying', 'BackendFailing'],
  ['a lock in use, under external-resizer', said(LOCKED), 'Retrying', 'BackendFailing'],
  ['a lock in use, from a plugin without codes', said('lock already in use'), 'Retrying', 'BackendFailing'],
  ['a failure that quotes another code', said(rpc('FailedPrecondition'), 'Failed'), 'Retrying', 'BackendFailing'],
  ['a volume in use, in any words', said('busy', 'InUse'), 'WaitingForPod', 'WaitingForPodToStop'],
  ['a volume in use that no pod holds', { ...said('busy', 'InUse'), pods: [] }, 'Retrying', 'BackendFailing'],
  ['a refusal that is being tried again', said('no', 'Infeasible'), 'Refused', 'BackendRefused'],
  ['a full pool, after the request was lowered', { ...said('full', 'Stalled'), request: '15Gi' }, 'Retrying', 'BackendFailing'],
  ['a final failure, after the request was lowered', { ...said('no', 'Failed'), request: '15Gi' }, 'Requested', 'Resizing'],
  ['a request that was raised during a call, before Kubernetes 1.32', { ...alone, conditions: { Resizing: '' }, request: '30Gi' }, 'Growing', 'Resizing'],
  ['an error that external-resizer left after its success', { ...onNode, conditions: mended, age: 1 }, 'WaitingForNode', 'WaitingForNode'],
])('grow and explain agree on %s', (_, scene, phase, reason) => {
  const facts = factsOf(scene);
  const progress = progressOf(facts.claim, requestOf(facts.claim).bytes, { isUsed: facts.pods.length > 0 });
  expect([progress.phase, diagnoseClaim(facts).reason]).toEqual([phase, reason]);
});

test('a view has the figures and the diagnosis', () => {
  expect(volumeViewOf(factsOf({ ...due, ...refused, bytesPerSecond: 2 ** 20 }))).toMatchObject({
    policy: 'databases',
    requestBytes: 20 * 2 ** 30,
    usedBytes: 9.5 * 2 ** 30,
    limitBytes: 2 ** 40,
    secondsToFull: 512,
    state: 'Stuck',
    reason: 'BackendRefused',
    resizingSince: '2026-03-01T11:50:00Z',
  });
});

test('figures that may be another cluster’s are not shown', () => {
  const facts = factsOf({ ...managed, usage: { ...full.usage, conflict: 'two clusters' } });
  expect(volumeViewOf(facts)).toMatchObject({ reason: 'UsageConflict', usedBytes: undefined });
  expect(backgroundOf(facts).join()).not.toContain('full');
});

test('text from the cluster stays one word of a command', () => {
  expect(shellWord("it's $HOME")).toBe(`'it'\\''s $HOME'`);
});

const brimful = { usage: usageOf('10Gi', '1Mi') };
const withInodes = (inodes, inodesFree) => ({
  usage: usageOf('10Gi', '5Gi', { inodes, inodesFree }),
});

// prettier-ignore
test.each([
  ['VolumeFull', 'Critical', 'stowage grow', brimful],
  ['VolumeFull', 'Critical', 'The volume is full', { ...blind, ...brimful }],
  ['GrowthDue', 'Critical', 'The volume is full. The claim is due', { ...managed, ...brimful }],
  ['AtLimit', 'Critical', 'The volume is full.', { ...brimful, policy: policyOf({ limit: '10Gi' }) }],
  ['ClassForbids', 'Critical', 'The volume is full.', { ...brimful, storageClass: fast }],
  ['Resizing', 'Critical', 'The volume is full.', { ...begun, ...brimful }],
  ['OutOfInodes', 'Critical', 'No file can be created', withInodes(655_360n, 0n)],
  ['NearlyFull', 'Warning', 'nearly out of inodes', withInodes(655_360n, 9000n)],
  ['NearlyFull', 'Warning', 'nearly full', { usage: usageOf('10Gi', '200Mi') }],
  ['AtRest', 'Info', '', withInodes(1237n, 0n)],
  ['AtRest', 'Info', '', withInodes(655_360n, -1n)],
  ['AtRest', 'Info', '', { usage: usageOf('1Ti', '0') }],
  ['AtRest', 'Info', '', { usage: usageOf('10Gi', '0', { conflict: 'Two clusters report it.' }) }],
])('a volume’s fullness gives %s, %s: %s (%#)', (reason, severity, words, scene) => {
  const finding = diagnoseClaim(factsOf(scene));
  expect(finding).toMatchObject({ reason, severity, needsAction: severity !== 'Info' });
  expect(JSON.stringify(finding)).toContain(words);
});

test('a volume’s view has its inodes, unless the total only counts its files', () => {
  const viewOf = (...figures: [bigint, bigint]) => volumeViewOf(factsOf(withInodes(...figures)));
  expect(viewOf(1000n, 400n)).toMatchObject({ inodes: 1000, inodesUsed: 600 });
  expect(viewOf(1237n, 0n)).toMatchObject({ inodes: undefined, inodesUsed: undefined });
});
