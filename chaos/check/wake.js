import { isDeepStrictEqual } from 'node:util';
import { isMoving } from './disks.js';
import { claimNamesOf, bytesOf, capacityOf, finalOf, storiesOf, titleOf } from './history.js';

const CLAIM = 'PersistentVolumeClaim';
const NOTE = 'stowage.dev/node-resize';

/** Each `CLAIM=FROM..TO` of the annotation. */
const entriesOf = (pod) => pod.metadata.annotations?.[NOTE]?.split(',') ?? [];

const waitsForNode = ({ status }) =>
  status?.conditions?.some(({ type }) => type === 'FileSystemResizePending');

function tellsOf(entry, claim) {
  const [name, from] = entry.split(/=|\.\./);
  return claim.metadata.name === name && waitsForNode(claim) && capacityOf(claim) === bytesOf(from);
}

function apartFromNote({ metadata, spec }) {
  const { [NOTE]: note, ...annotations } = metadata.annotations ?? {};
  const { resourceVersion, managedFields, ...lasting } = metadata;
  return { ...lasting, annotations, spec };
}

/** Nobody else edits a pod that has a claim, apart from its status. Those of moves come and go. */
export function* changedPods({ changes }) {
  for (const [title, story] of storiesOf(changes, 'Pod')) {
    if (claimNamesOf(story[0].object).length === 0 || isMoving(story[0].object)) continue;
    const created = apartFromNote(story[0].object);
    const change = story.find(({ object }) => !isDeepStrictEqual(apartFromNote(object), created));
    if (change) yield `${title} was changed at revision ${change.revision}`;
  }
}

/** Each write to a pod, even one that changes nothing, tells of a new resize that waited for the node. */
export function* needlessWakes({ changes, requests }) {
  const claims = [...storiesOf(changes, CLAIM).values()].flat();
  const patches = requests.filter(
    ({ verb, resource, code }) => verb === 'patch' && resource === 'pods' && code === 200,
  );
  for (const [title, story] of storiesOf(changes, 'Pod')) {
    const told = new Set();
    let wakes = 0;
    for (const { revision, object } of story) {
      const news = entriesOf(object).filter((entry) => !told.has(entry));
      if (news.length > 0) wakes++;
      for (const entry of news) {
        told.add(entry);
        if (claims.some((it) => it.revision < revision && tellsOf(entry, it.object))) continue;
        yield `${title} was woken for ${entry} at revision ${revision}, which had not waited for the node`;
      }
    }
    const writes = patches.filter(({ name }) => name === story[0].object.metadata.name).length;
    if (writes > wakes)
      yield `${title} was written ${writes} times, only ${wakes} of them with news`;
  }
}

/** A claim that still waits has woken its pod. The pod on a dead node makes sure that there is one. */
export function* missedWakes({ changes }) {
  const waiting = finalOf(changes, CLAIM).filter(waitsForNode);
  for (const pod of finalOf(changes, 'Pod')) {
    const names = claimNamesOf(pod);
    for (const claim of waiting.filter(({ metadata }) => names.includes(metadata.name))) {
      if (entriesOf(pod).some((entry) => tellsOf(entry, claim))) continue;
      yield `${titleOf(claim)} waits for the node, but ${titleOf(pod)} was not woken`;
    }
  }
}
