import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { builtInOwners } from '../../growth/owners/built-in.js';
import { admissionPolicies, admissionPolicyBindings } from '../../kube/admission.js';
import { allow } from '../../kube/rbac.js';
import { HOLD_POLICY } from '../hold.js';
import { actsAtOnce } from './owner-rules.js';

const HOLD_KINDS = [admissionPolicies.plural, admissionPolicyBindings.plural];

/** What `checkMove` reads, beyond what a move needs anyway. */
export const checkRules: PolicyRule[] = [
  allow('', ['nodes', 'persistentvolumeclaims', 'resourcequotas'], ['list']),
  allow('apps', ['statefulsets'], ['list']),
  allow('policy', ['poddisruptionbudgets'], ['list']),
  allow('storage.k8s.io', ['csidrivers', 'csinodes'], ['get']),
  allow('storage.k8s.io', ['csinodes', 'storageclasses'], ['list']),
  allow('stowage.dev', ['claimowners', 'growthpolicies'], ['list']),
  { ...allow(admissionPolicies.group, HOLD_KINDS, ['get']), resourceNames: [HOLD_POLICY] },
  ...[...builtInOwners]
    .filter(([row, { writes = 'Claims' }]) => actsAtOnce({ row, writes }))
    .map(([, { resource }]) => allow(resource.group, [resource.plural], ['get'])),
];
