import type { Feature } from '../feature.js';
import { growthPolicies } from './resources.js';

export const feature: Feature = {
  name: 'growth',
  resource: growthPolicies,
  kinds: async () => [
    (await import('./policy/policy.js')).growthPolicyKind,
    (await import('./owners/kind.js')).claimOwnerKind,
  ],
  optionalKinds: async () => [(await import('../reports/kind.js')).usageReportKind],
  rules: async () => (await import('./rbac.js')).growthRules,
  async controllers({ flags }) {
    const { GrowthController } = await import('./growth-controller.js');
    const { GrowthReporter } = await import('./policy/reporter.js');
    const { StatefulSetSizer } = await import('./stateful-sets/sizer.js');
    const { preparePrometheus, prepareUsageSource } = await import('./usage/source.js');
    const sourceFor = await prepareUsageSource(flags);
    const prometheus = await preparePrometheus(flags);
    const intervalMs = flags.usageInterval;
    return {
      controllers: [
        (runtime) => new GrowthReporter(runtime),
        (runtime) => new StatefulSetSizer(runtime),
      ],
      // No election: the live replicas split the nodes between them.
      groups: [
        {
          controllers: [
            (runtime, { members }) =>
              new GrowthController(runtime, {
                source: sourceFor(runtime),
                intervalMs,
                members,
                prometheus,
              }),
          ],
        },
      ],
    };
  },
  installation: async (options) => (await import('./installation.js')).growthInstallation(options),
};
