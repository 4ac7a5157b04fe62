import { UserError } from '../../base/errors.js';
import { whenAborted } from '../../base/signals.js';
import { KeyedMutex } from '../../base/keyed-mutex.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { AnyInformer } from '../../runtime/informer.js';
import type { Informers } from '../../runtime/informers.js';
import type { Runtime } from '../../runtime/runtime.js';
import { driverKinds, type DriverKind } from '../manifests/kinds.js';
import { OwnedCaches } from './caches.js';
import { confirmUnchanged } from './confirm.js';
import { Fights } from './fights.js';
import { findUse, type Use } from './in-use.js';
import { NameConflicts, type NameConflict } from './name-conflicts.js';
import { isOwnedBy, ownerKey, ownerOf, type Owner } from './ownership.js';
import { runSync, type SyncRequest, type SyncResult, type SyncTarget } from './run-sync.js';
import { titleOf, type OwnedObject, type WriteStep } from './steps.js';
import { ObjectWriter } from './writer.js';

/** On whose behalf an object is kept. */
export interface Claimant {
  readonly owner: Owner;
  /** Gets the Events. */
  readonly subject: KubeObject;
  /** Objects that it is known to have made. */
  readonly knownUids?: readonly string[] | undefined;
}

export interface KeeperRequest extends Omit<SyncRequest, 'findUse' | 'beforePrune'> {
  /** The owner's resource, which gets the Events and is read again before anything is deleted. */
  readonly instance: KubeObject;
  readonly resource: Resource;
  /** A use of one of these drivers holds deletions back. Without them, none is guarded. */
  readonly driverNames: readonly string[] | undefined;
}

interface Memory {
  readonly owner: Owner;
  /** By title. These objects stay the owner's, whatever is stripped from them. */
  readonly uids: Map<string, string>;
  readonly fights: Fights;
  /** What last used the driver, which is where the next search looks first. */
  use?: Use | undefined;
}

export interface ObjectKeeperOptions {
  /** Only these are watched. Default: all. */
  readonly kinds?: readonly DriverKind[] | undefined;
  /** An object of this owner has changed or gone, a name it wanted has, or a kind has come or gone. */
  readonly wake: (owner: Owner) => void;
}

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
  readonly #owners = new Map<string, Memory>();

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
    const kind = this.#caches.kinds.find(
      (it) => it.resource.group === resource.group && it.resource.kind === resource.kind,
    );
    return kind !== undefined && this.#caches.of(kind) !== undefined;
  }

  /** The owner's objects, from the caches. */
  owned(owner: Owner): OwnedObject[] {
    return this.#caches.kinds.flatMap((kind) =>
      this.#caches.ownedBy(owner, kind).map((object) => ({ kind, object })),
    );
  }

  /** Carries out `planSync` in the cluster, with an Event for each change. */
  async sync(request: KeeperRequest, signal: AbortSignal): Promise<SyncResult> {
    const { client } = this.#runtime;
    const { instance, resource, driverNames } = request;
    const { owner, knownUids } = request.state;
    const memory = this.#memoryOf(owner);
    const result = await runSync(this.target({ owner, subject: instance, knownUids }, signal), {
      ...request,
      async findUse() {
        const previous = memory.use;
        memory.use = driverNames && (await findUse(client, { driverNames, previous, signal }));
        return memory.use;
      },
      beforePrune: () => confirmUnchanged(client, resource, instance, signal),
    });
    const wanted = result.steps.filter(({ action }) => action === 'refuse' || action === 'skip');
    await this.release(owner, wanted);
    return result;
  }

  /** The cluster as one claimant sees and changes it. */
  target(claimant: Claimant, signal: AbortSignal): SyncTarget {
    return {
      cluster: { client: this.#runtime.client, signal },
      owned: this.owned(claimant.owner),
      knownUids: this.#knownUids(claimant),
      find: (wanted) => this.#find(wanted, claimant, signal),
      write: (step) => this.#inTurn(step, () => this.#write(step, claimant, signal)),
      prune: (owned) => this.remove(owned, claimant, signal),
    };
  }

  /** Deletes an object if a live read shows that it is the claimant's. Resolves to whether it did. */
  async remove(owned: OwnedObject, claimant: Claimant, signal: AbortSignal): Promise<boolean> {
    const { kind, object } = owned;
    const { client } = this.#runtime;
    const resource = this.#caches.of(kind)?.resource;
    if (!resource || kind.isNeverDeleted) return false;
    return this.#inTurn(owned, async () => {
      const live = await client.find(resource, object.metadata, { signal });
      if (!live || live.metadata.deletionTimestamp || !this.#isOurs(live, claimant)) return false;
      const { uid, resourceVersion } = live.metadata;
      const isDeleted = await client.delete(resource, live.metadata, {
        uid,
        resourceVersion,
        signal,
      });
      this.#memoryOf(claimant.owner).uids.delete(titleOf(owned));
      if (isDeleted) this.#record(claimant, resource, live, 'Deleted');
      return isDeleted;
    });
  }

  /**
   * Stops watching the names that the owner wanted, and forgets it. With `stillWanted`, only the
   * watches of other names end.
   */
  async release(owner: Owner, stillWanted?: readonly OwnedObject[]): Promise<void> {
    if (!stillWanted) this.#owners.delete(ownerKey(owner));
    await this.#conflicts.endAll(
      ({ owner: wisher, resource, ref }) =>
        ownerKey(wisher) === ownerKey(owner) &&
        !stillWanted?.some(
          ({ kind, object }) =>
            kind.resource.kind === resource.kind && keyOf(object) === keyOf(ref),
        ),
    );
  }

  /** Someone else's object is watched by name, so that its going wakes the owner. */
  async #find(
    { kind, object }: OwnedObject,
    claimant: Claimant,
    signal: AbortSignal,
  ): ReturnType<SyncTarget['find']> {
    if (!this.#caches.kinds.includes(kind)) {
      throw new UserError(
        `this controller does not apply a ${kind.resource.kind}; give it to one that does`,
      );
    }
    const cache = this.#caches.of(kind);
    if (!cache) {
      this.#caches.checkAllowed(kind);
      await this.#conflicts.endAll(({ resource }) => resource.kind === kind.resource.kind);
      return {};
    }
    const { resource } = cache;
    const conflict = conflictOf(claimant.owner, resource, object);
    let live = cache.get(conflict.ref);
    if (!live && !kind.isNeverDeleted && !this.#conflicts.has(conflict)) {
      live = await this.#runtime.client.find(resource, conflict.ref, { signal });
    } else if (!live) {
      live = await this.#conflicts.follow(conflict, signal);
    }
    if (live && !this.#isOurs(live, claimant)) {
      live = await this.#conflicts.follow(conflict, signal);
    }
    return { resource, object: live };
  }

  #write(step: WriteStep, claimant: Claimant, signal: AbortSignal): Promise<KubeObject> {
    const { fights } = this.#memoryOf(claimant.owner);
    return fights.guard(step, () => this.#send(step, claimant, signal), signal);
  }

  async #send(step: WriteStep, claimant: Claimant, signal: AbortSignal): Promise<KubeObject> {
    const { action, object } = await this.#writer.write(step, signal);
    this.#caches.of(step.kind)?.remember(object);
    this.#memoryOf(claimant.owner).uids.set(titleOf(step), object.metadata.uid ?? '');
    if (action !== 'Unchanged') this.#record(claimant, step.resource, object, action);
    await this.#conflicts.end(conflictOf(claimant.owner, step.resource, object));
    return object;
  }

  #isOurs(object: KubeObject, claimant: Claimant): boolean {
    return isOwnedBy(object, claimant.owner, this.#knownUids(claimant));
  }

  #knownUids({ owner, knownUids = [] }: Claimant): string[] {
    return [...knownUids, ...this.#memoryOf(owner).uids.values()];
  }

  #memoryOf(owner: Owner): Memory {
    const memory = this.#owners.get(ownerKey(owner)) ?? {
      owner,
      uids: new Map<string, string>(),
      fights: new Fights(this.#runtime.client),
    };
    this.#owners.set(ownerKey(owner), memory);
    return memory;
  }

  /** Without turns, two claimants could both adopt an object, or both make a default class. */
  #inTurn<T>(owned: OwnedObject, work: () => Promise<T>): Promise<T> {
    const key = owned.kind.part === 'class' ? owned.kind.resource.kind : titleOf(owned);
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

function conflictOf(owner: Owner, resource: Resource, { metadata }: KubeObject): NameConflict {
  const { name, namespace } = metadata;
  return { owner, resource, ref: resource.namespaced ? { name, namespace } : { name } };
}
