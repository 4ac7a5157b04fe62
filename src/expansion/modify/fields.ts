import { unlessEmpty } from '../../base/text.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';

export const MODIFYING = 'ModifyingVolume';
export const MODIFY_ERROR = 'ModifyVolumeError';

/** What a claim says about its VolumeAttributesClass. */
export interface ClassFields {
  /** What the user asks for. */
  readonly wanted: string | undefined;
  /** What the driver last confirmed. */
  readonly current: string | undefined;
  /** The class of the current or latest attempt. */
  readonly target: string | undefined;
  /** `Pending`, `InProgress` or `Infeasible`; undefined at rest. */
  readonly state: string | undefined;
}

export function classFieldsOf({ spec, status }: PersistentVolumeClaim): ClassFields {
  return {
    wanted: unlessEmpty(spec?.volumeAttributesClassName),
    current: unlessEmpty(status?.currentVolumeAttributesClassName),
    target: unlessEmpty(status?.modifyVolumeStatus?.targetVolumeAttributesClassName),
    state: unlessEmpty(status?.modifyVolumeStatus?.status),
  };
}

/** Whether the claim is bound, and asks for another class or has a change that did not finish. */
export function isChangingClass(claim: PersistentVolumeClaim): boolean {
  if (claim.status?.phase !== 'Bound') return false;
  const { wanted, current, state } = classFieldsOf(claim);
  return state !== undefined || (wanted !== undefined && wanted !== current);
}
