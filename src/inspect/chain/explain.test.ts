import { expect, test } from 'vitest';
import { snapshotOf } from '../../../test/support/diagnosis.js';
import { sightOf } from '../../../test/support/growth-sight.js';
import { Forecast } from '../planning/forecast.js';
import { Assessment } from './assessment.js';
import { chainsOf, headlineOf } from './explain.js';
import { subjectKinds } from './subjects.js';
import { needsAction, subjectOf } from './trouble.js';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const DRIVER = 'disk.example.com';
const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const meta = (name, more = {}) => ({
  namespace: 'shop',
  name,
  creationTimestamp: ago(10),
  ...more,
});
const ownerReferences = [{ kind: 'StatefulSet', name: 'db', controller: true }];
const size = { storage: '1Gi' };

const pod = (name, nodeName, phase, claimNames = ['data-db-0']) => ({
  metadata: meta(name, { ownerReferences }),
  spec: {
    nodeName,
    containers: [],
    volumes: claimNames.map((claimName) => ({
      name: claimName,
      persistentVolumeClaim: { claimName },
    })),
  },
  status: { phase },
});
const claim = (accessModes = ['ReadWriteOnce']) => ({
  metadata: meta('data-db-0'),
  spec: { accessModes, volumeName: 'pv', resources: { requests: size } },
  status: { phase: 'Bound', capacity: size },
});
const volume = (accessModes = ['ReadWriteOnce']) => ({
  metadata: { name: 'pv' },
  spec: {
    accessModes,
    claimRef: { namespace: 'shop', name: 'data-db-0' },
    csi: { driver: DRIVER, volumeHandle: 'h' },
  },
  status: { phase: 'Bound' },
});
const node = (name, status = 'True') => ({
  metadata: { name },
  status: { conditions: [{ type: 'Ready', status }] },
});
const attachment = (nodeName, status = {}, metadata = {}) => ({
  metadata: { name: `to-${nodeName}`, ...metadata },
  spec: { attacher: DRIVER, nodeName, source: { persistentVolumeName: 'pv' } },
  status: { attached: true, ...status },
});
const set = (replicas = 1) => ({
  metadata: meta('db'),
  spec: { replicas, volumeClaimTemplates: [{ metadata: { name: 'data' } }] },
  status: { availableReplicas: 1 },
});

const running = pod('db-0', 'a', 'Running');
const waiting = pod('db-0', 'a', 'Pending');
const rival = pod('other', 'b', 'Running');
/** What someone with rights to one namespace cannot read. */
const TENANT = { volumes: null, nodes: null, attachments: null, csiNodes: null, csiDrivers: null };

function assessmentOf(scene) {
  const objects = {
    pods: [running],
    claims: [claim()],
    volumes: [volume()],
    classes: [{ metadata: { name: 'fast' }, provisioner: DRIVER }],
    nodes: [node('a'), node('b')],
    attachments: [attachment('a')],
    csiNodes: ['a', 'b'].map((name) => ({
      metadata: { name },
      spec: { drivers: [{ name: DRIVER }] },
    })),
    statefulSets: [set()],
    ...scene,
  };
  const forecast = new Forecast(sightOf({}));
  const known = { isClassKnown: true, isPolicyKnown: true, isUsageKnown: true };
  return new Assessment(snapshotOf(objects, NOW), (claim) => ({
    claim,
    forecast,
    nowMs: NOW,
    ...known,
  }));
}

/** Explains the first object of a kind. */
function explain(word, scene) {
  const assessment = assessmentOf(scene);
  const kind = subjectKinds.find((it) => it.word === word);
  const [object] = assessment.snapshot.seen[kind.seenAs].list();
  const account = kind.accountOf(object, assessment);
  const headline = headlineOf(account, subjectOf(kind.resource.kind, object), assessment.snapshot);
  const links = chainsOf(account, assessment).flatMap((it) => it.links);
  return { ...headline, links, next: account.troubles[0]?.next };
}

test.for([
  ['a pod in full sight', 'pod', {}, /^Sound: No fault shows in the pod’s storage.$/],
  ['a pod that runs', 'pod', TENANT, /^Sound: .*unchecked, since volumes, attachments and nodes/],
  [
    'a pod that has ended',
    'pod',
    { ...TENANT, pods: [pod('db-0', 'a', 'Succeeded')] },
    /no more.$/,
  ],
  [
    'a pod without a node',
    'pod',
    { ...TENANT, pods: [pod('db-0', undefined, 'Pending')] },
    /^Unchecked/,
  ],
  ['a pod without its claim', 'pod', { claims: null }, /^Unchecked: .*since claims could not/],
  ['a StatefulSet without its pods', 'sts', { pods: null }, /^Unchecked: .*since pods could not/],
  ['a claim without its pods', 'pvc', { pods: null }, /^NotExpandable: .*unchecked, since pods/],
  ['a volume without its claim', 'pv', { claims: null }, /^Unchecked: .*since claims/],
  ['a class without its claims', 'storageclass', { claims: null }, /^Unchecked/],
  [
    'Multi-Attach',
    'pod',
    { ...TENANT, pods: [waiting, rival] },
    /^MultiAttach: .*most likely.*other uses it on b/,
  ],
  [
    'a claim for many nodes',
    'pod',
    { ...TENANT, pods: [waiting, rival], claims: [claim(['ReadWriteMany'])] },
    /^MountOverdue: .*could not be read/,
  ],
  [
    'a claim that the pod’s node has',
    'pod',
    { ...TENANT, pods: [waiting, rival, pod('near', 'a', 'Running')] },
    /^MountOverdue/,
  ],
  [
    'a pod that is only starting',
    'pod',
    {
      ...TENANT,
      pods: [{ ...waiting, metadata: meta('db-0', { creationTimestamp: ago(1) }) }, rival],
    },
    /^AwaitingMount: .*unchecked/,
  ],
] as const)('it says what it could not see of %s', ([, word, scene, expected]) => {
  const { reason, summary } = explain(word, scene);
  expect(`${reason}: ${summary}`).toMatch(expected);
});

const undetached = attachment(
  'b',
  { detachError: { message: 'no' } },
  { deletionTimestamp: ago(9) },
);

test.for([
  ['a detach that fails elsewhere', { attachments: [attachment('a'), undetached] }, ['to-b']],
  [
    'a dead node that has the volume, beside an attachment that waits',
    {
      pods: [waiting],
      nodes: [node('a'), node('b', 'Unknown')],
      attachments: [attachment('a', { attached: false }), attachment('b')],
    },
    ['b'],
  ],
  [
    'the dead node of a pod whose volume serves others',
    {
      pods: [{ ...running, metadata: { ...running.metadata, deletionTimestamp: ago(9) } }],
      nodes: [node('a', 'Unknown'), node('b')],
      volumes: [volume(['ReadWriteMany'])],
      attachments: [attachment('b')],
    },
    ['a'],
  ],
  ['nothing in a sound chain', {}, []],
] as const)('the chain marks %s', ([, scene, names]) => {
  const broken = explain('pod', scene).links.filter(({ state }) => state === 'Broken');
  expect(broken.map(({ name }) => name)).toEqual(names);
});

test('scaling a StatefulSet down is advised only if that keeps its claims', () => {
  const { next } = explain('pod', { pods: [waiting, rival], attachments: [attachment('b')] });
  expect(next[0].why).toContain('persistentVolumeClaimRetentionPolicy');
});

test.for([
  ['the next replica’s claim', { statefulSets: [set(2)] }, ['ClaimNotCreated']],
  [
    'the pod’s other claim',
    { pods: [pod('db-0', 'a', 'Pending', ['data-db-0', 'logs'])] },
    ['ClaimMissing'],
  ],
  [
    'no stranger’s claim',
    { pods: [running, { ...pod('web', 'a', 'Pending', ['logs']), metadata: meta('web') }] },
    [],
  ],
] as const)('a selected claim brings in the lack of %s', ([, scene, reasons]) => {
  const troubles = assessmentOf(scene).around([claim()]).filter(needsAction);
  expect([...new Set(troubles.map(({ reason }) => reason))]).toEqual(reasons);
});
