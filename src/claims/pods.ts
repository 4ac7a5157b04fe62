import type { Volume } from 'kubernetes-types/core/v1.js';
import type { Pod } from '../kube/resources.js';

export function hasEnded({ status }: Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function isReady({ status }: Pod): boolean {
  return status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True') ?? false;
}

/** A pod that waits to be scheduled holds no volume. */
export function isOnNode({ spec }: Pod): boolean {
  return Boolean(spec?.nodeName);
}

/** The claim behind one of a pod's volumes, if any. An ephemeral volume's is named after both. */
export function claimNameOf({ metadata }: Pod, volume: Volume): string | undefined {
  return volume.ephemeral
    ? `${metadata.name}-${volume.name}`
    : volume.persistentVolumeClaim?.claimName;
}

/** The names of the claims that a pod holds. One that has ended holds none. */
export function claimsUsedBy(pod: Pod): string[] {
  if (hasEnded(pod)) return [];
  return (pod.spec?.volumes ?? []).flatMap((volume) => claimNameOf(pod, volume) ?? []);
}
