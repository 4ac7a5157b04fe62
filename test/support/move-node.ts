// A node and a provisioner for moves, whose disks hold a list of words in place of files.
import { parseQuantity } from '../../src/kube/quantity.js';
import { persistentVolumeClaims, persistentVolumes, pods } from '../../src/kube/resources.js';
import { storageClasses } from '../../src/kube/resources.js';
import { createRuntime } from '../../src/runtime/runtime.js';
import { startNodeWith } from '../../src/testing/simulated-node.js';
import { recordingLogger } from './cluster.js';

export const PROVISIONER = 'moves.test.stowage.dev';
const MADE_BY = 'pv.kubernetes.io/provisioned-by';
const BYTES_PER_WORD = 1 << 20;

/**
 * Needs the controller manager and the scheduler. `onMover.set(namespace, hook)` calls the hook with
 * `{ task, pod, source, target }` in place of a mover's work. It may give a result, `'Running'` to
 * be asked again, or nothing to have the work done.
 */
export async function startMoveNode(client, name = 'move-node') {
  const { informers } = createRuntime({ client, log: recordingLogger().log });
  const caches = [pods, persistentVolumeClaims, persistentVolumes].map((it) => informers.get(it));
  const [podCache, claims, volumes] = caches;
  const stopping = new AbortController();
  const running = caches.map((it) => it.run(stopping.signal));
  await Promise.all(caches.map((it) => it.whenSynced(stopping.signal)));
  /** By the volume's name. A deleted volume's disk is gone. */
  const disks = new Map();
  const onMover = new Map();

  async function provision({ metadata, spec }) {
    const volumeName = `pvc-${metadata.uid}`;
    const isOurs =
      metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] === PROVISIONER;
    if (!isOurs || spec.volumeName || metadata.deletionTimestamp || disks.has(volumeName)) return;
    const { accessModes, storageClassName, resources, volumeMode } = spec;
    const { reclaimPolicy } = await client.get(storageClasses, { name: storageClassName });
    const { storage } = resources.requests;
    await client.create(persistentVolumes, {
      metadata: { name: volumeName, annotations: { [MADE_BY]: PROVISIONER } },
      spec: {
        ...{ accessModes, storageClassName, volumeMode, capacity: { storage } },
        claimRef: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
        csi: { driver: PROVISIONER, volumeHandle: volumeName },
        persistentVolumeReclaimPolicy: reclaimPolicy,
      },
    });
    disks.set(volumeName, { capacityBytes: Number(parseQuantity(storage)), words: [] });
  }

  async function reclaim({ metadata, spec, status }) {
    if (status.phase !== 'Released' || spec.persistentVolumeReclaimPolicy !== 'Delete') return;
    if (metadata.annotations?.[MADE_BY] !== PROVISIONER) return;
    disks.delete(metadata.name);
    await client.delete(persistentVolumes, metadata);
  }

  async function runMover(pod) {
    const { namespace } = pod.metadata;
    const [{ name: container, image, args }] = pod.spec.containers;
    const mounted = {};
    for (const { name, persistentVolumeClaim } of pod.spec.volumes) {
      if (!persistentVolumeClaim) continue;
      const claim = claims.get(`${namespace}/${persistentVolumeClaim.claimName}`);
      if (claim?.status.phase !== 'Bound') return;
      mounted[name] = disks.get(claim.spec.volumeName);
    }
    const job = { task: args[0], pod, ...mounted };
    const result = (await onMover.get(namespace)?.(job)) ?? work(job);
    if (result === 'Running' && pod.status.phase === 'Running') return;
    const exitCode = Number(result.outcome !== 'Done');
    const [phase, state] =
      result === 'Running'
        ? ['Running', { running: {} }]
        : [
            exitCode ? 'Failed' : 'Succeeded',
            { terminated: { exitCode, message: JSON.stringify(result) } },
          ];
    const common = { name: container, image, imageID: '', ready: false, restartCount: 0 };
    const patch = {
      metadata: { uid: pod.metadata.uid },
      status: { phase, containerStatuses: [{ ...common, state }] },
    };
    podCache.remember(await client.patch(pods, pod.metadata, patch, { subresource: 'status' }));
  }

  const isLiveMover = ({ metadata, status }) =>
    metadata.ownerReferences?.[0].kind === 'VolumeMove' &&
    !metadata.deletionTimestamp &&
    ['Pending', 'Running'].includes(status.phase);
  const source = {
    async podsOn(nodeName) {
      const here = podCache.list().filter(({ spec }) => spec.nodeName === nodeName);
      // What fails is tried again in the next round.
      await Promise.allSettled([
        ...claims.list().map(provision),
        ...volumes.list().map(reclaim),
        ...here.filter(isLiveMover).map(runMover),
      ]);
      return here.filter((pod) => !isLiveMover(pod));
    },
    claim: async ({ namespace, name }) => claims.get(`${namespace}/${name}`) ?? {},
    isAtRest: () => true,
  };
  const node = await startNodeWith(source, { client, name, intervalMs: 40 });
  return {
    name,
    disks,
    onMover,
    async stop() {
      await node.stop();
      stopping.abort();
      await Promise.all(running);
    },
  };
}

function work({ task, source, target }) {
  if (task === 'survey' && target.words.length > 0) {
    return { outcome: 'Refused', reason: 'TargetNotEmpty', message: 'The new volume holds files.' };
  }
  if (task === 'verify' && source.words.join() !== target.words.join()) {
    return { outcome: 'Differs', message: 'The copy differs.' };
  }
  if (['copy', 'finish', 'recopy'].includes(task)) target.words = [...source.words];
  const { capacityBytes } = target;
  return {
    outcome: 'Done',
    source: source && { bytes: source.words.length * BYTES_PER_WORD, inodes: source.words.length },
    target: { capacityBytes, availableBytes: capacityBytes - target.words.length * BYTES_PER_WORD },
  };
}
