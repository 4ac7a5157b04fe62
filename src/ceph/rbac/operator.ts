import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { allow } from '../../kube/rbac.js';
import { rolloutRules } from '../../drivers/rollout/rbac.js';

export const READ = ['get', 'list', 'watch'];
const KEEP = [...READ, 'create', 'patch', 'delete'];
const CEPH = 'csi.ceph.io';

/**
 * What the Ceph controllers need in all namespaces. Beyond ceph-csi-operator's rights, they look at
 * pods, service accounts and Events, and record Events outside their own namespace; they work without
 * that. Only a staged rollout needs `rolloutRules`.
 * Their Lease needs `leaseRules`.
 */
export const cephOperatorRules: readonly PolicyRule[] = [
  allow('', ['configmaps', 'services'], KEEP),
  allow('', ['configmaps'], ['update']),
  allow('', ['nodes', 'pods'], ['list', 'watch']),
  allow('', ['serviceaccounts'], READ),
  allow('', ['events'], ['list', 'create', 'patch']),
  allow('apps', ['daemonsets', 'deployments'], KEEP),
  allow('networking.k8s.io', ['networkpolicies'], KEEP),
  allow('storage.k8s.io', ['csidrivers'], KEEP),
  allow(
    CEPH,
    ['drivers', 'operatorconfigs', 'clientprofilemappings', 'clientprofilereplications'],
    READ,
  ),
  // None is ever deleted, but where owner references are policed, changing them takes that right.
  allow(CEPH, ['cephconnections'], [...READ, 'update', 'delete']),
  allow(CEPH, ['clientprofiles'], [...READ, 'patch']),
  allow(
    CEPH,
    ['drivers/status', 'clientprofiles/status', 'clientprofilereplications/status'],
    ['patch'],
  ),
  // Likewise for `blockOwnerDeletion`.
  allow(CEPH, ['drivers/finalizers'], ['update']),
  ...rolloutRules,
];
