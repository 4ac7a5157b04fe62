import { groupBy } from '../base/groups.js';
import { requestOf } from '../claims/claim.js';
import type { Owner } from '../growth/owners/owner.js';
import { readOwner } from '../growth/owners/read.js';
import type { OwnerTable } from '../growth/owners/table.js';
import { isListedBy } from '../growth/plan/presence.js';
import { larger } from '../growth/policy/amount.js';
import { isLeftByScaleDown } from '../growth/stateful-sets/plan.js';
import { persistentVolumeClaims } from '../kube/resources.js';
import type { PersistentVolumeClaim, StatefulSet } from '../kube/resources.js';
import { needsEdit, type Goal } from './plan.js';
import { inBatches, listIfAllowed, type Scope } from './scope.js';
import type { Work } from './work.js';

/** An owner, and the claims that take their size from one of its fields. */
export interface OwnerSet {
  readonly owner: Owner;
  /** Those that the request names, and the size that it asks for. */
  readonly goals: readonly Goal[];
  readonly bytes: bigint;
  /** Those of its present replicas. Undefined if the caller may not list claims. */
  readonly members: readonly PersistentVolumeClaim[] | undefined;
}

/** Reads the owners of the claims that are to have a size. */
export async function readOwnerSets(
  scope: Scope,
  { goals, sets = [] }: Work,
  table: OwnerTable,
): Promise<OwnerSet[]> {
  const { client, signal } = scope;
  const sized = goals.filter(({ bytes, claim }) => bytes > 0n && claim.metadata.labels);
  const keyOf = (claim: PersistentVolumeClaim): string | undefined =>
    table.ownershipOf(claim)?.setKey;
  const owned = groupBy(sized, ({ claim }) => keyOf(claim)).flatMap((group) => {
    const ownership = table.ownershipOf(group[0].claim);
    return ownership ? { ownership, group } : [];
  });
  if (owned.length === 0) return [];
  const claims = await listIfAllowed(scope, persistentVolumeClaims);
  const found: OwnerSet[] = [];
  const read = inBatches(owned, async ({ ownership, group }) => {
    const state = await readOwner(client, ownership, { purpose: 'Update', signal });
    const owner = { ...ownership, ...state };
    const members = claims?.filter(
      (claim) => keyOf(claim) === owner.setKey && isPresent(claim, owner, sets),
    );
    return { owner, goals: group, bytes: group.map((it) => it.bytes).reduce(larger), members };
  });
  for await (const set of read) found.push(set);
  return found;
}

function isPresent(
  claim: PersistentVolumeClaim,
  owner: Owner,
  sets: readonly StatefulSet[],
): boolean {
  const { deletionTimestamp } = claim.metadata;
  return isListedBy(owner, claim) && !deletionTimestamp && !isLeftByScaleDown(claim, sets);
}

/** The least size for the owner, since an operator fails on one below any of its claims. */
export function leastOwnerBytes({ goals, bytes, members }: OwnerSet): bigint {
  const rewritten = goals.filter((goal) => !goal.isFloor && needsEdit(goal));
  return (members ?? goals.map(({ claim }) => claim))
    .filter(({ metadata }) => !rewritten.some(({ claim }) => claim.metadata.name === metadata.name))
    .map((claim) => requestOf(claim).bytes)
    .reduce(larger, bytes);
}
