import type { KubeObject } from '../../kube/object.js';
import type { Collection, Following } from '../collection.js';

/** A collection that may be large, and is read only once something shows that it is needed. */
export class OnDemand<T extends KubeObject> {
  readonly #collection: Collection<T>;
  readonly #isNeeded: () => boolean;
  #following: Promise<void> | undefined;

  constructor(collection: Collection<T>, isNeeded: () => boolean) {
    this.#collection = collection;
    this.#isNeeded = isNeeded;
  }

  /** `undefined` until it has been needed and tried. */
  get current(): Collection<T> | undefined {
    return this.#collection.isSettled ? this.#collection : undefined;
  }

  get isSettled(): boolean {
    return !this.#following || this.#collection.isSettled;
  }

  /** Starts at most once, and resolves when the collection is no longer followed. */
  followIfNeeded(following: Following): Promise<void> | undefined {
    if (!this.#following && this.#isNeeded()) this.#following = this.#collection.follow(following);
    return this.#following;
  }
}
