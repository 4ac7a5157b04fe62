import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { allow } from '../../kube/rbac.js';

/** What a staged rollout needs, beyond keeping the driver's objects and watching Nodes and pods. */
export const rolloutRules: readonly PolicyRule[] = [
  allow('', ['pods'], ['create', 'delete']),
  allow('', ['configmaps'], ['get', 'create', 'patch', 'delete']),
  allow('apps', ['controllerrevisions'], ['list']),
  allow('storage.k8s.io', ['csinodes'], ['list', 'watch']),
  // For a probe.
  allow('storage.k8s.io', ['storageclasses'], ['get']),
  allow('', ['events'], ['list']),
  // For a drain, and for the warning without one.
  allow('', ['nodes'], ['patch']),
  allow('', ['pods/eviction'], ['create']),
  allow('', ['persistentvolumeclaims'], ['get']),
  allow('', ['persistentvolumes'], ['get', 'list']),
];
