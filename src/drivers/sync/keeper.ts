import { whenAborted } from '../../base/signals.js';
import { KeyedMutex } from '../../base/keyed-mutex.js';
import { ApiError, isConflict } from '../../kube/api-error.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { AnyInformer } from '../../runtime/informer.js';
import type { Informers } from '../../runtime/informers.js';
import type { Runtime } from '../../runtime/runtime.js';
import { isAdoptable } from './adoption.js';
import { OwnedCaches } from './caches.js';
import { NameConflicts, type NameConflict } from './name-conflicts.js';
import { ObjectWriter } from './writer.js';
import { driverKinds, isWorkload, kindOf, type DriverKind } from '../manifests/kinds.js';
import { describeOwner, holderOf, isOwnedBy, ownerKey, ownerOf, type Owner } from './ownership.js';
import { locateRefusal } from '../manifests/refusal.js';
import type { RenderedDocument } from '../manifests/render.js';

/** On whose behalf an object is kept. */
export interface Claimant {
  readonly owner: Owner;
  /** Gets the Events. */
  readonly subject: KubeObject;
  /** Take over what no controller and no other existing driver resource owns. */
  readonly adopt?: boolean | undefined;
  /** Objects that it is known to have made. */
  readonly knownUids?: readonly string[] | undefined;
  /** Its classes that are about to be pruned, and so keep no new one from being the default. */
  readonly outgoingClasses?: readonly string[] | undefined;
}

export interface ObjectKeeperOptions {
  /** Only these are watched. Default: all. */
  readonly kinds?: readonly DriverKind[] | undefined;
  /** An object of this owner has changed or gone, a name it wanted has, or a kind has come or gone. */
  readonly wake: (owner: Owner) => void;
}

export interface OwnedObject {
  readonly kind: DriverKind;
  readonly object: KubeObject;
}

export type SyncResult = { readonly object: KubeObject } | { readonly missingKind: string };

/** By process, so that the keepers of different driver families take turns too. */
const mutexByProcess = new WeakMap<Informers, KeyedMutex>();

/** Keeps objects as their manifests describe them. It caches only those that have an owner. */
export class ObjectKeeper {
  /** Run these, and wait for them, before anything else is called. */
  readonly informers: readonly AnyInformer[];
  readonly #runtime: Runtime;
  readonly #wake: (owner: Owner) => void;
  readonly #caches: OwnedCaches;
  readonly #conflicts: NameConflicts;
  readonly #writer: ObjectWriter;
  readonly #mutex: KeyedMutex;
  /** Each owner seen, with the UIDs of its objects, which stay its own whatever is stripped. */
  readonly #owners = new Map<string, { owner: Owner; uids: Map<string, string> }>();

  constructor(runtime: Runtime, { kinds = driverKinds, wake }: ObjectKeeperOptions) {
    this.#runtime = runtime;
    this.#wake = wake;
    this.#conflicts = new NameConflicts(runtime.informers, wake);
    this.#writer = new ObjectWriter(runtime.client);
    this.#mutex = mutexByProcess.get(runtime.informers) ?? new KeyedMutex();
    mutexByProcess.set(runtime.informers, this.#mutex);
    const wakeAll = (): void => this.#owners.forEach(({ owner }) => wake(owner));
    this.#caches = new OwnedCaches(runtime, kinds, wakeAll);
    this.informers = this.#caches.informers;
  }

  /** Calls `wake` until `signal` aborts, then ends the watches by name. */
  async run(signal: AbortSignal): Promise<void> {
    const subscriptions = this.informers.map((informer) =>
      informer.subscribe((change) => {
        const states =
          change.type === 'modified' ? [change.previous, change.object] : [change.object];
        const owners = states.flatMap((object) => ownerOf(object) ?? []);
        new Map(owners.map((owner) => [ownerKey(owner), owner])).forEach((owner) =>
          this.#wake(owner),
        );
      }),
    );
    await whenAborted(signal);
    for (const unsubscribe of subscriptions) unsubscribe();
    await this.#conflicts.endAll(() => true);
  }

  /** Whether the cluster has this kind now. False for a kind that is not kept. */
  serves(resource: Resource): boolean {
    return this.#caches.serves(resource);
  }

  /** The owner's objects, from the caches. */
  owned(owner: Owner): OwnedObject[] {
    return this.#caches.kinds.flatMap((kind) =>
      this.#caches.ownedBy(owner, kind).map((object) => ({ kind, object })),
    );
  }

  /**
   * Creates, repairs or adopts one object, and sends nothing if it is as it should be.
   *
   * @throws DocumentError if it is someone else's, or the API server refuses it.
   */
  async sync(
    document: RenderedDocument,
    claimant: Claimant,
    signal: AbortSignal,
  ): Promise<SyncResult> {
    const kind = kindOf(document);
    if (!this.#caches.kinds.includes(kind)) {
      throw new DocumentError(
        document.placeOf(['kind']),
        `this controller does not apply a ${kind.resource.kind}; give it to one that does`,
      );
    }
    try {
      return await this.#inTurn(kind, document.object, () =>
        this.#sync(kind, document, claimant, signal),
      );
    } catch (error) {
      throw error instanceof ApiError && !isConflict(error)
        ? locateRefusal(error, document)
        : error;
    }
  }

  /** Deletes an object if a live read shows that it is the claimant's. Resolves to whether it did. */
  async remove(
    { kind, object }: OwnedObject,
    claimant: Claimant,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { client } = this.#runtime;
    const resource = this.#caches.of(kind)?.resource;
    if (!resource || kind.isNeverDeleted) return false;
    return this.#inTurn(kind, object, async () => {
      const live = await client.find(resource, object.metadata, { signal });
      if (!live || live.metadata.deletionTimestamp || !this.#isOurs(kind, live, claimant))
        return false;
      const { uid, resourceVersion } = live.metadata;
      const isDeleted = await client.delete(resource, live.metadata, {
        uid,
        resourceVersion,
        signal,
      });
      this.#uidsOf(claimant.owner).delete(idOf(kind, live));
      if (isDeleted) this.#record(claimant, resource, live, 'Deleted');
      return isDeleted;
    });
  }

  /**
   * Stops watching the names that the owner wanted, and forgets it. With `stillWanted`, only the
   * watches of other names end.
   */
  async release(owner: Owner, stillWanted?: readonly RenderedDocument[]): Promise<void> {
    if (!stillWanted) this.#owners.delete(ownerKey(owner));
    await this.#conflicts.endAll(
      ({ owner: wisher, resource, ref }) =>
        ownerKey(wisher) === ownerKey(owner) &&
        !stillWanted?.some(
          ({ object }) => object.kind === resource.kind && keyOf(object) === keyOf(ref),
        ),
    );
  }

  async #sync(
    kind: DriverKind,
    document: RenderedDocument,
    claimant: Claimant,
    signal: AbortSignal,
  ): Promise<SyncResult> {
    const { owner, adopt } = claimant;
    const uids = this.#uidsOf(owner);
    const cache = this.#caches.of(kind);
    if (!cache) {
      await this.#conflicts.endAll(({ resource }) => resource.kind === kind.resource.kind);
      return { missingKind: kind.resource.kind };
    }
    const { resource } = cache;
    const { name, namespace } = document.object.metadata;
    const conflict = { owner, resource, ref: resource.namespaced ? { name, namespace } : { name } };
    let live = cache.get(conflict.ref);
    if (!live && !kind.isNeverDeleted && !this.#conflicts.has(conflict)) {
      live = await this.#runtime.client.find(resource, conflict.ref, { signal });
    } else if (!live) {
      live = await this.#conflicts.follow(conflict, signal);
    }
    if (live && !this.#isOurs(kind, live, claimant)) {
      live = await this.#conflicts.follow(conflict, signal);
      if (live && kind.isNeverDeleted) return { object: live };
      if (live) live = await this.#contend(kind, document, claimant, conflict, live, signal);
    }

    const isAdoption = live !== undefined && !this.#isOurs(kind, live, claimant);
    const workloads = driverKinds
      .filter(isWorkload)
      .flatMap((workloadKind) => this.#caches.ownedBy(owner, workloadKind));
    const request = {
      document,
      resource,
      owner,
      adopt,
      live,
      isAdoption,
      outgoingClasses: claimant.outgoingClasses,
      workloads,
      signal,
    };
    const { action, object } = await this.#writer.write(request);
    cache.remember(object);
    uids.set(idOf(kind, object), object.metadata.uid ?? '');
    if (action !== 'Unchanged') this.#record(claimant, resource, object, action);
    await this.#conflicts.end(conflict);
    return { object };
  }

  /** Gives someone else's object as it is now if the claimant may have it, and throws if not. */
  async #contend(
    kind: DriverKind,
    document: RenderedDocument,
    claimant: Claimant,
    { resource, ref }: NameConflict,
    seen: KubeObject,
    signal: AbortSignal,
  ): Promise<KubeObject | undefined> {
    const { client } = this.#runtime;
    // The watch may not have seen yet that another claimant has just taken it.
    const live = claimant.adopt ? await client.find(resource, ref, { signal }) : seen;
    if (!live || this.#isOurs(kind, live, claimant)) return live;
    if (claimant.adopt && (await isAdoptable(client, live, signal))) return live;
    const isHeld = ownerOf(live) ?? holderOf(live);
    const cure = isHeld
      ? 'delete it, or use another name'
      : 'delete it, use another name, or set adopt: true';
    throw new DocumentError(
      document.placeOf(),
      `${resource.kind} ${keyOf(ref)} belongs to ${describeOwner(live)} and is left alone; ${cure}`,
    );
  }

  #isOurs(kind: DriverKind, object: KubeObject, { owner, knownUids = [] }: Claimant): boolean {
    const uid = this.#uidsOf(owner).get(idOf(kind, object));
    return isOwnedBy(object, owner, uid ? [uid, ...knownUids] : knownUids);
  }

  #uidsOf(owner: Owner): Map<string, string> {
    const known = this.#owners.get(ownerKey(owner)) ?? { owner, uids: new Map<string, string>() };
    this.#owners.set(ownerKey(owner), known);
    return known.uids;
  }

  /** Without turns, two claimants would both find a name free, or the place of the default class. */
  #inTurn<T>(kind: DriverKind, object: KubeObject, work: () => Promise<T>): Promise<T> {
    const key = kind.part === 'class' ? kind.resource.kind : idOf(kind, object);
    return this.#mutex.run(key, work);
  }

  #record(
    { owner, subject }: Claimant,
    { kind }: Resource,
    object: KubeObject,
    verb: string,
  ): void {
    const message = `${verb} ${kind} ${keyOf(object)}`;
    this.#runtime.events.record(subject, { type: 'Normal', reason: kind + verb, message });
    this.#runtime.log.info({ driver: owner.name }, message);
  }
}

function idOf({ resource }: DriverKind, object: KubeObject): string {
  return `${resource.kind} ${keyOf(object)}`;
}
