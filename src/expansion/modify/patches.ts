import { hasCondition } from '../../claims/claim.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import { guard, type GuardedPatch } from '../patches.js';
import type { VolumePluginError } from '../plugin.js';
import { classFieldsOf, MODIFY_ERROR, MODIFYING } from './fields.js';
import { hasAttemptFailed } from './phase.js';

// Conditions merge by type, so these patches leave those of expansion alone.

/** Says that the claim waits for a class it can use. The target stays as it is. */
export function pendingPatch(claim: PersistentVolumeClaim): GuardedPatch {
  return { metadata: guard(claim), status: { modifyVolumeStatus: { status: 'Pending' } } };
}

/** Records, before the call, the class that the backend may take on. */
export function markPatch(claim: PersistentVolumeClaim, target: string, now: string): GuardedPatch {
  const message = `Changing the volume to VolumeAttributesClass "${target}".`;
  return {
    metadata: guard(claim),
    status: {
      modifyVolumeStatus: { status: 'InProgress', targetVolumeAttributesClassName: target },
      conditions: [{ ...condition(claim, MODIFYING, now), message }],
    },
  };
}

/** Shows a failure on the claim. Undefined if there is nothing new to say. */
export function failurePatch(
  claim: PersistentVolumeClaim,
  { kind, message, reason = 'Unknown' }: VolumePluginError,
  now: string,
): GuardedPatch | undefined {
  const state = kind === 'infeasible' ? 'Infeasible' : 'InProgress';
  const shown = claim.status?.conditions?.find(({ type }) => type === MODIFY_ERROR);
  const isShown = shown?.reason === reason && (shown.message ?? '') === message;
  if (isShown && hasAttemptFailed(claim) && classFieldsOf(claim).state === state) return undefined;
  return {
    metadata: guard(claim),
    status: {
      modifyVolumeStatus: { status: state },
      conditions: [{ ...condition(claim, MODIFY_ERROR, now), reason, message }],
    },
  };
}

/** Records the confirmed class on the volume. Undefined if the volume says so already. */
export function volumePatch(volume: PersistentVolume, target: string): GuardedPatch | undefined {
  if (volume.spec?.volumeAttributesClassName === target) return undefined;
  return { metadata: guard(volume), spec: { volumeAttributesClassName: target } };
}

/** Ends a change that the driver confirmed. */
export function finishPatch(claim: PersistentVolumeClaim, target: string): GuardedPatch {
  return {
    metadata: guard(claim),
    status: {
      currentVolumeAttributesClassName: target,
      modifyVolumeStatus: null,
      ...without(claim, [MODIFYING, MODIFY_ERROR]),
    },
  };
}

/** Ends a change that is no longer asked for. Its state and its error stay, as a record. */
export function cancelPatch(claim: PersistentVolumeClaim): GuardedPatch {
  return { metadata: guard(claim), status: without(claim, [MODIFYING]) };
}

function condition(claim: PersistentVolumeClaim, type: string, now: string): object {
  const since = claim.status?.conditions?.find((old) => old.type === type)?.lastTransitionTime;
  return { type, status: 'True', lastProbeTime: now, lastTransitionTime: since ?? now };
}

function without(claim: PersistentVolumeClaim, types: readonly string[]): object {
  const conditions = types
    .filter((type) => hasCondition(claim, type))
    .map((type) => ({ type, $patch: 'delete' }));
  return conditions.length > 0 ? { conditions } : {};
}
