import { bytesOf, capacityOf, requestOf, risesOf, sizeText, storiesOf } from './history.js';
import { titleOf } from './history.js';
import { finalMoment, raisesIn } from './moments.js';

const CLAIM = 'PersistentVolumeClaim';
const Gi = 2 ** 30;

/** The policy of the volumes to which no resize brings room. */
export const BARREN = 'barren';
const isBarren = (claim) => claim.metadata.labels?.policy === BARREN;
/** The label of the volumes that stay empty. */
export const EMPTY = { use: 'empty' };
export const isEmpty = ({ labels }) => labels?.use === EMPTY.use;

/** The reasons that would be true of a claim that grows no further. Steps are whole GiB. */
function trueReasons(moment, story, together) {
  const claim = story.at(-1).object;
  const reasons = {
    AtLimit: ({ spec }) => capacityOf(claim) >= bytesOf(spec.limit),
    BudgetSpent: ({ spec }) => risesOf(story, requestOf).length >= spec.budget?.resizes,
    TotalReached: (policy) =>
      policy.spec.totalLimit &&
      moment.totalOf(policy) + together.length * Gi > bytesOf(policy.spec.totalLimit),
  };
  return Object.keys(reasons).filter((reason) => moment.policiesOf(claim).some(reasons[reason]));
}

/** The other volumes under a policy are always full, so each must have grown as far as it may. */
export function* unfinishedGrowth({ changes }) {
  const moment = finalMoment(changes);
  for (const [title, story] of storiesOf(changes, CLAIM)) {
    const claim = story.at(-1).object;
    if (moment.policiesOf(claim).length === 0 || isEmpty(claim.metadata)) continue;
    const said = claim.metadata.annotations?.['stowage.dev/growth-blocked'] ?? '';
    const isCapped = trueReasons(moment, story, moment.setOf(claim)).some((reason) =>
      said.startsWith(reason),
    );
    // Growth waits 15 minutes for its one trial to show, which a run need not last.
    const isTried = risesOf(story, requestOf).length > 0 && /^(UsageInDoubt|$)/.test(said);
    const isFutile = isBarren(claim) && (isTried || said.startsWith('SharedFileSystem'));
    if (!isCapped && !isFutile) yield `${title} is full and may grow, but says "${said}"`;
  }
}

/** A StatefulSet's claims have the size in its annotation, or all that a ceiling allows them together. */
export function* unfinishedSizes({ changes }) {
  const moment = finalMoment(changes);
  const stories = storiesOf(changes, CLAIM);
  for (const set of moment.all('StatefulSet')) {
    const sizes = set.metadata.annotations?.['stowage.dev/claim-sizes'];
    const claims = sizes ? moment.all(CLAIM).filter((it) => moment.statefulSetOf(it) === set) : [];
    const reasonsOf = (claim) => trueReasons(moment, stories.get(titleOf(claim)), claims);
    if (claims.some((claim) => reasonsOf(claim).includes('BudgetSpent'))) continue;
    for (const claim of claims) {
      const hasSize = requestOf(claim) >= bytesOf(sizes.replace('data=', ''));
      if (hasSize || reasonsOf(claim).length > 0) continue;
      yield `${titleOf(claim)} may grow, and is below ${sizes}`;
    }
  }
}

/**
 * Only Stowage, and the operators that follow it, edit a claim under a policy. Limits and budgets only
 * ever rise, so a stale policy excuses nothing, and a budget's period outlasts the run.
 */
export function* passedPolicy({ changes }) {
  const counts = new Map();
  for (const { revision, object, bytes, claims, moment } of raisesIn(changes)) {
    const title = titleOf(object);
    const count = (counts.get(title) ?? 0) + 1;
    counts.set(title, count);
    for (const { metadata, spec } of moment.policiesOf(claims[0])) {
      const where = `of the ${spec.ceiling ? 'ceiling' : 'policy'} ${metadata.name}, at revision ${revision}`;
      if (bytes > bytesOf(spec.limit)) {
        yield `${title} was raised to ${sizeText(bytes)}, past the limit of ${spec.limit} ${where}`;
      }
      if (count > spec.budget?.resizes) {
        yield `${title} was raised ${count} times on the budget of ${spec.budget.resizes} ${where}`;
      }
    }
  }
}

/** Totals only ever rise too, and no claim joins a policy that has one once Stowage runs. */
export function* passedTotal({ changes }) {
  for (const { revision, object, claims, moment } of raisesIn(changes)) {
    for (const policy of moment.policiesOf(claims[0]).filter(({ spec }) => spec.totalLimit)) {
      const [total, { totalLimit }] = [moment.totalOf(policy), policy.spec];
      if (total <= bytesOf(totalLimit)) continue;
      yield `${titleOf(object)} took the total of ${policy.metadata.name} to ${sizeText(total)}, past its ${totalLimit}, at revision ${revision}`;
    }
  }
}

/** One resize finds out that a backend gives no room. */
export function* fruitlessResizes({ changes }) {
  for (const [title, story] of storiesOf(changes, CLAIM)) {
    const rises = isBarren(story[0].object) ? risesOf(story, requestOf) : [];
    if (rises.length > 1) yield `${title} gains no room, and was raised ${rises.length} times`;
  }
}
