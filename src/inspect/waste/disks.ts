import { unlessMalformed } from '../../base/errors.js';
import { indexBy } from '../../base/groups.js';
import { volumeSizeOf } from '../../claims/claim.js';
import type { PersistentVolume } from '../../kube/resources.js';
import { csiDriverOf } from '../chain/driver-name.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { someOf, step, type Step } from '../claim/finding.js';

// Several volumes may stand for one disk, as when a retained one is imported again.

/** Their handles are paths that end in the disk's name, and an in-tree volume spells them otherwise. */
const NAMED_BY_LAST_PART = ['ebs.csi.aws.com', 'pd.csi.storage.gke.io'];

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

export function reclaimPolicyOf({ spec }: PersistentVolume): string {
  return spec?.persistentVolumeReclaimPolicy ?? 'Retain';
}

export function reclaimPolicyStep(
  why: string,
  { metadata }: PersistentVolume,
  policy: string,
): Step {
  const patch = JSON.stringify({ spec: { persistentVolumeReclaimPolicy: policy } });
  return step(why, 'kubectl', 'patch', 'pv', metadata.name, '-p', patch);
}

/** It takes the place of any deletion while reclaiming the volume would destroy another's disk. */
export function keepDiskStep(
  volume: PersistentVolume,
  snapshot: StorageSnapshot,
): Step | undefined {
  const names = twinsOf(volume, snapshot).map(({ metadata }) => metadata.name);
  const policy = reclaimPolicyOf(volume);
  if (names.length === 0 || policy === 'Retain') return undefined;
  const why = `Delete nothing yet: under the reclaim policy ${policy}, the data of ${someOf(names)} would go too. Change the policy to Retain, and look for waste again.`;
  return reclaimPolicyStep(why, volume, 'Retain');
}

/** What its backend calls the disk, if that is known. */
export function handleOf({ spec = {} }: PersistentVolume): string | undefined {
  const { csi, nfs, awsElasticBlockStore, gcePersistentDisk, azureDisk, local, hostPath } = spec;
  return (
    csi?.volumeHandle ??
    awsElasticBlockStore?.volumeID ??
    gcePersistentDisk?.pdName ??
    azureDisk?.diskURI ??
    (local ?? hostPath)?.path ??
    (nfs && `${nfs.server}:${nfs.path}`)
  );
}

function isBound({ status }: PersistentVolume): boolean {
  return status?.phase === 'Bound';
}

function diskOf(volume: PersistentVolume): string {
  const handle = handleOf(volume)?.replace(/\/+$/, '') ?? volume.metadata.name;
  const { local, hostPath, nodeAffinity } = volume.spec ?? {};
  if (local ?? hostPath) {
    const terms = nodeAffinity?.required?.nodeSelectorTerms ?? [];
    const needs = terms.flatMap((it) => [
      ...(it.matchExpressions ?? []),
      ...(it.matchFields ?? []),
    ]);
    return `${needs.flatMap(({ values = [] }) => values).join()}:${handle}`;
  }
  const driver = csiDriverOf(volume) ?? '';
  if (driver === 'disk.csi.azure.com') return handle.toLowerCase();
  return `${driver} ${NAMED_BY_LAST_PART.includes(driver) ? handle.replace(/.*\//, '') : handle}`;
}

function sharedDisks({ seen }: StorageSnapshot): Map<string, PersistentVolume[]> {
  const all = indexBy(seen.volumes.list(), (volume) => [diskOf(volume)]);
  return new Map([...all].filter(([, volumes]) => volumes.length > 1));
}
