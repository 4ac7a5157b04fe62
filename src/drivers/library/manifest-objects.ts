import type { Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Runtime } from '../../runtime/runtime.js';
import { runHooks } from '../workloads/hooks.js';
import { findUse, type Use } from '../sync/in-use.js';
import { ObjectKeeper } from '../sync/keeper.js';
import type { OperatorObject } from './operator-types.js';
import type { Owner } from '../sync/ownership.js';
import { describeHolds, describeRefusal } from '../sync/reasons.js';
import { isForced } from '../sync/state.js';
import { isRemoval, isWrite, type OwnedObject } from '../sync/steps.js';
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
    return this.#sync(instance, await this.#documentsFor(instance), signal);
  }

  async delete(instance: T, signal: AbortSignal): Promise<Result> {
    const result = await this.#sync(instance, [], signal);
    return { ...result, remain: this.#owned().some(({ kind }) => !kind.isNeverDeleted) };
  }

  async #sync(instance: T, documents: RenderedDocument[], signal: AbortSignal): Promise<Result> {
    const { adopt, driverName } = this.#options;
    const request = {
      documents,
      state: { owner: this.#owner, adopt, isForced: isForced(instance) },
      findUse: driverName ? () => this.#findUse(driverName, signal) : undefined,
    };
    const { steps } = await this.keeper.sync(request, instance, signal);
    for (const { kind, object } of steps.filter((it) => isWrite(it) || isRemoval(it))) {
      const seen = { ...object, kind: kind.resource.kind };
      this.#seen.set(idOf(seen), seen);
    }
    const failures = steps.filter((it) => it.action === 'refuse').map(describeRefusal);
    const skipped = steps.filter((it) => it.action === 'skip' && it.reason === 'KindMissing');
    const missing = [...new Set(skipped.map(({ kind }) => kind.resource.kind))].join(', ');
    return {
      failure: failures.join('; ') || undefined,
      blocked: describeHolds(steps, 'InUse'),
      note: missing ? `Skipped until the cluster has the kind: ${missing}` : undefined,
    };
  }

  async #findUse(driverName: string, signal: AbortSignal): Promise<Use | undefined> {
    const query = { driverNames: [driverName], previous: this.#use, signal };
    this.#use = await findUse(this.#client, query);
    return this.#use;
  }

  #owned(): OwnedObject[] {
    return this.keeper
      .owned(this.#owner)
      .map(({ kind, object }) => ({ kind, object: { ...object, kind: kind.resource.kind } }))
      .sort((a, b) => (idOf(a.object) < idOf(b.object) ? -1 : 1));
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
        documents: renderDriver(input),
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
