import { unlessMalformed } from '../../base/errors.js';
import { indexBy } from '../../base/groups.js';
import { volumeSizeOf } from '../../claims/claim.js';
import type { PersistentVolume } from '../../kube/resources.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { someOf } from '../claim/finding.js';

// Several volumes may stand for one disk, as when a retained one is imported again.

/** The other volumes that stand for the same disk. */
export function twinsOf(volume: PersistentVolume, snapshot: StorageSnapshot): PersistentVolume[] {
  return (
    snapshot
      .index(sharedDisks)
      .get(diskOf(volume))
      ?.filter((it) => it !== volume) ?? []
  );
}

/** What giving up the volume would free: nothing if its disk is another's too, or counted there. */
export function freedBy(volume: PersistentVolume, snapshot: StorageSnapshot): number {
  const countsInstead = (twin: PersistentVolume): boolean =>
    isBound(twin) || (!isBound(volume) && twin.metadata.name < volume.metadata.name);
  if (twinsOf(volume, snapshot).some(countsInstead)) return 0;
  return Number(unlessMalformed(() => volumeSizeOf(volume).bytes) ?? 0);
}

export function twinEvidence(volume: PersistentVolume, snapshot: StorageSnapshot): string[] {
  const names = twinsOf(volume, snapshot).map(({ metadata }) => metadata.name);
  return names.length > 0
    ? [`Its disk is also that of ${someOf(names)}, so its bytes count at most once.`]
    : [];
}

/** What its backend calls the disk, if that is known. */
export function handleOf({ spec = {} }: PersistentVolume): string | undefined {
  const { csi, nfs, awsElasticBlockStore, gcePersistentDisk, azureDisk } = spec;
  return (
    csi?.volumeHandle ??
    awsElasticBlockStore?.volumeID ??
    gcePersistentDisk?.pdName ??
    azureDisk?.diskURI ??
    (nfs && `${nfs.server}:${nfs.path}`)
  );
}

function isBound({ status }: PersistentVolume): boolean {
  return status?.phase === 'Bound';
}

function diskOf(volume: PersistentVolume): string {
  return `${volume.spec?.csi?.driver ?? ''} ${handleOf(volume) ?? volume.metadata.name}`;
}

function sharedDisks({ seen }: StorageSnapshot): Map<string, PersistentVolume[]> {
  const all = indexBy(seen.volumes.list(), (volume) => [diskOf(volume)]);
  return new Map([...all].filter(([, volumes]) => volumes.length > 1));
}
