import type { Container, ContainerStatus } from 'kubernetes-types/core/v1.js';
import { member } from '../../base/json.js';
import { merged } from '../../base/merged.js';
import { asksForMore } from '../../claims/phase.js';
import { trimClaim, trimVolume } from '../../claims/trim.js';
import { isChangingClass } from '../../expansion/modify/fields.js';
import { controllerOf } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';

// What a diagnosis reads of each kind. `status` holds a whole cluster, so every field costs memory.

export function trimChainClaim(claim: kinds.PersistentVolumeClaim): kinds.PersistentVolumeClaim {
  const trimmed = trimClaim(claim);
  const { finalizers, ownerReferences, managedFields, deletionTimestamp } = claim.metadata;
  const { accessModes, selector, dataSourceRef } = claim.spec ?? {};
  const isWaiting =
    asksForMore(claim) || isChangingClass(claim) || claim.status?.phase === 'Pending';
  return {
    apiVersion: claim.apiVersion,
    kind: claim.kind,
    metadata: merged(trimmed.metadata, {
      ownerReferences,
      finalizers: deletionTimestamp ? finalizers : undefined,
      // They date the request, for a size, a class or a volume.
      managedFields: isWaiting ? managedFields : undefined,
    }),
    spec: { accessModes, selector, dataSourceRef, ...trimmed.spec },
    status: trimmed.status,
  };
}

export function trimChainVolume(volume: kinds.PersistentVolume): kinds.PersistentVolume {
  const trimmed = trimVolume(volume);
  const { creationTimestamp, deletionTimestamp, finalizers } = volume.metadata;
  return {
    apiVersion: volume.apiVersion,
    kind: volume.kind,
    metadata: merged(trimmed.metadata, {
      creationTimestamp,
      deletionTimestamp,
      finalizers: deletionTimestamp ? finalizers : undefined,
    }),
    spec: trimmed.spec,
    status: volume.status,
  };
}

export function trimChainPod(pod: kinds.Pod): kinds.Pod {
  const { metadata, spec, status } = pod;
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp } = metadata;
  const owner = controllerOf(pod);
  const hash = metadata.labels?.['pod-template-hash'];
  const volumes = spec?.volumes?.filter((it) => it.persistentVolumeClaim ?? it.ephemeral ?? it.csi);
  const identity = {
    name,
    namespace,
    uid,
    resourceVersion,
    creationTimestamp,
    deletionTimestamp,
    labels: hash === undefined ? undefined : { 'pod-template-hash': hash },
    ownerReferences: owner && [owner],
  };
  const { phase, startTime, conditions } = status ?? {};
  const nodeName = spec?.nodeName;
  const isReady = conditions?.some((it) => it.type === 'Ready' && it.status === 'True');
  if (!volumes?.length || (isReady && !deletionTimestamp)) {
    return {
      metadata: identity,
      spec: { nodeName, volumes, containers: [] },
      status: { phase, startTime, conditions: isReady ? READY : undefined },
    };
  }
  const { nodeSelector, affinity, tolerations, securityContext, schedulingGates } = spec ?? {};
  return {
    metadata: { finalizers: metadata.finalizers, ...identity },
    spec: {
      nodeName,
      volumes,
      nodeSelector,
      affinity,
      tolerations,
      schedulingGates,
      securityContext,
      initContainers: spec?.initContainers?.map(trimContainer),
      containers: spec?.containers.map(trimContainer) ?? [],
    },
    status: {
      phase,
      startTime,
      conditions,
      initContainerStatuses: status?.initContainerStatuses?.map(trimContainerStatus),
      containerStatuses: status?.containerStatuses?.map(trimContainerStatus),
    },
  };
}

const READY = [{ type: 'Ready', status: 'True' }];

function trimContainer({
  name,
  securityContext,
  volumeMounts,
  volumeDevices,
}: Container): Container {
  return { name, securityContext, volumeMounts, volumeDevices };
}

function trimContainerStatus(status: ContainerStatus): ContainerStatus {
  const { name, ready, restartCount, state, lastState } = status;
  const newer = { user: member(status, 'user') };
  return { name, ready, restartCount, state, lastState, ...newer, image: '', imageID: '' };
}

export function trimAttachment(attachment: kinds.VolumeAttachment): kinds.VolumeAttachment {
  const { metadata, spec, status } = attachment;
  const { name, uid, resourceVersion, creationTimestamp, deletionTimestamp } = metadata;
  const finalizers = status?.attached && !deletionTimestamp ? undefined : metadata.finalizers;
  return {
    metadata: { name, uid, resourceVersion, creationTimestamp, deletionTimestamp, finalizers },
    spec,
    status: status && merged(status, { attachmentMetadata: undefined }),
  };
}

export function trimCsiNode({ metadata, spec }: kinds.CSINode): kinds.CSINode {
  const { name, uid, resourceVersion } = metadata;
  // The API server sends null for a node that has no driver.
  const drivers = spec.drivers as typeof spec.drivers | null;
  return { metadata: { name, uid, resourceVersion }, spec: { drivers: drivers ?? [] } };
}
