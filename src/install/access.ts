import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { cephOperatorRules } from '../ceph/rbac/operator.js';
import { driversClusterRules } from '../drivers/rbac.js';
import { ebsClusterRules } from '../ebs/rbac.js';
import { growthRules } from '../growth/rbac.js';
import {
  kubeletReaderRules,
  kubeletSourceRules,
  kubeletTokenRules,
  proxySourceRules,
} from '../growth/usage/rbac.js';
import type { KubeObject } from '../kube/object.js';
import { renderGrant } from '../kube/rbac.js';
import { leaseRules } from '../leases/rbac.js';
import type { ControllerName } from '../cli/controllers.js';
import { KUBELET_READER, NAME, SELECTOR, type InstallOptions } from './options.js';

export const controllerRules: Readonly<Record<ControllerName, readonly PolicyRule[]>> = {
  drivers: driversClusterRules,
  ebs: ebsClusterRules,
  ceph: cephOperatorRules,
  growth: growthRules,
};

/** The operator's accounts, and one role for each thing that it was asked to do. */
export function renderAccess({
  namespace,
  controllers,
  usageSource,
  ceph,
}: InstallOptions): KubeObject[] {
  const operator = { name: NAME, namespace };
  const reader = { name: KUBELET_READER, namespace };
  const source = controllers.includes('growth') ? usageSource : undefined;
  const kubeletAccess = [
    ...grant(operator, 'stowage-usage-kubelet', kubeletSourceRules),
    ...grant(operator, 'stowage-kubelet-token', kubeletTokenRules(KUBELET_READER), namespace),
    account(reader),
    ...grant(reader, KUBELET_READER, kubeletReaderRules),
  ];
  return [
    account(operator),
    ...grant(operator, 'stowage-leases', leaseRules, namespace),
    ...controllers.flatMap((name) => grant(operator, `stowage-${name}`, controllerRules[name])),
    ...(source === 'kubelet' ? kubeletAccess : []),
    ...(source === 'proxy' ? grant(operator, 'stowage-usage-proxy', proxySourceRules) : []),
    ...(controllers.includes('ceph')
      ? grant(operator, 'stowage-ceph-lease', leaseRules, ceph.namespace)
      : []),
  ];
}

function account(ref: { name: string; namespace: string }): KubeObject {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...ref, labels: SELECTOR } };
}

/** A role and its binding: in `namespace`, or else in all. */
function grant(
  subject: { name: string; namespace: string },
  name: string,
  rules: readonly PolicyRule[],
  namespace?: string,
): KubeObject[] {
  return renderGrant({ account: subject, rules, role: { name, namespace, labels: SELECTOR } });
}
