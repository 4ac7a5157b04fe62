import { until } from '../wait.js';
import { connectEtcd } from './etcd.js';

/** The API server must store JSON, and leave compaction to `compact`. */
export const HISTORY_FLAGS = [
  '--storage-media-type=application/json',
  '--etcd-compaction-interval=0',
];

const idOf = (kind, { namespace = '', name }) => `${kind} ${namespace}/${name}`;

/**
 * Records every version of every object, in the one order in which they were stored. It watches
 * etcd, because a watch on the API server loses what happens around a restart. Revisions count up
 * by one, so a gap would show, and it ends the run.
 */
export function recordHistory(plane, signal) {
  const etcd = connectEtcd(plane);
  const changes = [];
  const byKey = new Map();
  const byId = new Map();
  let seen = 1;
  let compacted = 1;
  let compacting = Promise.resolve();

  function note({ revision, key, value }) {
    if (revision > seen + 1) throw new Error(`The history lacks revision ${seen + 1}.`);
    seen = revision;
    const previous = byKey.get(key);
    const object = value ? parseObject(value) : previous;
    if (!object) return;
    const isDeleted = !value;
    changes.push({ revision, object, isDeleted });
    byKey.set(key, isDeleted ? undefined : object);
    if (isDeleted) byId.delete(idOf(object.kind, object.metadata));
    else byId.set(idOf(object.kind, object.metadata), object);
  }

  void (async () => {
    try {
      for await (const write of etcd.writes(signal)) note(write);
      throw new Error('The watch on etcd has ended.');
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  })();

  return {
    changes,
    revision: () => seen,
    get: (kind, ref) => byId.get(idOf(kind, ref)),
    list: (kind) => [...byId.values()].filter((it) => it.kind === kind),
    async catchUp() {
      const now = await etcd.revision();
      await until('the history has caught up', () => seen >= now);
    },
    /** Discards all that has been recorded, and so nothing that the watch still needs. */
    compact: () =>
      (compacting = compacting.then(() => seen > compacted && etcd.compact((compacted = seen)))),
  };
}

/** Undefined for the API server's own bookkeeping. */
function parseObject(value) {
  if (!value.startsWith('{')) return undefined;
  const object = JSON.parse(value);
  const { metadata } = object;
  if (!metadata) return undefined;
  metadata.managedFields &&= metadata.managedFields.map(({ manager }) => ({ manager }));
  return object;
}
