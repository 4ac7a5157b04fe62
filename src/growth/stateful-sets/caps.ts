import { requestOf } from '../../claims/claim.js';
import type { Blockage } from '../plan/blockage.js';
import type { GrowthCluster } from '../plan/cluster.js';
import { isBlockage, orBadSetting } from '../plan/demand.js';
import { ownerObstacle, ownerSetOf } from '../plan/owner-sets.js';
import type { ClaimPlan, GrowthPlanner } from '../plan/planner.js';
import { GIBIBYTE, smaller } from '../policy/amount.js';
import { underCeilings, type RuleFacts } from '../policy/rules.js';

// What holds against the annotation of a StatefulSet: its claims' owner, and ceilings.

export function ownersObjection(
  cluster: GrowthCluster,
  { claim }: RuleFacts,
  bytes: bigint,
): Blockage | undefined {
  const set = ownerSetOf(cluster, claim, false);
  return set && ownerObstacle(set, bytes);
}

/** The claims of one template get one size, which is as near to `bytes` as their ceilings allow. */
export function planUnderCeilings(
  planner: GrowthPlanner,
  claims: readonly RuleFacts[],
  bytes: bigint,
): ClaimPlan | undefined {
  if (claims.length === 0) return undefined;
  const result = orBadSetting(() => ({
    plan: planner.planNamedSize({
      claims,
      wantedBytes: bytes,
      uselessBytes: claims.map(({ claim }) => requestOf(claim).bytes).reduce(smaller),
      roundToBytes: GIBIBYTE,
      onlyRecommends: false,
      updatesOwners: false,
      evensOwnerSets: false,
      fullness: 0,
      capsOf: ({ ceilings }) => underCeilings(ceilings),
      causeOf: () => ({ reason: 'Group', because: 'its StatefulSet asks for it' }),
    }),
  }));
  return isBlockage(result) ? { action: 'block', ...result } : result.plan;
}
