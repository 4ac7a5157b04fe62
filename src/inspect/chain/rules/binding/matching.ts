import { unlessMalformed } from '../../../../base/errors.js';
import { indexBy } from '../../../../base/groups.js';
import { classNameOf, requestOf, volumeSizeOf } from '../../../../claims/claim.js';
import { readableSize } from '../../../../claims/readable-size.js';
import { keyOf } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { matchesSelector } from '../../../../kube/selectors.js';
import type { StorageSnapshot } from '../../snapshot.js';

// Which existing volumes the controller manager would bind to a claim.

type Claim = kinds.PersistentVolumeClaim;
type Volume = kinds.PersistentVolume;

/** Whether the volume's `claimRef` means this claim, and not an earlier one of its name. */
export function refersTo({ spec }: Volume, claim: Claim): boolean {
  const uid = spec?.claimRef?.uid;
  return claimKeyOf({ spec }) === keyOf(claim) && (!uid || uid === claim.metadata.uid);
}

export function claimKeyOf({ spec }: Pick<Volume, 'spec'>): string | undefined {
  const { namespace, name } = spec?.claimRef ?? {};
  return name && keyOf({ namespace, name });
}

/** Why the volume does not do for the claim, each as a clause. The class of a reserved one is free. */
export function mismatchesOf(volume: Volume, claim: Claim): string[] {
  const [has, wants] = [volume.spec ?? {}, claim.spec ?? {}];
  const differs = (what: string, own = '', wanted = ''): string | false =>
    own !== wanted && `its ${what} is ${own || 'none'} and the claim’s is ${wanted || 'none'}`;
  const lacking = (wants.accessModes ?? []).filter((it) => !has.accessModes?.includes(it));
  const tooSmall = unlessMalformed(() => {
    const [size, request] = [volumeSizeOf(volume), requestOf(claim)];
    const text = `it has ${readableSize(size)} and the claim asks for ${readableSize(request)}`;
    return size.bytes < request.bytes && text;
  });
  return [
    volume.metadata.deletionTimestamp && 'it is being deleted',
    tooSmall,
    !refersTo(volume, claim) && differs('class', classNameOf(volume), classNameOf(claim)),
    lacking.length > 0 && `it does not offer ${lacking.join(' or ')}`,
    differs('volume mode', has.volumeMode ?? 'Filesystem', wants.volumeMode ?? 'Filesystem'),
    differs('attributes class', has.volumeAttributesClassName, wants.volumeAttributesClassName),
  ].filter((it) => typeof it === 'string');
}

/** The volumes whose `claimRef` has the claim's name, with any UID. */
export function volumesNaming(claim: Claim, snapshot: StorageSnapshot): readonly Volume[] {
  return snapshot.index(volumesByClaim).get(keyOf(claim)) ?? [];
}

/** The volumes of the claim's class that no claim has reserved. */
export function freeVolumesOf(claim: Claim, snapshot: StorageSnapshot): readonly Volume[] {
  return snapshot.index(freeVolumes).get(classNameOf(claim) ?? '') ?? [];
}

/** Why a free volume does not do. Only here does the claim's selector count. */
export function objectionsTo(volume: Volume, claim: Claim): string[] {
  const isSelected = unlessMalformed(() =>
    matchesSelector(claim.spec?.selector ?? {}, volume.metadata.labels),
  );
  return isSelected ? mismatchesOf(volume, claim) : ['the claim’s selector leaves it out'];
}

export function freeMatchOf(claim: Claim, snapshot: StorageSnapshot): Volume | undefined {
  // Thousands of claims may wait, but they are alike, or each selects its volume by a label.
  const [label] = Object.entries(claim.spec?.selector?.matchLabels ?? {});
  const group = [classNameOf(claim) ?? '', ...(label ?? [])].join(' ');
  const candidates = snapshot.index(freeVolumes).get(group);
  if (!candidates) return undefined;
  const matches = snapshot.index(knownMatches);
  const key = JSON.stringify([group, claim.spec]);
  if (!matches.has(key)) {
    matches.set(
      key,
      candidates.find((it) => objectionsTo(it, claim).length === 0),
    );
  }
  return matches.get(key);
}

function volumesByClaim({ seen }: StorageSnapshot): Map<string | undefined, Volume[]> {
  return indexBy(seen.volumes.list(), (volume) => [claimKeyOf(volume)]);
}

/** Under the class, and under the class with each label. */
function freeVolumes({ seen }: StorageSnapshot): Map<string, Volume[]> {
  return indexBy(seen.volumes.list(), (volume) => {
    if (volume.spec?.claimRef) return [];
    const labels = Object.entries(volume.metadata.labels ?? {});
    return [[], ...labels].map((label) => [classNameOf(volume) ?? '', ...label].join(' '));
  });
}

function knownMatches(): Map<string, Volume | undefined> {
  return new Map();
}
