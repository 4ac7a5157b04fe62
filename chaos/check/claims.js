import {
  claimNamesOf,
  allocationOf,
  callsByVolume,
  capacityOf,
  finalOf,
  named,
  requestOf,
  sizeText,
  storiesOf,
  titleOf,
} from './history.js';

const CLAIM = 'PersistentVolumeClaim';
/** No kubelet runs there, so its claims wait for good. */
export const DEAD_NODE = 'dead';
/** A move gives a claim's name to another volume, and a volume to another claim. */
const volumeNameOf = ({ spec, metadata }) => spec.volumeName ?? metadata.name;
const stateOf = (claim) => claim.status?.allocatedResourceStatuses?.storage;
const hasCondition = (claim, wanted) =>
  claim.status.conditions?.some(({ type }) => type === wanted);

/** Each claim has what it asks for, or shows a reason that is true. */
export function* unfinishedClaims({ changes, calls }) {
  const callsFor = callsByVolume(calls);
  const volumes = finalOf(changes, 'PersistentVolume');
  const mounted = finalOf(changes, 'Pod')
    .filter(({ spec }) => spec.nodeName !== DEAD_NODE)
    .flatMap(claimNamesOf);
  for (const claim of finalOf(changes, CLAIM)) {
    const { volumeName } = claim.spec;
    const [request, capacity, state] = [requestOf(claim), capacityOf(claim), stateOf(claim)];
    const volume = named(volumes, volumeName);
    if (!volume) {
      yield `${titleOf(claim)} has no volume`;
      continue;
    }
    const stated = capacityOf(volume);
    const held = callsFor(volumeName).at(-1)?.heldBytes ?? stated;
    // After a node's step, a claim gets what it asked for, though its volume was rounded up.
    const isDone = state === undefined && capacity >= request && [held, request].includes(capacity);
    const isRefused =
      state === 'ControllerResizeInfeasible' &&
      hasCondition(claim, 'ControllerResizeError') &&
      callsFor(volumeName).some((it) => it.askedBytes === request && it.error === 'OutOfRange');
    const awaitsPod =
      state === 'NodeResizePending' &&
      hasCondition(claim, 'FileSystemResizePending') &&
      !mounted.includes(claim.metadata.name);
    if (isRefused || (stated === held && (isDone || awaitsPod))) continue;
    yield `${titleOf(claim)} asks for ${sizeText(request)} and has ${sizeText(capacity)}, in state ${state ?? 'none'}; its volume says ${sizeText(stated)} and holds ${sizeText(held)}`;
  }
}

/** No capacity falls, and none is stated before the driver holds it. */
export function* lostCapacity({ changes, calls }) {
  const callsFor = callsByVolume(calls);
  for (const kind of [CLAIM, 'PersistentVolume']) {
    for (const story of storiesOf(changes, kind, (it) => titleOf(it) + it.metadata.uid).values()) {
      const title = titleOf(story[0].object);
      const ownCalls = callsFor(volumeNameOf(story.at(-1).object));
      let before = 0;
      for (const { revision, object } of story) {
        const now = capacityOf(object);
        const isHeld = (call) => call.heldBytes >= now && call.afterRevision < revision;
        if (now < before) {
          yield `${title} fell from ${sizeText(before)} to ${sizeText(now)} at revision ${revision}`;
        } else if (before > 0 && now > before && !ownCalls.some(isHeld)) {
          yield `${title} said ${sizeText(now)} at revision ${revision}, before the driver held that`;
        }
        before = now;
      }
    }
  }
}

/** Only a write that was planned for an older version marks a size that is already reached. */
export function* reopenedResizes({ changes }) {
  for (const [title, story] of storiesOf(changes, CLAIM)) {
    const late = story.find(
      ({ object }) =>
        stateOf(object) === 'ControllerResizeInProgress' &&
        allocationOf(object) <= capacityOf(object),
    );
    if (late) yield `${title} went back to a finished resize at revision ${late.revision}`;
  }
}

/**
 * The API server holds a quota against the larger of each claim's request and allocation. So
 * Stowage passes a quota by growing a volume to a size that was never admitted, or is not charged.
 */
export function* passedQuota({ changes, calls, callsInHistory }) {
  // The writes that led to any later call may not have been seen yet.
  const callsFor = callsByVolume(calls.slice(0, callsInHistory));
  for (const [volumeName, story] of storiesOf(changes, CLAIM, volumeNameOf)) {
    const title = titleOf(story[0].object);
    const held = new Set(
      callsFor(volumeName)
        .filter(({ askedBytes, heldBytes }) => askedBytes === heldBytes)
        .map(({ heldBytes }) => heldBytes),
    );
    const admitted = new Set();
    const recorded = new Set();
    let owed = 0;
    for (const { revision, object } of story) {
      const [request, allocation] = [requestOf(object), allocationOf(object)];
      admitted.add(request);
      if (admitted.has(allocation)) recorded.add(allocation);
      if (held.has(allocation)) owed = Math.max(owed, allocation);
      if (Math.max(request, allocation) >= owed) continue;
      yield `${title} is charged less than its ${sizeText(owed)} at revision ${revision}`;
    }
    for (const bytes of held) {
      if (!recorded.has(bytes))
        yield `${title} grew to ${sizeText(bytes)}, which was never charged`;
    }
  }
}
