import { isDeepStrictEqual } from 'node:util';
import { requestOf, storiesOf, titleOf } from './history.js';
import { raisesIn } from './moments.js';

/** The default threshold of a policy. */
const FULL_SHARE = 0.8;
/** What a file system keeps of its volume for itself. */
const MOST_OVERHEAD = 0.025;
/** A heartbeat comes each minute. */
const EARLIEST_HEARTBEAT_MS = 55_000;

const isFull = ({ capacityBytes, availableBytes }) =>
  availableBytes <= capacityBytes * (1 - FULL_SHARE);

/** By volume, the sizes at which it was reported full, each with the first such revision. */
function fullSizesOf(changes) {
  const byVolume = new Map();
  for (const { revision, object } of changes.filter((it) => it.object.kind === 'UsageReport')) {
    for (const { name, capacityBytes } of object.spec.volumes.filter(isFull)) {
      const sizes = byVolume.get(name) ?? [];
      byVolume.set(name, sizes);
      if (sizes.some((it) => it.capacityBytes === capacityBytes)) continue;
      sizes.push({ capacityBytes, since: revision });
    }
  }
  return (claim) => byVolume.get(claim.spec.volumeName) ?? [];
}

const isBelow = ({ capacityBytes }, bytes) => capacityBytes < bytes * (1 - MOST_OVERHEAD);

/**
 * Each growth needs a report that showed the volume full, at a size that no earlier growth has used.
 * In a group or under an owner, any member's report will do, and the others follow.
 */
export function* unfoundedGrowth({ changes, usageSource }) {
  if (usageSource !== 'agent') return;
  const groundsOf = fullSizesOf(changes);
  for (const { revision, object, before, bytes, moment } of raisesIn(changes)) {
    if (object.kind !== 'PersistentVolumeClaim' || !object.metadata.labels?.policy) continue;
    const peers = moment.setOf(object).filter((it) => it !== object);
    const grounds = groundsOf(object);
    const isFullNow = (claim) =>
      groundsOf(claim).some((it) => it.since < revision && !isBelow(it, requestOf(claim)));
    const isFounded =
      peers.length > 0
        ? peers.some((it) => requestOf(it) >= bytes) || [before, ...peers].some(isFullNow)
        : grounds[0]?.since < revision;
    if (!isFounded) {
      yield `${titleOf(object)} was raised at revision ${revision}, though no report showed it full at a new size`;
    }
    // A restored volume may be raised to the size that it has, which changes no figure.
    if (peers.length === 0 && grounds[0] && isBelow(grounds[0], bytes)) grounds.shift();
  }
}

/** At rest, a report is written only with new figures, or for its heartbeat. */
export function* reportsAtRest({ changes, quiet: { from, to } }) {
  for (const [title, story] of storiesOf(changes, 'UsageReport')) {
    const specs = story.map(({ object }) => object.spec);
    for (const [index, { measuredAt, ...figures }] of specs.entries()) {
      const { measuredAt: before, ...earlier } = specs[index - 1] ?? {};
      const [time, gapMs] = [Date.parse(measuredAt), Date.parse(measuredAt) - Date.parse(before)];
      if (time < from || time > to || gapMs >= EARLIEST_HEARTBEAT_MS) continue;
      if (isDeepStrictEqual(figures, earlier)) yield `${title} was repeated after ${gapMs} ms`;
    }
  }
}
