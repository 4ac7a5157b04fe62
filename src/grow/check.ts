import { UserError } from '../base/errors.js';
import { classNameOf } from '../claims/claim.js';
import { quotaShortfall } from '../claims/quota.js';
import { readableBytes } from '../claims/readable-size.js';
import { whileMoving } from '../growth/plan/obstacles.js';
import { resourceQuotas, storageClasses, type PersistentVolumeClaim } from '../kube/resources.js';
import { checkAttributesClass } from './attributes-class.js';
import { checkClaimSizes } from './claim-sizes.js';
import { remarkOnLarger } from './larger.js';
import { withOwners } from './owners.js';
import { isRaise, needsClass, needsEdit, type Goal } from './plan.js';
import { checkPolicies, readPolicies } from './policies.js';
import type { GrowRequest } from './request.js';
import { findIfAllowed, listIfAllowed, type Scope } from './scope.js';
import { note, type Work } from './work.js';

/** Checks all that reads can tell, and adds what the claims' owners need. */
export async function checkWork(scope: Scope, request: GrowRequest, found: Work): Promise<Work> {
  const work = await withOwners(scope, found, request);
  const edits = work.goals.filter(needsEdit);
  for (const { claim } of [...edits, ...work.goals.filter(needsClass)]) {
    const moving = whileMoving(claim);
    if (moving)
      throw new UserError(`pvc/${claim.metadata.name} cannot change now. ${moving.message}`);
  }
  const { policiesOf, isComplete } = await readPolicies(scope, work.goals);
  const remarks = [
    ...work.remarks,
    ...checkClaimSizes(scope, work, policiesOf),
    ...(await checkAttributesClass(scope, request.attributesClass, work.goals)),
    ...remarkOnLarger(scope, work.goals),
    ...(isComplete || !edits.some(isRaise)
      ? []
      : [
          note(
            'Not all limits were checked, since you may not read all GrowthPolicies, or the namespace.',
          ),
        ]),
    ...checkPolicies(work.goals, policiesOf),
  ];
  const claimsByClass = new Map(edits.map(({ claim }) => [classNameOf(claim), claim]));
  for (const claim of claimsByClass.values()) await checkClass(scope, claim);
  // What an operator raises gets no dry run.
  if (edits.length > 1 || edits[0]?.raisedBy) await checkQuota(scope, edits);
  return { ...work, remarks };
}

/** Dry runs judge each edit alone, so edits that fit one by one may still not fit together. */
async function checkQuota(scope: Scope, edits: readonly Goal[]): Promise<void> {
  const shortfall = quotaShortfall(edits, await listIfAllowed(scope, resourceQuotas));
  if (!shortfall) return;
  const { quota, resource, neededBytes, freeBytes } = shortfall;
  throw new UserError(
    `the claims need ${readableBytes(neededBytes)} more, but quota ${quota} has ${readableBytes(freeBytes)} of ${resource} left: raise the quota or ask for less`,
  );
}

async function checkClass(scope: Scope, claim: PersistentVolumeClaim): Promise<void> {
  const name = classNameOf(claim);
  const refuse = (why: string): UserError =>
    new UserError(`pvc/${claim.metadata.name} cannot grow, because ${why}`);
  if (!name) throw refuse('it has no StorageClass: copy its data to a larger claim');
  const found = await findIfAllowed(scope, storageClasses, name);
  if (found === 'Forbidden') return; // The dry run checks it too.
  if (!found)
    throw refuse(
      `its StorageClass ${name} is gone: create it again, with allowVolumeExpansion: true`,
    );
  if (found.allowVolumeExpansion) return;
  throw refuse(
    `its StorageClass does not allow expansion: if the driver can do it, run kubectl patch storageclass ${name} -p '{"allowVolumeExpansion":true}'`,
  );
}
