// Claims that keep one size: those of a group, and those of an owner.
import { isDeepStrictEqual } from 'node:util';
import { requestOf, sizeText, storiesOf, titleOf } from './history.js';
import { finalMoment, OWNERS, ownerSizeOf, raisesIn } from './moments.js';

const CLAIM = 'PersistentVolumeClaim';

/** In the end, each member has the size of the largest, and so has their owner. */
export function* unevenSets({ changes }) {
  const moment = finalMoment(changes);
  for (const claim of moment.all(CLAIM)) {
    const [bytes, owner] = [requestOf(claim), moment.ownerOf(claim)];
    const larger = moment.setOf(claim).find((peer) => requestOf(peer) > bytes);
    const says = `${titleOf(claim)} asks for ${sizeText(bytes)}`;
    if (larger) yield `${says}, and ${larger.metadata.name} for ${sizeText(requestOf(larger))}`;
    else if (owner && ownerSizeOf(owner) !== bytes) {
      yield `${says}, and its ${owner.kind} for ${sizeText(ownerSizeOf(owner))}`;
    }
  }
}

/** What a scale-down has left stays empty, and follows no group. */
export function* raisedLeftovers({ changes }) {
  for (const { revision, object, moment } of raisesIn(changes)) {
    if (object.kind !== CLAIM || !moment.isLeftBehind(object)) continue;
    yield `${titleOf(object)} was left by a scale-down, and was raised at revision ${revision}`;
  }
}

export function* claimsAheadOfOwners({ changes }) {
  for (const { revision, object, bytes, moment } of raisesIn(changes)) {
    const owner = object.kind === CLAIM && moment.ownerOf(object);
    if (!owner || !OWNERS[owner.kind].breaks || bytes <= ownerSizeOf(owner)) continue;
    yield `${titleOf(object)} was raised past its ${owner.kind}, which breaks that, at revision ${revision}`;
  }
}

function apartFromSize({ kind, metadata: { labels, annotations }, spec }) {
  const copy = structuredClone({ labels, annotations, spec });
  delete OWNERS[kind].storageOf(copy).size;
  return copy;
}

/** Only an owner's size changes, and only upwards. Nobody else edits one, apart from its status. */
export function* harmedOwners({ changes }) {
  for (const [title, story] of Object.keys(OWNERS).flatMap((it) => [...storiesOf(changes, it)])) {
    for (const [index, { revision, object }] of story.slice(1).entries()) {
      const before = story[index].object;
      if (ownerSizeOf(object) < ownerSizeOf(before)) {
        yield `${title} was lowered at revision ${revision}`;
      } else if (!isDeepStrictEqual(apartFromSize(object), apartFromSize(before))) {
        yield `${title} was changed beyond its size at revision ${revision}`;
      }
    }
  }
}
