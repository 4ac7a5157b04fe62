import { describe, expect, it } from 'vitest';
import { snapshotOf } from '../../../test/support/diagnosis.js';
import { shortageOf } from '../../growth/plan/need.js';
import { rulesFor } from '../../growth/policy/rules.js';
import { estimateFit } from '../../moves/check/estimate.js';
import { limitsFor } from '../../moves/check/limits.js';
import { Assessment } from '../chain/assessment.js';
import { seen } from '../chain/snapshot.js';
import { searchForWaste } from './find.js';

const GI = 2 ** 30;
const NOW_MS = Date.parse('2030-01-10T00:00:00Z');
const namespace = 'shop';

const claimOf = (name = 'data', { metadata, spec, status } = {}) => ({
  metadata: { namespace, name, ...metadata },
  spec: { volumeName: 'pv', resources: { requests: { storage: '100Gi' } }, ...spec },
  status: { phase: 'Bound', capacity: { storage: '100Gi' }, ...status },
});
const volumeOf = (name = 'pv', phase = 'Bound', spec = {}, metadata = {}) => ({
  metadata: { name, ...metadata },
  spec: { capacity: { storage: '100Gi' }, csi: { driver: 'd', volumeHandle: 'disk' }, ...spec },
  status: { phase },
});
const template = {
  spec: { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] },
};
const podOf = (phase) => ({
  metadata: { namespace, name: 'app' },
  spec: { ...template.spec, nodeName: 'n' },
  status: { phase },
});
const setOf = (name, templateName, spec) => ({
  metadata: { namespace, name },
  spec: { volumeClaimTemplates: [{ metadata: { name: templateName } }], ...spec },
});
const usageOf = (used, size = 100) => ({
  capacityBytes: BigInt(size * GI),
  availableBytes: BigInt((size - used) * GI),
});

function search({ facts, workloads, peaks, lacksMoves, ...objects }) {
  const snapshot = snapshotOf({ claims: [claimOf()], volumes: [volumeOf()], ...objects }, NOW_MS);
  const factsOf = (claim) => {
    const pods = snapshot.podsNaming(claim);
    return { claim, volume: snapshot.volumeOf(claim), pods, nowMs: NOW_MS, ...facts };
  };
  return searchForWaste(new Assessment(snapshot, factsOf), { workloads, peaks, lacksMoves });
}

const rowsOf = (given) =>
  search(given).findings.map(({ name, reason, bytes }) => `${name} ${reason} ${bytes / GI}`);

const cloning = {
  metadata: { name: 'v' },
  spec: { dataSource: { kind: 'PersistentVolumeClaim', name: 'data' } },
};
const ofMachine = { annotations: { 'cdi.kubevirt.io/storage.contentType': 'kubevirt' } };

describe('an unused claim', () => {
  const unused = (status) => ({
    conditions: [{ type: 'Unused', status, lastTransitionTime: 'T' }],
  });
  const clone = claimOf('copy', {
    metadata: { deletionTimestamp: 'T' },
    spec: { dataSourceRef: { kind: 'PersistentVolumeClaim', name: 'data' } },
    status: { phase: 'Pending' },
  });

  it.each([
    ['a pod waits for it', { pods: [podOf('Pending')] }],
    [
      'its condition says that it is used',
      { claims: [claimOf('data', { status: unused('False') })] },
    ],
    [
      'its condition lags behind a pod',
      { claims: [claimOf('data', { status: unused('True') })], pods: [podOf('Pending')] },
    ],
    [
      'a Deployment is between two pods',
      { deployments: [{ metadata: { namespace, name: 'web' }, spec: { replicas: 1, template } }] },
    ],
    ['it is being cloned', { claims: [claimOf(), clone] }],
    [
      'it is being restored',
      {
        claims: [
          claimOf('data', {
            spec: { dataSourceRef: { kind: 'VolumeSnapshot' } },
            status: { phase: 'Pending' },
          }),
        ],
      },
    ],
    [
      'a StatefulSet clones it for each replica',
      { statefulSets: [setOf('db', 'v', { replicas: 1, volumeClaimTemplates: [cloning] })] },
    ],
    [
      'it is being deleted',
      { claims: [claimOf('data', { metadata: { deletionTimestamp: 'T' } })] },
    ],
  ])('is none if %s', (_, given) => {
    expect(search(given)).toEqual({ findings: [], unchecked: [] });
  });

  it.each([
    ['Pods', { pods: null }],
    ['StatefulSets', { statefulSets: null }],
    ['CronJobs', { workloads: { CronJob: seen([], () => false) } }],
  ])('is not found without %s, which is said', (kind, given) => {
    expect(search(given)).toMatchObject({
      findings: [],
      unchecked: [{ cause: 'Unread', message: expect.stringContaining(`since ${kind} could`) }],
    });
  });

  it('is dated by its condition', () => {
    const [finding] = search({ claims: [claimOf('data', { status: unused('True') })] }).findings;
    expect(finding).toMatchObject({ since: 'T' });
    expect(finding.evidence[0]).toContain('condition Unused');
  });

  it('names its owners, and a Rollout once for all of its ReplicaSets', () => {
    const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, controller: true }] });
    const revision = (name) => ({
      metadata: { namespace, name, ...ownedBy('Rollout', 'web') },
      spec: { replicas: 0, template },
    });
    const [finding] = search({
      claims: [claimOf('data', { metadata: ownedBy('DataVolume', 'vm') })],
      workloads: { ReplicaSet: seen([revision('a'), revision('b')]) },
      facts: { owner: { resource: { kind: 'Cluster' }, name: 'pg' } },
    }).findings;
    expect(finding.mayBeUsedBy.map(({ kind }) => kind)).toEqual([
      'Cluster',
      'DataVolume',
      'Rollout',
    ]);
  });

  const volumes = [{ ephemeral: { volumeClaimTemplate: cloning } }];
  const job = { metadata: { namespace, name: 'test' }, spec: { template: { spec: { volumes } } } };
  const spec = { nodeName: 'n', source: { persistentVolumeName: 'pv' } };
  const attachment = { metadata: { name: 'va' }, spec, status: { attached: true } };
  it.each([
    [{ workloads: { Job: seen([job]) } }, 'Only if the Job test will not need it'],
    [{ claims: [claimOf(), { ...clone, status: { phase: 'Bound' } }] }, 'was cloned to copy'],
    [
      { claims: [claimOf('win-disk-1', { metadata: { labels: { app: 'cdi' }, ...ofMachine } })] },
      /UnusedClaim.*only be stopped.*Only if no virtual machine/,
    ],
    [{ attachments: [attachment] }, 'still attached to n'],
  ])('says what else may need it: %#', (given, words) => {
    expect(JSON.stringify(search(given).findings[0])).toMatch(words);
  });

  const under = (policy) => [volumeOf('pv', 'Bound', { persistentVolumeReclaimPolicy: policy })];
  it.each([
    [{ volumes: under('Delete') }, 'Delete, that destroys the data'],
    [{ volumes: under('Retain') }, 'its data and its bill stay'],
    [{ volumes: null }, 'expect the data to be destroyed'],
    [{ claims: [claimOf('data', { status: { phase: 'Pending' } })] }, 'no data goes with it'],
    [{ pods: [podOf('Succeeded')] }, 'until these finished pods are deleted: app'],
  ])('is looked at before it is deleted, with the fate of its data: %#', (given, fate) => {
    expect(search(given).findings[0].next).toMatchObject([
      { command: 'kubectl describe pvc data -n shop' },
      {
        command: 'kubectl delete pvc data -n shop',
        why: expect.stringMatching(`^Only if .*${fate}`),
      },
    ]);
  });
});

it.each([
  ['data-db-1', [setOf('db', 'data', { replicas: 2 })], undefined],
  ['data-db-2', [setOf('db', 'data', { replicas: 2 })], 'LeftByStatefulSet'],
  ['data-db-0', [setOf('db', 'data', { ordinals: { start: 1 } })], 'LeftByStatefulSet'],
  ['data-db-0', [setOf('db', 'data', { replicas: 0 })], 'UnusedClaim'],
  ['data-a-b-1', [setOf('a-b', 'data'), setOf('b', 'data-a', { replicas: 2 })], undefined],
  ['data-db-1-0', [setOf('db', 'data'), setOf('db-1', 'data')], undefined],
  ['data-db-01', [setOf('db', 'data', { replicas: 2 })], 'UnusedClaim'],
  ['data-db-0', [], 'LeftByStatefulSet'],
  ['data-0', [], 'UnusedClaim'],
])('tells whether a StatefulSet left %s: %#', (name, statefulSets, reason) => {
  const claims = [claimOf(name, { metadata: { labels: { app: 'db' } } })];
  expect(search({ claims, statefulSets }).findings[0]?.reason).toBe(reason);
});

describe('a volume without a claim', () => {
  const provisioned = { annotations: { 'pv.kubernetes.io/provisioned-by': 'd' } };
  const commandsFor = (...volumes) =>
    search({ claims: [], volumes }).findings[0].next.map(({ command }) => command.split(' ')[1]);

  it('is handed to its provisioner, unless its disk is another’s too', () => {
    const released = volumeOf('old', 'Released', {}, provisioned);
    expect(commandsFor(released)).toEqual(['describe', 'patch']);
    expect(commandsFor(released, volumeOf())).toEqual(['describe', 'delete']);
  });

  const inTree = (source) => ({ csi: undefined, ...source });
  const csi = (driver, volumeHandle) => ({ csi: { driver, volumeHandle } });
  const folderOn = (node, kind) =>
    inTree({
      [kind]: { path: '/data' },
      nodeAffinity: {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ values: [node] }] }] },
      },
    });
  it.each([
    [
      { awsElasticBlockStore: { volumeID: 'aws://zone/vol-1' } },
      csi('ebs.csi.aws.com', 'vol-1'),
      0,
    ],
    [
      { awsElasticBlockStore: { volumeID: 'aws://zone/vol-1' } },
      csi('ebs.csi.aws.com', 'vol-2'),
      100,
    ],
    [{ gcePersistentDisk: { pdName: 'a' } }, csi('pd.csi.storage.gke.io', 'zones/z/disks/a'), 0],
    [{ azureDisk: { diskURI: '/MC_g/disks/a' } }, csi('disk.csi.azure.com', '/mc_g/disks/a'), 0],
    [folderOn('a', 'hostPath'), folderOn('a', 'local'), 0],
    [folderOn('a', 'local'), folderOn('b', 'local'), 100],
  ])('is not destroyed if its disk was imported under another spelling: %#', (old, now, size) => {
    const volumes = [
      volumeOf('old', 'Released', inTree(old), provisioned),
      volumeOf('pv', 'Bound', now),
    ];
    const [{ bytes, next }] = search({ claims: [], volumes }).findings;
    expect([bytes / GI, next[1].command.includes('"Delete"')]).toEqual([size, size > 0]);
  });

  it.each(['Available', 'Released', 'Bound'])(
    'keeps the disk of another while it is %s',
    (phase) => {
      const volume = volumeOf('pv', phase, { persistentVolumeReclaimPolicy: 'Delete' });
      const claims = phase === 'Bound' ? [claimOf()] : [];
      const [{ next }] = search({ claims, volumes: [volume, volumeOf('live')] }).findings;
      expect(next[1].command).toMatch(/patch pv pv .*"Retain"/);
    },
  );

  it.each([
    ['Pending', 'old', undefined],
    ['Pending', undefined, undefined],
    ['Bound', 'pv', expect.stringContaining('its only earlier data')],
  ])('heeds a new claim that is %s, with the volume %s', (phase, volumeName, expected) => {
    const { findings } = search({
      claims: [claimOf('data', { spec: { volumeName }, status: { phase } })],
      volumes: [volumeOf('old', 'Released', { claimRef: { namespace, name: 'data' } })],
    });
    expect(findings.find(({ name }) => name === 'old')?.evidence.join()).toEqual(expected);
  });

  it('is only looked at while it is due to be reclaimed', () => {
    const spec = { persistentVolumeReclaimPolicy: 'Delete' };
    expect(commandsFor(volumeOf('old', 'Failed', spec))).toEqual(['describe']);
  });
});

it.each([
  [{ facts: { usage: usageOf(1) } }, ['data UnusedClaim 100']],
  [
    { claims: [], volumes: [volumeOf('a', 'Released'), volumeOf('b', 'Available')] },
    ['a ReleasedVolume 100', 'b AvailableVolume 0'],
  ],
  [
    { volumes: [volumeOf(), volumeOf('a', 'Released')] },
    ['data UnusedClaim 100', 'a ReleasedVolume 0'],
  ],
  [
    {
      claims: [claimOf('data', { status: { phase: 'Pending' } })],
      volumes: [volumeOf('pv', 'Released')],
    },
    ['data UnusedClaim 0'],
  ],
])('counts no byte twice: %#', (given, rows) => {
  expect(rowsOf(given)).toEqual(rows);
});

it('calls no attachment stale for a node that could not be read', () => {
  const spec = { nodeName: 'n', source: { persistentVolumeName: 'pv' } };
  const given = { claims: [], attachments: [{ metadata: { name: 'va' }, spec }] };
  expect(rowsOf(given)).toEqual(['va StaleAttachment 0']);
  expect(search({ ...given, nodes: null })).toMatchObject({
    findings: [],
    unchecked: [{ reasons: ['StaleAttachment'] }],
  });
});

describe('an oversized volume', () => {
  const inUse = (given, facts = {}) =>
    search({ pods: [podOf('Running')], ...given, facts: { usage: usageOf(2), ...facts } });

  it.each([
    ['a block volume', { claims: [claimOf('data', { spec: { volumeMode: 'Block' } })] }],
    [
      'a shared volume',
      { claims: [claimOf('data', { spec: { accessModes: ['ReadWriteMany'] } })] },
    ],
    ['the disk of a virtual machine', { claims: [claimOf('data', { metadata: ofMachine })] }],
    ['a folder of a node', { volumes: [volumeOf('pv', 'Bound', { hostPath: { path: '/a' } })] }],
    ['a folder of a larger disk', {}, { usage: usageOf(2, 150) }],
    ['one that is a third full', {}, { usage: usageOf(33) }],
    ['one with many files', {}, { usage: { ...usageOf(2), inodes: 100n, inodesFree: 50n } }],
    ['one whose figures may be another’s', {}, { usage: { ...usageOf(2), conflict: 'Two.' } }],
    [
      'one with a high peak',
      { peaks: { byClaim: new Map([['shop/data', { usedBytes: 70 * GI }]]) } },
    ],
  ])('is not %s', (_, given, facts) => {
    expect(inUse(given, facts).findings).toEqual([]);
  });

  it('is not ruled out without figures', () => {
    expect(inUse({}, { usage: undefined }).unchecked).toMatchObject([{ cause: 'Unmeasured' }]);
  });

  it.each([
    [{}, undefined, 17],
    [{ usedAbove: '40%' }, undefined, 37],
    [{}, '20Gi', 35],
    [{}, '50%', 28],
  ])('gets a size at which it would not grow under %o and %s', (spec, threshold, size) => {
    const policy = { metadata: { name: 'all' }, spec: { limit: '1Ti', ...spec } };
    const annotations = { 'resize.topolvm.io/threshold': threshold };
    const claim = claimOf('data', { metadata: { annotations } });
    const [{ sizing }] = inUse({ claims: [claim] }, { policy, usage: usageOf(10) }).findings;
    expect(sizing).toMatchObject({ basis: 'OneSample', suggestedBytes: size * GI });
    expect(shortageOf(usageOf(12.5, size), rulesFor({ claim, policy }))).toBeUndefined();
    const moved = { ...claim, spec: { resources: { requests: { storage: `${size}Gi` } } } };
    const limits = limitsFor({ claim: moved, policy });
    const figures = { usage: usageOf(10), claimBytes: BigInt(100 * GI), limits };
    expect(estimateFit(figures, `${size}Gi`)).toBeUndefined();
  });

  it.each([
    [0, /hardly any figures of the last 14 days.*nightly/],
    [3, /for 3 hours of the last 14 days.*nightly/],
    [14 * 24, /for 14 days of the last 14 days. At/],
  ])('says that its history has %i hours', (hours, words) => {
    const byClaim = new Map([['shop/data', { usedBytes: GI, historyMs: hours * 3_600_000 }]]);
    const [{ evidence }] = inUse({ peaks: { windowMs: 14 * 86_400_000, byClaim } }).findings;
    expect(evidence.join(' ')).toMatch(words);
  });
});

describe('what a move has a part in', () => {
  const moveIn = (phase) => ({
    metadata: { namespace, name: 'm', uid: 'abcdefg' },
    spec: { claimName: 'data' },
    status: { phase },
  });
  const kept = claimOf('data-old-abcdefg', {
    metadata: { annotations: { 'stowage.dev/copy-of': 'data' } },
  });
  const marked = claimOf('data', { metadata: { annotations: { 'stowage.dev/move': 'm' } } });
  const roomy = { pods: [podOf('Running')], facts: { usage: usageOf(2) } };

  it.each([
    ['a claim that is about to move', { ...roomy, moves: [moveIn('Checking')] }, []],
    ['a claim whose move cannot be read', { ...roomy, claims: [marked], moves: null }, []],
    ['a claim that has moved', { ...roomy, moves: [moveIn('Keeping')] }, ['OversizedVolume']],
    ['a kept claim', { claims: [kept], moves: [moveIn('Keeping')] }, []],
    ['a kept claim whose move cannot be read', { claims: [kept], moves: null }, []],
    ['a kept claim whose move is gone', { claims: [kept] }, ['LeftByMove']],
  ])('%s', (_, given, reasons) => {
    expect(search(given).findings.map(({ reason }) => reason)).toEqual(reasons);
  });

  it('says when a kept claim may be the only copy', () => {
    expect(search({ claims: [kept] }).findings[0].evidence.join()).toContain('the only copy');
  });

  it.each([true, false])('says whether the controller is missing: %s', (lacksMoves) => {
    const [{ evidence }] = search({ ...roomy, lacksMoves }).findings;
    expect(evidence.join().includes('is not installed')).toBe(lacksMoves);
  });
});
