import { messageOf } from '../../base/errors.js';
import { outdatedCrds, outsideRoles } from '../manifests/concerns.js';
import { certificates, isWorkload, kindOf } from '../manifests/kinds.js';
import { webhookGate } from '../manifests/webhooks.js';
import type { Gate } from '../rollout/gate.js';
import type { Rollouts } from '../rollout/rollouts.js';
import { settingsOf } from '../rollout/settings.js';
import type { RolloutPass } from '../rollout/staged-rollout.js';
import { hasWorkloads, isWaiting } from '../sync/adoption-guard.js';
import { reasonForFailure } from '../sync/fights.js';
import type { ObjectKeeper } from '../sync/keeper.js';
import type { Finish } from '../sync/plan-sync.js';
import { describeHolds, describeRefusal, describeWaits, listTitles } from '../sync/reasons.js';
import type { SyncResult } from '../sync/run-sync.js';
import { FORCE_REMOVAL } from '../sync/state.js';
import { titleOf, type OwnedObject } from '../sync/steps.js';
import { skippedKindsIn, workloadsAmong } from '../sync/summary.js';
import { missingAmong, type ReferenceWatches } from '../workloads/references-watch.js';
import { referencesOf, titleOfReference } from '../workloads/references.js';
import { driverVersionOf, ignoredSettings, watchedBy, workloadsOf } from './documents.js';
import type { DriverFamily, DriverPlan } from './family.js';
import type { DriverObject } from './spec.js';
import { readLive, versionOf } from './staging.js';
import type { DriverReport, Trouble } from './status.js';
import { driverNamesOf, finishAloneWith, finishWith, syncStateOf } from './sync-request.js';

export interface Pass<T extends DriverObject> {
  readonly family: DriverFamily<T>;
  readonly keeper: ObjectKeeper;
  readonly references: ReferenceWatches;
  readonly rollouts: Rollouts;
  readonly instance: T;
  readonly signal: AbortSignal;
}

/**
 * One pass over one driver: it renders, syncs and reports. What fails is reported and holds up
 * nothing else. Only a lost race is thrown.
 */
export async function runPass<T extends DriverObject>(pass: Pass<T>): Promise<DriverReport> {
  const { family, instance, keeper, rollouts, signal } = pass;
  const { resource } = family;
  const state = syncStateOf(resource.kind, instance);
  const pastNames = instance.status?.driverNames;
  const before = keeper.owned(state.owner);
  const workloads = workloadsAmong(before);
  if (state.managementState === 'Unmanaged') {
    return { state: 'Unmanaged', workloads, troubles: [], driverNames: pastNames };
  }
  const { plan, troubles: mistakes } = planOf(pass);
  const { documents = [], emptySources } = plan ?? {};
  const namesOf = (owned: readonly OwnedObject[], past: string[] = []): string[] =>
    driverNamesOf([family.driverName(instance), ...past], [...documents, ...owned]);
  const driverNames = namesOf(before, pastNames);
  const isLeaving = state.managementState === 'Removed';
  const settings = settingsOf(instance.spec.rollout);
  const home = { namespace: family.home ?? family.namespaceOf(instance), live: workloads };
  if (!settings) await rollouts.end(instance, home, signal);
  if (!plan && !isLeaving) {
    const status = settings && instance.status?.rollout;
    return {
      state: 'Managed',
      workloads,
      troubles: mistakes,
      isPending: family.namesVersion?.(instance),
      driverNames,
      rollout: status && { status },
    };
  }

  // This is known only if the manifests are applied.
  let found: Partial<DriverReport> = {};
  let stage: RolloutPass | undefined;
  const prepare =
    plan &&
    (async (): Promise<Finish> => {
      const { finish, finishAlone, ...findings } = await followReferences(pass, plan);
      found = findings;
      if (!settings) return finish;
      const subject = {
        ...{ instance, settings, driverNames, desired: versionOf(documents, finishAlone) },
        isUnadopted: state.adopt && before.length === 0,
        readLive: () => readLive(keeper, documents, { ...state, instance }, signal),
      };
      stage = await rollouts.of(instance, home.namespace).start(subject, signal);
      return finish;
    });
  const request = { resource, instance, documents, emptySources, state, driverNames, prepare };
  const waits = new Set<string>();
  const facts = { documents, workloads, hasCertManager: keeper.serves(certificates) };
  const gate = (): Gate => webhookGate(facts, stage?.gate, (reason) => waits.add(reason));
  const result = await keeper.sync({ ...request, adoption: plan?.adoption, gate }, signal);
  const { steps, owned } = result;
  const isApplied = !steps.some(({ action, kind }) => action === 'refuse' && isWorkload(kind));
  const hasBegun = hasWorkloads(owned) || !steps.some(isWaiting);
  const rollout = hasBegun
    ? await stage?.advance(workloadsAmong(owned), isApplied)
    : stage?.pending;
  if (isLeaving && !stage) await rollouts.end(instance, home, signal);
  const blocked = describeHolds(steps, 'InUse', isLeaving ? 'the driver' : undefined);
  // Removal needs no manifests.
  const otherTroubles = isLeaving && !blocked ? [] : (found.troubles ?? mistakes);
  const report = {
    ...found,
    workloads: workloadsAmong(owned),
    isPending:
      family.namesVersion?.(instance) &&
      (waits.size > 0 || steps.some((it) => it.action === 'refuse' && it.document)),
    concerns: [...(plan?.concerns ?? []), ...outdatedCrds(documents, steps), ...waits],
    skippedKinds: skippedKindsIn(steps).sort(),
    troubles: [...troublesOf(result), ...otherTroubles, ...(isLeaving ? [] : oldCopiesIn(result))],
    blocked,
    rollout,
  };
  // What has left the manifests may still run under an earlier name.
  const remains = steps.some(
    (step) => step.action === 'hold' || (step.action === 'refuse' && !step.document),
  );
  if (!isLeaving) {
    return { ...report, state: 'Managed', driverNames: namesOf(owned, remains ? pastNames : []) };
  }
  return remains ? { ...report, state: 'Leaving', driverNames } : { ...report, state: 'Removed' };
}

function planOf<T extends DriverObject>(pass: Pass<T>): { plan?: DriverPlan; troubles: Trouble[] } {
  try {
    const plan = pass.family.plan(pass.instance, pass.keeper);
    if (plan.documents.length > 0) return { plan, troubles: [] };
    return { troubles: [{ message: "the manifests hold no objects; add the driver's to them" }] };
  } catch (error) {
    return { troubles: [{ message: messageOf(error) }] };
  }
}

/** Reads, and from now on watches, the objects that the driver names. */
async function followReferences<T extends DriverObject>(
  { family, instance, references, signal }: Pass<T>,
  plan: DriverPlan,
): Promise<Partial<DriverReport> & { finish: Finish; finishAlone: Finish }> {
  const { spec, metadata } = instance;
  const inputs = { plan, spec, namespace: family.namespaceOf(instance) };
  const provided = new Set(plan.documents.map((it) => titleOf({ ...it, kind: kindOf(it) })));
  const named = [...workloadsOf(plan).flatMap(referencesOf), ...outsideRoles(plan.documents)];
  const sightings = await references.follow(
    metadata.name,
    [...watchedBy(inputs), ...named.filter((each) => !provided.has(titleOfReference(each)))],
    signal,
  );
  const watched = new Map(sightings.map((it) => [titleOfReference(it.reference), it.object]));
  return {
    finish: finishWith(inputs, watched),
    finishAlone: finishAloneWith(inputs, watched),
    troubles: sightings.flatMap(({ failure: message }) =>
      message ? { message, part: 'static', isRetried: true } : [],
    ),
    parts: new Set(plan.documents.map((document) => kindOf(document).part)),
    driverVersion: driverVersionOf(plan),
    missing: missingAmong(sightings, spec).filter((title) => !provided.has(title)),
    ignoredSettings: ignoredSettings(inputs),
  };
}

function troublesOf({ steps }: SyncResult): Trouble[] {
  const suspension = describeHolds(steps, 'EmptySource');
  if (suspension) return [{ message: suspension }];
  const wait = describeWaits(steps);
  const refusals = steps
    .filter((step) => step.action === 'refuse')
    .filter((step) => !isWaiting(step))
    .map((step) => ({
      message: describeRefusal(step),
      part: step.kind.part,
      reason: step.reason.type === 'Failed' ? reasonForFailure(step.reason.error) : undefined,
      isRetried: true,
    }));
  return wait ? [{ ...wait, isRetried: true }, ...refusals] : refusals;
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
