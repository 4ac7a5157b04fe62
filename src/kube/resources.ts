import type * as core from 'kubernetes-types/core/v1.js';
import type * as apiextensions from 'kubernetes-types/apiextensions/v1.js';
import type * as apps from 'kubernetes-types/apps/v1.js';
import type * as coordination from 'kubernetes-types/coordination/v1.js';
import type * as networking from 'kubernetes-types/networking/v1.js';
import type * as policy from 'kubernetes-types/policy/v1.js';
import type * as rbac from 'kubernetes-types/rbac/v1.js';
import type * as storage from 'kubernetes-types/storage/v1.js';
import type { KubeObject, ObjectMeta } from './object.js';
import { defineResource, type Resource } from './resource.js';

/** An API type whose `metadata.name` is known to be there. */
type Named<T> = Omit<T, 'metadata'> & { metadata: ObjectMeta };

const RBAC = 'rbac.authorization.k8s.io';
const STORAGE = 'storage.k8s.io';

function namespaced<T extends KubeObject>(
  group: string,
  kind: string,
  plural: string,
): Resource<T> {
  return defineResource<T>({ group, version: 'v1', kind, plural, namespaced: true });
}

function clusterWide<T extends KubeObject>(
  group: string,
  kind: string,
  plural: string,
): Resource<T> {
  return defineResource<T>({ group, version: 'v1', kind, plural, namespaced: false });
}

export type ConfigMap = Named<core.ConfigMap>;
export type Event = Named<core.Event>;
export type Namespace = Named<core.Namespace>;
export type Node = Named<core.Node>;
export type PersistentVolume = Named<core.PersistentVolume>;
export type PersistentVolumeClaim = Named<core.PersistentVolumeClaim>;
export type Pod = Named<core.Pod>;
export type ResourceQuota = Named<core.ResourceQuota>;
export type Secret = Named<core.Secret>;
export type Service = Named<core.Service>;
export type ServiceAccount = Named<core.ServiceAccount>;
export type CustomResourceDefinition = Named<apiextensions.CustomResourceDefinition>;
export type ControllerRevision = Named<apps.ControllerRevision>;
export type DaemonSet = Named<apps.DaemonSet>;
export type Deployment = Named<apps.Deployment>;
export type StatefulSet = Named<apps.StatefulSet>;
export type Lease = Named<coordination.Lease>;
export type NetworkPolicy = Named<networking.NetworkPolicy>;
export type PodDisruptionBudget = Named<policy.PodDisruptionBudget>;
export type ClusterRole = Named<rbac.ClusterRole>;
export type ClusterRoleBinding = Named<rbac.ClusterRoleBinding>;
export type Role = Named<rbac.Role>;
export type RoleBinding = Named<rbac.RoleBinding>;
export type CSIDriver = Named<storage.CSIDriver>;
export type CSINode = Named<storage.CSINode>;
export type StorageClass = Named<storage.StorageClass>;
export type VolumeAttachment = Named<storage.VolumeAttachment>;

export const configMaps = namespaced<ConfigMap>('', 'ConfigMap', 'configmaps');
export const events = namespaced<Event>('', 'Event', 'events');
export const namespaces = clusterWide<Namespace>('', 'Namespace', 'namespaces');
export const nodes = clusterWide<Node>('', 'Node', 'nodes');
export const persistentVolumes = clusterWide<PersistentVolume>(
  '',
  'PersistentVolume',
  'persistentvolumes',
);
export const persistentVolumeClaims = namespaced<PersistentVolumeClaim>(
  '',
  'PersistentVolumeClaim',
  'persistentvolumeclaims',
);
export const pods = namespaced<Pod>('', 'Pod', 'pods');
export const resourceQuotas = namespaced<ResourceQuota>('', 'ResourceQuota', 'resourcequotas');
export const secrets = namespaced<Secret>('', 'Secret', 'secrets');
export const services = namespaced<Service>('', 'Service', 'services');
export const serviceAccounts = namespaced<ServiceAccount>('', 'ServiceAccount', 'serviceaccounts');
export const customResourceDefinitions = clusterWide<CustomResourceDefinition>(
  'apiextensions.k8s.io',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);
export const controllerRevisions = namespaced<ControllerRevision>(
  'apps',
  'ControllerRevision',
  'controllerrevisions',
);
export const daemonSets = namespaced<DaemonSet>('apps', 'DaemonSet', 'daemonsets');
export const deployments = namespaced<Deployment>('apps', 'Deployment', 'deployments');
export const statefulSets = namespaced<StatefulSet>('apps', 'StatefulSet', 'statefulsets');
export const leases = namespaced<Lease>('coordination.k8s.io', 'Lease', 'leases');
export const networkPolicies = namespaced<NetworkPolicy>(
  'networking.k8s.io',
  'NetworkPolicy',
  'networkpolicies',
);
export const podDisruptionBudgets = namespaced<PodDisruptionBudget>(
  'policy',
  'PodDisruptionBudget',
  'poddisruptionbudgets',
);
export const clusterRoles = clusterWide<ClusterRole>(RBAC, 'ClusterRole', 'clusterroles');
export const clusterRoleBindings = clusterWide<ClusterRoleBinding>(
  RBAC,
  'ClusterRoleBinding',
  'clusterrolebindings',
);
export const roles = namespaced<Role>(RBAC, 'Role', 'roles');
export const roleBindings = namespaced<RoleBinding>(RBAC, 'RoleBinding', 'rolebindings');
export const csiDrivers = clusterWide<CSIDriver>(STORAGE, 'CSIDriver', 'csidrivers');
export const csiNodes = clusterWide<CSINode>(STORAGE, 'CSINode', 'csinodes');
export const storageClasses = clusterWide<StorageClass>(STORAGE, 'StorageClass', 'storageclasses');
export const volumeAttachments = clusterWide<VolumeAttachment>(
  STORAGE,
  'VolumeAttachment',
  'volumeattachments',
);

/** Its v1 is newer than the package of types. */
export interface VolumeAttributesClass extends KubeObject {
  driverName: string;
  parameters?: Record<string, string>;
}
export const volumeAttributesClasses = clusterWide<VolumeAttributesClass>(
  STORAGE,
  'VolumeAttributesClass',
  'volumeattributesclasses',
);
