import {
  persistentVolumeClaims,
  persistentVolumes,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '../kube/resources.js';
import { trimClaim, trimVolume } from '../claims/trim.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';

/** The runtime's shared caches of all claims and all volumes. */
export interface Caches {
  readonly claims: Informer<PersistentVolumeClaim>;
  readonly volumes: Informer<PersistentVolume>;
}

export function cachesOf({ informers }: Runtime): Caches {
  return {
    claims: informers.get(persistentVolumeClaims, { trim: trimClaim }),
    volumes: informers.get(persistentVolumes, { trim: trimVolume }),
  };
}

/** The cached claim with the name that the volume is reserved for. Its UID may differ. */
export function claimNamedBy(
  { claims }: Caches,
  volume: PersistentVolume,
): PersistentVolumeClaim | undefined {
  const { name, namespace } = volume.spec?.claimRef ?? {};
  return name === undefined ? undefined : claims.get({ name, namespace });
}
