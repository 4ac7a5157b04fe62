import { UserError } from '../base/errors.js';
import { capacityOf } from '../claims/claim.js';
import { smaller } from '../growth/policy/amount.js';
import { CLAIM_SIZES, claimSizesOf, templateOfClaim } from '../growth/stateful-sets/plan.js';
import { formatQuantity } from '../kube/quantity.js';
import { limitOf, type PoliciesOf } from './policies.js';
import { stowageCommand, type Scope } from './scope.js';
import { warning, type Remark, type Work } from './work.js';

/** @throws UserError if a StatefulSet's annotation would take a claim past its goal. */
export function checkClaimSizes(scope: Scope, work: Work, policiesOf: PoliciesOf): Remark[] {
  const goals = work.goals.filter(({ bytes }) => bytes > 0n);
  if (goals.length === 0) return [];
  if (!work.sets) {
    const text = `You may not list StatefulSets, so it is unknown whether an annotation ${CLAIM_SIZES} asks for more.`;
    return [warning(text)];
  }
  for (const set of work.sets) {
    // Its annotation is about to say what was asked.
    if (set.metadata.name === work.set?.object.metadata.name) continue;
    const sizes = claimSizesOf(set);
    if (sizes.size === 0 || set.metadata.deletionTimestamp) continue;
    // By name first, since ruling out the other sets costs a look at each.
    for (const { claim, bytes } of goals.filter((it) => templateOfClaim(set, it.claim))) {
      const template = templateOfClaim(set, claim, work.sets) ?? '';
      const annotated = sizes.get(template) ?? 0n;
      const caps = policiesOf(claim).ceilings.flatMap((ceiling) => limitOf(ceiling) ?? []);
      const reached = caps.reduce(smaller, annotated);
      if (reached <= bytes || reached <= capacityOf(claim).bytes) continue;
      const target = `sts/${set.metadata.name}`;
      const cure = stowageCommand(scope, 'grow', target, `${template}=${formatQuantity(bytes)}`);
      throw new UserError(
        `pvc/${claim.metadata.name} would not stay at ${formatQuantity(bytes)}, because the annotation ${CLAIM_SIZES} of ${target} says ${template}=${formatQuantity(annotated)}. To change that and the set's claims together, run: ${cure}`,
      );
    }
  }
  return [];
}
