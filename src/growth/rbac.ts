import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { ownerReadRules } from './owners/rbac.js';

/** What growth needs in all namespaces, besides its source of usage. It creates only Events. */
export const growthRules: PolicyRule[] = [
  { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['list', 'watch', 'patch'] },
  {
    apiGroups: [''],
    resources: ['namespaces', 'nodes', 'persistentvolumes', 'resourcequotas'],
    verbs: ['list', 'watch'],
  },
  { apiGroups: [''], resources: ['events'], verbs: ['list', 'create', 'patch'] },
  { apiGroups: ['apps'], resources: ['statefulsets'], verbs: ['list', 'watch'] },
  {
    apiGroups: ['storage.k8s.io'],
    resources: ['csistoragecapacities', 'storageclasses'],
    verbs: ['list', 'watch'],
  },
  { apiGroups: ['stowage.dev'], resources: ['growthpolicies'], verbs: ['list', 'watch'] },
  { apiGroups: ['stowage.dev'], resources: ['growthpolicies/status'], verbs: ['patch'] },
  ...ownerReadRules,
];
