import type * as kinds from '../../../../kube/resources.js';
import type { Step } from '../../../claim/finding.js';
import { patchStep } from '../steps.js';

export function isDeletedWithClaim({ spec }: kinds.PersistentVolume): boolean {
  return (spec?.persistentVolumeReclaimPolicy ?? 'Retain') !== 'Retain';
}

/** Comes before any step that would let the volume's data go. */
export function retainSteps(volume: kinds.PersistentVolume | undefined): Step[] {
  if (!volume || !isDeletedWithClaim(volume)) return [];
  const why = 'To keep the data, first set the volume’s reclaim policy to Retain';
  return [patchStep(why, 'pv', volume, { persistentVolumeReclaimPolicy: 'Retain' })];
}

/** What becomes of the data once the claim has gone, as the end of a sentence. */
export function fateOfData(volume: kinds.PersistentVolume | undefined): string {
  if (!volume) return 'its data too if its volume’s reclaim policy is Delete';
  return isDeletedWithClaim(volume)
    ? 'its data too unless the reclaim policy is Retain by then'
    : 'its data stays in the storage backend';
}
