import { describe, expect, it } from 'vitest';
import { podTroubleOf } from '../../drivers/workloads/pods.js';
import { cephSettingsOf } from '../../ceph/explanation/settings.js';
import { cephExplainer } from '../../ceph/explanation/explainer.js';
import { storageDriverExplainer } from '../../drivers/explanation.js';
import { kubectlStep } from './steps.js';
import { verdictOf } from './verdict.js';
import { driverExplanationOf } from './explain.js';
import { replicasOf } from '../replicas.js';

const name = 'rbd.csi.ceph.com';
const is = (type, reason = 'AsExpected') => ({ type, status: 'True', reason, message: type });
const having = (...conditions) => ({ status: { observedGeneration: 2, conditions } });
const facts = (more) => ({
  explainer: storageDriverExplainer,
  object: { metadata: { name, generation: 2 } },
  workloads: [],
  areWorkloadsRead: true,
  replicas: [],
  lacksOperator: false,
  ...having(is('Available')),
  ...more,
});
const behind = { status: { observedGeneration: 1, conditions: [is('Available')] } };
const calm = (reason) => having({ type: 'Degraded', status: 'False', reason });

describe('a driver’s verdict', () => {
  it.each([
    ['Healthy', 'Available', false, {}],
    ['NoOperator', 'Unknown', true, { lacksOperator: true }],
    ['NoOperator', 'Unknown', true, { lacksOperator: true, explainer: cephExplainer }],
    [
      'Healthy',
      'Available',
      false,
      { lacksOperator: true, explainer: cephExplainer, workloads: [{ kind: 'DaemonSet' }] },
    ],
    ['NotHandled', 'Unknown', true, { status: {} }],
    ['ChangePending', 'Progressing', false, behind],
    ['NoOperator', 'Unknown', true, { ...behind, lacksOperator: true }],
    ['SyncError', 'Degraded', true, having(is('Available'), is('Degraded', 'SyncError'))],
    ['RollingOut', 'Progressing', false, having(is('Available'), is('Progressing'))],
    ['Unavailable', 'Unavailable', true, having(is('Progressing'))],
    ['Removing', 'Progressing', false, having(is('Progressing', 'Removing'))],
    ['RemovalBlocked', 'Available', true, having(is('Available'), is('RemovalBlocked'))],
    ['Removed', 'Removed', false, { ...calm('Removed'), lacksOperator: true }],
    ['Unmanaged', 'Unmanaged', false, calm('Unmanaged')],
    [
      'MissingObjects',
      'Available',
      true,
      { status: { ...facts({}).status, missing: ['Secret a/b'] } },
    ],
    [
      'Unreadable',
      'Unknown',
      false,
      { explainer: cephExplainer, status: {}, areWorkloadsRead: false },
    ],
  ])('is %s and %s (%#)', (reason, health, needsAction, more) => {
    expect(verdictOf(facts(more))).toMatchObject({ reason, health, needsAction });
  });
});

describe('a driver’s explanation', () => {
  it('names what is skipped and ignored, though all is well', () => {
    const status = {
      ...facts({}).status,
      skippedKinds: ['VolumeSnapshotClass'],
      ignoredSettings: ['proxy'],
    };
    expect(driverExplanationOf(facts({ status }), [])).toMatchObject({
      needsAction: false,
      details: ['Skipped until the cluster has the kind: VolumeSnapshotClass', 'Ignored: proxy'],
    });
  });

  it('offers force only after a look at the volumes', () => {
    const { next } = driverExplanationOf(facts(having(is('RemovalBlocked'))), []);
    expect(next[0]?.command).toMatch(/^kubectl get pv /);
    expect(next[1]?.command).toBe(
      `kubectl annotate storagedriver ${name} stowage.dev/force-removal=true`,
    );
  });

  it('gives only the last line of a termination message that is a log', () => {
    const message = `${'I0101 connecting\r\n'.repeat(120)}F0101 no such socket\r\n`;
    const state = { terminated: { reason: 'Error', exitCode: 1, message } };
    const pod = { metadata: { name: 'p' }, status: { containerStatuses: [{ name: 'c', state }] } };
    expect(podTroubleOf(pod)?.message).toBe('Pod p, container c: Error: F0101 no such socket');
  });

  it('quotes words for a shell', () => {
    expect(kubectlStep('', ['get', "a'; $(b)"]).command).toBe(`kubectl get 'a'\\''; $(b)'`);
  });

  it.each([
    [{ waiting: { reason: 'ContainerCreating' } }, undefined],
    [{ terminated: { reason: 'Completed', exitCode: 0 } }, undefined],
    [{ waiting: { reason: 'ImagePullBackOff' } }, 'describe pod p -n n'],
    [{ waiting: { reason: 'CrashLoopBackOff' } }, 'logs p -c c -n n --previous'],
    [{ terminated: { reason: 'OOMKilled', exitCode: 137 } }, 'logs p -c c -n n'],
  ])('for a container in %j, suggests %s', (state, command) => {
    const status = { containerStatuses: [{ name: 'c', state }] };
    expect(
      podTroubleOf({ metadata: { name: 'p', namespace: 'n' }, status })?.kubectl.join(' '),
    ).toBe(command);
  });
});

it('tells where each Ceph setting came from', () => {
  const spec = {
    grpcTimeout: 0,
    enableFencing: false,
    imageSet: { name: 'own' },
    nodePlugin: { priorityClassName: 'a' },
  };
  const settings = cephSettingsOf({
    driver: { metadata: { name }, spec },
    defaults: {
      grpcTimeout: 9,
      enableFencing: true,
      imageSet: { name: 'all' },
      nodePlugin: { kubeletDirPath: '/k' },
    },
    images: { plugin: 'p:2', resizer: '', attacher: '' },
    defaultImages: { plugin: 'p:1', resizer: 'r:1' },
  });
  expect(
    Object.fromEntries(settings.map((it) => [it.name, `${it.value} ${it.source}`])),
  ).toMatchObject({
    grpcTimeout: '9 OperatorConfig',
    enableFencing: 'false Driver',
    fsGroupPolicy: 'File built in',
    'nodePlugin.priorityClassName': 'a Driver',
    'nodePlugin.kubeletDirPath': '/k OperatorConfig',
    'images.plugin': 'p:2 image set own (Driver)',
    'images.resizer': 'r:1 image set all (OperatorConfig)',
    'images.attacher': expect.stringMatching(/ built in$/),
  });
});

it('finds replicas and leaders in Leases, and takes no lapsed one for a leader', () => {
  const member = { 'stowage.dev/member': 'true' };
  const lease = (name, holderIdentity, renewedMs, labels = {}) => ({
    metadata: { name, namespace: 'n', labels },
    spec: {
      holderIdentity,
      leaseDurationSeconds: 30,
      renewTime: new Date(renewedMs).toISOString(),
    },
  });
  const leases = [
    lease('stowage', 'a', 90_000),
    lease('stowage-b', 'b', 0, member),
    lease('stowage-a', 'a', 90_000, member),
    lease('external-resizer-x', 'b', 0),
    lease('kube-scheduler', 'c', 90_000),
  ];
  expect(replicasOf(leases, 100_000)).toEqual([
    { namespace: 'n', identity: 'a', isLive: true, leads: ['stowage'] },
    { namespace: 'n', identity: 'b', isLive: false, leads: [] },
  ]);
});
