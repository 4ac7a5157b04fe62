import { LAST_APPLIED } from '../kube/object.js';
import type { PersistentVolume, PersistentVolumeClaim, Pod } from '../kube/resources.js';
import { sharedAffinity } from './shared-affinity.js';

// Informers share a cache only if they trim with the same function, so these serve every
// controller. A controller that needs another field adds it here.

/** Keeps a claim's identity, times, labels, annotations, classes, mode, volume, request and status. */
export function trimClaim(claim: PersistentVolumeClaim): PersistentVolumeClaim {
  const { apiVersion, kind, metadata, spec, status } = claim;
  const { name, namespace, uid, resourceVersion, labels, creationTimestamp } = metadata;
  const { deletionTimestamp } = metadata;
  return {
    apiVersion,
    kind,
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      labels,
      annotations: annotationsOf(claim),
    },
    spec: {
      resources: spec?.resources,
      storageClassName: spec?.storageClassName,
      volumeAttributesClassName: spec?.volumeAttributesClassName,
      volumeMode: spec?.volumeMode,
      volumeName: spec?.volumeName,
    },
    status,
  };
}

/** Keeps what a plugin may need: the labels, the annotations, and the spec. */
export function trimVolume(volume: PersistentVolume): PersistentVolume {
  const { apiVersion, kind, metadata } = volume;
  const { name, uid, resourceVersion, labels } = metadata;
  const { nodeAffinity, claimRef, ...spec } = volume.spec ?? {};
  return {
    apiVersion,
    kind,
    metadata: { name, uid, resourceVersion, labels, annotations: annotationsOf(volume) },
    spec: {
      nodeAffinity: sharedAffinity(nodeAffinity),
      claimRef: claimRef && {
        namespace: claimRef.namespace,
        name: claimRef.name,
        uid: claimRef.uid,
      },
      ...spec,
    },
  };
}

/** Keeps a volume's size, handle, place and claim, in about half of what `trimVolume` needs. */
export function trimVolumeToSize({ metadata, spec = {} }: PersistentVolume): PersistentVolume {
  const { name, uid, resourceVersion } = metadata;
  const { capacity, csi, awsElasticBlockStore, nodeAffinity, claimRef } = spec;
  return {
    metadata: { name, uid, resourceVersion },
    spec: {
      capacity,
      csi: csi && { driver: csi.driver, volumeHandle: csi.volumeHandle },
      awsElasticBlockStore,
      nodeAffinity: sharedAffinity(nodeAffinity),
      claimRef: claimRef && { namespace: claimRef.namespace, name: claimRef.name },
    },
  };
}

/** Keeps a pod's identity, its phase and the claims that it uses. */
export function trimPodToClaims({ metadata, spec, status }: Pod): Pod {
  const { name, namespace, uid, resourceVersion } = metadata;
  return {
    metadata: { name, namespace, uid, resourceVersion },
    spec: {
      containers: [],
      volumes: spec?.volumes
        ?.filter((volume) => volume.persistentVolumeClaim ?? volume.ephemeral)
        .map((volume) => (volume.ephemeral ? { name: volume.name, ephemeral: {} } : volume)),
    },
    status: { phase: status?.phase },
  };
}

function annotationsOf({
  metadata: { annotations },
}: PersistentVolume | PersistentVolumeClaim): Record<string, string> | undefined {
  if (annotations?.[LAST_APPLIED] === undefined) return annotations;
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => key !== LAST_APPLIED));
}
