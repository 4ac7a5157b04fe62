import { MOVE } from '../claims/moving.js';
import type { KubeObject } from '../kube/object.js';
import { HAS_HOLDS, HOLD_POLICY, HOLD_PREFIX } from './hold.js';

const MESSAGE =
  'a VolumeMove is switching this claim to another volume; see: kubectl get volumemoves';

/**
 * Refuses to create a held claim, or a pod on it. It has no `paramKind`, which would refuse every pod
 * once its CRD was gone, and it names no account, so the same policy serves someone who finishes by hand.
 */
export function renderHoldPolicy(labels: Record<string, string>): KubeObject[] {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: HOLD_POLICY, labels };
  const variables = {
    holds: 'namespaceObject.metadata.?annotations.orValue({})',
    claims: `request.resource.resource == 'pods' ? dyn(object.spec).?volumes.orValue([]).filter(v, has(v.persistentVolumeClaim)).map(v, v.persistentVolumeClaim.claimName) : [object.metadata.name]`,
    isHeld: `variables.holds.exists(k, k.startsWith('${HOLD_PREFIX}') && variables.holds[k].split(',').exists(name, name in variables.claims))`,
    // Whoever may patch a volume could rebind it anyway. The annotation keeps out Argo CD, which may.
    isOfMove: `'${MOVE}' in object.metadata.?annotations.orValue({}) && authorizer.group('').resource('persistentvolumes').check('patch').allowed()`,
  };
  const policy = {
    apiVersion,
    kind: 'ValidatingAdmissionPolicy',
    metadata,
    spec: {
      failurePolicy: 'Fail',
      matchConstraints: {
        namespaceSelector: { matchLabels: { [HAS_HOLDS]: 'true' } },
        resourceRules: [
          {
            apiGroups: [''],
            apiVersions: ['*'],
            operations: ['CREATE'],
            resources: ['pods', 'persistentvolumeclaims'],
          },
        ],
      },
      variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })),
      validations: [
        {
          expression: '!variables.isHeld || variables.isOfMove',
          message: MESSAGE,
          reason: 'Forbidden',
        },
      ],
    },
  };
  const binding = {
    apiVersion,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata,
    spec: { policyName: HOLD_POLICY, validationActions: ['Deny'] },
  };
  return [policy, binding];
}

/** Whether the API server's refusal is this policy's. */
export function isHoldRefusal(message: string): boolean {
  return message.includes(HOLD_POLICY) && message.includes(MESSAGE);
}
