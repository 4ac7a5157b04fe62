import type * as kinds from '../../../../kube/resources.js';
import { PROVISIONED_BY } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { PodVolume } from './pod-volumes.js';

/** Why kubelet does not give a volume to the pod's `fsGroup`, as a clause. `undefined` if it does. */
export function whyFsGroupIsSkipped(
  { volume, driver }: PodVolume,
  { seen }: StorageSnapshot,
): string | undefined {
  const { csi, nfs, hostPath, accessModes = [] } = volume?.spec ?? {};
  if (nfs ?? hostPath) return `kubelet does not apply it to ${nfs ? 'NFS' : 'hostPath'} volumes`;
  if (!driver || !seen.csiDrivers.covers()) return undefined;
  const policy = seen.csiDrivers.get(driver)?.spec.fsGroupPolicy ?? 'ReadWriteOnceWithFSType';
  const opening = `the fsGroupPolicy of ${driver} is ${policy}`;
  if (policy === 'None') return opening;
  if (policy === 'File' || !csi) return undefined;
  if (!csi.fsType) return `${opening}, and the volume has no fsType`;
  const isSingle = accessModes.some((mode) => mode.startsWith('ReadWriteOnce'));
  return isSingle ? undefined : `${opening}, and the volume is not ReadWriteOnce`;
}

/** The volumes in which kubelet changes the group of every file, each time that the pod starts. */
export function volumesWalked(
  pod: kinds.Pod,
  volumes: readonly PodVolume[],
  snapshot: StorageSnapshot,
): PodVolume[] {
  const { fsGroup, fsGroupChangePolicy } = pod.spec?.securityContext ?? {};
  if (fsGroup === undefined || fsGroupChangePolicy === 'OnRootMismatch') return [];
  const podAgeMs = snapshot.ageMs(pod.metadata.creationTimestamp);
  return volumes.filter((it) => {
    const { claim, volume, isReadOnly } = it;
    if (!volume || isReadOnly || volume.spec?.volumeMode === 'Block') return false;
    // One that was provisioned for this pod, from nothing, has no files yet.
    const isEmpty =
      volume.metadata.annotations?.[PROVISIONED_BY] !== undefined &&
      !claim?.spec?.dataSourceRef &&
      snapshot.ageMs(volume.metadata.creationTimestamp) <= podAgeMs;
    return !isEmpty && whyFsGroupIsSkipped(it, snapshot) === undefined;
  });
}
