import { renderAgent } from '../agent/installation.js';
import { UserError } from '../base/errors.js';
import type { FeatureInstallation, InstallOptions } from '../install/options.js';
import { usageReportKind } from '../reports/kind.js';
import { ownerWriteRules } from './owners/rbac.js';
import {
  agentSourceRules,
  kubeletReaderRules,
  kubeletSourceRules,
  kubeletTokenRules,
  proxySourceRules,
} from './usage/rbac.js';

/** The account whose tokens nodes get to see. */
export const KUBELET_READER = 'stowage-kubelet-reader';

export function growthInstallation(options: InstallOptions): FeatureInstallation {
  const { grants = [], ...source } = sourceInstallation(options);
  const rules = ownerWriteRules(options.owners);
  const owners = rules.length > 0 ? [{ name: 'stowage-owners', rules }] : [];
  return { ...source, grants: [...grants, ...owners] };
}

function sourceInstallation(options: InstallOptions): FeatureInstallation {
  const { usageSource, namespace } = options;
  const runFlags = [`--usage-source=${usageSource}`];
  switch (usageSource) {
    case 'kubelet':
      return {
        runFlags: [...runFlags, `--kubelet-service-account=${KUBELET_READER}`],
        grants: [
          { name: 'stowage-usage-kubelet', rules: kubeletSourceRules },
          { name: 'stowage-kubelet-token', rules: kubeletTokenRules(KUBELET_READER), namespace },
          { name: KUBELET_READER, rules: kubeletReaderRules, account: KUBELET_READER },
        ],
      };
    case 'proxy':
      return { runFlags, grants: [{ name: 'stowage-usage-proxy', rules: proxySourceRules }] };
    case 'agent':
      return { runFlags, ...agentInstallation(options) };
    case 'prometheus':
      return { runFlags };
  }
}

function agentInstallation(options: InstallOptions): FeatureInstallation {
  const { image, agent, admissionPolicies: hasAdmissionPolicy } = options;
  // It is labelled privileged, so it must not be a name that someone else is likely to have.
  const prefix = options.namespace === 'stowage' ? '' : `${options.namespace}-`;
  const { namespace = `${prefix}stowage-agent`, kubeletDir } = agent;
  if (namespace.length > 63) {
    throw new UserError(`${namespace} is too long for a namespace; give --agent-namespace`);
  }
  const objects = renderAgent({ image, namespace, kubeletDir, hasAdmissionPolicy });
  const namespaces = objects.filter(({ kind }) => kind === 'Namespace');
  const policies = objects.filter(({ kind }) => kind?.startsWith('ValidatingAdmission'));
  const others = objects.filter((it) => !namespaces.includes(it) && !policies.includes(it));
  return {
    // A namespace that the user names is theirs: applying it would change its labels.
    lasting: agent.namespace ? [] : namespaces,
    // A report is nobody's data, and one that outlived its agent would look like a fault.
    removable: [usageReportKind.crd, ...policies, ...others],
    grants: [{ name: 'stowage-usage-agent', rules: agentSourceRules }],
  };
}
