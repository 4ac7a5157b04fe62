import { messageOf } from '../../base/errors.js';
import type { Runtime } from '../../runtime/runtime.js';
import { isWorkload, kindOf } from '../manifests/kinds.js';
import { confirmUnchanged } from '../sync/confirm.js';
import type { Use } from '../sync/in-use.js';
import type { ObjectKeeper } from '../sync/keeper.js';
import type { Finish } from '../sync/plan-sync.js';
import { describeHolds, describeRefusal, listTitles } from '../sync/reasons.js';
import type { SyncResult } from '../sync/run-sync.js';
import { FORCE_REMOVAL, type SyncState } from '../sync/state.js';
import { titleOf, type OwnedObject } from '../sync/steps.js';
import { skippedKindsIn, workloadsAmong } from '../sync/summary.js';
import { missingAmong, type ReferenceWatches } from '../workloads/references-watch.js';
import { referencesOf, titleOfReference } from '../workloads/references.js';
import { driverVersionOf, ignoredSettings, watchedBy, workloadsOf } from './documents.js';
import type { DriverFamily, DriverPlan, PlanContext } from './family.js';
import type { DriverObject } from './spec.js';
import type { DriverReport, Trouble } from './status.js';
import { driverNamesOf, finishWith } from './sync-request.js';

export interface PassOptions<T extends DriverObject> extends PlanContext {
  readonly runtime: Runtime;
  readonly family: DriverFamily<T>;
  readonly keeper: ObjectKeeper;
  readonly references: ReferenceWatches;
  readonly instance: T;
  readonly state: SyncState;
  readonly findUse: (driverNames: readonly string[]) => Promise<Use | undefined>;
  readonly signal: AbortSignal;
}

/**
 * One pass over one driver: it renders, syncs and reports. What fails is reported and holds up
 * nothing else. Only a lost race is thrown.
 */
export class DriverPass<T extends DriverObject> {
  readonly #options: PassOptions<T>;
  /** What stands in the way besides the steps that are refused. */
  readonly #troubles: Trouble[] = [];
  /** What is known only if the manifests were applied. */
  #found: Partial<DriverReport> = {};

  constructor(options: PassOptions<T>) {
    this.#options = options;
  }

  async run(): Promise<DriverReport> {
    const { runtime, family, instance, keeper, state, findUse, signal } = this.#options;
    const pastNames = instance.status?.driverNames;
    const before = keeper.owned(state.owner);
    const untouched = { workloads: workloadsAmong(before), troubles: this.#troubles };
    if (state.managementState === 'Unmanaged') {
      return { ...untouched, state: 'Unmanaged', driverNames: pastNames };
    }
    const plan = this.#plan();
    const namesOf = (owned: readonly OwnedObject[], past: string[] = []): string[] =>
      driverNamesOf([family.driverName(instance), ...past], [...(plan?.documents ?? []), ...owned]);
    const driverNames = namesOf(before, pastNames);
    const isLeaving = state.managementState === 'Removed';
    if (!plan && !isLeaving) return { ...untouched, state: 'Managed', driverNames };

    const request = {
      documents: plan?.documents ?? [],
      emptySources: plan?.emptySources,
      state,
      ...(plan && { prepare: () => this.#prepare(plan) }),
      findUse: () => findUse(driverNames),
      beforePrune: () => confirmUnchanged(runtime.client, family.resource, instance, signal),
    };
    const result = await keeper.sync(request, instance, signal);
    const { steps, owned } = result;
    const blocked = describeHolds(steps, 'InUse', isLeaving ? 'the driver' : undefined);
    // Removal needs no manifests.
    const otherTroubles = isLeaving && !blocked ? [] : this.#troubles;
    const troubles = [...troublesOf(result), ...otherTroubles];
    const report = {
      ...this.#found,
      workloads: workloadsAmong(owned),
      skippedKinds: skippedKindsIn(steps).sort(),
      troubles,
      blocked,
    };
    // What has left the manifests may still run under an earlier name.
    const remains = steps.some(
      (step) => step.action === 'hold' || (step.action === 'refuse' && !step.document),
    );
    if (isLeaving) {
      return remains
        ? { ...report, state: 'Leaving', driverNames }
        : { ...report, state: 'Removed' };
    }
    return {
      ...report,
      state: 'Managed',
      troubles: [...troubles, ...oldCopiesIn(result)],
      driverNames: namesOf(owned, remains ? pastNames : []),
    };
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

  /** Reads, and from now on watches, the objects that the driver names. */
  async #prepare(plan: DriverPlan): Promise<Finish> {
    const { family, instance, references, signal } = this.#options;
    const { spec, metadata } = instance;
    const inputs = { plan, spec, namespace: family.namespaceOf(instance) };
    const provided = new Set(plan.documents.map((it) => titleOf({ ...it, kind: kindOf(it) })));
    const named = workloadsOf(plan).flatMap(referencesOf);
    const sightings = await references.follow(
      metadata.name,
      [...watchedBy(inputs), ...named.filter((each) => !provided.has(titleOfReference(each)))],
      signal,
    );
    for (const { failure: message } of sightings) {
      if (message) this.#troubles.push({ message, part: 'static', isRetried: true });
    }
    this.#found = {
      parts: new Set(plan.documents.map((document) => kindOf(document).part)),
      driverVersion: driverVersionOf(plan),
      missing: missingAmong(sightings, spec).filter((title) => !provided.has(title)),
      ignoredSettings: ignoredSettings(inputs),
    };
    return finishWith(
      inputs,
      new Map(sightings.map(({ reference, object }) => [titleOfReference(reference), object])),
    );
  }
}

function troublesOf({ steps }: SyncResult): Trouble[] {
  const suspension = describeHolds(steps, 'EmptySource');
  if (suspension) return [{ message: suspension }];
  return steps
    .filter((step) => step.action === 'refuse')
    .map((step) => ({ message: describeRefusal(step), part: step.kind.part, isRetried: true }));
}

/** The workloads that are held back although a wanted one of the same service exists. */
function oldCopiesIn({ steps, owned }: SyncResult): Trouble[] {
  const held = steps.filter((it) => it.action === 'hold' && it.reason.type !== 'EmptySource');
  const existing = new Set(owned.map(titleOf));
  const made = steps.filter((it) => 'document' in it && existing.has(titleOf(it)));
  const copies = held.filter(
    ({ kind }) => isWorkload(kind) && made.some((other) => other.kind.part === kind.part),
  );
  if (copies.length === 0) return [];
  const message = `An old copy still runs beside the new one, and may contend for the driver's socket or volumes: ${listTitles(copies)}; once the new pods are ready, set the annotation ${FORCE_REMOVAL}: "true" until it is gone`;
  return [{ message, part: 'static', reason: 'OldCopyRunning' }];
}
