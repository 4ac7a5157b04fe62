import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { Informers } from '../../runtime/informers.js';
import { NamedWatches } from '../../runtime/named-watches.js';
import { ownerKey, type Owner } from './ownership.js';

/** An owner's wish for a name that someone else's object has. */
export interface Contest {
  readonly owner: Owner;
  readonly resource: Resource;
  readonly ref: ObjectRef;
}

/** Watches others' objects by name, for as long as an owner wants that name. */
export class Contests {
  readonly #informers: Informers;
  readonly #wake: (owner: Owner) => void;
  readonly #watches = new Map<Resource, NamedWatches<KubeObject>>();
  readonly #open = new Map<string, Contest>();

  constructor(informers: Informers, wake: (owner: Owner) => void) {
    this.#informers = informers;
    this.#wake = wake;
  }

  has(contest: Contest): boolean {
    return this.#open.has(idOf(contest));
  }

  /** The object as its watch shows it. Any later change wakes the owner. */
  async follow(contest: Contest, signal: AbortSignal): Promise<KubeObject | undefined> {
    const watches = this.#watchesOf(contest.resource);
    this.#open.set(idOf(contest), contest);
    await watches.follow(idOf(contest), [contest.ref], signal);
    return watches.get(contest.ref);
  }

  async end(contest: Contest): Promise<void> {
    if (this.#open.delete(idOf(contest)))
      await this.#watchesOf(contest.resource).release(idOf(contest));
  }

  async endAll(isOver: (contest: Contest) => boolean): Promise<void> {
    await Promise.all([...this.#open.values()].filter(isOver).map((contest) => this.end(contest)));
  }

  #watchesOf(resource: Resource): NamedWatches<KubeObject> {
    const watches =
      this.#watches.get(resource) ??
      new NamedWatches(this.#informers, resource, (id) => {
        const contest = this.#open.get(id);
        if (contest) this.#wake(contest.owner);
      });
    this.#watches.set(resource, watches);
    return watches;
  }
}

function idOf({ owner, resource, ref }: Contest): string {
  return [ownerKey(owner), resource.apiVersion, resource.kind, keyOf(ref)].join(' ');
}
