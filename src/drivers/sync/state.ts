import type { KubeObject } from '../../kube/object.js';
import type { ManagementState } from '../library/operator-types.js';
import type { Owner } from './ownership.js';

/** With the value `true` on a driver's resource, what is due for removal goes though in use. */
export const FORCE_REMOVAL = 'stowage.dev/force-removal';

/** On a driver's resource: `true` lets an adoption drop settings, and `false` makes it wait. */
export const ACCEPT_LOSSES = 'stowage.dev/accept-losses';

/** What the owner's resource asks for. Both states default to `Managed`. */
export interface SyncState {
  readonly owner: Owner;
  readonly managementState?: ManagementState | undefined;
  readonly storageClassState?: ManagementState | undefined;
  /** Take over what no controller and no other existing driver resource owns. */
  readonly adopt?: boolean | undefined;
  /** Adopt although settings are lost. Default: as the driver's `AdoptionRules` say. */
  readonly acceptsLosses?: boolean | undefined;
  /** Delete what is due although the driver is in use. */
  readonly isForced?: boolean | undefined;
  /** Objects that the owner made, which stay its own if their labels are removed. */
  readonly knownUids?: readonly string[] | undefined;
}

export function acceptsLosses({ metadata }: KubeObject): boolean | undefined {
  const value = metadata.annotations?.[ACCEPT_LOSSES];
  return value === undefined ? undefined : value === 'true';
}

export function isForced({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[FORCE_REMOVAL] === 'true';
}
