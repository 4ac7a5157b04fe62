import { defineResource } from './resource.js';

const admission = { group: 'admissionregistration.k8s.io', version: 'v1', namespaced: false };

export const admissionPolicies = defineResource({
  ...admission,
  kind: 'ValidatingAdmissionPolicy',
  plural: 'validatingadmissionpolicies',
});

export const admissionPolicyBindings = defineResource({
  ...admission,
  kind: 'ValidatingAdmissionPolicyBinding',
  plural: 'validatingadmissionpolicybindings',
});

/**
 * CEL for: two maps are equal, apart from these keys and those with this prefix. It also covers fields
 * of future versions.
 */
export function sameExcept(a: string, b: string, keys: readonly string[], prefix?: string): string {
  const exempt = [
    ...(keys.length > 0 ? [`k in [${keys.map((key) => `'${key}'`).join(', ')}]`] : []),
    ...(prefix ? [`k.startsWith('${prefix}')`] : []),
  ];
  const either = (last: string): string => [...exempt, last].join(' || ');
  return `${a}.all(k, ${either(`(k in ${b} && ${a}[k] == ${b}[k])`)}) && ${b}.all(k, ${either(`k in ${a}`)})`;
}
