import type { KubeObject } from '../../kube/object.js';
import { isWorkload } from '../manifests/kinds.js';
import type { Loss } from './losses/loss.js';
import { describeOwner, isOwnedBy } from './ownership.js';
import type { Live } from './plan-sync.js';
import type { RefusalReason } from './reasons.js';
import type { SyncState } from './state.js';
import { isWrite, titleOf, type OwnedObject, type RefuseStep, type Step } from './steps.js';

/** How one kind of driver takes over an installation. */
export interface AdoptionRules {
  /** Whether it waits for the user, where the resource's annotation does not say. */
  readonly isGuarded?: boolean | undefined;
  /** Whether no other driver would have a workload of the same name. */
  readonly hasUniqueNames?: boolean | undefined;
  /** Leaves out the differences that are no settings, or that the user has asked for. */
  readonly filter?: ((losses: readonly Loss[], desired: KubeObject) => Loss[]) | undefined;
}

/** Until then, waiting costs nothing, since the driver runs as someone else installed it. */
export function hasWorkloads(owned: readonly OwnedObject[]): boolean {
  return owned.some(({ kind }) => isWorkload(kind));
}

export function isWaiting(step: Step): boolean {
  if (step.action === 'skip') return step.reason === 'AdoptionWaits';
  return step.action === 'refuse' && /^(WouldLose|RunsElsewhere)$/.test(step.reason.type);
}

/** The refusals that take the place of some of `steps`, by title. Pure. */
export function planWaits(
  steps: readonly Step[],
  { observed }: Live,
  state: SyncState,
  rules: AdoptionRules = {},
): Map<string, RefuseStep> {
  // Two drivers can have workloads of one name, but cannot share these.
  const isSameDriver =
    rules.hasUniqueNames === true ||
    steps.some((step) => {
      const live = observed.get(titleOf(step))?.object;
      const identifies = /^(CSIDriver|ClusterRoleBinding)$/.test(step.kind.resource.kind);
      return identifies && live && !isOwnedBy(live, state.owner, state.knownUids);
    });
  const refusals = (reasonOf: (step: Step) => RefusalReason | undefined): RefuseStep[] =>
    steps.filter(isWrite).flatMap((step) => {
      const { kind, object, document } = step;
      const reason = reasonOf(step);
      return reason ? { kind, object, document, action: 'refuse', reason } : [];
    });
  const copies = refusals((step) => {
    const copy = isSameDriver ? observed.get(titleOf(step))?.namesake : undefined;
    if (!copy) return undefined;
    const { namespace = '' } = copy.metadata;
    return { type: 'RunsElsewhere', namespace, owner: describeOwner(copy) };
  });
  const isGuarded = !(state.acceptsLosses ?? !rules.isGuarded);
  const lossy = refusals((step) =>
    isGuarded && isWrite(step) && step.losses?.length
      ? { type: 'WouldLose', losses: step.losses }
      : undefined,
  );
  // A workload that could not be read may have settings to lose, or a copy elsewhere.
  const unread = steps
    .filter((step) => step.action === 'refuse')
    .filter((step) => isGuarded && isWorkload(step.kind) && !observed.get(titleOf(step))?.resource);
  // What a copy elsewhere would lose is beside the point.
  const waits = [...unread, ...(copies.length > 0 ? copies : lossy)];
  return new Map(waits.map((step) => [titleOf(step), step]));
}
