import { formatDuration } from '../../base/duration.js';
import { unlessMalformed } from '../../base/errors.js';
import { requestOf } from '../../claims/claim.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { describeOwner, growsItself, reverted, unwritable, wouldBreak } from '../owners/advice.js';
import type { Owner, Ownership } from '../owners/owner.js';
import { GIBIBYTE, larger, largest, roundUp } from '../policy/amount.js';
import { rulesFor, type RuleFacts } from '../policy/rules.js';
import { blockageOf, type Blockage } from './blockage.js';
import type { GrowthCluster } from './cluster.js';
import { ownerSizeOf, type OwnerSize } from './owner-size.js';
import { isLeftBehind, ownerAfter } from './presence.js';

/** Operators look at a changed resource at once, but may first finish a rolling update. */
const OPERATOR_PATIENCE_MS = 15 * 60_000;

/** An owner, and the claims that take their size from its field. */
export interface OwnerSet {
  readonly owner: Owner;
  /** Without `owners: Update`, it is always `Claims`. */
  readonly writes: Ownership['writes'];
  readonly claims: readonly PersistentVolumeClaim[];
}

export function ownerSetOf(
  cluster: GrowthCluster,
  claim: PersistentVolumeClaim,
  mayUpdate: boolean,
): OwnerSet | undefined {
  const ownership = cluster.ownershipOf(claim);
  if (!ownership) return undefined;
  const writes = mayUpdate && !isLeftBehind(cluster, claim) ? ownership.writes : 'Claims';
  const isAlone = writes === 'Claims' && ownership.writes !== 'Owner';
  const mates = (isAlone ? [] : cluster.claimsIn(ownership.namespace)).filter(
    (it) =>
      it.metadata.name !== claim.metadata.name &&
      !it.metadata.deletionTimestamp &&
      cluster.ownershipOf(it)?.setKey === ownership.setKey &&
      !isLeftBehind(cluster, it),
  );
  const owner = ownerAfter(cluster, ownership, writes, [claim, ...mates]);
  // An operator can be told to leave its claims to others.
  if (owner.writes === 'Claims') return { owner, writes: 'Claims', claims: [claim] };
  return { owner, writes, claims: [claim, ...mates] };
}

/** An operator fails on a size below one of its claims, or tries to shrink that claim. */
export function leastOwnerBytes({ claims }: Pick<OwnerSet, 'claims'>): bigint {
  return largest(claims.map((claim) => requestOf(claim).bytes));
}

export function isReverted({ owner, claims }: Pick<OwnerSet, 'owner' | 'claims'>): boolean {
  return claims.some((claim) => {
    const asked = ownerSizeOf(claim);
    return asked?.isWritten && (owner.sizeBytes ?? asked.bytes) < asked.bytes;
  });
}

/** Why the owner is not written. */
export function troubleOf(
  set: Pick<OwnerSet, 'owner' | 'claims'>,
  bytes: bigint,
): Blockage | undefined {
  const { owner } = set;
  if (isReverted(set)) return reverted(owner, bytes);
  return owner.obstacle === undefined ? undefined : unwritable(owner, owner.obstacle, bytes);
}

/** Why the set's claims cannot get this size. Claims that are safe to raise never wait for the owner. */
export function ownerObstacle(set: OwnerSet, wantedBytes: bigint): Blockage | undefined {
  const { owner, writes } = set;
  const bytes = larger(wantedBytes, leastOwnerBytes(set));
  if (owner.growsItself !== undefined) return growsItself(owner, bytes);
  if (owner.writes !== 'Owner') return undefined;
  return writes === 'Owner' ? troubleOf(set, bytes) : wouldBreak(owner, bytes);
}

/** What the claim's row says, unless its operator has been told to leave the claims to others. */
export function writesOf(
  cluster: GrowthCluster,
  { claim, policy }: RuleFacts,
): Ownership['writes'] {
  const ownership = cluster.ownershipOf(claim);
  if (ownership?.writes !== 'Owner') return ownership?.writes ?? 'Claims';
  const writes = policy?.spec.owners === 'Update' ? ownership.writes : 'Claims';
  return ownerAfter(cluster, ownership, writes, [claim]).writes;
}

/** The size that is asked of the claim's owner, unless the policy or the owner no longer has it so. */
export function pendingSizeOf(cluster: GrowthCluster, facts: RuleFacts): OwnerSize | undefined {
  const { claim, policy } = facts;
  const asked = policy?.spec.owners === 'Update' ? ownerSizeOf(claim) : undefined;
  if (!asked || isLeftBehind(cluster, claim) || writesOf(cluster, facts) === 'Claims')
    return undefined;
  const rules = unlessMalformed(() => rulesFor(facts));
  const isAllowed = typeof rules === 'object' && asked.bytes <= rules.limitBytes;
  return asked.isWritten || isAllowed ? asked : undefined;
}

/** Whether the claim's owner is looked at even while the claim has room. */
function isOwnerWatched(cluster: GrowthCluster, claim: PersistentVolumeClaim): boolean {
  const { writes = 'Claims' } = cluster.ownershipOf(claim) ?? {};
  return writes === 'Owner' || (writes === 'Both' && ownerSizeOf(claim) !== undefined);
}

/** What is wrong with the size that the claim's owner has, under `Update`. It takes no measurement. */
export function ownerFollowUp(
  cluster: GrowthCluster,
  claim: PersistentVolumeClaim,
): Blockage | undefined {
  const ownership = isOwnerWatched(cluster, claim) && cluster.ownershipOf(claim);
  if (!ownership || isLeftBehind(cluster, claim)) return undefined;
  const owner = ownerAfter(cluster, ownership, ownership.writes, [claim]);
  if (owner.writes === 'Claims') return undefined;
  // A claim without a note of its own can have been blocked for those of the others.
  const isBlocked = blockageOf(claim)?.reason === 'OwnerReverted';
  const set = (isBlocked && ownerSetOf(cluster, claim, true)) || { owner, claims: [claim] };
  const request = requestOf(claim).bytes;
  const asked = ownerSizeOf(claim);
  if (!asked && isReverted(set)) return reverted(owner, leastOwnerBytes(set));
  if (!asked) {
    // Some operators take others' annotations off their claims, and some round a size up.
    const isBelow = roundUp(owner.sizeBytes ?? request, GIBIBYTE) < request;
    return isBelow ? belowClaim(owner, request) : undefined;
  }
  if (!asked.isWritten || isReverted(set)) return troubleOf(set, larger(asked.bytes, request));
  if (request >= asked.bytes || cluster.nowMs - asked.atMs < OPERATOR_PATIENCE_MS) return undefined;
  return {
    reason: 'OwnerStalled',
    message: `Stowage set ${owner.field} of ${describeOwner(owner)} to ${formatQuantity(asked.bytes)}, and ${owner.operator} has not raised the claim within ${formatDuration(OPERATOR_PATIENCE_MS)}. Check that the operator runs, and see that resource's status.`,
  };
}

function belowClaim(owner: Owner, bytes: bigint): Blockage {
  return {
    reason: 'OwnerReverted',
    message: `The claim is larger than ${describeOwner(owner)} asks for, on which ${owner.operator} fails. Argo CD, Flux or Helm may have put an old size back. In git, `,
    detail: `set ${owner.field} to ${formatQuantity(bytes)}.`,
  };
}
