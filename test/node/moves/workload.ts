// A StatefulSet `app` with one pod and one claim, in a namespace of its own.
import { expect, vi } from 'vitest';
import { namespaces, persistentVolumeClaims, persistentVolumes } from '../../../src/index.js';
import { pods, statefulSets } from '../../../src/index.js';
import { volumeMoves } from '../../../src/moves/resources.js';
import { BUSYBOX_IMAGE } from '../cluster.js';
import { DRIVER } from '../xfs.js';

export const POD = 'app-0';
export const CLAIM = 'data-app-0';

/** Unlike `expect.poll`, this also works in hooks and in concurrent tests. */
export const until = (check, timeout = 240_000) => vi.waitFor(check, { timeout, interval: 250 });

/** The classes `old`, `new` and `lazy`, which waits for a pod. Kubelet applies an fsGroup to each. */
export function createClasses(cluster) {
  const modes = { old: 'Immediate', new: 'Immediate', lazy: 'WaitForFirstConsumer' };
  return cluster.apply(
    ...Object.entries(modes).map(([name, volumeBindingMode]) => ({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name },
      provisioner: DRIVER,
      parameters: { 'csi.storage.k8s.io/fstype': 'xfs' },
      volumeBindingMode,
    })),
  );
}

/** What the level `restricted` asks of a pod and of its container. */
const asUser = (id) => ({
  pod: {
    ...{ runAsUser: id, runAsGroup: id, fsGroup: id, runAsNonRoot: true },
    seccompProfile: { type: 'RuntimeDefault' },
  },
  container: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
});

/** Its pod runs `script` on n1, with the claim at /data. `container` adds to that container. */
export async function startWorkload(
  cluster,
  namespace,
  {
    script,
    level = 'baseline',
    user = undefined,
    storage = '1Gi',
    accessMode = 'ReadWriteOnce',
    container = {},
  },
) {
  const { client } = cluster;
  const [node] = cluster.nodes;
  const enforced = { 'pod-security.kubernetes.io/enforce': level };
  await client.create(namespaces, { metadata: { name: namespace, labels: enforced } });
  const labels = { app: 'app' };
  const security = user ? asUser(user) : {};
  const main = {
    name: 'main',
    image: BUSYBOX_IMAGE,
    command: ['sh', '-c', script],
    securityContext: security.container,
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
    ...container,
  };
  const podSpec = {
    nodeSelector: { 'kubernetes.io/hostname': node.name },
    securityContext: security.pod,
    terminationGracePeriodSeconds: 300,
    containers: [main],
  };
  const claimSpec = {
    accessModes: [accessMode],
    storageClassName: 'old',
    resources: { requests: { storage } },
  };
  await client.create(statefulSets, {
    metadata: { namespace, name: 'app' },
    spec: {
      serviceName: 'app',
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: podSpec },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec }],
    },
  });

  const kubectl = (...args) => cluster.kubectl([`--namespace=${namespace}`, ...args]);
  // The API server may be down for a time.
  const get = (resource, name) => until(() => client.get(resource, { namespace, name }));
  const claim = (name = CLAIM) => get(persistentVolumeClaims, name);
  const pod = () => get(pods, POD);
  const moveRef = { namespace, name: 'move' };
  const workload = {
    namespace,
    kubectl,
    claim,
    pod,
    volume: async (name = CLAIM) => get(persistentVolumes, (await claim(name)).spec.volumeName),
    exec: (...command) => kubectl('exec', POD, '--', ...command),
    untilReady: () =>
      until(async () => {
        const { metadata, status } = await pod();
        expect(metadata.deletionTimestamp).toBeUndefined();
        expect(status).toMatchObject({ containerStatuses: [{ ready: true }] });
      }),
    /** Runs a script in the pod's volume as the node's root, with this machine's programs. */
    async onNode(text) {
      const [{ metadata }, { spec }] = await Promise.all([pod(), claim()]);
      const path = `/var/lib/kubelet/pods/${metadata.uid}/volumes/kubernetes.io~csi/${spec.volumeName}/mount`;
      return node.run('bash', ['-euo', 'pipefail', '-c', `cd "$0"\n${text}`, path]);
    },
    startMove: (spec) =>
      client.create(volumeMoves, { metadata: moveRef, spec: { claimName: CLAIM, ...spec } }),
    editMove: (spec) => until(() => client.patch(volumeMoves, moveRef, { spec })),
    /** Gives the move's status once it has these fields, or fails as soon as it has ended otherwise. */
    async untilMove(fields, timeout = undefined) {
      const status = await until(async () => {
        const { status = {} } = await client.get(volumeMoves, moveRef);
        const hasEnded = ['Refused', 'Failed'].includes(status.phase) || status.rollbackFailure;
        if (!hasEnded) expect(status, JSON.stringify(status)).toMatchObject(fields);
        return status;
      }, timeout);
      expect(status, `${namespace}: ${JSON.stringify(status)}`).toMatchObject(fields);
      return status;
    },
  };
  await workload.untilReady();
  return workload;
}
