import { pods } from '../../../src/kube/resources.js';
import { BUSYBOX_IMAGE } from '../cluster.js';
import { createClaim } from '../workloads.js';

const namespace = 'default';

/** Appends the next number, and prints it once it is on the disk. Any failed write ends it. */
const SCRIPT = `set -e; trap exit TERM; touch /data/log; n=$(wc -l </data/log)
while :; do n=$((n + 1)); echo $n >>/data/log; sync /data/log; echo $n; sleep 0.5; done`;

/** A StatefulSet whose one pod keeps writing to a volume on this node. */
export async function startWriter(cluster, node) {
  const name = `writer-${node.name}`;
  await createClaim(cluster, name, { storageClassName: 'xfs', storage: '320Mi' });
  const labels = { app: name };
  const container = {
    name: 'main',
    image: BUSYBOX_IMAGE,
    command: ['sh', '-c', SCRIPT],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const spec = {
    nodeSelector: { 'kubernetes.io/hostname': node.name },
    containers: [container],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
  };
  await cluster.apply({
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { namespace, name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  const kubectl = (verb, ...args) => cluster.kubectl([verb, '-n', namespace, ...args]);
  const untilRunning = () => kubectl('rollout', 'status', `statefulset/${name}`, '--timeout=180s');
  await untilRunning();
  const pod = `${name}-0`;
  return {
    name,
    untilRunning,
    pod: () => cluster.client.get(pods, { namespace, name: pod }),
    /** The last number that it knows to be on the disk. */
    acknowledged: async () => Number(await kubectl('logs', pod, '--tail=1')),
    /** Read from the disk, and not from the page cache. */
    async stored() {
      const text = await kubectl('exec', pod, '--', 'dd', 'if=/data/log', 'iflag=direct', 'bs=1M');
      return text.split('\n').slice(0, -1).map(Number);
    },
  };
}
