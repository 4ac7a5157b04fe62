// A node and a provisioner for moves, whose disks hold a list of words in place of files.
import { requestOf } from '../../src/claims/claim.js';
import { persistentVolumeClaims, persistentVolumes, pods } from '../../src/kube/resources.js';
import { storageClasses } from '../../src/kube/resources.js';
import { createRuntime } from '../../src/runtime/runtime.js';
import { runTask, withMovers } from '../../src/testing/simulated-mover.js';
import { startNodeWith } from '../../src/testing/simulated-node.js';
import { isDueForDeletion, needsVolume } from '../../src/testing/simulated-provisioner.js';
import { volumeFor, volumeNameFor } from '../../src/testing/simulated-provisioner.js';
import { recordingLogger } from './cluster.js';

export const PROVISIONER = 'moves.test.stowage.dev';

/**
 * Needs the controller manager and the scheduler. `onMover.set(namespace, hook)` calls the hook with
 * `{ task, pod, source, target }` in place of a mover's work. It may give a result, `'Running'` or
 * progress to be asked again, or nothing to have the work done.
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

  async function provision(claim) {
    const { metadata, spec } = claim;
    const isOurs =
      metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] === PROVISIONER;
    if (!isOurs || !needsVolume(claim) || disks.has(volumeNameFor(claim))) return;
    const storageClass = await client.get(storageClasses, { name: spec.storageClassName });
    await client.create(persistentVolumes, volumeFor(claim, storageClass));
    disks.set(volumeNameFor(claim), { capacityBytes: Number(requestOf(claim).bytes), words: [] });
  }

  async function reclaim(volume) {
    if (!isDueForDeletion(volume, PROVISIONER)) return;
    disks.delete(volume.metadata.name);
    await client.delete(persistentVolumes, volume.metadata);
  }

  const cached = {
    async podsOn(nodeName) {
      // What fails is tried again in the next round.
      await Promise.allSettled([...claims.list().map(provision), ...volumes.list().map(reclaim)]);
      return podCache.list().filter(({ spec }) => spec.nodeName === nodeName);
    },
    claim: async ({ namespace, name }) => claims.get(`${namespace}/${name}`) ?? {},
    isAtRest: () => true,
  };
  const source = withMovers(cached, {
    client,
    diskOf: ({ spec }) => disks.get(spec.volumeName),
    run: async (job) => (await onMover.get(job.pod.metadata.namespace)?.(job)) ?? runTask(job),
  });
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
