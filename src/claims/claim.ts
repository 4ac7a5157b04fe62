import type { PersistentVolumeClaimCondition } from 'kubernetes-types/core/v1.js';
import { parseQuantity } from '../kube/quantity.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';

/** Tells a provisioner the node that must be able to reach a claim's volume. */
export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

// What Kubernetes' own fields say about a claim and its volume.

/** The controller manager sets it on a migrated volume's claim, once that asks for more. */
export const RESIZER_ANNOTATION = 'volume.kubernetes.io/storage-resizer';

/** The condition types that belong to expansion. */
export const EXPANSION_CONDITIONS: readonly string[] = [
  'Resizing',
  'FileSystemResizePending',
  'ControllerResizeError',
  'NodeResizeError',
];

/** A size, with the spelling that people see in `kubectl get`. */
export interface Size {
  readonly bytes: bigint;
  readonly text: string;
}

export function sizeOf(text: string): Size {
  return { bytes: parseQuantity(text), text };
}

/** What the user wants. */
export function requestOf(claim: PersistentVolumeClaim): Size {
  return sizeOf(claim.spec?.resources?.requests?.storage ?? '0');
}

/** What a workload can use. */
export function capacityOf(claim: PersistentVolumeClaim): Size {
  return sizeOf(claim.status?.capacity?.storage ?? '0');
}

/** The target of the current or latest attempt. Quota charges it if it exceeds the request. */
export function allocatedOf(claim: PersistentVolumeClaim): Size | undefined {
  const text = claim.status?.allocatedResources?.storage;
  return text === undefined ? undefined : sizeOf(text);
}

export function classNameOf({
  metadata,
  spec,
}: PersistentVolumeClaim | PersistentVolume): string | undefined {
  return (
    metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName
  );
}

export function conditionOf(
  { status }: PersistentVolumeClaim,
  type: string,
): PersistentVolumeClaimCondition | undefined {
  return status?.conditions?.find((it) => it.type === type && it.status !== 'False');
}

export function hasCondition(claim: PersistentVolumeClaim, type: string): boolean {
  return conditionOf(claim, type) !== undefined;
}

/** Whose turn it is; undefined at rest, and always before Kubernetes 1.32. */
export function stateOf(claim: PersistentVolumeClaim): string | undefined {
  return claim.status?.allocatedResourceStatuses?.storage;
}

/** What the driver last reported. */
export function volumeSizeOf(volume: PersistentVolume): Size {
  return sizeOf(volume.spec?.capacity?.storage ?? '0');
}

/** When the oldest of the claim's expansion conditions began, in milliseconds since 1970. */
export function resizeStartOf(claim: PersistentVolumeClaim): number | undefined {
  const times = (claim.status?.conditions ?? [])
    .filter(({ type }) => EXPANSION_CONDITIONS.includes(type))
    .map(({ lastTransitionTime }) => Date.parse(lastTransitionTime ?? ''))
    .filter(Number.isFinite);
  return times.length > 0 ? Math.min(...times) : undefined;
}
