import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import type { KubeObject, ObjectMeta, ObjectRef } from './object.js';

const RBAC = 'rbac.authorization.k8s.io';

export interface Grant {
  /** A ServiceAccount. */
  readonly account: ObjectRef;
  readonly rules: readonly PolicyRule[];
  /** With a namespace the rules hold there, and without one everywhere. */
  readonly role: ObjectMeta;
  /** Default: the role's. */
  readonly bindingName?: string;
}

/** A role and its binding, which are otherwise alike in their metadata. */
export function renderGrant({
  account,
  rules,
  role,
  bindingName = role.name,
}: Grant): KubeObject[] {
  const apiVersion = `${RBAC}/v1`;
  const kind = role.namespace ? 'Role' : 'ClusterRole';
  const granted = { apiVersion, kind, metadata: role, rules: structuredClone(rules) };
  const binding = {
    apiVersion,
    kind: `${kind}Binding`,
    metadata: { ...role, name: bindingName },
    roleRef: { apiGroup: RBAC, kind, name: role.name },
    subjects: [{ kind: 'ServiceAccount', name: account.name, namespace: account.namespace }],
  };
  return [granted, binding];
}

export function allow(group: string, resources: string[], verbs: string[]): PolicyRule {
  return { apiGroups: [group], resources, verbs };
}
