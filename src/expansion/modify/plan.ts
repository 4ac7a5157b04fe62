import { hasCondition } from '../../claims/claim.js';
import type {
  PersistentVolume,
  PersistentVolumeClaim,
  VolumeAttributesClass,
} from '../../kube/resources.js';
import { areBound } from '../fields.js';
import { mayTakeEffect, type FailureKind } from '../plugin.js';
import { classFieldsOf, isChangingClass, MODIFYING } from './fields.js';

const KNOWN_STATES = [undefined, 'Pending', 'InProgress', 'Infeasible'];

/** All that a change of class depends on. */
export interface ModificationFacts {
  readonly claim: PersistentVolumeClaim;
  readonly volume: PersistentVolume;
  /** The driver that would make the call. */
  readonly driverName: string;
  readonly classNamed: (name: string) => VolumeAttributesClass | undefined;
  /** How this process's latest call for the claim failed. Unknown after a restart. */
  readonly lastFailure?: { readonly target: string; readonly kind: FailureKind } | undefined;
}

/** Call the driver for `target`. */
export interface ModifyPlan {
  readonly action: 'modify';
  readonly reason: 'ClassChanged' | 'Retry' | 'FinishingEarlierChange';
  readonly target: VolumeAttributesClass;
  /** Whether the claim must first record the target. */
  readonly mark: boolean;
}

/** The class cannot be used. `message` says why, and what to do. */
export interface WaitPlan {
  readonly action: 'wait';
  readonly reason: 'ClassMissing' | 'ClassOfAnotherDriver';
  readonly message: string;
  /** Whether the claim must become `Pending`. */
  readonly mark: boolean;
}

/** The next step for a claim, with its reason. */
export type ModificationPlan =
  | ModifyPlan
  | WaitPlan
  | { readonly action: 'cancel'; readonly reason: 'ClassCleared' }
  | {
      readonly action: 'none';
      readonly reason: 'NotBound' | 'NotCsi' | 'UpToDate' | 'UnknownState' | 'ClassCleared';
    };

/**
 * Decides the next step of a change of VolumeAttributesClass. It is pure. A target whose call may
 * still take effect is never given up, since it could land after the next one and undo it.
 */
export function planModification(facts: ModificationFacts): ModificationPlan {
  const { claim, volume, driverName } = facts;
  if (claim.status?.phase !== 'Bound' || !areBound(claim, volume)) {
    return { action: 'none', reason: 'NotBound' };
  }
  if (!volume.spec?.csi) return { action: 'none', reason: 'NotCsi' };
  if (!isChangingClass(claim)) return { action: 'none', reason: 'UpToDate' };
  const { wanted, target, state } = classFieldsOf(claim);
  // The API reserves new states, and asks controllers to leave those they do not know alone.
  if (!KNOWN_STATES.includes(state)) return { action: 'none', reason: 'UnknownState' };

  const pinned = pinnedTarget(facts);
  const name = pinned ?? wanted;
  const isShown = hasCondition(claim, MODIFYING);
  if (name === undefined) return { action: isShown ? 'cancel' : 'none', reason: 'ClassCleared' };

  const found = facts.classNamed(name);
  if (found?.driverName !== driverName) {
    return {
      action: 'wait',
      reason: found ? 'ClassOfAnotherDriver' : 'ClassMissing',
      message: describeWait(name, found, driverName, pinned !== undefined),
      // `Pending` would erase the only record that a call may be under way.
      mark: pinned === undefined && state !== 'Pending',
    };
  }

  const isRetry = name === target && state !== 'Pending';
  const mark = !isRetry || !isShown;
  if (name !== wanted) {
    return { action: 'modify', reason: 'FinishingEarlierChange', target: found, mark };
  }
  return { action: 'modify', reason: isRetry ? 'Retry' : 'ClassChanged', target: found, mark };
}

/** The recorded target, if it must be pursued whatever the claim asks for now. */
function pinnedTarget({ claim, lastFailure }: ModificationFacts): string | undefined {
  const { wanted, target, state } = classFieldsOf(claim);
  if (state === 'InProgress' && wanted === undefined) return target;
  const isKnown = lastFailure !== undefined && lastFailure.target === target;
  const isOpen = isKnown ? mayTakeEffect(lastFailure.kind) : state === 'InProgress';
  return isOpen ? target : undefined;
}

function describeWait(
  name: string,
  found: VolumeAttributesClass | undefined,
  driverName: string,
  isPinned: boolean,
): string {
  const problem = found
    ? `VolumeAttributesClass "${name}" is for the driver ${found.driverName}, but the volume belongs to ${driverName}.`
    : `VolumeAttributesClass "${name}" does not exist.`;
  if (isPinned) {
    return `${problem} A change to it has begun and must end before any other: create it again, with driverName ${driverName}.`;
  }
  return found
    ? `${problem} Set spec.volumeAttributesClassName to a class of ${driverName}.`
    : `${problem} Create it, or set spec.volumeAttributesClassName to another class.`;
}
