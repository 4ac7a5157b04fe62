import { admissionPolicies, admissionPolicyBindings, sameExcept } from '../kube/admission.js';
import type { KubeObject } from '../kube/object.js';
import { namespaces } from '../kube/resources.js';
import { RELEASED_BY, WAKEABLE } from './act.js';
import { HAS_HOLDS, HOLD_PREFIX } from './hold.js';

export const LIMIT_POLICY = 'stowage-move-limits';

/** Holds `user` to the hold on a Namespace, and to one annotation on a workload. */
export function renderLimitPolicy(user: string, labels: Record<string, string>): KubeObject[] {
  const { apiVersion } = admissionPolicies;
  const metadata = { name: LIMIT_POLICY, labels };
  const message = `Stowage may change only the holds of a Namespace, and the annotation ${RELEASED_BY} of a workload. If a mutating webhook changes them on update, have it skip the user ${user}`;
  const variables = {
    metadata: 'dyn(object.metadata)',
    oldMetadata: 'dyn(oldObject.metadata)',
    labels: 'object.metadata.?labels.orValue({})',
    oldLabels: 'oldObject.metadata.?labels.orValue({})',
    annotations: 'object.metadata.?annotations.orValue({})',
    oldAnnotations: 'oldObject.metadata.?annotations.orValue({})',
  };
  const sameLabels = (keys: string[]): string =>
    sameExcept('variables.labels', 'variables.oldLabels', keys);
  const sameAnnotations = (keys: string[], prefix?: string): string =>
    sameExcept('variables.annotations', 'variables.oldAnnotations', keys, prefix);
  const ofNamespace = `${sameLabels([HAS_HOLDS])} && ${sameAnnotations([], HOLD_PREFIX)}`;
  const ofWorkload = `${sameLabels([])} && ${sameAnnotations([RELEASED_BY])}`;
  // The API server itself notes each write in managedFields.
  const others = ['labels', 'annotations', 'managedFields'];
  const validations = [
    'object.spec == oldObject.spec',
    sameExcept('variables.metadata', 'variables.oldMetadata', others),
    `request.resource.resource == '${namespaces.plural}' ? ${ofNamespace} : ${ofWorkload}`,
  ];
  const policy = {
    apiVersion,
    kind: admissionPolicies.kind,
    metadata,
    spec: {
      failurePolicy: 'Fail',
      matchConstraints: {
        resourceRules: [namespaces, ...WAKEABLE].map(({ group, plural }) => ({
          apiGroups: [group],
          apiVersions: ['*'],
          operations: ['UPDATE'],
          resources: [plural],
        })),
      },
      matchConditions: [
        {
          name: 'stowage',
          // The controllers of drivers share the account, and change whole objects of the kinds that they create.
          expression: `request.userInfo.username == '${user}' && !authorizer.requestResource.check('create').allowed()`,
        },
      ],
      variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })),
      validations: validations.map((expression) => ({ expression, message, reason: 'Forbidden' })),
    },
  };
  const binding = {
    apiVersion,
    kind: admissionPolicyBindings.kind,
    metadata,
    spec: { policyName: LIMIT_POLICY, validationActions: ['Deny'] },
  };
  return [policy, binding];
}
