// What became of the data. Beside the history, it reads the journal of the simulated disks, in which
// each entry is a pod's `start`, an acknowledged `write` or a mover's `copy`.
import { titleOf } from './history.js';

/** The namespace of the claims that users move. */
export const MOVING = 'moving';
export const MOVE = 'stowage.dev/move';
export const isMoving = ({ metadata }) => metadata.namespace === MOVING;
export const isSpare = ({ metadata }) => 'stowage.dev/copy-of' in (metadata.annotations ?? {});
export const isWorkloadClaim = (object) =>
  object.kind === 'PersistentVolumeClaim' && isMoving(object) && !isSpare(object);

const UNITS_MS = { s: 1000, h: 3_600_000 };
export const keepMsOf = ({ spec: { keepOldFor } }) =>
  parseInt(keepOldFor) * UNITS_MS[keepOldFor.at(-1)];

/** The disks are driven by the history, so an entry comes after every revision that led to it. */
function* merged({ changes, journal }) {
  let next = 0;
  for (const change of changes) {
    while (journal[next]?.afterRevision < change.revision) yield journal[next++];
    yield change;
  }
  yield* journal.slice(next);
}

class Disks {
  /** By the claim's name: its volume, and the writes that it must hold. */
  claims = new Map();
  /** By the volume's name: its writes, and `left` once its claim has gone to another. */
  #volumes = new Map();
  moves = new Map();

  volume(name) {
    if (!this.#volumes.has(name)) this.#volumes.set(name, { name, words: [] });
    return this.#volumes.get(name);
  }

  /** How many of the claim's acknowledged writes the volume lacks. */
  lacks(volume, { acknowledged }) {
    const words = new Set(volume.isDeleted ? [] : volume.words);
    return acknowledged.filter((word) => !words.has(word)).length;
  }

  /** Gives what the rules ask about, if this is such a thing. */
  note(entry) {
    const { object, revision = entry.afterRevision } = entry;
    const event = object ? this.#noteObject(object) : this.#noteDisk(entry);
    return event && { ...event, where: `at revision ${revision}` };
  }

  #noteDisk({ type, claim: name, volume: volumeName, word, source, lacking = 0 }) {
    const [claim, volume] = [this.claims.get(name), this.volume(volumeName)];
    if (type === 'write') {
      volume.words.push(word);
      claim.acknowledged.push(word);
    } else if (type === 'copy') {
      const { words } = this.volume(source);
      volume.words = words.slice(0, Math.max(0, words.length - lacking));
      volume.copied = words.length;
    }
    return { type, claim, volume };
  }

  #noteObject(object) {
    const { name, deletionTimestamp } = object.metadata;
    if (object.kind === 'VolumeMove') this.moves.set(name, object);
    if (isWorkloadClaim(object) && object.spec.volumeName) return this.#noteClaim(object);
    const volume = object.kind === 'PersistentVolume' && this.#volumes.get(name);
    if (!volume?.claim || volume.isDeleted || !deletionTimestamp) return undefined;
    volume.isDeleted = true;
    return { type: 'deletion', claim: volume.claim, volume, atMs: Date.parse(deletionTimestamp) };
  }

  #noteClaim(object) {
    const { name, creationTimestamp, annotations } = object.metadata;
    const volume = this.volume(object.spec.volumeName);
    const claim = this.claims.get(name) ?? { title: titleOf(object), volume, acknowledged: [] };
    this.claims.set(name, claim);
    volume.claim = claim;
    const from = claim.volume;
    if (from === volume) return undefined;
    const moveName = annotations?.[MOVE];
    const isRollback =
      volume.left?.moveName === moveName && this.moves.get(moveName)?.spec.rollback;
    const { acknowledged } = claim;
    from.left = { moveName, atMs: Date.parse(creationTimestamp), count: acknowledged.length };
    if (isRollback) claim.acknowledged = acknowledged.slice(0, volume.left.count);
    claim.volume = volume;
    return { type: isRollback ? 'rollback' : 'cutover', claim, volume, from };
  }
}

/** Each event of these types, with the disks as they stand just after it. */
export function* diskEvents(record, ...types) {
  const disks = new Disks();
  for (const entry of merged(record)) {
    const event = disks.note(entry);
    if (types.includes(event?.type)) yield { ...event, disks };
  }
}

/** A rollback gives up what was written since its cutover, and nothing else. */
export function* lostWrites(record) {
  for (const { claim, volume, disks, where } of diskEvents(record, 'cutover', 'rollback')) {
    const lost = disks.lacks(volume, claim);
    if (lost > 0) yield `${claim.title} went to ${volume.name} without ${lost} writes, ${where}`;
  }
}

export function* staleStarts(record) {
  for (const { claim, volume, disks, where } of diskEvents(record, 'start')) {
    if (volume === claim.volume && disks.lacks(volume, claim) === 0) continue;
    const state = volume.words.length === 0 ? 'empty' : 'stale';
    yield `a pod of ${claim.title} started on the ${state} volume ${volume.name}, ${where}`;
  }
}

export function* lateWrites(record) {
  for (const { type, claim, volume, from, where } of diskEvents(record, 'cutover', 'write')) {
    if (type === 'write' && volume !== claim.volume) {
      yield `${volume.name} was written to after ${claim.title} had left it, ${where}`;
    } else if (type === 'cutover' && from.words.length > volume.copied) {
      yield `${from.name} was written to between its last copy and the cutover ${where}`;
    }
  }
}

/** Both times are the API server's own, and users only ever lower `keepOldFor`. */
export function* earlyDeletions(record) {
  for (const { claim, volume, atMs, disks, where } of diskEvents(record, 'deletion')) {
    if (volume === claim.volume || disks.lacks(claim.volume, claim) > 0) {
      yield `${volume.name} was deleted while no other volume had the data of ${claim.title}, ${where}`;
      continue;
    }
    const move = disks.moves.get(volume.left.moveName);
    const keptMs = atMs - volume.left.atMs;
    if (move && keptMs >= keepMsOf(move)) continue;
    yield `${volume.name} was kept for ${keptMs / 1000} s, and not for ${move?.spec.keepOldFor}, ${where}`;
  }
}
