import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { allow } from '../kube/rbac.js';
import { checkRules } from './check/rights.js';

/** With pods and volumes in all namespaces, these are as good as an administrator's. */
export const moveRules: PolicyRule[] = [
  allow('stowage.dev', ['volumemoves'], ['get', 'list', 'watch', 'patch']),
  allow('stowage.dev', ['volumemoves/status'], ['patch']),
  allow('', ['namespaces'], ['get', 'list', 'watch', 'patch']),
  allow('', ['nodes'], ['get']),
  allow('', ['persistentvolumes'], ['get', 'patch']),
  allow('', ['persistentvolumeclaims'], ['get', 'create', 'patch', 'delete']),
  allow('', ['pods'], ['get', 'list', 'create', 'delete']),
  allow('', ['pods/eviction'], ['create']),
  allow('', ['pods/log'], ['get']),
  allow('', ['events'], ['create', 'patch']),
  allow('apps', ['daemonsets', 'replicasets', 'statefulsets'], ['patch']),
  ...checkRules,
];
