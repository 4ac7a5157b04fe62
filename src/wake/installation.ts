import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { sameExcept } from '../kube/admission.js';
import type { KubeObject } from '../kube/object.js';
import { NODE_RESIZE } from './plan.js';

const ADMISSION = 'admissionregistration.k8s.io';

/** The name of the role that may patch pods, of the admission policy that limits it, and of both bindings. */
export const WAKE_PODS = 'stowage-wake-pods';

/** What waking needs in all namespaces, apart from the write itself. */
export const wakeRules: PolicyRule[] = [
  { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['list', 'watch'] },
  { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list'] },
  { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
];

/** Without the policy, this also allows changing any pod's image. */
export const wakePodRules: PolicyRule[] = [
  { apiGroups: [''], resources: ['pods'], verbs: ['patch'] },
];

/** What it takes to see that the policy is there, and to give up the write where it cannot be. */
export const wakeGuardRules: PolicyRule[] = [
  {
    apiGroups: [ADMISSION],
    resources: ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'],
    resourceNames: [WAKE_PODS],
    verbs: ['get'],
  },
  {
    apiGroups: ['rbac.authorization.k8s.io'],
    resources: ['clusterrolebindings'],
    resourceNames: [WAKE_PODS],
    verbs: ['delete'],
  },
];

/** The admission policy, and its binding, that hold `user` to the one annotation. */
export function renderWakePolicy(user: string, labels: Record<string, string>): KubeObject[] {
  const apiVersion = `${ADMISSION}/v1`;
  const metadata = { name: WAKE_PODS, labels };
  const message = `Stowage may change only the annotation ${NODE_RESIZE}. If a mutating webhook changes pods on update, have it skip the user ${user}`;
  const validations = [
    'object.spec == oldObject.spec',
    // The API server itself notes each write in managedFields.
    sameExcept('variables.metadata', 'variables.oldMetadata', ['annotations', 'managedFields']),
    sameExcept('variables.annotations', 'variables.oldAnnotations', [NODE_RESIZE]),
  ];
  const policy = {
    apiVersion,
    kind: 'ValidatingAdmissionPolicy',
    metadata,
    spec: {
      failurePolicy: 'Fail',
      matchConstraints: {
        resourceRules: [
          { apiGroups: [''], apiVersions: ['*'], operations: ['UPDATE'], resources: ['pods'] },
        ],
      },
      matchConditions: [{ name: 'stowage', expression: `request.userInfo.username == '${user}'` }],
      variables: [
        { name: 'metadata', expression: 'dyn(object.metadata)' },
        { name: 'oldMetadata', expression: 'dyn(oldObject.metadata)' },
        { name: 'annotations', expression: 'object.metadata.?annotations.orValue({})' },
        { name: 'oldAnnotations', expression: 'oldObject.metadata.?annotations.orValue({})' },
      ],
      validations: validations.map((expression) => ({ expression, message, reason: 'Forbidden' })),
    },
  };
  const binding = {
    apiVersion,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata,
    spec: { policyName: WAKE_PODS, validationActions: ['Deny'] },
  };
  return [policy, binding];
}
