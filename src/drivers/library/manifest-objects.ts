import { messageOf } from '../../base/errors.js';
import { isConflict } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Runtime } from '../../runtime/runtime.js';
import { runHooks } from '../workloads/hooks.js';
import { findUse, type Use } from '../sync/in-use.js';
import { ObjectKeeper, type Claimant, type OwnedObject } from '../sync/keeper.js';
import { driverKinds, kindOf } from '../manifests/kinds.js';
import type { OperatorObject } from './operator-types.js';
import type { Owner } from '../sync/ownership.js';
import { describeWait, isForced, listParts } from '../sync/prune.js';
import { renderDriver, type ManifestSource, type RenderedDocument } from '../manifests/render.js';
import type { Part } from './intent.js';
import { kindsIn } from './manifest.js';
import type { ManifestControllerOptions } from './options.js';

export interface Result {
  readonly failure?: string | undefined;
  /** Worth saying, but no fault. */
  readonly note?: string | undefined;
  /** Whether something that was deleted is still there. */
  readonly remain?: boolean;
  /** Why something is not deleted yet. */
  readonly blocked?: string | undefined;
}

const idOf = (object: KubeObject): string => `${object.kind ?? ''} ${keyOf(object)}`;

const rankOf = (document: RenderedDocument): number => driverKinds.indexOf(kindOf(document));

/** The objects of one controller's manifest. Only a lost race, or a failure to render, is thrown. */
export class ManifestObjects<T extends OperatorObject, Kept extends KubeObject> {
  readonly keeper: ObjectKeeper;
  readonly #client: Client;
  readonly #options: ManifestControllerOptions<T, Kept>;
  readonly #source: ManifestSource;
  readonly #owner: Owner;
  /** The last that was seen of each object, so that its entry in the status can go when it does. */
  readonly #seen = new Map<string, KubeObject>();
  /** A rollout wakes the controller for every pod, too often to parse each time. */
  #rendered: { readonly logLevel: unknown; readonly documents: RenderedDocument[] } | undefined;
  #use: Use | undefined;

  constructor(
    runtime: Runtime,
    part: Part,
    options: ManifestControllerOptions<T, Kept>,
    wake: () => void,
  ) {
    const { name, operator, manifest } = options;
    this.#client = runtime.client;
    this.#options = options;
    this.#source = { name: `the manifest of ${name}`, content: manifest };
    this.#owner = { kind: operator.resource.kind, ...operator.ref, part: name };
    this.keeper = new ObjectKeeper(runtime, {
      kinds: kindsIn(this.#source, part),
      wake: (owner) => {
        if (owner.part === name) wake();
      },
    });
  }

  /** Those that exist, in a fixed order. */
  live(): KubeObject[] {
    return this.#owned().map(({ object }) => object);
  }

  /** Those that exist, and those that did while this controller ran. */
  everKept(): KubeObject[] {
    return [...this.#seen.values()];
  }

  release(): Promise<void> {
    return this.keeper.release(this.#owner);
  }

  /** One refused object holds up no other. What left the manifest goes once the rest is in place. */
  async apply(instance: T, signal: AbortSignal): Promise<Result> {
    const documents = await this.#documentsFor(instance);
    const claimant = this.#claimant(instance);
    const missing = new Set<string>();
    const kept = new Set<string>();
    const failure = await attemptEach(documents, async (document) => {
      const synced = await this.keeper.sync(document, claimant, signal);
      if ('missingKind' in synced) {
        missing.add(synced.missingKind);
        return;
      }
      // The server's answer, since a manifest may give a cluster-scoped object a namespace.
      const object = { ...synced.object, kind: document.object.kind };
      kept.add(idOf(object));
      this.#seen.set(idOf(object), object);
    });
    if (failure !== undefined) return { failure };
    await this.keeper.release(this.#owner, documents);
    const hasLeft = ({ kind, object }: OwnedObject): boolean =>
      !kept.has(idOf(object)) && !missing.has(kind.resource.kind);
    const pruned = await this.#remove(instance, hasLeft, signal);
    const note = `Skipped until the cluster has the kind: ${[...missing].join(', ')}`;
    return {
      failure: pruned.failure,
      blocked: pruned.blocked,
      note: missing.size > 0 ? note : undefined,
    };
  }

  delete(instance: T, signal: AbortSignal): Promise<Result> {
    return this.#remove(instance, () => true, signal);
  }

  async #remove(
    instance: T,
    isUnwanted: (owned: OwnedObject) => boolean,
    signal: AbortSignal,
  ): Promise<Result> {
    const unwanted = (): OwnedObject[] =>
      this.#owned().filter((owned) => !owned.kind.isNeverDeleted && isUnwanted(owned));
    const claimant = this.#claimant(instance);
    const due = unwanted().filter(({ object }) => !object.metadata.deletionTimestamp);
    const needed = due.filter(({ kind }) => kind.isNeededToRun);
    const blocked = await this.#whyKept(instance, needed, signal);
    const failure = await attemptEach(
      blocked ? due.filter((owned) => !needed.includes(owned)) : due,
      async (owned) => {
        this.#seen.set(idOf(owned.object), owned.object);
        await this.keeper.remove(owned, claimant, signal);
      },
    );
    return { failure, blocked, remain: unwanted().length > 0 };
  }

  async #whyKept(
    instance: T,
    needed: readonly OwnedObject[],
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const { driverName } = this.#options;
    if (!driverName || needed.length === 0 || isForced(instance)) return undefined;
    const query = { driverNames: [driverName], previous: this.#use, signal };
    this.#use = await findUse(this.#client, query);
    return this.#use && describeWait(listParts(needed), this.#use);
  }

  #owned(): OwnedObject[] {
    return this.keeper
      .owned(this.#owner)
      .map(({ kind, object }) => ({ kind, object: { ...object, kind: kind.resource.kind } }))
      .sort((a, b) => (idOf(a.object) < idOf(b.object) ? -1 : 1));
  }

  #claimant(subject: T): Claimant {
    return { owner: this.#owner, subject, adopt: this.#options.adopt };
  }

  async #documentsFor(instance: T): Promise<RenderedDocument[]> {
    const { namespace, values, environment, hooks = [] } = this.#options;
    const spec = (instance.spec ?? {}) as NonNullable<T['spec']>;
    // OpenShift's CRD allows empty text for the default.
    const logLevel = spec.logLevel || undefined;
    if (!this.#rendered || this.#rendered.logLevel !== logLevel) {
      const input = { spec: { logLevel, values }, sources: [this.#source], namespace, environment };
      this.#rendered = {
        logLevel,
        documents: renderDriver(input).sort((a, b) => rankOf(a) - rankOf(b)),
      };
    }
    const documents: RenderedDocument[] = [];
    for (const { object, placeOf } of this.#rendered.documents) {
      const changed = await runHooks<KubeObject, typeof spec>(object, hooks, spec);
      documents.push({ object: changed as RenderedDocument['object'], placeOf });
    }
    return documents;
  }
}

/** Gives the failures as one message. */
async function attemptEach<Item>(
  items: readonly Item[],
  work: (item: Item) => Promise<void>,
): Promise<string | undefined> {
  const failures: string[] = [];
  for (const item of items) {
    try {
      await work(item);
    } catch (error) {
      if (isConflict(error)) throw error;
      failures.push(messageOf(error));
    }
  }
  return failures.length > 0 ? failures.join('; ') : undefined;
}
