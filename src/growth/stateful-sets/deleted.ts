import { timestamp } from '../../base/clock.js';
import { keyOf } from '../../kube/object.js';
import type { StatefulSet } from '../../kube/resources.js';
import type { Informer } from '../../runtime/informer.js';
import type { Source } from '../../runtime/source.js';
import { stemsOfSet } from './plan.js';

const MOST_STEMS = 2000;
/** Only whether a set has a deletionTimestamp matters. */
const LONG_AGO = timestamp(0);

const byCache = new WeakMap<Informer<StatefulSet>, DeletedSets>();

/**
 * The StatefulSets that were last deleted. Operators re-create a set to change its templates, and
 * meanwhile nothing else says which of its claims a scale-down left behind.
 */
export class DeletedSets {
  readonly source: Source;
  readonly #byStem = new Map<string, StatefulSet>();

  /** The controllers of one process share it, and one of them runs its `source`. */
  static of(sets: Informer<StatefulSet>): DeletedSets {
    const deleted = byCache.get(sets) ?? new DeletedSets(sets);
    byCache.set(sets, deleted);
    return deleted;
  }

  private constructor(sets: Informer<StatefulSet>) {
    this.source = {
      informers: [sets],
      start: () =>
        sets.subscribe(({ type, object }) => {
          for (const stem of stemsOfSet(object)) this.#note(stem, object, type === 'deleted');
        }),
    };
  }

  ofStem(stem: string): StatefulSet[] {
    return [this.#byStem.get(stem) ?? []].flat();
  }

  #note(stem: string, set: StatefulSet, isDeleted: boolean): void {
    const known = this.#byStem.get(stem);
    if (known && keyOf(known) === keyOf(set)) this.#byStem.delete(stem);
    const metadata = {
      ...set.metadata,
      deletionTimestamp: set.metadata.deletionTimestamp ?? LONG_AGO,
    };
    if (isDeleted) this.#byStem.set(stem, { ...set, metadata });
    const [oldest] = this.#byStem.keys();
    if (oldest && this.#byStem.size > MOST_STEMS) this.#byStem.delete(oldest);
  }
}
