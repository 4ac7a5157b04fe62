export { GrowthController, type GrowthControllerOptions } from './growth-controller.js';
export { growthPolicyKind } from './policy/policy.js';
export type { GrowthPolicy, GrowthPolicySpec, GrowthPolicyStatus } from './policy/policy.js';
export { growthRules } from './rbac.js';
export { GrowthReporter } from './policy/reporter.js';
export { growthPolicies } from './resources.js';
export { AgentUsageSource } from './usage/agent.js';
export { KubeletUsageSource, type KubeletUsageSourceOptions } from './usage/kubelet.js';
export { PrometheusUsageSource, type PrometheusUsageSourceOptions } from './usage/prometheus.js';
export type { PrometheusOptions } from './usage/prometheus-client.js';
export { ProxyUsageSource, type ProxyUsageSourceOptions } from './usage/proxy.js';
export {
  agentSourceRules,
  kubeletReaderRules,
  kubeletSourceRules,
  kubeletTokenRules,
  proxySourceRules,
} from './usage/rbac.js';
export { StatefulSetSizer } from './stateful-sets/sizer.js';
export type { Usage, UsageListener, UsageRequest, UsageSource } from './usage/usage.js';
