import { requestOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { ClaimStep } from '../plan/grant.js';
import type { ClaimPlan } from '../plan/planner.js';
import { MOST_RECOMMENDATIONS, type GrowthPolicy, type GrowthPolicyStatus } from './policy.js';

export type Recommendations = Pick<GrowthPolicyStatus, 'recommended' | 'recommendations'>;

/** For each policy, the part of its status that says what it would grow. */
export function recommendationsOf(
  plans: Iterable<readonly [string, ClaimPlan]>,
): (policy: GrowthPolicy) => Recommendations {
  const byPolicy = new Map<string | undefined, Map<string, ClaimStep>>();
  for (const grant of new Set([...plans].flatMap(([, plan]) => plan.grant ?? []))) {
    for (const step of grant.steps) {
      const name = step.facts.policy?.metadata.name;
      const steps = byPolicy.get(name) ?? new Map<string, ClaimStep>();
      byPolicy.set(name, steps.set(keyOf(step.facts.claim), step));
    }
  }
  return ({ metadata, spec }) => {
    if (spec.mode !== 'Recommend') return { recommended: undefined, recommendations: undefined };
    const steps = [...(byPolicy.get(metadata.name)?.values() ?? [])];
    const recommendations = steps
      .slice(0, MOST_RECOMMENDATIONS)
      // By name, or the status would be written whenever two volumes swap places.
      .sort((a, b) => (keyOf(a.facts.claim) < keyOf(b.facts.claim) ? -1 : 1))
      .map(({ facts: { claim }, plan }) => ({
        namespace: claim.metadata.namespace ?? '',
        name: claim.metadata.name,
        from: requestOf(claim).text,
        to: formatQuantity(plan.targetBytes),
      }));
    return {
      recommended: steps.length,
      recommendations: steps.length > 0 ? recommendations : undefined,
    };
  };
}
