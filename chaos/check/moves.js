// What a move may change, and what it may leave.
import { isDeepStrictEqual } from 'node:util';
import { diskEvents, isMoving, isSpare, isWorkloadClaim, keepMsOf, MOVE } from './disks.js';
import { MOVING } from './disks.js';
import { finalOf, named, storiesOf, titleOf } from './history.js';
import { raisesIn } from './moments.js';

const CLAIM = 'PersistentVolumeClaim';
const ENDED = ['Completed', 'RolledBack', 'Refused', 'Failed'];
/** What Kubernetes and growth note about one volume, and the move's own mark. */
const PASSING = /^((pv|volume|volume\.beta)\.kubernetes\.io|stowage\.dev)\//;
const MARK =
  /^(hold\.stowage\.dev\/|stowage\.dev\/(has-holds|move|move-uid|reclaim-policy|next-claim)$)/;

/** It outlasts any run. */
export const LONG_KEEP = '72h';

export const hasEnded = ({ status }) => ENDED.includes(status?.phase);
export const isMover = ({ metadata }) => metadata.ownerReferences?.[0].kind === 'VolumeMove';

export function* clearedClaimRefs({ changes }) {
  for (const [title, story] of storiesOf(changes, 'PersistentVolume')) {
    const isOurs = ({ object }) => object.spec.claimRef?.namespace === MOVING;
    const cleared = isOurs(story[0]) && story.find((change) => !isOurs(change));
    if (cleared) yield `${title} lost its claimRef at revision ${cleared.revision}`;
  }
}

/** Nobody else edits these StatefulSets, so neither `replicas` nor anything beside it may change. */
export function* changedWorkloads({ changes }) {
  for (const [title, story] of storiesOf(changes, 'StatefulSet')) {
    const [{ object: created }] = story;
    const change = story.find(({ object }) => !isDeepStrictEqual(object.spec, created.spec));
    if (isMoving(created) && change) yield `${title} was changed at revision ${change.revision}`;
  }
}

/** Only growth raises these claims. */
export function* raisedWhileMoving({ changes }) {
  for (const { revision, object, before } of raisesIn(changes)) {
    if (!before.metadata.annotations?.[MOVE] && !isSpare(before)) continue;
    yield `${titleOf(object)} was raised during a move, at revision ${revision}`;
  }
}

function lastingOf({ metadata: { labels, ownerReferences, annotations = {} } }) {
  const kept = Object.entries(annotations).filter(([key]) => !PASSING.test(key));
  return { labels, annotations: Object.fromEntries(kept), ownerReferences };
}

/** A claim is made again with what it had when its deletion began, before any controller can mend it. */
export function* lostMetadata({ changes }) {
  for (const [title, story] of storiesOf(changes, CLAIM)) {
    if (!isWorkloadClaim(story[0].object)) continue;
    let last = story[0].object;
    for (const { revision, object } of story) {
      const [before, after] = [last, object].map(lastingOf);
      const lost = Object.keys(before).filter((it) => !isDeepStrictEqual(before[it], after[it]));
      if (object.metadata.uid !== last.metadata.uid && lost.length > 0) {
        yield `${title} came back with other ${lost.join(' and ')} at revision ${revision}`;
      }
      if (!object.metadata.deletionTimestamp) last = object;
    }
  }
}

/** A short `keepOldFor` must have run out. Each workload runs again, on a claim of the same name. */
export function* unfinishedMoves({ changes }) {
  for (const move of finalOf(changes, 'VolumeMove')) {
    const { metadata, spec, status = {} } = move;
    const isAnswered = !spec.rollback || status.isRollback || status.rollbackFailure;
    const keeps = status.phase === 'Keeping' && isAnswered && keepMsOf(move) >= 3_600_000;
    if ((hasEnded(move) || keeps) && !metadata.deletionTimestamp && !metadata.finalizers) continue;
    yield `${titleOf(move)} is ${status.phase ?? 'new'}: ${status.message ?? 'it says nothing'}`;
  }
  const [claims, pods] = [CLAIM, 'Pod'].map((kind) => finalOf(changes, kind).filter(isMoving));
  for (const set of finalOf(changes, 'StatefulSet').filter(isMoving)) {
    const name = `${set.metadata.name}-0`;
    const isBound = named(claims, `data-${name}`)?.status.phase === 'Bound';
    if (isBound && named(pods, name)?.status.phase === 'Running') continue;
    yield `${titleOf(set)} does not run on its claim`;
  }
}

/** A volume that the workload has left stays, with its claim, if its move keeps it or was deleted. */
export function* leftoversOfMoves(record) {
  const final = (kind) => finalOf(record.changes, kind);
  const moves = final('VolumeMove');
  const kept = new Set();
  for (const { from } of diskEvents(record, 'cutover', 'rollback')) {
    const move = named(moves, from.left.moveName);
    kept[move && hasEnded(move) ? 'delete' : 'add'](from.name);
  }
  const claims = final(CLAIM).filter(isMoving);
  const volumes = final('PersistentVolume').filter((it) => it.spec.claimRef?.namespace === MOVING);
  for (const object of [...final('Namespace'), ...claims, ...volumes]) {
    const { labels, annotations } = object.metadata;
    const mark = Object.keys({ ...labels, ...annotations }).find((key) => MARK.test(key));
    if (mark) yield `${titleOf(object)} still has ${mark}`;
  }
  const left = [
    ...final('Pod').filter(isMover),
    ...claims.filter((it) => isSpare(it) && !kept.has(it.spec.volumeName)),
    ...volumes.filter((it) => !claims.some(({ spec }) => spec.volumeName === it.metadata.name)),
  ];
  for (const object of left) yield `${titleOf(object)} is left behind`;
  for (const volume of volumes.filter((it) => it.spec.persistentVolumeReclaimPolicy !== 'Delete')) {
    yield `${titleOf(volume)} has not got its reclaim policy back`;
  }
}

/** Rules that no move has put to the test would prove nothing. */
export function* missingMoves(record) {
  if (!record.runsMoves || !diskEvents(record, 'cutover').next().done) return;
  yield 'no claim was cut over';
}
