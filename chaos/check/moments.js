// Ways to read the cluster as it stood at one revision.
import { bytesOf, requestOf, titleOf } from './history.js';

const CLAIM = 'PersistentVolumeClaim';

/** The operators that the soak plays. One that `breaks` fails on a claim above its own size. */
export const OWNERS = {
  Cluster: { label: 'cnpg.io/cluster', storageOf: ({ spec }) => spec.storage },
  KafkaNodePool: {
    label: 'strimzi.io/pool-name',
    storageOf: ({ spec }) => spec.storage.volumes[0],
    breaks: true,
  },
};
export const ownerSizeOf = (owner) => bytesOf(OWNERS[owner.kind].storageOf(owner).size);

const KINDS = [CLAIM, 'GrowthPolicy', 'StatefulSet', ...Object.keys(OWNERS)];
const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

const hasLabels = (labels = {}, { matchLabels = {} } = {}) =>
  Object.entries(matchLabels).every(([key, value]) => labels[key] === value);

const selects = ({ spec }, { metadata }) =>
  hasLabels(metadata.labels, spec.selector) &&
  hasLabels({ [NAMESPACE_NAME]: metadata.namespace }, spec.namespaceSelector);

class Moment {
  #objects = new Map(KINDS.map((kind) => [kind, new Map()]));

  all(kind) {
    return [...this.#objects.get(kind).values()];
  }

  /** Gives the version that it replaces. */
  note({ object, isDeleted }) {
    const objects = this.#objects.get(object.kind);
    const before = objects?.get(titleOf(object));
    if (isDeleted) objects?.delete(titleOf(object));
    else objects?.set(titleOf(object), object);
    return before;
  }

  /** The one that drives the claim, and then its ceilings. A claim's labels beat its namespace. */
  policiesOf(claim) {
    const matching = this.all('GrowthPolicy').filter((policy) => selects(policy, claim));
    const winner = matching.find(({ spec }) => spec.selector) ?? matching[0];
    return winner ? [winner, ...matching.filter((it) => it !== winner && it.spec.ceiling)] : [];
  }

  /** A claim whose owner has been raised is as good as raised. */
  totalOf(policy) {
    return this.all(CLAIM)
      .filter((claim) => this.policiesOf(claim).includes(policy))
      .map((claim) => [claim, this.ownerOf(claim)])
      .map(([claim, owner]) => Math.max(requestOf(claim), owner ? ownerSizeOf(owner) : 0))
      .reduce((sum, bytes) => sum + bytes, 0);
  }

  ownerOf({ metadata: { labels = {} } }) {
    return Object.entries(OWNERS)
      .flatMap(([kind, { label }]) =>
        this.all(kind).filter(({ metadata }) => metadata.name === labels[label]),
      )
      .at(0);
  }

  claimsOf(owner) {
    const { label } = OWNERS[owner.kind];
    return this.all(CLAIM).filter((it) => it.metadata.labels?.[label] === owner.metadata.name);
  }

  /** Each StatefulSet of the soak has one template, `data`. */
  statefulSetOf({ metadata: { name } }) {
    const setName = /^data-(.+)-\d+$/.exec(name)?.[1];
    return this.all('StatefulSet').find(({ metadata }) => metadata.name === setName);
  }

  isLeftBehind(claim) {
    return Number(/\d+$/.exec(claim.metadata.name)) >= this.statefulSetOf(claim)?.spec.replicas;
  }

  /** The claims that keep one size with this one, by their owner or their group, itself included. */
  setOf(claim) {
    const owner = this.ownerOf(claim);
    if (owner) return this.claimsOf(owner);
    const key = this.policiesOf(claim)[0]?.spec.groupBy;
    const groupOf = ({ metadata }) => `${metadata.namespace}/${metadata.labels?.[key]}`;
    if (!claim.metadata.labels?.[key] || this.isLeftBehind(claim)) return [claim];
    return this.all(CLAIM).filter((it) => groupOf(it) === groupOf(claim) && !this.isLeftBehind(it));
  }
}

export function finalMoment(changes) {
  const moment = new Moment();
  for (const change of changes) moment.note(change);
  return moment;
}

/**
 * Each rise of a claim's request or an owner's size, with the claims that it is for. `moment` is the
 * cluster just after it, and holds only until the next.
 */
export function* raisesIn(changes) {
  const moment = new Moment();
  for (const change of changes) {
    const { revision, object } = change;
    const before = moment.note(change);
    const sizeOf = object.kind === CLAIM ? requestOf : object.kind in OWNERS && ownerSizeOf;
    if (!before || !sizeOf || sizeOf(object) <= sizeOf(before)) continue;
    const claims = object.kind === CLAIM ? [object] : moment.claimsOf(object);
    yield { revision, object, before, bytes: sizeOf(object), claims, moment };
  }
}
