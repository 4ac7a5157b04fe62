// A namespace's user may be able to write a move's status, but never a PersistentVolume. So all that
// decides a volume's fate is recorded on the volume.
import { isRecord, parseJson } from '../base/json.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import type { VolumeMove } from './kind.js';

/** A label, with the UID of the one move that may change the volume. */
export const MOVE_UID = 'stowage.dev/move-uid';
/** The reclaim policy that the volume had before the move set Retain. */
export const RECLAIM_POLICY = 'stowage.dev/reclaim-policy';
/** The claim that the volume gets at the switch, as JSON. */
export const NEXT_CLAIM = 'stowage.dev/next-claim';
/** The volumes that held this data before, separated by commas, the latest last. */
export const MOVED_FROM = 'stowage.dev/moved-from';

export function moveUidOf({ metadata }: PersistentVolume): string | undefined {
  return metadata.labels?.[MOVE_UID];
}

export function isMarkedBy(volume: PersistentVolume, { metadata }: VolumeMove): boolean {
  return metadata.uid !== undefined && moveUidOf(volume) === metadata.uid;
}

export function ownPolicyOf({ metadata, spec }: PersistentVolume): string {
  return metadata.annotations?.[RECLAIM_POLICY] ?? spec?.persistentVolumeReclaimPolicy ?? 'Retain';
}

export function nextClaimOf({ metadata }: PersistentVolume): PersistentVolumeClaim | undefined {
  const claim = parseJson(metadata.annotations?.[NEXT_CLAIM] ?? '');
  const isClaim = isRecord(claim) && isRecord(claim.metadata) && isRecord(claim.spec);
  return isClaim ? (claim as unknown as PersistentVolumeClaim) : undefined;
}

export function predecessorsOf({ metadata }: PersistentVolume): string[] {
  return metadata.annotations?.[MOVED_FROM]?.split(',') ?? [];
}

/** Both must say so: anyone can create a claim that names someone else's volume. */
export function areBound(claim: PersistentVolumeClaim, volume: PersistentVolume): boolean {
  return (
    claim.spec?.volumeName === volume.metadata.name &&
    volume.spec?.claimRef?.uid === claim.metadata.uid
  );
}
