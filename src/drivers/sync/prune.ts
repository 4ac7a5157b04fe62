import { driverKinds, isWorkload } from '../manifests/kinds.js';
import type { Use } from './in-use.js';
import type { HoldReason } from './reasons.js';
import type { SyncState } from './state.js';
import { titleOf, type OwnedObject, type RefuseStep, type RemovalStep } from './steps.js';

/** What is owned, not wanted and may be deleted: webhooks, workloads, then the reverse of applying. */
export function toRemove(
  owned: readonly OwnedObject[],
  wanted: readonly OwnedObject[],
  { storageClassState }: Pick<SyncState, 'storageClassState'>,
): OwnedObject[] {
  const titles = new Set(wanted.map(titleOf));
  return owned
    .filter(({ kind, object }) => !kind.isNeverDeleted && !object.metadata.deletionTimestamp)
    .filter(({ kind }) => storageClassState !== 'Unmanaged' || kind.part !== 'class')
    .filter((each) => !titles.has(titleOf(each)))
    .sort(
      (a, b) =>
        Number(b.kind.isAdmission) - Number(a.kind.isAdmission) ||
        Number(isWorkload(b.kind)) - Number(isWorkload(a.kind)) ||
        driverKinds.indexOf(b.kind) - driverKinds.indexOf(a.kind) ||
        (titleOf(a) < titleOf(b) ? -1 : 1),
    );
}

export interface PruneInput {
  readonly owned: readonly OwnedObject[];
  /** The desired objects that could not be written. */
  readonly refused: readonly RefuseStep[];
  readonly state: SyncState;
  readonly use: Use | undefined;
}

/** Which of the objects from `toRemove` go now, and why the others stay. Pure. */
export function planPrunes(
  stale: readonly OwnedObject[],
  { owned, refused, state, use }: PruneInput,
): RemovalStep[] {
  const isGuarded = ({ kind }: OwnedObject): boolean =>
    !state.isForced && (kind.isNeededToRun || state.managementState === 'Removed');
  const refusedBeside = ({ kind }: OwnedObject): RefuseStep | undefined =>
    refused.find((step) => step.kind.part === kind.part);
  const oldWorkloads = stale.filter(({ kind }) => isWorkload(kind));
  const missingSuccessor = oldWorkloads.map(refusedBeside).find(Boolean);
  const existing = new Set(owned.map(titleOf));
  const outdatedWorkload = refused.find((it) => isWorkload(it.kind) && existing.has(titleOf(it)));

  function awaitedBy(each: OwnedObject): RefuseStep | undefined {
    if (!each.kind.isNeededToRun) return undefined;
    // A workload that could not be updated still runs with its old account, roles and settings.
    return missingSuccessor ?? (isWorkload(each.kind) ? undefined : outdatedWorkload);
  }

  function whyHeld(each: OwnedObject): HoldReason | undefined {
    if (use && isGuarded(each)) return { type: 'InUse', use };
    const awaited = refusedBeside(each) ?? awaitedBy(each);
    if (awaited) return { type: 'AwaitsRefused', title: titleOf(awaited) };
    if (each.kind.resource.kind !== 'PodDisruptionBudget') return undefined;
    // A budget may protect the pods of a workload that stays.
    return oldWorkloads
      .filter(({ object }) => object.metadata.namespace === each.object.metadata.namespace)
      .map(whyHeld)
      .find(Boolean);
  }

  return stale.map((each) => {
    const reason = whyHeld(each);
    const step = { ...each, isGuarded: isGuarded(each) };
    return reason ? { ...step, action: 'hold', reason } : { ...step, action: 'prune' };
  });
}
