import { indexBy } from '../../base/groups.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { StorageSnapshot } from '../chain/snapshot.js';

/** The claims that were or are being cloned from this one. */
export function clonesOf(
  claim: PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): readonly PersistentVolumeClaim[] {
  return snapshot.index(clonesBySource).get(keyOf(claim)) ?? [];
}

/** The claim that a claim or a template is cloned from. Only a claim has both fields filled in. */
export function cloneSourceOf(
  spec: PersistentVolumeClaim['spec'],
): { readonly name: string; readonly namespace?: string | undefined } | undefined {
  const source = spec?.dataSourceRef ?? spec?.dataSource;
  return source?.kind === 'PersistentVolumeClaim' ? source : undefined;
}

function clonesBySource({ seen }: StorageSnapshot): Map<string, PersistentVolumeClaim[]> {
  return indexBy(seen.claims.list(), ({ metadata, spec }) => {
    const source = cloneSourceOf(spec);
    return source ? [keyOf({ namespace: metadata.namespace, ...source })] : [];
  });
}
