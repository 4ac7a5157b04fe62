import { messageOf } from '../../base/errors.js';
import { jsonEqual } from '../../base/json.js';
import { ApiError, conflict, isConflict } from '../../kube/api-error.js';
import type { Runtime } from '../../runtime/runtime.js';
import {
  driverVersionOf,
  finishDocument,
  ignoredSettings,
  watchedBy,
  workloadsOf,
  type DriverInputs,
} from './documents.js';
import type { DriverFamily, DriverPlan, PlanContext } from './family.js';
import { FORCE_REMOVAL, type DriverObject } from './spec.js';
import type { DriverReport, Trouble } from './status.js';
import type { Use } from '../sync/in-use.js';
import type { Claimant, ObjectKeeper, OwnedObject } from '../sync/keeper.js';
import { isWorkload, kindOf, type DriverKind } from '../manifests/kinds.js';
import type { Owner } from '../sync/ownership.js';
import type { Workload } from '../workloads/pod-changes.js';
import { budgetsOf, describeWait, driverNamesOf, isForced, listParts } from '../sync/prune.js';
import { partOf, titleOf, toApply, toRemove, whySuspended } from '../sync/prune.js';
import { missingAmong, type ReferenceWatches } from '../workloads/references-watch.js';
import { referencesOf, titleOfReference } from '../workloads/references.js';
import type { RenderedDocument } from '../manifests/render.js';

export interface PassOptions<T extends DriverObject> extends PlanContext {
  readonly runtime: Runtime;
  readonly family: DriverFamily<T>;
  readonly keeper: ObjectKeeper;
  readonly references: ReferenceWatches;
  readonly instance: T;
  readonly owner: Owner;
  readonly findUse: (driverNames: readonly string[]) => Promise<Use | undefined>;
  readonly signal: AbortSignal;
}

/**
 * One pass over one driver; call one method, once. What fails is reported and holds up nothing
 * else. Only a lost race is thrown, since a report made then could describe an older state.
 */
export class DriverPass<T extends DriverObject> {
  readonly #options: PassOptions<T>;
  #claimant: Claimant;
  /** By title: what is the driver's, carried forward over this pass's writes. */
  readonly #owned: Map<string, OwnedObject>;
  readonly #troubles: Trouble[] = [];
  readonly #skippedKinds = new Set<string>();
  #lostRace: ApiError | undefined;
  #hasOutdatedWorkload = false;

  constructor(options: PassOptions<T>) {
    const { instance, owner, keeper } = options;
    const knownUids = instance.status?.rollouts?.map(({ uid }) => uid) ?? [];
    this.#options = options;
    this.#claimant = { owner, subject: instance, adopt: instance.spec.adopt ?? false, knownUids };
    this.#owned = new Map(keeper.owned(owner).map((part) => [titleOf(part), part]));
  }

  /** Changes nothing. */
  observe(): DriverReport {
    const { driverNames } = this.#options.instance.status ?? {};
    return this.#report({ state: 'Unmanaged', driverNames });
  }

  /** Applies the plan, and prunes what has left it. */
  async keep(): Promise<DriverReport> {
    const plan = this.#plan();
    const driverNames = this.#driverNames(plan, true);
    if (!plan) return this.#report({ state: 'Managed', driverNames });
    const { spec } = this.#options.instance;
    const owned = [...this.#owned.values()];
    const message = whySuspended(plan, owned, spec);
    if (message) {
      this.#troubles.push({ message });
      return this.#report({ state: 'Managed', driverNames });
    }
    const wanted = toApply(plan.documents, spec);
    const stale = toRemove(owned, wanted, spec);
    const oldClasses = stale.filter(({ kind }) => kind.part === 'class');
    const outgoingClasses = oldClasses.map(({ object }) => object.metadata.name);
    this.#claimant = { ...this.#claimant, outgoingClasses };
    const found = await this.#apply(plan);
    const needed = stale.filter(({ kind }) => kind.isNeededToRun);
    const blocked = await this.#whyKept(needed, driverNames);
    const isHeld = blocked !== undefined || this.#lacksSuccessor(needed, wanted);
    // A workload that could not be updated still runs with its old account, rights and settings.
    const held = needed.filter(
      ({ kind }) => isHeld || (this.#hasOutdatedWorkload && !isWorkload(kind)),
    );
    const lacksNewClass = this.#troubles.some(({ part }) => part === 'class');
    const staying = [...held, ...budgetsOf(held, stale), ...(lacksNewClass ? oldClasses : [])];
    await this.#remove(stale.filter((part) => !staying.includes(part)));
    this.#announceRivals(staying, wanted);
    const isPruned = toRemove([...this.#owned.values()], wanted, spec).length === 0;
    return this.#report({
      ...found,
      state: 'Managed',
      blocked,
      driverNames: this.#driverNames(plan, !isPruned),
    });
  }

  /** Deletes the driver, or keeps it running while it is in use. */
  async leave(): Promise<DriverReport> {
    const { spec } = this.#options.instance;
    const plan = this.#plan();
    const driverNames = this.#driverNames(plan, true);
    const parts = toRemove([...this.#owned.values()], [], spec);
    const blocked = await this.#whyKept(parts, driverNames, 'the driver');
    if (blocked !== undefined) {
      // What still runs is kept running, but a driver that is gone is not installed again.
      const runs = parts.some(({ kind }) => kind.isNeededToRun);
      const found = plan && runs ? await this.#apply(plan) : undefined;
      return this.#report({ ...found, state: 'Leaving', blocked, driverNames });
    }
    // Removal needs no manifests.
    this.#troubles.length = 0;
    await this.#remove(parts);
    const isGone = this.#troubles.length === 0;
    return this.#report(isGone ? { state: 'Removed' } : { state: 'Leaving', driverNames });
  }

  #report(found: Omit<DriverReport, 'workloads' | 'troubles'>): DriverReport {
    if (this.#lostRace) throw this.#lostRace;
    const workloads = [...this.#owned]
      .filter(([, { kind }]) => isWorkload(kind))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, { kind, object }]) => ({ ...object, kind: kind.resource.kind }) as Workload);
    return { ...found, workloads, troubles: this.#troubles };
  }

  #plan(): DriverPlan | undefined {
    const { family, instance, serves } = this.#options;
    try {
      const plan = family.plan(instance, { serves });
      plan.documents.forEach((document) => kindOf(document));
      if (plan.documents.length > 0) return plan;
      this.#troubles.push({ message: "the manifests hold no objects; add the driver's to them" });
      return undefined;
    } catch (error) {
      this.#troubles.push({ message: messageOf(error) });
      return undefined;
    }
  }

  /** @param withPast Also those of what has left the manifests, and may still run. */
  #driverNames(plan: DriverPlan | undefined, withPast: boolean): string[] {
    const { family, instance } = this.#options;
    const parts = [...(plan?.documents ?? []), ...this.#owned.values()];
    const past = withPast ? (instance.status?.driverNames ?? []) : [];
    return driverNamesOf([family.driverName(instance), ...past], parts);
  }

  async #apply(plan: DriverPlan): Promise<Partial<DriverReport>> {
    const { family, instance, keeper, owner, references, signal } = this.#options;
    const { spec, metadata } = instance;
    const given = { plan, spec, namespace: family.namespaceOf(instance) };
    const documents = toApply(plan.documents, spec);
    await keeper.release(owner, documents);
    const isStatic = (document: RenderedDocument): boolean => kindOf(document).part === 'static';
    // These come first, so that a ConfigMap among them is hashed before any pod starts.
    for (const document of documents.filter(isStatic)) await this.#sync(document, given);

    const provided = new Set(documents.map((document) => titleOf(partOf(document))));
    const named = workloadsOf(plan).flatMap(referencesOf);
    const sightings = await references.follow(
      metadata.name,
      [...watchedBy(given), ...named.filter((each) => !provided.has(titleOfReference(each)))],
      signal,
    );
    const seen = new Map(sightings.map((each) => [titleOfReference(each.reference), each]));
    const inputs: DriverInputs = {
      ...given,
      find: (reference) => seen.get(titleOfReference(reference))?.object,
      liveOf: (document) =>
        this.#owned.get(titleOf(partOf(document)))?.object as Workload | undefined,
    };
    for (const document of documents) if (!isStatic(document)) await this.#sync(document, inputs);
    for (const { failure: message } of sightings) {
      if (message) this.#troubles.push({ message, part: 'static', isRetried: true });
    }
    const parts = new Set(plan.documents.map((document) => kindOf(document).part));
    return {
      parts,
      driverVersion: driverVersionOf(plan),
      skippedKinds: [...this.#skippedKinds].sort(),
      missing: missingAmong(sightings, spec).filter((title) => !provided.has(title)),
      ignoredSettings: ignoredSettings(given),
    };
  }

  async #sync(document: RenderedDocument, inputs: DriverInputs): Promise<void> {
    const { keeper, signal } = this.#options;
    const kind = kindOf(document);
    const title = titleOf(partOf(document));
    const isSynced = await this.#attempt(kind, async () => {
      const result = await keeper.sync(finishDocument(document, inputs), this.#claimant, signal);
      if ('missingKind' in result) this.#skippedKinds.add(result.missingKind);
      else this.#owned.set(title, { kind, object: result.object });
    });
    if (!isSynced && isWorkload(kind) && this.#owned.has(title)) this.#hasOutdatedWorkload = true;
  }

  async #attempt({ part }: DriverKind, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      this.#options.signal.throwIfAborted();
      if (error instanceof ApiError && isConflict(error)) this.#lostRace = error;
      else this.#troubles.push({ message: messageOf(error), part, isRetried: true });
      return false;
    }
  }

  async #whyKept(
    parts: readonly OwnedObject[],
    driverNames: readonly string[],
    what = listParts(parts),
  ): Promise<string | undefined> {
    if (parts.length === 0 || isForced(this.#options.instance)) return undefined;
    const use = await this.#options.findUse(driverNames);
    return use && describeWait(what, use);
  }

  /** Whether a workload would go although the one that replaces it could not be made. */
  #lacksSuccessor(stale: readonly OwnedObject[], wanted: readonly RenderedDocument[]): boolean {
    const unmade = wanted.map(partOf).filter((part) => !this.#owned.has(titleOf(part)));
    return inSameService(stale, unmade).length > 0;
  }

  #announceRivals(staying: readonly OwnedObject[], wanted: readonly RenderedDocument[]): void {
    const made = wanted.map(partOf).filter((part) => this.#owned.has(titleOf(part)));
    const rivals = inSameService(staying, made);
    if (rivals.length === 0) return;
    const message = `An old copy still runs beside the new one, and may contend for the driver's socket or volumes: ${listParts(rivals)}; once the new pods are ready, set the annotation ${FORCE_REMOVAL}: "true" until it is gone`;
    this.#troubles.push({ message, part: 'static', reason: 'OldCopyRunning' });
  }

  async #remove(parts: readonly OwnedObject[]): Promise<void> {
    const { keeper, signal } = this.#options;
    if (parts.length > 0) await this.#confirmInstance();
    for (const part of parts) {
      await this.#attempt(part.kind, async () => {
        await keeper.remove(part, this.#claimant, signal);
        this.#owned.delete(titleOf(part));
      });
    }
  }

  /** The cache may not have seen yet that the wish to delete was taken back. */
  async #confirmInstance(): Promise<void> {
    const { runtime, family, instance, signal } = this.#options;
    const live = await runtime.client.find(family.resource, instance.metadata, { signal });
    const wish = (of: T): unknown => [of.metadata.uid, of.metadata.generation, isForced(of)];
    if (live && jsonEqual(wish(live), wish(instance))) return;
    throw conflict(`${family.resource.kind} "${instance.metadata.name}" was changed meanwhile`);
  }
}

/** The workloads among `parts` that share a service with one of `others`. */
function inSameService(
  parts: readonly OwnedObject[],
  others: readonly OwnedObject[],
): OwnedObject[] {
  return parts.filter(
    ({ kind }) => isWorkload(kind) && others.some((other) => other.kind.part === kind.part),
  );
}
