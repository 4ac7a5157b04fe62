import { describe, expect, test } from 'vitest';
import { NOW, policyOf } from '../../../test/support/growth-facts.js';
import { claimMetadata, exampleOf, ownershipOf } from '../../../test/support/owners.js';
import { ownerExamples } from '../../../test/support/owners.js';
import { spareClaimNameOf } from '../names.js';
import { judgeMove } from './judge.js';
import { admitsNoRoot, workloadUserOf } from './mover-settings.js';
import { actsAtOnce } from './owner-rules.js';
import { whyUnreachable } from './reach.js';

const ZONE = 'topology.kubernetes.io/zone';
const RESIZER = 'resize.topolvm.io/';
const namespace = 'shop';
const isPlain = (it) => it?.constructor === Object;
/** Like a merge patch. */
const merge = (base, patch = {}) =>
  Object.entries(patch).reduce(
    (all, [key, it]) => ({ ...all, [key]: isPlain(it) ? merge(all[key] ?? {}, it) : it }),
    base,
  );
const sized = (storage) => ({ resources: { requests: { storage } } });
const ready = (status) => ({ conditions: [{ type: 'Ready', status }] });
const annotated = (annotations) => ({ metadata: { annotations } });
const labelled = (labels) => ({ metadata: { labels } });
const ownedBy = (kind, apiVersion = 'apps/v1') => ({
  metadata: { ownerReferences: [{ apiVersion, kind, name: 'db', uid: 'db', controller: true }] },
});

const claimOf = (patch) =>
  merge(
    {
      metadata: { namespace, name: 'data-db-0', uid: 'claim' },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: 'slow',
        volumeName: 'old',
        ...sized('10Gi'),
      },
      status: { phase: 'Bound', capacity: { storage: '10Gi' } },
    },
    patch,
  );
const containerOf = (more) => ({ name: 'db', volumeMounts: [{ name: 'data' }], ...more });
const on = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const podOf = (patch) =>
  merge(
    {
      metadata: {
        name: 'db-0',
        uid: 'pod',
        labels: { app: 'db' },
        ...ownedBy('StatefulSet').metadata,
      },
      spec: { nodeName: 'a', containers: [containerOf()], ...on('data-db-0') },
      status: { phase: 'Running', ...ready('True') },
    },
    patch,
  );
const nodeOf = (name, patch) =>
  merge({ metadata: { name, labels: { [ZONE]: name } }, status: ready('True') }, patch);
const classOf = (name, patch) =>
  merge({ metadata: { name }, provisioner: 'csi.example.com', allowVolumeExpansion: true }, patch);
const moveOf = (patch) =>
  merge(
    {
      metadata: { namespace, name: 'move', uid: 'move' },
      spec: { claimName: 'data-db-0', size: '2Gi' },
    },
    patch,
  );
const inZone = (zone) => ({
  nodeAffinity: {
    required: {
      nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }],
    },
  },
});
const onlyIn = (zone) => ({
  allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: [zone] }] }],
});
const budget = (status, spec) => ({
  budgets: [{ metadata: { namespace, name: 'db' }, spec: { selector: {}, ...spec }, status }],
});
const quota = (resource, hard, used) => ({
  quotas: [
    { metadata: { name: 'q' }, status: { hard: { [resource]: hard }, used: { [resource]: used } } },
  ],
});
const set = (patch) => ({
  statefulSets: [
    merge(
      {
        metadata: { namespace, name: 'db' },
        spec: {
          selector: {},
          template: { spec: { containers: [containerOf()] } },
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: sized('2Gi') }],
        },
      },
      patch,
    ),
  ],
});

/** A claim of 10Gi under one pod on the node `a`, which is to shrink to 2Gi. Each key patches that. */
function factsOf({ claim, pod, node, volume, spec, storageClass, stage = 'start', ...rest } = {}) {
  const [source, target] = [
    ['old', '10Gi'],
    ['new', '2Gi'],
  ].map(([volumeName, size]) => ({
    ...{ volumeName, size, storageClassName: 'slow' },
  }));
  const mover = { nodeName: 'a', canCopyLive: true };
  const move = moveOf({
    spec: spec ?? {},
    status: stage === 'start' ? {} : { source, target, mover },
  });
  const [present, next] = stage === 'rollback' ? [target, source] : [source, target];
  const own = claimOf(
    merge(
      {
        spec: { volumeName: present.volumeName, ...sized(present.size) },
        status: { capacity: { storage: present.size } },
      },
      claim,
    ),
  );
  const spare = claimOf({
    metadata: { name: spareClaimNameOf(move, stage === 'rollback' ? 'source' : 'target') },
    spec: { volumeName: next.volumeName, ...sized(next.size) },
  });
  const volumeSpec = {
    claimRef: { uid: 'claim' },
    capacity: { storage: present.size },
    persistentVolumeReclaimPolicy: 'Delete',
  };
  return {
    ...{ stage, move, nowMs: NOW, isOperator: true, unread: [], hold: 'Installed' },
    claim: own,
    claims: stage === 'start' ? [own] : [own, spare],
    volume: merge({ metadata: { name: present.volumeName }, spec: volumeSpec }, volume),
    namespace: { metadata: { name: namespace } },
    moves: [move],
    pods: [podOf(pod)],
    nodes: [nodeOf('a', node)],
    classes: [classOf('slow', storageClass), classOf('fast', storageClass)],
    ...rest,
  };
}

const judge = ({ dryRuns, ...scene } = {}) => judgeMove(factsOf(scene), { unread: [], ...dryRuns });

/** The reasons, with a question mark after each warning. */
function outcome(scene) {
  const { refusals, warnings } = judge(scene);
  for (const it of [...refusals, ...warnings]) {
    expect(`${it.message} ${it.advice}`).not.toMatch(/undefined|\[object| {2}|\.\./);
  }
  return [...refusals.map((it) => it.reason), ...warnings.map((it) => `${it.reason}?`)].join(' ');
}

const table = (title, rows) =>
  test.each(rows)(`${title}: %s`, (_, scene, expected) => expect(outcome(scene)).toBe(expected));

const toFast = { spec: { storageClassName: 'fast' } };
const other = (phase, claimName = 'data-db-0') =>
  moveOf({ metadata: { name: 'other', uid: 'other' }, spec: { claimName }, status: { phase } });
const marked = (uid) => labelled({ 'stowage.dev/move-uid': uid });
const gold = {
  spec: { volumeAttributesClassName: 'gold' },
  status: { currentVolumeAttributesClassName: 'gold' },
};
const keptName = spareClaimNameOf(other('Keeping', 'data'), 'source');
const crashing = { pod: { status: ready('False') } };
const finalized = { claim: { metadata: { finalizers: ['example.com/backup'] } } };

test('a plain move gets its terms and its mover', () => {
  const taken = {
    tolerations: [{ key: 'db', operator: 'Exists' }],
    imagePullSecrets: [{ name: 'pull' }],
  };
  expect(judge({ pod: { spec: taken }, claim: gold })).toEqual({
    refusals: [],
    warnings: [],
    terms: {
      source: { volumeName: 'old', storageClassName: 'slow', size: '10Gi', ...gold.spec },
      target: { storageClassName: 'slow', size: '2Gi', selectedNode: 'a', ...gold.spec },
      limits: { usedPercent: 80, inodesUsedPercent: 80 },
    },
    mover: { nodeName: 'a', canCopyLive: true, ...taken },
  });
});

test('the mover joins the pod that runs, and not one that waits for its volume', () => {
  const waiting = podOf({ metadata: { name: 'next' }, status: { phase: 'Pending' } });
  const pods = [waiting, podOf({ spec: { nodeName: 'b' } })];
  const { mover, terms } = judge({ pods, nodes: [nodeOf('a'), nodeOf('b')] });
  expect([mover.nodeName, terms.target.selectedNode]).toEqual(['b', 'b']);
});

test.each([{ status: { phase: 'Pending' } }, { spec: sized('11Gi') }, { spec: gold.spec }])(
  'the command that explains a claim with %j names its namespace',
  (claim) => expect(judge({ claim }).refusals[0].advice).toMatch(/pvc\/data-db-0 -n shop$/),
);

test('a refused move gets neither', () => {
  expect(Object.keys(judge(finalized))).toEqual(['refusals', 'warnings']);
});

// prettier-ignore
table('the claim', [
  ['pending', { claim: { status: { phase: 'Pending' } } }, 'ClaimNotBound'],
  ["names another's volume", { volume: { spec: { claimRef: { uid: 'other' } } } }, 'ClaimNotBound'],
  ['deleted', { claim: { metadata: { deletionTimestamp: 'now' } } }, 'ClaimDeleting'],
  ['its volume deleted', { volume: { metadata: { deletionTimestamp: 'now' } } }, 'ClaimDeleting'],
  ['resizing', { claim: { spec: sized('11Gi') } }, 'ClaimResizing'],
  ['modifying', { claim: { spec: gold.spec } }, 'ClaimModifying'],
  ['Block', { claim: { spec: { volumeMode: 'Block' } } }, 'BlockVolume'],
  ['ephemeral', { claim: ownedBy('Pod', 'v1') }, 'EphemeralClaim'],
  ['read-only', { claim: { spec: { accessModes: ['ReadOnlyMany'] } } }, 'ReadOnlyClaim'],
  ['a finalizer', finalized, 'ClaimHasFinalizer'],
  ["Kubernetes' finalizer", { claim: { metadata: { finalizers: ['kubernetes.io/pvc-protection'] } } }, ''],
  ['the same size in other words', { spec: { size: '10240Mi' } }, 'NothingToChange'],
  ['a volume above its request', { spec: { size: '10Gi' }, claim: { status: { capacity: { storage: '1Ti' } } } }, ''],
  ['another move at work', { moves: [other('Copying')] }, 'AlreadyMoving'],
  ['another move that only keeps', { moves: [other('Keeping')] }, ''],
  ['the mark of a move that is gone', { volume: marked('gone') }, 'VolumeMarked'],
  ['its own mark', { volume: marked('move') }, ''],
  ['a kept claim', { claim: { metadata: { name: keptName } }, moves: [other('Keeping', 'data')] }, 'ClaimOfAnotherMove'],
  ['a claim kept for good', { claim: { metadata: { name: keptName } } }, ''],
]);

// prettier-ignore
table('the class', [
  ['missing', { spec: { storageClassName: 'fest' } }, 'ClassNotFound'],
  ['none', { claim: { spec: { storageClassName: '' } } }, 'ClassNotFound'],
  ["a Secret by the claim's name", { storageClass: { parameters: { key: '${pvc.name}-key' } } }, 'ClassUsesClaimName'],
  ['a Secret by annotation', { storageClass: { parameters: { key: "${pvc.annotations['a']}" } } }, 'ClassUsesClaimName'],
  ['a directory by label', { storageClass: { parameters: { pathPattern: '${.PVC.labels.app}' } } }, 'ClassUsesClaimName'],
  ['a Secret by namespace', { storageClass: { parameters: { key: '${pvc.namespace}' } } }, ''],
  ['attributes', { ...toFast, claim: gold }, 'AttributesClassDropped?'],
  ['that retains', { storageClass: { reclaimPolicy: 'Retain' } }, 'ReclaimPolicyDiffers?'],
  ['that could expand', { spec: { size: '20Gi' } }, 'CouldGrowInPlace?'],
]);

test('the nearest class is suggested', () => {
  const { refusals } = judge({ spec: { storageClassName: 'fest' } });
  expect(refusals[0].advice).toBe('Did you mean fast?');
});

test.each([
  [{ volumeBindingMode: 'Immediate' }, 'a'],
  [{ volumeBindingMode: 'WaitForFirstConsumer' }, undefined],
  [{ provisioner: 'kubernetes.io/no-provisioner' }, undefined],
])('a class with %j is told of the node %s', (storageClass, name) => {
  expect(judge({ storageClass }).terms.target.selectedNode).toBe(name);
});

// prettier-ignore
table('the quota', [
  ['holds both', quota('requests.storage', '12Gi', '10Gi'), ''],
  ['holds one', quota('requests.storage', '11Gi', '10Gi'), 'OverQuota'],
  ['counts claims', quota('persistentvolumeclaims', '1', '1'), 'OverQuota'],
  ['of the new class', { ...toFast, ...quota('fast.storageclass.storage.k8s.io/requests.storage', '1Gi', '0') }, 'OverQuota'],
  ['of another class', quota('fast.storageclass.storage.k8s.io/requests.storage', '1Gi', '0'), ''],
  ['is named once', { ...quota('persistentvolumeclaims', '1', '1'), dryRuns: { target: 'exceeded quota: q' } }, 'OverQuota'],
  ['is full at the cutover', { stage: 'cutover', ...quota('requests.storage', '12Gi', '12Gi') }, ''],
  ['was lowered before the cutover', { stage: 'cutover', ...quota('requests.storage', '11Gi', '12Gi') }, 'OverQuota'],
  ['holds the old volume alone', { stage: 'rollback', ...quota('requests.storage', '10Gi', '12Gi') }, ''],
  ['no longer holds the old volume', { stage: 'rollback', ...quota('requests.storage', '5Gi', '12Gi') }, 'OverQuota'],
]);

const bare = { metadata: { ownerReferences: [] } };
const two = { pods: [podOf(), podOf({ metadata: { name: 'db-1' } })] };
// prettier-ignore
table('the pods', [
  ['without a controller', { pod: bare }, 'PodWithoutController'],
  ['finished', { pod: { ...bare, status: { phase: 'Succeeded' } } }, 'FinishedPodsDeleted?'],
  ['of a Job', { pod: ownedBy('Job') }, 'JobInterrupted?'],
  ['a budget with room', budget({ disruptionsAllowed: 1 }), ''],
  ['a budget without', { ...budget({ disruptionsAllowed: 0 }), dryRuns: { evictions: new Map([['db-0', 'no']]) } }, 'DisruptionBudget'],
  ['a budget for one of two', { ...two, ...budget({ disruptionsAllowed: 1 }) }, 'DisruptionBudget'],
  ['a budget of other pods', budget({ disruptionsAllowed: 0 }, { selector: { matchLabels: { app: 'web' } } }), ''],
  ['a budget of no pods', budget({ disruptionsAllowed: 0 }, { selector: undefined }), ''],
  ['a budget and a pod that waits', { pod: { status: { phase: 'Pending' } }, ...budget({}) }, ''],
  ['no hold', { hold: 'Missing' }, 'HoldNotInstalled'],
  ['no admission policies', { hold: 'Unsupported' }, 'KubernetesTooOld'],
]);

const csiNode = (drivers) => ({ csiNodes: [{ metadata: { name: 'a' }, spec: { drivers } }] });
const taint = { spec: { taints: [{ key: 'db', effect: 'NoSchedule' }] } };
const idle = { pods: [], nodes: [nodeOf('a'), nodeOf('b')], volume: { spec: inZone('b') } };
// prettier-ignore
table('the node', [
  ['in the topology', { storageClass: onlyIn('a') }, ''],
  ['outside it', { storageClass: onlyIn('b') }, 'NoCommonNode'],
  ["a second pod's, outside it", { storageClass: onlyIn('a'), pods: [podOf(), podOf({ spec: { nodeName: 'b' } })], nodes: idle.nodes }, 'NoCommonNode'],
  ['with the driver', csiNode([{ name: 'csi.example.com' }]), ''],
  ['without drivers', csiNode(null), 'DriverNotOnNode'],
  ['cordoned', { node: { spec: { unschedulable: true } } }, 'NodeUnavailable'],
  ['not Ready', { node: { status: ready('Unknown') } }, 'NodeUnavailable'],
  ['gone', { nodes: [] }, 'NodeUnavailable'],
  ['tainted', { node: taint }, 'NodeUnavailable'],
  ['tainted for the workload', { node: taint, pod: { spec: { tolerations: [{ operator: 'Exists' }] } } }, ''],
  ['of an idle claim', idle, ''],
  ['of an idle claim, for a class elsewhere', { ...idle, storageClass: onlyIn('a') }, 'NoCommonNode'],
  ['of an idle claim, gone', { ...idle, nodes: [nodeOf('a')] }, 'NoCommonNode'],
  ['away from the copy', { stage: 'cutover', nextVolume: { metadata: { name: 'new' }, spec: inZone('b') } }, 'NoCommonNode'],
]);

test("an idle claim's volume decides the node", () => {
  const { terms, mover } = judge(idle);
  expect([terms.target.selectedNode, mover.nodeName]).toEqual(['b', undefined]);
  expect(judge({ ...idle, stage: 'cutover' }).mover.nodeName).toBe('b');
});

test.each([
  [{}, undefined],
  [{ spec: inZone('a') }, undefined],
  [{ spec: inZone('b') }, 'NoCommonNode'],
  [labelled({ 'failure-domain.beta.kubernetes.io/zone': 'b' }), 'NoCommonNode'],
])('a volume with %j, seen from the zone a: %s', (patch, reason) => {
  const volume = merge({ metadata: { name: 'new' } }, patch);
  expect(whyUnreachable(volume, nodeOf('a'))?.reason).toBe(reason);
});

const denied = 'admission webhook "guard" denied the request';
// prettier-ignore
table('admission', [
  ['of the new claim', { dryRuns: { target: denied } }, 'NewClaimRefused'],
  ['rewrites the new claim', { dryRuns: { target: claimOf() } }, 'NewClaimRewritten'],
  ['of the claim', { dryRuns: { successor: denied } }, 'ClaimRefused'],
  ['of the kept claim', { dryRuns: { kept: denied } }, 'ClaimRefused'],
  ['of the mover', { dryRuns: { mover: denied } }, 'MoverRefused'],
  ['of the mover, by a quota', { dryRuns: { mover: 'exceeded quota: pods' } }, 'OverQuota'],
  ['of an eviction', { dryRuns: { evictions: new Map([['db-0', denied]]) } }, 'EvictionRefused'],
  ['of no root', { dryRuns: { needsUser: true } }, 'UserUnknown'],
  ['may know the caller', { isOperator: false, dryRuns: { target: denied } }, 'NewClaimRefused?'],
  ['knows no caller', { isOperator: false, dryRuns: { target: 'minimum storage usage is 5Gi' } }, 'NewClaimRefused'],
]);

const unread = Object.fromEntries(
  ['volume', 'classes', 'nodes', 'namespace', 'hold', 'moves'].map((key) => [key, undefined]),
);
test('what cannot be read stops the operator, and warns a user', () => {
  const facts = { ...factsOf(toFast), ...unread, unread: ['get nodes'] };
  const dryRuns = { unread: ['create pods/eviction'] };
  expect(judgeMove(facts, dryRuns).refusals).toMatchObject([{ reason: 'CannotCheck' }]);
  expect(judgeMove({ ...facts, isOperator: false }, dryRuns)).toMatchObject({
    refusals: [],
    warnings: [{ message: expect.stringContaining('create pods/eviction, get nodes') }],
    terms: { target: { storageClassName: 'fast', size: '2Gi' } },
  });
});

const sizes = (text, more) => set({ ...annotated({ 'stowage.dev/claim-sizes': text }), ...more });
const member = labelled({ db: 'a' });
const group = (spec, claim) => ({
  claim: merge(member, claim),
  claims: [claimOf(merge(member, { metadata: { name: 'data-db-1' } }))],
  policies: spec ? [policyOf({ groupBy: 'db', ...spec })] : [],
});
const limited = (more) => annotated({ [`${RESIZER}storage_limit`]: '1Ti', ...more });
// prettier-ignore
table('growth', [
  ['claim-sizes above', sizes('data=10Gi'), 'ClaimSizesWouldGrowBack'],
  ['claim-sizes at the new size', sizes('data=2Gi'), ''],
  ['claim-sizes, for a replica to come', sizes('data=10Gi', { spec: { replicas: 0 } }), 'ClaimSizesWouldGrowBack?'],
  ['claim-sizes under a ceiling', { ...sizes('data=10Gi'), policies: [policyOf({ ceiling: true, limit: '2Gi' })] }, ''],
  ['claim-sizes, at the cutover', { stage: 'cutover', ...sizes('data=10Gi') }, 'ClaimSizesWouldGrowBack'],
  ['a group', group({}), 'GroupWouldGrowBack'],
  ['a group, while the claim has its mark', { stage: 'cutover', ...group({}, annotated({ 'stowage.dev/move': 'move' })) }, 'GroupWouldGrowBack'],
  ['a group that only recommends', group({ mode: 'Recommend' }), ''],
  ['a group of the old class', { ...toFast, ...group({ storageClassNames: ['slow'] }) }, ''],
  ['a group of the new class', { ...toFast, ...group({ storageClassNames: ['fast'] }), claims: [claimOf({ metadata: { ...member.metadata, name: 'peer' }, ...toFast })] }, 'GroupWouldGrowBack'],
  ['a group that it has left', group({}, limited({ [`${RESIZER}storage_limit`]: '0' })), ''],
  ['a group that would follow', { ...group({}), spec: { storageClassName: 'fast', size: '20Gi' } }, 'GroupWouldFollow?'],
  ['an initial size', group(undefined, limited({ [`${RESIZER}initial-resize-group-by`]: 'db' })), 'GroupWouldGrowBack'],
  ['a threshold above the size', { policies: [policyOf()], claim: limited({ [`${RESIZER}threshold`]: '5Gi' }) }, 'ThresholdWouldGrowBack'],
  ['under policies that a user cannot see', { ...sizes('data=10Gi'), isOperator: false }, 'ClaimSizesWouldGrowBack?'],
  ['under all that a user can see', { ...sizes('data=10Gi'), isOperator: false, policies: [], claimOwners: [] }, 'ClaimSizesWouldGrowBack'],
  ['a bad annotation', group({}, limited({ [`${RESIZER}threshold`]: 'much' })), ''],
]);

const enabled = annotated({ [`${RESIZER}enabled`]: 'true' });
// prettier-ignore
test.each([
  ['a policy', { policies: [policyOf()] }, 72, 81],
  ['a lower threshold', { policies: [policyOf({ usedAbove: '50%' })] }, 45, 81],
  ['a policy of the old class', { ...toFast, policies: [policyOf({ storageClassNames: ['slow'] })] }, 80, 80],
  ['a policy of the new class', { ...toFast, policies: [policyOf({ storageClassNames: ['fast'] })] }, 72, 81],
  ['a policy at its limit', { policies: [policyOf({ limit: '2Gi' })] }, 80, 80],
  ['a class that cannot expand', { policies: [policyOf()], storageClass: { allowVolumeExpansion: false } }, 80, 80],
  ['annotations', { storageClass: enabled, claim: limited({ [`${RESIZER}threshold`]: '1Gi' }) }, 45, 81],
])('the limits under %s', (_, scene, usedPercent, inodesUsedPercent) => {
  expect(judge(scene).terms.limits).toEqual({ usedPercent, inodesUsedPercent });
});

// prettier-ignore
table('manifests', [
  ['Argo CD', { claim: annotated({ 'argocd.argoproj.io/tracking-id': 'shop' }) }, 'ManifestDiffers?'],
  ['Flux', { claim: labelled({ 'kustomize.toolkit.fluxcd.io/name': 'shop' }) }, 'ManifestDiffers?'],
  ['Helm', { claim: annotated({ 'meta.helm.sh/release-name': 'shop' }) }, 'ManifestDiffers?'],
  ['kubectl apply', { claim: annotated({ 'kubectl.kubernetes.io/last-applied-configuration': '{}' }) }, 'ManifestDiffers?'],
  ['a template with the new size', set(), ''],
  ['a template with another', { ...set(), spec: { size: '3Gi' } }, 'TemplateDiffers?'],
  ['a template with another class', { ...set(), ...toFast }, 'TemplateDiffers?'],
]);

describe('an owner', () => {
  const owned = (example, size, spec) => ({
    claim: { metadata: claimMetadata(example) },
    owner: {
      ownership: ownershipOf(example),
      object: size && { metadata: { name: example.name }, spec: merge(example.spec(size), spec) },
    },
  });
  const [strimzi, cnpg, xtradb] = ['strimzi', 'cloudnative-pg', 'percona-xtradb'].map((row) =>
    exampleOf(row),
  );
  const larger = { spec: { size: '20Gi' }, storageClass: { allowVolumeExpansion: false } };

  test.each(ownerExamples.filter((it) => actsAtOnce(ownershipOf(it))))(
    '$row is obeyed in $field',
    (example) => {
      const [refusal] = judge(owned(example, '10Gi')).refusals;
      expect(refusal.reason).toBe('OwnerWouldGrowBack');
      expect(refusal.advice).toContain(' to 2Gi');
      expect(outcome(owned(example, '2Gi'))).toBe('');
    },
  );

  // prettier-ignore
  table('others', [
    ['acts later', owned(exampleOf('prometheus')), 'OwnerDiffers?'],
    ['was not read', owned(cnpg), 'OwnerNotRead?'],
    ['fails on a larger claim', { ...owned(strimzi, '10Gi'), ...larger }, 'OwnerWouldFail'],
    ['bears a larger claim', { ...owned(cnpg, '10Gi'), ...larger }, 'OwnerDiffers?'],
    ['fails on another class', { ...owned(strimzi, '2Gi', { storage: { class: 'slow' } }), ...toFast }, 'OwnerWouldFail'],
    ['has the new class', { ...owned(strimzi, '2Gi', { storage: { class: 'fast' } }), ...toFast }, ''],
    ['bears another class', { ...owned(cnpg, '2Gi', { storage: { storageClass: 'slow' } }), ...toFast }, 'OwnerDiffers?'],
    ['keeps off its claims', owned(xtradb, '10Gi', { storageScaling: { enableExternalAutoscaling: true } }), 'OwnerDiffers?'],
    ['stops no rollback', { stage: 'rollback', ...owned(strimzi, '2Gi') }, 'OwnerWouldFail?'],
  ]);

  test('that grows its claims lowers the limit', () => {
    const growing = owned(xtradb, '2Gi', { storageScaling: { autoscaling: { enabled: true } } });
    expect(judge(growing).terms.limits.usedPercent).toBe(67);
  });
});

// prettier-ignore
table('a rollback', [
  ['of a crashing pod on a cordoned node', { ...crashing, node: { spec: { unschedulable: true } } }, ''],
  ['without the class', { classes: [] }, ''],
  ['while the file system waits to grow', { claim: { spec: sized('3Gi') }, volume: { spec: { capacity: { storage: '3Gi' } } } }, ''],
  ['while the volume waits to grow', { claim: { spec: sized('3Gi') } }, 'ClaimResizing'],
  ['under a budget that keeps the pod', { ...crashing, ...budget({ currentHealthy: 0, desiredHealthy: 0 }) }, 'BudgetKeepsUnhealthyPod'],
  ['under a budget that is met without it', { ...crashing, ...budget({ currentHealthy: 2, desiredHealthy: 2 }) }, ''],
  ['under a budget with the cure', { ...crashing, ...budget({}, { unhealthyPodEvictionPolicy: 'AlwaysAllow' }) }, ''],
  ['with a finalizer', finalized, 'ClaimHasFinalizer'],
  ['without the hold', { hold: 'Missing' }, 'HoldNotInstalled'],
].map(([name, scene, expected]) => [name, { stage: 'rollback', ...scene }, expected]));

const secured = (securityContext) => ({ pod: { spec: { securityContext } } });
const running = (osImage) => ({ node: { status: { nodeInfo: { osImage } } } });
const level = { seLinuxOptions: { level: 's0:c1,c2' } };
// prettier-ignore
test.each([
  ['ReadWriteOncePod', { claim: { spec: { accessModes: ['ReadWriteOncePod'] } } }, false],
  ['Debian', running('Debian GNU/Linux 13'), true],
  ['Bottlerocket', running('Bottlerocket OS 1.40'), false],
  ['Bottlerocket, with a level', { ...running('Bottlerocket OS 1.40'), ...secured(level) }, true],
  ['a type without a level', secured({ seLinuxOptions: { type: 'container_t' } }), false],
  ['two levels', { pods: [podOf(secured(level).pod), podOf()] }, false],
])('a live copy with %s', (_, scene, canCopyLive) => {
  expect(judge(scene).mover.canCopyLive).toBe(canCopyLive);
  expect(outcome(scene)).toBe(canCopyLive ? '' : 'NoLiveCopy?');
});

test('only a pod that was admitted gives the mover its SELinux type', () => {
  const seLinuxOptions = { level: 's0:c1', type: 'spc_t' };
  const template = { spec: { securityContext: { seLinuxOptions } } };
  expect(judge(secured({ seLinuxOptions })).mover.seLinuxOptions).toEqual(seLinuxOptions);
  const { mover } = judge({ pods: [], ...set({ spec: { template } }) });
  expect(mover.seLinuxOptions).toEqual({ level: 's0:c1' });
});

const as = (runAsUser, more) => containerOf({ securityContext: { runAsUser }, ...more });
const withContainers = (...containers) => ({ pod: { spec: { containers } } });
// prettier-ignore
test.each([
  ['the pod', secured({ runAsUser: 7, fsGroup: 8 }), { runAsUser: 7, fsGroup: 8 }],
  ['the container', merge(secured({ runAsUser: 7 }), withContainers(as(9))), { runAsUser: 9 }],
  ['the writer', withContainers(as(5, { volumeMounts: [{ name: 'data', readOnly: true }] }), as(9)), { runAsUser: 9 }],
  ['the node', { pod: { status: { containerStatuses: [{ name: 'db', user: { linux: { uid: 4, gid: 5 } } }] } } }, { runAsUser: 4, runAsGroup: 5 }],
  ['the template', { pods: [], ...set({ spec: { template: { spec: { containers: [as(3)] } } } }) }, { runAsUser: 3 }],
  ['the image alone', secured({ runAsNonRoot: true }), undefined],
  ['two writers', withContainers(as(5), as(9)), undefined],
  ['a pod of root', secured({ runAsUser: 0 }), undefined],
])("the workload's user, as told by %s", (_, scene, user) => {
  expect(workloadUserOf(factsOf(scene))).toEqual(user);
});

test.each([
  ['restricted', true],
  ['baseline', false],
  [undefined, false],
])('the level %s admits no root: %s', (level, expected) => {
  const labels = { 'pod-security.kubernetes.io/enforce': level };
  expect(admitsNoRoot({ namespace: labelled(labels) })).toBe(expected);
});
