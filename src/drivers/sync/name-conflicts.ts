import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { Informers } from '../../runtime/informers.js';
import { NamedWatches } from '../../runtime/named-watches.js';
import { ownerKey, type Owner } from './ownership.js';

/** A desired object whose name is taken by one that we do not own. */
export interface NameConflict {
  readonly owner: Owner;
  readonly resource: Resource;
  readonly ref: ObjectRef;
}

/** Watches others' objects by name, for as long as an owner wants that name. */
export class NameConflicts {
  readonly #informers: Informers;
  readonly #wake: (owner: Owner) => void;
  readonly #watches = new Map<Resource, NamedWatches<KubeObject>>();
  readonly #open = new Map<string, NameConflict>();

  constructor(informers: Informers, wake: (owner: Owner) => void) {
    this.#informers = informers;
    this.#wake = wake;
  }

  has(conflict: NameConflict): boolean {
    return this.#open.has(idOf(conflict));
  }

  /** The object as its watch shows it. Any later change wakes the owner. */
  async follow(conflict: NameConflict, signal: AbortSignal): Promise<KubeObject | undefined> {
    const watches = this.#watchesOf(conflict.resource);
    this.#open.set(idOf(conflict), conflict);
    await watches.follow(idOf(conflict), [conflict.ref], signal);
    return watches.get(conflict.ref);
  }

  async end(conflict: NameConflict): Promise<void> {
    if (this.#open.delete(idOf(conflict)))
      await this.#watchesOf(conflict.resource).release(idOf(conflict));
  }

  async endAll(isOver: (conflict: NameConflict) => boolean): Promise<void> {
    await Promise.all(
      [...this.#open.values()].filter(isOver).map((conflict) => this.end(conflict)),
    );
  }

  #watchesOf(resource: Resource): NamedWatches<KubeObject> {
    const watches =
      this.#watches.get(resource) ??
      new NamedWatches(this.#informers, resource, (id) => {
        const conflict = this.#open.get(id);
        if (conflict) this.#wake(conflict.owner);
      });
    this.#watches.set(resource, watches);
    return watches;
  }
}

function idOf({ owner, resource, ref }: NameConflict): string {
  return [ownerKey(owner), resource.apiVersion, resource.kind, keyOf(ref)].join(' ');
}
