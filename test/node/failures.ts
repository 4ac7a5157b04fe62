// Workloads whose storage fails on a real node, in a namespace of their own, and one that is sound.
import { BUSYBOX_IMAGE } from './cluster.js';
import { run } from './processes.js';
import { DRIVER } from './xfs.js';

export const FAILURES = 'failures';
/** A driver whose node plugin never registers. */
export const ABSENT = 'absent.csi.example.com';

const MiB = 2 ** 20;
const IDLE = 'trap exit TERM; sleep 2147483647 & wait';
const USER = { runAsUser: 1000 };

const object = (apiVersion, kind, name, rest) => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { namespace: FAILURES, name, ...rest.metadata },
});

const container = (name, script) => ({
  name,
  image: BUSYBOX_IMAGE,
  command: ['sh', '-c', `set -e; ${script}; touch /dev/shm/started; ${IDLE}`],
  // Without a probe, one that fails at once is Ready for a moment at each restart.
  startupProbe: {
    exec: { command: ['test', '-e', '/dev/shm/started'] },
    periodSeconds: 1,
    timeoutSeconds: 10,
    failureThreshold: 120,
  },
});

/** With the claim of its own name at /data, unless it is given another `source`. */
const podSpec = (name, { script = 'true', source = undefined, ...more } = {}) => ({
  nodeName: 'n1',
  serviceAccountName: 'workload',
  containers: [
    { ...container('main', script), volumeMounts: [{ name: 'data', mountPath: '/data' }] },
  ],
  volumes: [{ name: 'data', ...(source ?? { persistentVolumeClaim: { claimName: name } }) }],
  ...more,
});

const pod = (name, options = {}) => object('v1', 'Pod', name, { spec: podSpec(name, options) });

function workload(kind, name, spec, metadata = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec };
  return object('apps/v1', kind, name, {
    metadata,
    spec: { selector: { matchLabels: labels }, template },
  });
}

const deployment = (name, options) => workload('Deployment', name, podSpec(name, options));

/** It tolerates no taint, names two directories as kubelet's, and ends after a long log. */
function absentDriver() {
  const log = 'yes "still connecting" | head -n 200; echo "no socket to register"; exit 1';
  const socket = `/var/lib/k0s/kubelet/plugins/${ABSENT}/csi.sock`;
  const registrar = {
    ...container('registrar', log),
    args: [`--kubelet-registration-path=${socket}`],
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
  const volumes = [{ name: 'registry', hostPath: { path: '/var/lib/kubelet/plugins_registry' } }];
  const annotations = { 'meta.helm.sh/release-name': 'absent' };
  const spec = { attachRequired: false, volumeLifecycleModes: ['Ephemeral'] };
  return [
    { apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name: ABSENT }, spec },
    workload('DaemonSet', 'absent-node', { containers: [registrar], volumes }, { annotations }),
  ];
}

export async function createFailures(cluster, disks) {
  /** A disk of the XFS driver, with its volume and claim. With `mkfs`, it is formatted so. */
  async function claim(name, { sizeMiB = 320, fsType = 'xfs', mkfs = [] } = {}) {
    disks.create(name, sizeMiB * MiB, 1);
    if (mkfs.length > 0) await run('mkfs.xfs', ['-q', ...mkfs, disks.get(name).file]);
    const size = { storage: `${sizeMiB}Mi` };
    const common = { accessModes: ['ReadWriteOnce'], storageClassName: 'xfs' };
    const csi = { driver: DRIVER, volumeHandle: name, fsType };
    const spec = { ...common, capacity: size, csi, claimRef: { namespace: FAILURES, name } };
    return [
      { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec },
      object('v1', 'PersistentVolumeClaim', name, {
        spec: { ...common, volumeName: name, resources: { requests: size } },
      }),
    ];
  }
  const claims = await Promise.all([
    ...['sound', 'denied', 'full', 'restarting'].map((name) => claim(name)),
    claim('skipped', { fsType: '' }),
    // Too small for mkfs.xfs.
    claim('damaged', { sizeMiB: 1 }),
    claim('crowded', { mkfs: ['-i', 'maxpct=1'] }),
  ]);
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: FAILURES } };
  // No pod is admitted without one, and the default one comes a moment after its namespace.
  const account = object('v1', 'ServiceAccount', 'workload', {});
  await cluster.apply(namespace, account, ...claims.flat(), ...absentDriver());

  const source = { csi: { driver: ABSENT } };
  const write = 'touch /data/file';
  // It allocates nearly all, so that little has to be written.
  const fill = 'test -e /data/most || fallocate -l 230M /data/most; cat /dev/zero >>/data/rest';
  await cluster.apply(
    pod('sound', { script: write, securityContext: { ...USER, fsGroup: 1000 } }),
    pod('damaged'),
    ...['n1', 'n2'].map((nodeName) => pod(`inline-${nodeName}`, { source, nodeName })),
    deployment('denied', { script: write, securityContext: USER }),
    deployment('skipped', { script: write, securityContext: { ...USER, fsGroup: 1000 } }),
    pod('full', { script: `${fill} || true` }),
    pod('restarting', { script: `${fill} 2>/dev/termination-log` }),
    pod('crowded', { script: 'cd /data; seq 20000 | xargs touch 2>/dev/null || true' }),
  );
}
