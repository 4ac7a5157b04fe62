import { UserError } from '../base/errors.js';
import { describeOwner, grantAdvice } from '../growth/owners/advice.js';
import type { Owner } from '../growth/owners/owner.js';
import { raiseOwner } from '../growth/owners/raise.js';
import { readOwner } from '../growth/owners/read.js';
import { hasSize } from '../growth/owners/size.js';
import { formatQuantity } from '../kube/quantity.js';
import { resourceName } from '../kube/resource.js';
import type { EditScope } from './scope.js';
import type { OwnerRaise } from './work.js';

const ATTEMPTS = 5;

/** Raises the owner, and gives a line about it. Undefined if someone else has done so meanwhile. */
export async function editOwner(
  { client, dryRun, signal }: EditScope,
  { owner: checked, bytes }: OwnerRaise,
): Promise<string | undefined> {
  let owner = checked;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (hasSize(owner, bytes)) return undefined;
    const result = await raiseOwner(client, owner, bytes, { dryRun, signal });
    if (result.outcome === 'Refused') throw cannotRaise(owner, result.why, 'patch');
    if (result.outcome === 'Raised') {
      const subject = `${owner.resource.kind.toLowerCase()}/${owner.name}`;
      return `${subject}: ${owner.field} set to ${formatQuantity(bytes)}`;
    }
    const state = await readOwner(client, checked, { purpose: 'Update', signal });
    if (state.obstacle !== undefined) throw cannotRaise(owner, state.obstacle, 'get');
    if (state.object?.metadata.uid !== checked.object?.metadata.uid) break;
    owner = { ...checked, ...state };
  }
  throw new UserError(`${describeOwner(owner)} was changed meanwhile: run the command again`);
}

/** The advice on a missing permission is for the installation, but here the caller lacks it. */
export function cannotRaise(owner: Owner, why: string, verb: 'get' | 'patch'): UserError {
  const cause = why.includes(grantAdvice(owner))
    ? `You may not ${verb} ${resourceName(owner.resource)} in namespace ${owner.namespace}.`
    : why;
  return new UserError(`${describeOwner(owner)} cannot be raised. ${cause}`);
}
