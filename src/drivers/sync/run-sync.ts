import { isConflict } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import { csiDrivers, storageClasses } from '../../kube/resources.js';
import { isWorkload } from '../manifests/kinds.js';
import type { Gate } from '../rollout/gate.js';
import { hasWorkloads } from './adoption-guard.js';
import { findNamesake, isAdoptable } from './adoption.js';
import { isDefaultClass } from './default-class.js';
import type { Use } from './in-use.js';
import { isOwnedBy } from './ownership.js';
import { planSync, toApply } from './plan-sync.js';
import type { Desired, Finish, Observation } from './plan-sync.js';
import type { SyncState } from './state.js';
import { isRemoval, isWrite, ownedAfter, titleOf } from './steps.js';
import type { OwnedObject, RefuseStep, Step, WriteStep } from './steps.js';
import { learnUnknownField, recallUnknownFields } from './unknown-fields.js';

/** Where the steps are carried out: in the cluster, as dry runs, or on paper. It decides nothing. */
export interface SyncTarget {
  /** Only for reading. Absent if there is no cluster. */
  readonly cluster: { readonly client: Client; readonly signal: AbortSignal } | undefined;
  readonly owned: readonly OwnedObject[];
  /** Adds to the state's. */
  readonly knownUids?: readonly string[];
  /** Classes that earlier dry runs have made, which the cluster does not list. */
  readonly promisedClasses?: readonly KubeObject[];
  find(wanted: OwnedObject): Promise<Pick<Observation, 'resource' | 'object' | 'isAdoptable'>>;
  /** Resolves to the object as it is afterwards, which is `live` itself if nothing was sent. */
  write(step: WriteStep): Promise<KubeObject>;
  prune(owned: OwnedObject): Promise<unknown>;
}

export interface SyncRequest extends Omit<Desired, 'finish' | 'gate'> {
  readonly state: SyncState;
  /** Called once, if anything is to be applied. */
  readonly prepare?: (() => Promise<Finish>) | undefined;
  /** Of a staged rollout. It is asked for after `prepare`. */
  readonly gate?: (() => Gate | undefined) | undefined;
  /** Called at most once, just before the deletions that it guards. Without it, none is guarded. */
  readonly findUse?: (() => Promise<Use | undefined>) | undefined;
  /** Called before the first deletion. What it throws ends the sync. */
  readonly beforePrune?: () => Promise<void>;
}

export interface SyncResult {
  /** As they turned out: a step that failed is a refusal, and a write has the server's answer. */
  readonly steps: readonly Step[];
  /** The owner's objects afterwards. */
  readonly owned: readonly OwnedObject[];
}

/**
 * Carries out the steps of `planSync`. One refused object holds up no other write.
 *
 * @throws ApiError after a lost race, since the result could then describe an older state.
 */
export function runSync(target: SyncTarget, request: SyncRequest): Promise<SyncResult> {
  return new SyncRun(target, request).run();
}

class SyncRun {
  readonly #target: SyncTarget;
  readonly #request: SyncRequest;
  readonly #state: SyncState;
  readonly #observed = new Map<string, Observation>();
  readonly #done: Step[] = [];
  #finish: Finish | undefined;
  #use: Use | undefined;

  constructor(target: SyncTarget, request: SyncRequest) {
    const knownUids = [...(request.state.knownUids ?? []), ...(target.knownUids ?? [])];
    this.#target = target;
    this.#request = request;
    this.#state = { ...request.state, knownUids };
  }

  async run(): Promise<SyncResult> {
    const { findUse, beforePrune } = this.#request;
    let removals = await this.#applyAll();
    if (findUse && removals.some((step) => isRemoval(step) && step.isGuarded)) {
      this.#use = await findUse();
      removals = await this.#applyAll();
    }
    if (removals.some(({ action }) => action === 'prune')) await beforePrune?.();
    for (const step of removals) this.#done.push(await this.#remove(step));

    for (const step of this.#done) {
      if (step.action !== 'refuse' || step.reason.type !== 'Failed') continue;
      if (isConflict(step.reason.error)) throw step.reason.error;
    }
    const owned = [...ownedAfter(this.#target.owned, this.#done).values()];
    return { steps: this.#done, owned };
  }

  /** Carries out the plan as far as its removals, and resolves to those. */
  async #applyAll(): Promise<Step[]> {
    const { owned } = this.#target;
    for (const wanted of toApply(this.#request, owned, this.#state, this.#use)) {
      if (this.#observed.has(titleOf(wanted))) continue;
      this.#finish ??= await this.#request.prepare?.();
      const observation = await this.#observe(wanted).catch((error: unknown) => ({ error }));
      this.#target.cluster?.signal.throwIfAborted();
      this.#observed.set(titleOf(wanted), observation);
    }
    const desired = { ...this.#request, finish: this.#finish, gate: this.#request.gate?.() };
    const live = { owned, observed: this.#observed, done: this.#done };
    const plan = (): Step[] => planSync(desired, live, this.#state, this.#use);
    let steps = plan();
    for (let step = steps[0]; step && !isRemoval(step); step = steps[0]) {
      const outcome = isWrite(step) ? await this.#write(step) : step;
      if (outcome) this.#done.push(outcome);
      const isNews = !outcome || (isWrite(step) && outcome.object !== step.live);
      // A workload's hashes are of the ConfigMaps as the server keeps them, changed or not.
      const [, next] = steps;
      steps = isNews || (next && isWorkload(next.kind)) ? plan() : steps.slice(1);
    }
    return steps;
  }

  async #observe(wanted: OwnedObject): Promise<Observation> {
    const found = await this.#target.find(wanted);
    const { resource, object } = found;
    const { cluster, promisedClasses = [] } = this.#target;
    const { owner, adopt, knownUids } = this.#state;
    if (!object && resource === storageClasses && isDefaultClass(wanted.object)) {
      const list = await cluster?.client.list(storageClasses, { signal: cluster.signal });
      return { ...found, classes: list ? [...list.items, ...promisedClasses] : [] };
    }
    const isFirst = isWorkload(wanted.kind) && !hasWorkloads(this.#target.owned);
    if (!object && resource && cluster && isFirst && this.#request.adoption?.isGuarded) {
      return { ...found, namesake: await findNamesake(cluster, resource, wanted.object, owner) };
    }
    if (!object || !cluster || wanted.kind.isNeverDeleted) return found;
    const { client, signal } = cluster;
    const wantsToAdopt = adopt && !isOwnedBy(object, owner, knownUids);
    return {
      isAdoptable: wantsToAdopt && (await isAdoptable(client, object, signal)),
      ...found,
      unknownFields:
        resource === csiDrivers ? await recallUnknownFields(client, object, signal) : undefined,
    };
  }

  /** Resolves to `undefined` if the server's answer calls for another step for the same object. */
  async #write(step: WriteStep): Promise<Step | undefined> {
    const { cluster } = this.#target;
    try {
      return { ...step, object: await this.#target.write(step) };
    } catch (error) {
      cluster?.signal.throwIfAborted();
      const before = this.#observed.get(titleOf(step));
      const unknownFields =
        cluster && step.resource === csiDrivers
          ? await learnUnknownField(cluster.client, error, before?.unknownFields, cluster.signal)
          : undefined;
      if (!unknownFields && (step.action === 'create' || step.action === 'recreate')) {
        return { ...failure(step, error), document: step.document };
      }
      const learned = unknownFields ? { unknownFields } : { error };
      this.#observed.set(titleOf(step), { ...before, ...learned });
      return undefined;
    }
  }

  async #remove(step: Step): Promise<Step> {
    try {
      if (step.action === 'prune') await this.#target.prune(step);
      return step;
    } catch (error) {
      this.#target.cluster?.signal.throwIfAborted();
      return failure(step, error);
    }
  }
}

function failure({ kind, object }: OwnedObject, error: unknown): RefuseStep {
  return { kind, object, action: 'refuse', reason: { type: 'Failed', error } };
}
