import { classNameOf } from '../../claims/claim.js';
import { inTreeDrivers } from '../../claims/in-tree.js';
import type * as kinds from '../../kube/resources.js';
import type { StorageSnapshot } from './snapshot.js';

/** The controller manager sets it on a claim once a provisioner is to make its volume. */
export const PROVISIONER_ANNOTATION = 'volume.kubernetes.io/storage-provisioner';
/** A provisioner sets it on each volume that it makes. */
export const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

/** `undefined` for a volume that kubelet mounts itself, such as a local or an NFS one. */
export function csiDriverOf({ spec = {} }: kinds.PersistentVolume): string | undefined {
  return spec.csi?.driver ?? Object.entries(inTreeDrivers).find(([field]) => field in spec)?.[1];
}

/** Who is to make the volume of an unbound claim. */
export function provisionerOf(
  claim: kinds.PersistentVolumeClaim,
  { seen }: StorageSnapshot,
): string | undefined {
  return (
    claim.metadata.annotations?.[PROVISIONER_ANNOTATION] ??
    seen.classes.get(classNameOf(claim))?.provisioner
  );
}
