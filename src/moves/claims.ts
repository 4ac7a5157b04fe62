import type { PersistentVolumeClaimSpec } from 'kubernetes-types/core/v1.js';
import { classNameOf, SELECTED_NODE } from '../claims/claim.js';
import { COPY_OF, MOVE } from '../claims/moving.js';
import type { ObjectMeta } from '../kube/object.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { MoveVolume, VolumeMove } from './kind.js';
import { spareClaimNameOf, type Side } from './names.js';

/** What Kubernetes, the resizer and growth have noted about one volume, and which is false of another. */
const OF_THE_VOLUME =
  /^((pv|volume(\.alpha|\.beta)?)\.kubernetes\.io\/|stowage\.dev\/(growth(-blocked(-uid)?)?|owner-size|reservation-ended|retry-resize)$|resize\.topolvm\.io\/pre_capacity_bytes$)/;

/** It has none of the claim's labels or owners, or an operator or Argo CD might adopt or prune it. */
export function spareMetadataOf(move: VolumeMove, side: Side): ObjectMeta {
  return {
    name: spareClaimNameOf(move, side),
    namespace: move.metadata.namespace ?? '',
    annotations: { [MOVE]: move.metadata.name, [COPY_OF]: move.spec.claimName },
  };
}

/** The claim that the data is copied to. */
export function targetClaimOf(
  move: VolumeMove,
  claim: PersistentVolumeClaim,
  { storageClassName, size, volumeAttributesClassName, selectedNode }: MoveVolume,
): PersistentVolumeClaim {
  const metadata = spareMetadataOf(move, 'target');
  const { accessModes = [], resources } = claim.spec ?? {};
  const placement: Record<string, string> = selectedNode ? { [SELECTED_NODE]: selectedNode } : {};
  return {
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...placement } },
    spec: {
      accessModes,
      storageClassName,
      resources: { ...resources, requests: { storage: size } },
      ...(volumeAttributesClassName && { volumeAttributesClassName }),
    },
  };
}

/** What the workload's claim keeps, whichever volume it is on. */
export function lastingMetadataOf(
  move: VolumeMove,
  { metadata }: PersistentVolumeClaim,
): ObjectMeta {
  const { name, namespace = '', labels, ownerReferences, annotations = {} } = metadata;
  const kept = Object.entries(annotations).filter(([key]) => !OF_THE_VOLUME.test(key));
  return {
    name,
    namespace,
    ...(labels && { labels }),
    ...(ownerReferences && { ownerReferences }),
    annotations: { ...Object.fromEntries(kept), [MOVE]: move.metadata.name },
  };
}

/** Binds another claim to this claim's volume, at the same charge to a quota. */
export function bindingSpecOf(claim: PersistentVolumeClaim): PersistentVolumeClaimSpec {
  const { accessModes, resources, volumeMode, volumeName, volumeAttributesClassName } =
    claim.spec ?? {};
  return {
    // Left out, it would become the cluster's default class.
    storageClassName: classNameOf(claim) ?? '',
    ...(accessModes && { accessModes }),
    ...(resources && { resources }),
    ...(volumeMode && { volumeMode }),
    ...(volumeName && { volumeName }),
    ...(volumeAttributesClassName && { volumeAttributesClassName }),
  };
}

/** Those that the move could not wait out. Kubernetes' own goes with the last pod. */
export function foreignFinalizersOf({ metadata }: PersistentVolumeClaim): string[] {
  return (metadata.finalizers ?? []).filter((it) => it !== 'kubernetes.io/pvc-protection');
}
