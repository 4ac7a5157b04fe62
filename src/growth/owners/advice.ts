// What to tell the user of a claim that an operator owns.
import { jsonEqual } from '../../base/json.js';
import { formatQuantity } from '../../kube/quantity.js';
import { resourceName } from '../../kube/resource.js';
import type { Blockage } from '../plan/blockage.js';
import { builtInOwners } from './built-in.js';
import { crossesList, firstOn, formatPath } from './field-path.js';
import type { Owner, Ownership } from './owner.js';
import { ownerWriteRules } from './rbac.js';
import { sizePatch } from './size.js';

/** How `unwritable` begins, also where a member of the group quotes it. */
export const CANNOT_RAISE_OWNER = 'Stowage cannot raise ';

export function describeOwner({ resource, name }: Ownership): string {
  return name ? `the ${resource.kind} ${name}` : `its ${resource.kind}`;
}

export function wouldBreak(owner: Owner, bytes: bigint): Blockage {
  const setting = missingSetting(owner);
  const also = setting ? `${setting} to true, and ` : '';
  return {
    reason: 'OwnerWouldBreak',
    message: `${owner.operator} fails on a claim that is larger than it asks for, so only its resource may be raised. A GrowthPolicy with owners: Update does that. By hand, `,
    detail: `in ${describeOwner(owner)}, set ${also}${fieldTo(owner, bytes)}.`,
  };
}

export function growsItself(owner: Owner, bytes: bigint): Blockage {
  const cause = owner.growsItself ? `, because ${owner.growsItself}` : '';
  return {
    reason: 'OwnerGrowsItself',
    message: `${owner.operator} grows this claim by itself${cause}. Switch that off to let Stowage grow it. If the volume needs room now, `,
    detail: byHand(owner, bytes),
  };
}

/** @param why Whole sentences, such as an `obstacle`. */
export function unwritable(ownership: Ownership, why: string, bytes: bigint): Blockage {
  return {
    reason: 'OwnerUnwritable',
    message: `${CANNOT_RAISE_OWNER}${describeOwner(ownership)}. ${why} To grow the volume by hand, `,
    detail: byHand(ownership, bytes),
  };
}

export function reverted(owner: Ownership, bytes: bigint): Blockage {
  return {
    reason: 'OwnerReverted',
    message: `Stowage raised ${describeOwner(owner)}, and something has lowered it again, as Argo CD, Flux and Helm do. Stowage does not write it a second time. Have that tool ignore the field, or, in git, `,
    detail: `set ${fieldTo(owner, bytes)}.`,
  };
}

/** It is `kubectl edit` if the size is in a list and the owner was not read, since a patch needs the index. */
export function raiseOwnerCommand(owner: Owner, bytes: bigint): string[] {
  const target = [
    resourceName(owner.resource),
    ...(owner.name ? [owner.name] : []),
    '-n',
    owner.namespace,
  ];
  const patch = (type: string, body: unknown): string[] => [
    'kubectl',
    'patch',
    ...target,
    '--type',
    type,
    '-p',
    JSON.stringify(body),
  ];
  const guarded = sizePatch(owner, bytes);
  const [path] = owner.lookup?.sizeFields ?? [];
  if (!path || crossesList(path) || (guarded && owner.field !== formatPath(path))) {
    return guarded ? patch('json', guarded) : ['kubectl', 'edit', ...target];
  }
  const size = formatQuantity(bytes);
  return patch(
    'merge',
    path.reduceRight<unknown>((value, { name }) => ({ [name]: value }), size),
  );
}

/** The setting without which raising the owner grows no claim, unless it was read and is on. */
export function missingSetting({ lookup, object }: Owner): string | undefined {
  const { needsOneOf = [] } = lookup ?? {};
  if (needsOneOf.length === 0 || firstOn(object, needsOneOf)) return undefined;
  // Releases of one operator differ in which of them they have.
  return needsOneOf.map(formatPath).join(' or ');
}

/** How to give Stowage the right to read and raise such owners. */
export function grantAdvice({ row, resource }: Ownership): string {
  const name = resourceName(resource);
  const isBuiltIn =
    builtInOwners.has(row) && jsonEqual(ownerWriteRules([row]), ownerWriteRules([name]));
  return `Add ${isBuiltIn ? row : name} to --owners of stowage install, or to the chart's value owners.`;
}

function byHand(ownership: Ownership, bytes: bigint): string {
  return `in ${describeOwner(ownership)}, set ${fieldTo(ownership, bytes)}.`;
}

function fieldTo({ field }: Ownership, bytes: bigint): string {
  return `${field} to ${formatQuantity(bytes)}`;
}
