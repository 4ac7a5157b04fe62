import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { allow } from '../kube/rbac.js';

/**
 * One Lease for the whole cluster, since operators in different namespaces see the same moves. Every
 * cluster has kube-public. Users often write to default, and some providers close kube-system.
 */
export const MOVES_LEASE = { namespace: 'kube-public', name: 'stowage-moves' };

/** What the election needs in the Lease's namespace. RBAC cannot limit `create` to a name. */
export const moveLeaseRules: PolicyRule[] = [
  allow('coordination.k8s.io', ['leases'], ['create']),
  {
    ...allow('coordination.k8s.io', ['leases'], ['get', 'list', 'watch', 'update']),
    resourceNames: [MOVES_LEASE.name],
  },
];
