import { nodes, persistentVolumes, pods } from 'stowage';
import { runTask, withMovers, writesTarget } from '#testing/simulated-mover';
import { startNodeWith } from '#testing/simulated-node';
import { isDueForDeletion, needsVolume } from '#testing/simulated-provisioner';
import { volumeFor, volumeNameFor } from '#testing/simulated-provisioner';
import { isMoving, MOVING } from '../check/disks.js';
import { claimNamesOf, requestOf } from '../check/history.js';
import { isMover } from '../check/moves.js';

export const MOVE_NODE = 'node-of-moves';
/** It keeps the staged driver away, whose drains would cordon the node. */
export const MOVE_TAINT = { key: 'moving', effect: 'NoSchedule' };

const INTERVAL_MS = 100;
/** A pod that is told to stop goes on writing for so many rounds. */
const GRACE_ROUNDS = 3;
const TINY = { bytes: 2 ** 20, inodes: 1 };

/**
 * Plays the scheduler, the provisioner, kubelet, the movers and the writers for the claims that are
 * moved. Each of them goes by the history, so the journal can be put in order with it.
 */
export async function startMoveNode({ client, history, driver }, random) {
  const view = follow(history);
  const disks = new Map();
  const journal = [];
  const note = (entry) => journal.push({ ...entry, afterRevision: view.revision });
  const diskOf = ({ spec }) => disks.get(spec.volumeName);
  const writers = new Map();
  let finishes = 0;

  async function provision(claim) {
    const name = volumeNameFor(claim);
    if (!needsVolume(claim) || view.get('PersistentVolume', name)) return;
    if (!disks.has(name)) {
      driver.createVolume(name, BigInt(requestOf(claim)));
      disks.set(name, { name, capacityBytes: requestOf(claim), words: [], size: TINY });
    }
    const storageClass = history.get('StorageClass', { name: claim.spec.storageClassName });
    await client.create(persistentVolumes, volumeFor(claim, storageClass));
  }

  const bind = ({ metadata: { name, uid } }) =>
    client.text({
      method: 'POST',
      path: `/api/v1/namespaces/${MOVING}/${pods.plural}/${name}/binding`,
      body: { metadata: { name, uid }, target: { name: MOVE_NODE } },
    });

  /** Gives whether the node may see the pod. It mounts once, and writes for as long as it runs. */
  function write(pod) {
    const { uid, deletionTimestamp } = pod.metadata;
    const [claim] = claimNamesOf(pod);
    if (!writers.has(uid)) {
      const stored = view.get('PersistentVolumeClaim', claim);
      if (deletionTimestamp || stored?.status.phase !== 'Bound') return Boolean(deletionTimestamp);
      writers.set(uid, { disk: diskOf(stored), roundsLeft: GRACE_ROUNDS });
      note({ type: 'start', claim, volume: stored.spec.volumeName });
    }
    const writer = writers.get(uid);
    if (deletionTimestamp && writer.roundsLeft-- <= 0) return true;
    writer.disk.words.push(journal.length);
    note({ type: 'write', claim, volume: writer.disk.name, word: journal.length });
    return !deletionTimestamp;
  }

  function runMover(job) {
    const { task, source, target } = job;
    if (random.chance(0.4)) return 'Running';
    if (random.chance(0.03)) return { outcome: 'Failed', message: 'it was killed' };
    const result = runTask(job);
    if (!writesTarget(task)) return result;
    // As after a write through mmap, which changes neither a file's size nor its time.
    const lacking = Number(task === 'finish' && finishes++ % 2 === 0);
    if (lacking) target.words.pop();
    note({ type: 'copy', source: source.name, volume: target.name, lacking });
    return result;
  }

  const source = {
    async podsOn() {
      view.update();
      const all = view.list('Pod');
      const placed = all.filter(({ spec }) => spec.nodeName);
      const shown = placed.filter((pod) => isMover(pod) || write(pod));
      // What fails is tried again in the next round.
      await Promise.allSettled([
        ...all.filter(({ spec }) => !spec.nodeName).map(bind),
        ...view.list('PersistentVolumeClaim').map(provision),
        ...view
          .list('PersistentVolume')
          .filter((volume) => isDueForDeletion(volume, driver.name))
          .map(({ metadata }) => client.delete(persistentVolumes, metadata)),
      ]);
      return shown;
    },
    claim: async ({ name }) => view.get('PersistentVolumeClaim', name) ?? {},
    isAtRest: () => true,
  };
  const node = await startNodeWith(withMovers(source, { client, diskOf, run: runMover }), {
    client,
    name: MOVE_NODE,
    intervalMs: INTERVAL_MS,
  });
  await client.patch(nodes, { name: MOVE_NODE }, { spec: { taints: [MOVE_TAINT] } });
  const volumeNameOf = ({ name }) => view.get('PersistentVolumeClaim', name)?.spec.volumeName;
  return { ...node, journal, volumeNameOf };
}

/** The pods, claims and volumes of the moves, as they stood at one revision. */
function follow({ changes }) {
  const kinds = { Pod: new Map(), PersistentVolumeClaim: new Map(), PersistentVolume: new Map() };
  let read = 0;
  return {
    revision: 0,
    get: (kind, name) => kinds[kind].get(name),
    list: (kind) => [...kinds[kind].values()],
    update() {
      for (; read < changes.length; read++) {
        const { revision, object, isDeleted } = changes[read];
        this.revision = revision;
        const objects = kinds[object.kind];
        if (!objects || !(isMoving(object) || object.spec.claimRef?.namespace === MOVING)) continue;
        // etcd stores an object without its version.
        const metadata = { ...object.metadata, resourceVersion: String(revision) };
        if (isDeleted) objects.delete(metadata.name);
        else objects.set(metadata.name, { ...object, metadata });
      }
    },
  };
}
