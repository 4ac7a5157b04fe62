import { staged } from '../../drivers/rollout/marks.js';
import { settingsOf } from '../../drivers/rollout/settings.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { configMaps, csiDrivers } from '../../kube/resources.js';
import { whyDefaultsAreUnknown, type DisabledFeature } from '../optional-kinds.js';
import { CLAIM_ANNOTATION, claimOf } from '../render/csi-driver.js';
import type { Slot } from '../render/driver.js';
import type { Trouble } from './notes.js';
import { isOwnedBy, isWorkload, planSlot, titleOf, type DriverStep } from './plan-slot.js';
import { rolloutSpecOf } from './rollout.js';
import { Takeover, type TakeoverFacts } from './takeover.js';

/** Who has the CSIDriver of a Driver's name. An abandoned one names a Driver that is gone. */
export type Claim =
  | { readonly is: 'free' | 'ours' | 'unnamed' }
  | { readonly is: 'taken' | 'abandoned' | 'unwatched'; readonly claimant: ObjectRef };

/** All that the plan for one Driver depends on. */
export interface DriverState extends TakeoverFacts {
  readonly disabled: readonly DisabledFeature[];
  readonly missingImageSets: readonly ObjectRef[];
  readonly claim: Claim;
  /** The error of each slot whose read or dry run failed. */
  readonly failures: ReadonlyMap<Slot, unknown>;
}

export interface CephDriverPlan {
  /** Why the Driver is not served at all. While there is one, there are no steps. */
  readonly obstacles: readonly Trouble[];
  readonly steps: readonly DriverStep[];
  /** Where the objects stay other than Stowage renders them, in whole sentences. */
  readonly held: readonly string[];
}

/** What to do about a Driver's objects. Pure: the operator carries it out, and `diff` prints it. */
export function planCephDriver(state: DriverState): CephDriverPlan {
  const obstacles = obstaclesOf(state);
  if (obstacles.length > 0) return { obstacles, steps: [], held: [] };

  const takeover = new Takeover(state);
  const steps: DriverStep[] = [];
  const held: string[] = [];
  const isStaged = settingsOf(rolloutSpecOf(state.driver).spec) !== undefined;
  for (const [slot, error] of state.failures) steps.push({ action: 'fail', slot, error });
  for (const [slot, live] of state.live) {
    if (state.failures.has(slot)) continue;
    if (live && slot.resource === csiDrivers && state.claim.is === 'abandoned') {
      steps.push({ action: 'claim', slot, live });
    }
    const step = planSlot(slot, live, state.driver);
    if (step?.action === 'apply') {
      const kept = takeover.keep(slot, step.desired);
      held.push(...kept.held);
      if (kept.desired)
        steps.push({ ...step, desired: isStaged ? staged(kept.desired) : kept.desired });
    } else if (step) {
      steps.push(step);
    }
  }

  const remaining = objectsAfter(state, steps);
  const isStillNeeded = ({ action, slot }: DriverStep): boolean =>
    action === 'prune' && isMounted(slot, remaining);
  return { obstacles, steps: steps.filter((it) => !isStillNeeded(it)), held };
}

/** The JSON patches whose outcomes the plan needs in `defaulted`. A settled Driver has none. */
export function dryRunsFor(state: DriverState): { slot: Slot; patch: object[] }[] {
  if (obstaclesOf(state).length > 0) return [];
  const takeover = new Takeover(state);
  return [...state.live].flatMap(([slot, live]) => {
    const step = planSlot(slot, live, state.driver);
    const patch = step?.action === 'apply' ? takeover.dryRunPatch(slot, step.desired) : [];
    return patch.length > 0 ? { slot, patch } : [];
  });
}

/** The objects that the Driver's spec asks for, and whose kind is turned off. */
export function unwrittenAmong(
  slots: readonly Slot[],
  disabled: readonly DisabledFeature[],
): Trouble[] {
  return slots.flatMap((slot) => {
    const cause = slot.isAskedFor && disabled.find(({ kind }) => kind === slot.resource.kind);
    if (!cause) return [];
    return {
      reason: 'FeatureDisabled',
      message: `${titleOf(slot)} is not written. ${cause.message}`,
    };
  });
}

/** Whether the slot is a ConfigMap without which one of these workloads could start no pods. */
export function isMounted({ resource, ref }: Slot, objects: readonly KubeObject[]): boolean {
  const volumes = objects.filter(isWorkload).flatMap((it) => it.spec?.template.spec?.volumes ?? []);
  return resource === configMaps && volumes.some(({ configMap }) => configMap?.name === ref.name);
}

function obstaclesOf(state: DriverState): Trouble[] {
  const troubles = state.missingImageSets.map((ref) => ({
    reason: 'ImageSetMissing',
    message: `the image set ConfigMap ${keyOf(ref)} does not exist, so nothing is changed; create it, or remove imageSet`,
  }));
  const { mistake } = rolloutSpecOf(state.driver);
  if (mistake) troubles.push({ reason: 'InvalidSetting', message: mistake });
  const unknown = whyDefaultsAreUnknown(state.disabled);
  if (unknown) troubles.push({ reason: 'FeatureDisabled', message: unknown });
  const taken = troubles.length === 0 && whyNameIsTaken(state);
  return taken ? [{ reason: 'NameInUse', message: taken }] : troubles;
}

function whyNameIsTaken({ claim, driver: { metadata } }: DriverState): string | undefined {
  const title = `CSIDriver ${metadata.name}`;
  const handOver = `to hand it over, set its annotation ${CLAIM_ANNOTATION} to ${claimOf(metadata)}`;
  switch (claim.is) {
    case 'unnamed':
      return `${title} exists and names no Driver; ${handOver}`;
    case 'unwatched':
      return `${title} belongs to the Driver ${keyOf(claim.claimant)}, whose namespace is not watched; ${handOver}`;
    case 'taken':
      return `${title} belongs to the Driver ${keyOf(claim.claimant)}; delete one of the two, or give this one another prefix`;
    default:
      return undefined;
  }
}

/** The Driver's own objects once the steps have been carried out. */
function objectsAfter({ driver, live }: DriverState, steps: readonly DriverStep[]): KubeObject[] {
  const objects = new Map(live);
  for (const step of steps) {
    if (step.action === 'apply') objects.set(step.slot, step.desired);
    if (step.action === 'prune') objects.delete(step.slot);
  }
  return [...objects.values()].flatMap((it) => (it && isOwnedBy(it, driver) ? it : []));
}
