import type { ClaimOwner } from '../../growth/owners/kind.js';
import { claimOwners } from '../../growth/owners/resources.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import { growthPolicies } from '../../growth/resources.js';
import type { Proposal } from '../../inspect/policy/diff.js';
import type { Resource } from '../../kube/resource.js';
import type { InputObject } from '../../preview/input-objects.js';

/** `undefined` if the files say nothing of growth. */
export function proposalIn(given: readonly InputObject[]): Proposal | undefined {
  const of = ({ kind }: Resource): InputObject['object'][] =>
    given.filter(({ resource }) => resource.kind === kind).map(({ object }) => object);
  const proposal = {
    policies: of(growthPolicies) as GrowthPolicy[],
    claimOwners: of(claimOwners) as ClaimOwner[],
  };
  return proposal.policies.length + proposal.claimOwners.length > 0 ? proposal : undefined;
}
