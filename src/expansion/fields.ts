import { sizeOf, type Size } from '../claims/claim.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';

/** On a claim: its last expansion needed no node work, so kubelet may skip it on every node. */
export const NODE_EXPANSION_NOT_REQUIRED = 'volume.kubernetes.io/node-expansion-not-required';

/** On a claim: the user wants a failed resize tried again now. The resizer removes it as it does. */
export const RETRY_RESIZE = 'stowage.dev/retry-resize';

/** On a volume: its claim's capacity from before a node step that is still owed. */
export const PRE_RESIZE_CAPACITY = 'volume.alpha.kubernetes.io/pre-resize-capacity';

/**
 * A key of a claim's `status.allocatedResources`, present only while a lowered target is under way:
 * the largest size that was asked for before it. Unlike an annotation, users cannot remove it.
 */
export const ABANDONED_STORAGE = 'stowage.dev/abandoned-storage';

/** The largest target given up during this resize, or zero. The backend may have reached it. */
export function abandonedOf(claim: PersistentVolumeClaim): Size {
  return sizeOf(claim.status?.allocatedResources?.[ABANDONED_STORAGE] ?? '0');
}

/** What tells one wish for a retry from the next, if there is one. */
export function retryWishOf(claim: PersistentVolumeClaim): string | undefined {
  return claim.metadata.annotations?.[RETRY_RESIZE];
}

/** Whether the claim and the volume name each other. A reused name does not count. */
export function areBound(claim: PersistentVolumeClaim, volume: PersistentVolume): boolean {
  const claimRef = volume.spec?.claimRef;
  return (
    claim.spec?.volumeName === volume.metadata.name &&
    claimRef?.uid === claim.metadata.uid &&
    claimRef?.namespace === claim.metadata.namespace
  );
}
