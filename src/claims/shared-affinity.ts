import type { VolumeNodeAffinity } from 'kubernetes-types/core/v1.js';
import { deepFreeze } from '../base/json.js';

const known = new Map<string, WeakRef<VolumeNodeAffinity>>();
const forgetting = new FinalizationRegistry<string>((text) => {
  if (!known.get(text)?.deref()) known.delete(text);
});

/**
 * One frozen copy for all equal affinities. A cluster has far fewer places than volumes, and a cache
 * by itself shares only between neighbours, which are seldom in the same place.
 */
export function sharedAffinity(
  affinity: VolumeNodeAffinity | undefined,
): VolumeNodeAffinity | undefined {
  if (!affinity) return undefined;
  const text = JSON.stringify(affinity);
  const shared = known.get(text)?.deref();
  if (shared) return shared;
  known.set(text, new WeakRef(affinity));
  forgetting.register(affinity, text);
  return deepFreeze(affinity);
}
