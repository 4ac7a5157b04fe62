// Ways to read a history: a list of { revision, object, isDeleted }, oldest first.

const UNITS = { '': 1, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

/** Of the only quantities that a run can produce. An absent one is 0. */
export function bytesOf(quantity = '0') {
  const [, digits, unit] = /^(\d+)([KMGT]i|)$/.exec(quantity) ?? [];
  if (!digits) throw new Error(`The checker cannot read the quantity ${quantity}.`);
  return digits * UNITS[unit];
}

export const sizeText = (bytes) => `${bytes / 2 ** 20}Mi`;

export const requestOf = (claim) => bytesOf(claim.spec.resources.requests.storage);
export const allocationOf = (claim) => bytesOf(claim.status?.allocatedResources?.storage);
export const capacityOf = ({ kind, spec, status }) =>
  bytesOf((kind === 'PersistentVolume' ? spec : status)?.capacity?.storage);

export const claimNamesOf = ({ spec }) =>
  (spec.volumes ?? []).flatMap((it) => it.persistentVolumeClaim?.claimName ?? []);

export const titleOf = ({ kind, metadata: { namespace, name } }) =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** The changes of each object of a kind, by its title or by what `keyOf` gives. */
export function storiesOf(changes, kind, keyOf = titleOf) {
  const stories = new Map();
  for (const change of changes) {
    if (change.object.kind !== kind) continue;
    const key = keyOf(change.object);
    if (!stories.has(key)) stories.set(key, []);
    stories.get(key).push(change);
  }
  return stories;
}

/** The objects of a kind that exist at the end. */
export function finalOf(changes, kind) {
  return [...storiesOf(changes, kind).values()]
    .map((story) => story.at(-1))
    .filter(({ isDeleted }) => !isDeleted)
    .map(({ object }) => object);
}

export const named = (objects, name) => objects.find(({ metadata }) => metadata.name === name);

/** The changes in which `measure` rose from something. */
export const risesOf = (story, measure) =>
  story.filter(({ object }, index) => {
    const before = index > 0 ? measure(story[index - 1].object) : 0;
    return before > 0 && measure(object) > before;
  });

export function callsByVolume(calls) {
  const groups = new Map();
  for (const call of calls) {
    if (!groups.has(call.volumeId)) groups.set(call.volumeId, []);
    groups.get(call.volumeId).push(call);
  }
  return (volumeId) => groups.get(volumeId) ?? [];
}
