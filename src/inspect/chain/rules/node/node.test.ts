import { describe, expect, test } from 'vitest';
import { snapshotOf } from '../../../../../test/support/diagnosis.js';
import { usageOf } from '../../../../../test/support/growth-facts.js';
import { sightOf } from '../../../../../test/support/growth-sight.js';
import { Forecast } from '../../../planning/forecast.js';
import { Assessment } from '../../assessment.js';
import { trimChainPod } from '../../trim.js';
import { mountProblem } from '../mount.js';
import { permissionsProblem } from './permissions.js';
import { registrationProblem } from '../registration.js';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const DRIVER = 'disk.csi.example.com';
const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const mounts = [{ name: 'data', mountPath: '/data' }];

const daemonSet = ({ driver = DRIVER, dir = '/var/lib/kubelet', ready = 1, ...spec } = {}) => ({
  metadata: { namespace: 'csi', name: driver.split('.')[0] },
  spec: {
    selector: { matchLabels: { app: 'node' } },
    template: {
      spec: {
        containers: [{ name: 'plugin', args: [`--drivername=${driver}`] }],
        volumes: [{ name: 'registry', hostPath: { path: `${dir}/plugins_registry/` } }],
        ...spec,
      },
    },
  },
  status: { desiredNumberScheduled: 1, numberReady: ready },
});

const node = ({ age = 600, ready = 'True', taints = [], volumesInUse = [] } = {}) => ({
  metadata: { name: 'n1', creationTimestamp: ago(age), labels: { 'kubernetes.io/os': 'linux' } },
  spec: { taints },
  status: {
    volumesInUse,
    conditions: [{ type: 'Ready', status: ready, lastTransitionTime: ago(age) }],
  },
});

/** A pod that has waited for ten minutes on n1, unless the scene gives its container a `status`. */
function sceneOf(scene) {
  const { age = 10, registered = [DRIVER], status, init, policy = 'File' } = scene;
  const { spec, container, volume, volumeMetadata, phase = 'Bound' } = scene;
  const pod = trimChainPod({
    metadata: { namespace: 'shop', name: 'db', creationTimestamp: ago(age), ...scene.metadata },
    spec: {
      nodeName: 'n1',
      containers: [{ name: 'main', volumeMounts: mounts, ...container }],
      initContainers: init && [{ name: 'chown', volumeMounts: mounts, securityContext: init }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
      ...spec,
    },
    status: {
      phase: status ? 'Running' : 'Pending',
      conditions: [{ type: 'Ready', status: status?.ready ? 'True' : 'False' }],
      initContainerStatuses: init && [
        { name: 'chown', ready: true, state: { terminated: { exitCode: 0 } } },
      ],
      containerStatuses: [
        { name: 'main', state: { waiting: { reason: 'ContainerCreating' } }, ...status },
      ],
    },
  });
  const size = { storage: '10Gi' };
  const claim = {
    metadata: { namespace: 'shop', name: 'data' },
    spec: { volumeName: 'pv', resources: { requests: size } },
    status: { phase, capacity: size },
  };
  const csi = { driver: DRIVER, volumeHandle: 'h' };
  const objects = {
    pods: [pod],
    claims: [claim],
    volumes: [
      {
        metadata: { name: 'pv', creationTimestamp: ago(600), ...volumeMetadata },
        spec: { accessModes: ['ReadWriteOnce'], capacity: size, csi, ...volume },
      },
    ],
    nodes: [node()],
    csiNodes: [
      { metadata: { name: 'n1' }, spec: { drivers: registered.map((name) => ({ name })) } },
    ],
    csiDrivers: [
      { metadata: { name: DRIVER }, spec: { attachRequired: false, fsGroupPolicy: policy } },
    ],
    daemonSets: [daemonSet()],
    ...scene.objects,
  };
  return { pod, claim, snapshot: snapshotOf(objects, NOW) };
}

/** Each row has the severity and the reason, some words of the problem, and the scene. */
function check(rule, verdict, words, scene) {
  const { pod, snapshot } = sceneOf(scene);
  const problem = rule(pod, snapshot);
  expect(problem ? `${problem.severity} ${problem.reason}` : 'quiet').toBe(verdict);
  expect(JSON.stringify(problem ?? '')).toContain(words);
}

const crashing = (run = {}, more = {}) => ({
  restartCount: 4,
  state: { waiting: { reason: 'CrashLoopBackOff' } },
  lastState: {
    terminated: { reason: 'Error', exitCode: 1, startedAt: ago(1), finishedAt: ago(1), ...run },
  },
  ...more,
});
const inline = { volumes: [{ name: 'data', csi: { driver: DRIVER } }] };
const nfs = { volume: { csi: undefined, nfs: { server: 's', path: '/' } } };

describe('registration', () => {
  const lacking = (objects = {}, more = {}) => ({ registered: [], objects, ...more });
  const taints = [{ key: 'gpu', effect: 'NoSchedule' }];
  const windows = daemonSet({ nodeSelector: { 'kubernetes.io/os': 'windows' } });
  windows.metadata.name = 'windows';
  const elsewhere = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: 'disk', operator: 'Exists' }] }],
  };
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: elsewhere } };
  const other = daemonSet({ driver: 'other.example.com', dir: '/var/lib/k0s/kubelet' });
  const missing = 'Critical DriverNotRegistered';
  // prettier-ignore
  test.each([
    ['quiet', '', {}],
    ['quiet', '', lacking({}, nfs)],
    ['quiet', '', lacking({ csiNodes: null })],
    ['quiet', '', lacking({}, { status: { ready: true } })],
    ['quiet', '', lacking({ nodes: [node({ ready: 'Unknown' })] })],
    ['Info AwaitingDriver', 'to register on n1', lacking({}, { age: 1 })],
    ['Info AwaitingDriver', '', lacking({ nodes: [node({ age: 1, taints })] })],
    [missing, 'kubectl get pods -n csi -l app=node --field-selector=spec.nodeName=n1', lacking()],
    [missing, '"claims":[]', lacking({}, { spec: inline })],
    [missing, 'the taint gpu:NoSchedule', lacking({ nodes: [node({ taints })], daemonSets: [windows, daemonSet()] }, { age: 0 })],
    [missing, 'the label disk=ssd', lacking({ daemonSets: [daemonSet({ nodeSelector: { disk: 'ssd' } })] }, { age: 0 })],
    [missing, 'the node affinity of', lacking({ daemonSets: [daemonSet({ affinity })] })],
    [missing, 'there use /var/lib/k0s/kubelet', { registered: ['other.example.com'], objects: { daemonSets: [daemonSet(), other] } }],
    [missing, 'No DaemonSet was found', lacking({ daemonSets: [] })],
    [missing, 'could not be read', lacking({ daemonSets: null })],
    [missing, 'ebs.csi.aws.com', { volume: { csi: undefined, awsElasticBlockStore: {} } }],
    ['Critical NodePluginDown', 'can outlive', { objects: { daemonSets: [daemonSet({ ready: 0 })] } }],
    ['quiet', '', { age: 1, objects: { daemonSets: [daemonSet({ ready: 0 })] } }],
  ])('%s: %s (%#)', (...row) => {
    expect.hasAssertions();
    check(registrationProblem, ...row);
  });
});

describe('a mount', () => {
  const attachment = (age) => ({
    metadata: { name: 'a', creationTimestamp: ago(age) },
    spec: { nodeName: 'n1', source: { persistentVolumeName: 'pv' } },
    status: { attached: true },
  });
  const attachments = [attachment(10)];
  const inUse = [node({ volumesInUse: [`kubernetes.io/csi/${DRIVER}^h`] })];
  const grouped = (more = {}) => ({ spec: { securityContext: { fsGroup: 5, ...more } } });
  const fresh = {
    creationTimestamp: ago(9),
    annotations: { 'pv.kubernetes.io/provisioned-by': DRIVER },
  };
  const message = 'ls: /data: Transport endpoint is not connected';
  const overdue = 'Critical MountOverdue';
  // prettier-ignore
  test.each([
    ['quiet', '', { status: { ready: true } }],
    ['quiet', '', { phase: 'Pending' }],
    ['quiet', '', { status: { state: { waiting: { reason: 'ImagePullBackOff' } } } }],
    ['quiet', '', { objects: { nodes: [] } }],
    ['Info AwaitingMount', '', { age: 1 }],
    ['Info AwaitingMount', '', { objects: { attachments: [attachment(1)] } }],
    [overdue, 'a missing Secret', nfs],
    [overdue, 'the inline volume data', { spec: inline }],
    [overdue, 'has begun to mount', { objects: { attachments, nodes: inUse } }],
    [overdue, 'has not begun', { objects: { attachments } }],
    ['Critical SlowOwnershipChange', 'or a mount fails', grouped()],
    [overdue, '', grouped({ fsGroupChangePolicy: 'OnRootMismatch' })],
    [overdue, '', { ...grouped(), policy: 'None' }],
    [overdue, '', { ...grouped(), volumeMetadata: fresh }],
    ['Critical MountDisconnected', message, { status: crashing({ message: `${message}\nbye` }) }],
    ['Critical MountDisconnected', 'create this pod again', { status: { state: { waiting: { reason: 'CreateContainerError', message } } } }],
    ['quiet', '', { status: crashing({ message }, { ready: true }) }],
    ['quiet', '', { status: crashing({ message }), container: { volumeMounts: [] } }],
  ])('%s: %s (%#)', (...row) => {
    expect.hasAssertions();
    check(mountProblem, ...row);
  });
});

describe('permissions', () => {
  const as = (securityContext, more = {}) => ({
    spec: { securityContext },
    status: crashing(),
    ...more,
  });
  const user = { runAsUser: 70 };
  const grouped = { ...user, fsGroup: 70 };
  const denied = { status: crashing({ message: 'mkdir /data/db: permission denied' }) };
  const owner = { ownerReferences: [{ kind: 'StatefulSet', name: 'db', controller: true }] };
  const byDefault = { policy: 'ReadWriteOnceWithFSType' };
  const typed = { csi: { driver: DRIVER, fsType: 'ext4' } };
  const hostPath = { volume: { csi: undefined, hostPath: { path: '/x' } } };
  const suspect = 'Warning NoFsGroup';
  // prettier-ignore
  test.each([
    [suspect, 'perhaps because', as(user)],
    ['quiet', '', as(user, { objects: { volumes: null } })],
    [suspect, 'kubectl patch statefulset/db', as({ runAsNonRoot: true }, { metadata: owner })],
    [suspect, '', as({}, { status: crashing({}, { user: { linux: { uid: 999 } } }) })],
    ['Critical NoFsGroup', 'permission denied', as(user, denied)],
    ['Critical NoFsGroup', '', as({}, denied)],
    ['Warning FsGroupSkipped', 'is None', as(grouped, { policy: 'None' })],
    ['Warning FsGroupSkipped', 'no fsType', as(grouped, byDefault)],
    ['Warning FsGroupSkipped', 'not ReadWriteOnce', as(grouped, { ...byDefault, volume: { ...typed, accessModes: ['ReadWriteMany'] } })],
    ['Warning FsGroupSkipped', 'NFS', as(user, nfs)],
    ['Critical FsGroupSkipped', 'hostPath', as(user, { ...hostPath, ...denied })],
    ['quiet', '', as(user, hostPath)],
    ['quiet', '', as(grouped)],
    ['quiet', '', as(grouped, { ...byDefault, volume: typed })],
    ['quiet', '', as(grouped, { objects: { csiDrivers: null } })],
    ['quiet', '', as({})],
    ['quiet', '', as(user, { container: { securityContext: { runAsUser: 0 } } })],
    ['quiet', '', as(user, { container: { volumeMounts: [{ ...mounts[0], readOnly: true }] } })],
    ['quiet', '', as(user, { init: { runAsUser: 0 } })],
    ['quiet', '', as(user, { status: crashing({}, { ready: true }) })],
    ['quiet', '', as(user, { status: crashing({}, { restartCount: 0 }) })],
    ['quiet', '', as(user, { status: crashing({}, { state: { running: { startedAt: ago(30) } } }) })],
    ['quiet', '', as(user, { status: crashing({ reason: 'OOMKilled', exitCode: 137 }) })],
    ['quiet', '', as(user, { status: crashing({ exitCode: 127 }) })],
    ['quiet', '', as(user, { status: crashing({ startedAt: ago(60) }) })],
    ['quiet', '', as(user, { status: crashing({ message: 'no such host' }) })],
  ])('%s: %s (%#)', (...row) => {
    expect.hasAssertions();
    check(permissionsProblem, ...row);
  });
});

describe('a container that keeps failing', () => {
  const noSpace = { status: crashing({ message: 'write: No space left on device' }) };
  const nonRoot = { spec: { securityContext: { runAsUser: 70 } }, status: crashing() };
  test.each([
    ['Warning NoFsGroup', '5Gi', nonRoot],
    ['Warning NoFsGroup', undefined, nonRoot],
    ['Critical VolumeFull', '0', nonRoot],
    ['Critical VolumeFull', '0', noSpace],
    ['Critical NoSpaceLeft', undefined, { ...nonRoot, ...noSpace }],
    ['Info UsageUnknown', undefined, { status: crashing() }],
    ['', '5Gi', noSpace],
    ['', undefined, { status: crashing({ message: 'no such host' }) }],
  ])('has only the trouble "%s" with %s free (%#)', (expected, free, scene) => {
    const { pod, snapshot } = sceneOf(scene);
    const usage = free && usageOf('10Gi', free);
    const facts = { usage, forecast: new Forecast(sightOf()), nowMs: NOW };
    const troubles = new Assessment(snapshot, (claim) => ({ claim, ...facts })).ofPod(pod);
    const marked = troubles.filter(({ link }) => link);
    expect(marked.map(({ severity, reason }) => `${severity} ${reason}`).join()).toBe(expected);
  });
});
