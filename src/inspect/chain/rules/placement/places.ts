import type { NodeSelector } from 'kubernetes-types/core/v1.js';
import { classNameOf } from '../../../../claims/claim.js';
import { currentKeyOf, selectorOfClass, selectorsOfVolume } from '../../../../claims/topology.js';
import type * as kinds from '../../../../kube/resources.js';
import { someOf } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';

/** Where a claim's volume is or, before it is made, may be. */
export interface Place {
  readonly claimName: string;
  readonly source: { readonly kind: 'PersistentVolume' | 'StorageClass'; readonly name: string };
  readonly selector: NodeSelector;
}

/** A node must be in all of them. */
export function placesOf(claim: kinds.PersistentVolumeClaim, snapshot: StorageSnapshot): Place[] {
  const claimName = claim.metadata.name;
  const volume = snapshot.volumeOf(claim);
  if (volume) {
    const source = { kind: 'PersistentVolume', name: volume.metadata.name } as const;
    return selectorsOfVolume(volume).map((selector) => ({ claimName, source, selector }));
  }
  const storageClass = snapshot.seen.classes.get(classNameOf(claim));
  const selector = storageClass && selectorOfClass(storageClass);
  if (claim.spec?.volumeName || !selector) return [];
  const source = { kind: 'StorageClass', name: storageClass.metadata.name } as const;
  return [{ claimName, source, selector }];
}

/** The values that a place allows for each label that it lists values of. */
export function valuesOf({ selector }: Place): Map<string, string[]> {
  const values = new Map<string, string[]>();
  for (const { matchExpressions = [], matchFields = [] } of selector.nodeSelectorTerms) {
    for (const it of [...matchExpressions, ...matchFields]) {
      if (it.operator !== 'In') continue;
      const key = currentKeyOf(it);
      values.set(key, [...new Set([...(values.get(key) ?? []), ...(it.values ?? [])])]);
    }
  }
  return values;
}

/** Such as `in the zone eu-1a`. */
export function whereIs(place: Place): string {
  const values = [...valuesOf(place)];
  const wordings = [
    [/(hostname|node|^metadata\.name)$/i, 'on the node'],
    [/zone$/i, 'in the zone'],
    [/region$/i, 'in the region'],
  ] as const;
  for (const [pattern, words] of wordings) {
    const names = values.find(([key]) => pattern.test(key))?.[1];
    if (names) return `${words}${names.length > 1 ? 's' : ''} ${someOf(names)}`;
  }
  const labels = values.map(([key, names]) => `${key}=${someOf(names)}`);
  return `on nodes with ${labels.join(' and ') || 'certain labels'}`;
}

/** A clause that says what ties the claim to its place. */
export function tieOf(place: Place): string {
  const { source, claimName } = place;
  return source.kind === 'StorageClass'
    ? `the class ${source.name} makes the volume of the claim ${claimName} only ${whereIs(place)}`
    : `the volume of the claim ${claimName} is ${whereIs(place)}`;
}
