import { indexBy } from '../../../../base/groups.js';
import type * as kinds from '../../../../kube/resources.js';
import { csiDriverOf } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';

// What the attach-detach controller goes by.

type Volume = kinds.PersistentVolume;

/** Kubelet waits this long for a pod's volumes before it first complains. */
export const ORDINARY_WAIT_MS = 120_000;

/** The volume's own modes decide this, not its claim's. */
export function isForOneNode({ spec }: Pick<Volume, 'spec'>): boolean {
  const modes = spec?.accessModes ?? [];
  return modes.length > 0 && !modes.includes('ReadWriteMany') && !modes.includes('ReadOnlyMany');
}

/** `undefined` if that is not known. A CSI driver needs attachments unless its CSIDriver says otherwise. */
export function needsAttachment(volume: Volume, { seen }: StorageSnapshot): boolean | undefined {
  const name = csiDriverOf(volume);
  if (name === undefined) return false;
  const driver = seen.csiDrivers.get(name);
  if (driver) return driver.spec.attachRequired !== false;
  return volume.spec?.csi && seen.csiDrivers.covers() ? true : undefined;
}

/** As a Node's `volumesInUse` spells it. Two PersistentVolumes with one handle are one disk. */
export function diskNameOf({ metadata, spec }: Volume): string {
  return spec?.csi
    ? `kubernetes.io/csi/${spec.csi.driver}^${spec.csi.volumeHandle}`
    : metadata.name;
}

export function attachmentsOfDisk(
  volume: Volume,
  snapshot: StorageSnapshot,
): readonly kinds.VolumeAttachment[] {
  return snapshot.index(byDisk).get(diskNameOf(volume)) ?? [];
}

export function attachmentAt(
  nodeName: string | undefined,
  volume: Volume,
  snapshot: StorageSnapshot,
): kinds.VolumeAttachment | undefined {
  return attachmentsOfDisk(volume, snapshot).find(({ spec }) => spec.nodeName === nodeName);
}

function byDisk({ seen }: StorageSnapshot): Map<string, kinds.VolumeAttachment[]> {
  return indexBy(seen.attachments.list(), ({ spec }) => {
    const volume = seen.volumes.get(spec.source.persistentVolumeName);
    return volume ? [diskNameOf(volume)] : [];
  });
}
