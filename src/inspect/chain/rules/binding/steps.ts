import type { KubeObject } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { step, type Step } from '../../../claim/finding.js';

/** kubectl on one object, in its namespace if it has one. */
export function objectStep(
  why: string,
  [verb, word]: readonly [verb: string, word: string],
  { metadata: { name, namespace } }: KubeObject,
  ...rest: string[]
): Step {
  return step(why, 'kubectl', verb, word, name, ...rest, ...(namespace ? ['-n', namespace] : []));
}

export function patchStep(why: string, word: string, object: KubeObject, spec: object): Step {
  return objectStep(why, ['patch', word], object, '--type=merge', '-p', JSON.stringify({ spec }));
}

export function eventsStep(word: string, object: KubeObject): Step {
  return objectStep('Read its Events', ['describe', word], object);
}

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
