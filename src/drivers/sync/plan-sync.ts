import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { driverKinds, isWorkload, kindOf } from '../manifests/kinds.js';
import type { RenderedDocument } from '../manifests/render.js';
import type { Gate } from '../rollout/gate.js';
import { hasWorkloads, planWaits, type AdoptionRules } from './adoption-guard.js';
import { yieldDefault } from './default-class.js';
import type { Use } from './in-use.js';
import { lossesOf } from './losses/compare.js';
import { describeOwner, holderOf, isOwnedBy, ownerOf } from './ownership.js';
import { planObject } from './plan-object.js';
import { planPrunes, toRemove } from './prune.js';
import type { RefusalReason } from './reasons.js';
import { needsRecreation } from './recreate.js';
import { hasKeptSelector, selectsPods } from './selectors.js';
import type { SyncState } from './state.js';
import { isRemoval, isWrite, ownedAfter, titleOf } from './steps.js';
import type { OwnedObject, Step } from './steps.js';
import type { UnknownFields } from './unknown-fields.js';

/** Completes a document, given the owner's objects by title as the earlier steps leave them. */
export type Finish = (
  document: RenderedDocument,
  owned: ReadonlyMap<string, OwnedObject>,
) => RenderedDocument;

export interface Desired {
  readonly documents: readonly RenderedDocument[];
  /** Parts of the manifests that hold no object. */
  readonly emptySources?: readonly string[] | undefined;
  readonly finish?: Finish | undefined;
  /** Of a staged rollout. */
  readonly gate?: Gate | undefined;
  readonly adoption?: AdoptionRules | undefined;
}

/** What the cluster says about one desired object. */
export interface Observation {
  /** The kind in the version that the cluster serves. Absent if the cluster lacks the kind. */
  readonly resource?: Resource | undefined;
  /** Whatever has the name now. */
  readonly object?: KubeObject | undefined;
  /** For someone else's object: whether nobody holds it any longer. */
  readonly isAdoptable?: boolean | undefined;
  /** For a first workload: someone else's of the same name, in another namespace. */
  readonly namesake?: KubeObject | undefined;
  /** For a new class that asks to be the default: all the classes that there are. */
  readonly classes?: readonly KubeObject[] | undefined;
  readonly unknownFields?: UnknownFields | undefined;
  /** Why the name could not be read, or the server's answer to an update. */
  readonly error?: unknown;
}

export interface Live {
  /** The owner's objects before the first step. */
  readonly owned: readonly OwnedObject[];
  /** By title, for each object of `toApply`. */
  readonly observed: ReadonlyMap<string, Observation>;
  /** The steps that have been carried out, with the server's answers. */
  readonly done?: readonly Step[];
}

export interface WantedObject extends OwnedObject {
  readonly document: RenderedDocument;
}

/**
 * The steps that remain until the cluster is as desired, in order. Pure. Each step assumes that the
 * earlier ones succeed, so `runSync` plans again whenever the server has answered.
 */
export function planSync(
  desired: Desired,
  live: Live,
  state: SyncState,
  use: Use | undefined,
): Step[] {
  const { owned, done = [] } = live;
  if (state.managementState === 'Unmanaged') return [];
  const applied = toApply(desired, owned, state, use);
  const wanted = state.managementState === 'Removed' ? [] : wantedIn(desired, state);
  const stale = toRemove(owned, wanted, state);
  const losses = lossesToEmptySource(desired, owned, state);
  if (losses.length > 0) return withoutDone(losses, done);

  const outgoing = wanted.length > 0 ? stale : [];
  const waits = waitsIn(applied, desired, live, state);
  if (waits.size > 0 && !hasWorkloads(owned)) {
    // Half an adoption would leave the running driver with the rights and accounts of another.
    const skip = { action: 'skip', reason: 'AdoptionWaits' } as const;
    const titles = new Set(done.map(titleOf));
    return applied
      .filter((it) => !titles.has(titleOf(it)))
      .map(({ kind, object }) => waits.get(titleOf({ kind, object })) ?? { kind, object, ...skip });
  }
  const writes = planWrites(applied, desired, live, state, outgoing).map(
    (step) => waits.get(titleOf(step)) ?? step,
  );
  if (desired.gate?.holdsRemovals && state.managementState !== 'Removed') return writes;
  const refused = [...done, ...writes].filter((it) => it.action === 'refuse');
  const input = { owned, refused: refused.filter((it) => it.document), state, use };
  return [...writes, ...withoutDone(planPrunes(stale, input), done)];
}

/** The objects that `planSync` would apply, and so needs observations of. */
export function toApply(
  desired: Omit<Desired, 'gate'>,
  owned: readonly OwnedObject[],
  state: SyncState,
  use: Use | undefined,
): WantedObject[] {
  switch (state.managementState ?? 'Managed') {
    case 'Unmanaged':
      return [];
    case 'Managed':
      return lossesToEmptySource(desired, owned, state).length > 0 ? [] : wantedIn(desired, state);
    case 'Removed': {
      // A driver in use is kept running, but one that is gone is not installed again.
      const runs = toRemove(owned, [], state).some(({ kind }) => kind.isNeededToRun);
      return use && !state.isForced && runs ? wantedIn(desired, state) : [];
    }
  }
}

/** The documents that `storageClassState` lets through, in the order of applying. */
function wantedIn({ documents }: Desired, state: SyncState): WantedObject[] {
  const { storageClassState = 'Managed' } = state;
  return documents
    .map((document) => ({ kind: kindOf(document), object: document.object, document }))
    .filter(({ kind }) => storageClassState === 'Managed' || kind.part !== 'class')
    .sort((a, b) => driverKinds.indexOf(a.kind) - driverKinds.indexOf(b.kind));
}

/**
 * A failed `helm template` leaves an empty file, which looks as if its objects had been dropped on
 * purpose. While that would lose anything, nothing is applied or pruned.
 */
function lossesToEmptySource(
  desired: Desired,
  owned: readonly OwnedObject[],
  state: SyncState,
): Step[] {
  const [source] = desired.emptySources ?? [];
  if (source === undefined || state.managementState === 'Removed') return [];
  const reason = { type: 'EmptySource', source } as const;
  // Classes that the user wants removed are no loss.
  return toRemove(owned, wantedIn(desired, state), state)
    .filter(({ kind }) => state.storageClassState !== 'Removed' || kind.part !== 'class')
    .map((each) => ({ ...each, action: 'hold', reason, isGuarded: false }));
}

/** Judges the whole new version, whatever has been written of it, or may be yet. */
function waitsIn(
  applied: readonly WantedObject[],
  desired: Desired,
  { owned, observed }: Live,
  state: SyncState,
): Map<string, Step> {
  const meetsOthers = [...observed.values()].some((it) => it.namesake ?? it.isAdoptable);
  if (!meetsOthers) return new Map();
  const live = { owned, observed };
  const steps = planWrites(applied, { ...desired, gate: undefined }, live, state, []);
  return planWaits(steps, live, state, desired.adoption);
}

function withoutDone(removals: readonly Step[], done: readonly Step[]): Step[] {
  const isAboutRemoval = (step: Step): boolean =>
    isRemoval(step) || (step.action === 'refuse' && !step.document);
  const titles = new Set(done.filter(isAboutRemoval).map(titleOf));
  return removals.filter((step) => !titles.has(titleOf(step)));
}

function planWrites(
  applied: readonly WantedObject[],
  { finish, gate, adoption }: Desired,
  { owned, observed, done = [] }: Live,
  state: SyncState,
  stale: readonly OwnedObject[],
): Step[] {
  const doneTitles = new Set(done.map(titleOf));
  const remaining = applied.filter((each) => !doneTitles.has(titleOf(each)));
  const after = ownedAfter(owned, done);
  const outgoingClasses = stale
    .filter(({ kind }) => kind.part === 'class')
    .map(({ object }) => object.metadata.name);

  // An adopted workload keeps its selector, so what selects its pods must wait for the outcome.
  const mayKeepSelector =
    owned.some(({ object }) => hasKeptSelector(object)) ||
    (state.adopt && applied.some((it) => isWorkload(it.kind) && observed.get(titleOf(it))?.object));
  if (mayKeepSelector) {
    remaining.sort((a, b) => Number(selectsPods(a.object)) - Number(selectsPods(b.object)));
  }

  return remaining.map((wanted) => {
    const observation = observed.get(titleOf(wanted)) ?? {};
    const context = { state, finish, gate, adoption, after, outgoingClasses };
    const step = planWrite(wanted, observation, context);
    if (isWrite(step)) after.set(titleOf(step), step);
    return step;
  });
}

interface WriteContext {
  readonly state: SyncState;
  readonly finish: Finish | undefined;
  readonly gate: Gate | undefined;
  readonly adoption: AdoptionRules | undefined;
  /** The owner's objects as the earlier steps leave them. */
  readonly after: ReadonlyMap<string, OwnedObject>;
  readonly outgoingClasses: readonly string[];
}

function planWrite(
  wanted: WantedObject,
  { resource, object: live, isAdoptable, classes, unknownFields, error }: Observation,
  { state, finish, gate, adoption, after, outgoingClasses }: WriteContext,
): Step {
  const { kind } = wanted;
  const { owner, adopt, knownUids } = state;
  const refuse = (reason: RefusalReason): Step => ({ ...wanted, action: 'refuse', reason });
  if (!resource) {
    return error
      ? refuse({ type: 'Failed', error })
      : { ...wanted, action: 'skip', reason: 'KindMissing' };
  }
  const isForeign = live !== undefined && !isOwnedBy(live, owner, knownUids);
  if (isForeign && kind.isNeverDeleted) {
    return { kind, object: live, action: 'skip', reason: 'Shared' };
  }
  if (isForeign && !(adopt && isAdoptable)) {
    const canAdopt = !ownerOf(live) && !holderOf(live);
    return refuse({ type: 'NameTaken', owner: describeOwner(live), canAdopt });
  }

  let { document } = wanted;
  try {
    document = finish?.(document, after) ?? document;
  } catch (mistake) {
    return refuse({ type: 'Failed', error: mistake });
  }
  const others = (isOfKind: (each: OwnedObject) => boolean): KubeObject[] =>
    [...after.values()].filter(isOfKind).map(({ object }) => object);
  const workloads = selectsPods(document.object) ? others((it) => isWorkload(it.kind)) : [];
  const plan = planObject(document, { owner, live, adopt, workloads, unknownFields });
  const admitted = gate ? gate.admit(plan.desired, live) : plan.desired;
  if (!admitted) return { kind, object: live ?? wanted.object, action: 'skip', reason: 'Staged' };
  let desired: KubeObject = { ...admitted, apiVersion: resource.apiVersion };
  if (classes) {
    const rivals = [...classes, ...others((it) => it.kind === kind)];
    desired = yieldDefault(desired, rivals, outgoingClasses);
  }

  const found = isForeign ? lossesOf(live, plan) : undefined;
  const losses = found && (adoption?.filter?.(found, plan.desired) ?? found);
  const write = { ...plan, kind, resource, document, live, outgoingClasses, desired, losses };
  if (!live) return { ...write, object: desired, action: 'create' };
  if (!error) return { ...write, object: desired, action: isForeign ? 'adopt' : 'update' };
  if (!needsRecreation(error, desired, live)) return refuse({ type: 'Failed', error });
  const { finalizers = [] } = live.metadata;
  return finalizers.length > 0
    ? refuse({ type: 'HasFinalizer', finalizers })
    : { ...write, object: desired, action: 'recreate' };
}
