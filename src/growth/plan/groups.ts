import { unlessMalformed, UserError } from '../../base/errors.js';
import { capacityOf, requestOf } from '../../claims/claim.js';
import { moveNameOf } from '../../claims/moving.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { largest, smaller } from '../policy/amount.js';
import { AUTORESIZER, rulesFor, type RuleFacts } from '../policy/rules.js';
import type { GrowthCluster } from './cluster.js';
import { STUCK_AFTER_MS } from './in-flight.js';
import { canGrow } from './plan.js';
import { isLeftBehind, presenceOf } from './presence.js';
import { createdAtMs, recordOf, sizeBefore, type RecordedResize } from './record.js';

export const INITIAL_GROUP_BY = `${AUTORESIZER}initial-resize-group-by`;
/** For how long a claim counts as new. Older ones are not raised when Stowage is installed. */
const NEW_FOR_MS = 24 * 3_600_000;
/** Each member looks at all the others, and a label that so many share is a slip. */
const MOST_MEMBERS = 500;

/**
 * The claims that keep one size with this one, itself included.
 *
 * @throws UserError if the group is too large.
 */
export function groupOf(cluster: GrowthCluster, facts: RuleFacts): RuleFacts[] {
  const { claim, policy } = facts;
  const namesakes = namesakesOf(cluster, claim, policy?.spec.groupBy);
  // A move may take days, and no other member should fill up meanwhile. It catches up afterwards.
  const peers = namesakes
    .filter((peer) => canGrow(peer) && moveNameOf(peer) === undefined)
    .flatMap((peer) => cluster.factsOf(peer) ?? []);
  return [facts, ...peers.filter((peer) => followsSamePolicy(peer, facts))];
}

/** A quick test, since nearly every member has its group's size. */
export function mayBeBehind(cluster: GrowthCluster, { claim, policy }: RuleFacts): boolean {
  const request = requestOf(claim).bytes;
  const labelled = labelledLike(cluster, claim, policy?.spec.groupBy);
  return labelled.length > MOST_MEMBERS || labelled.some((peer) => requestOf(peer).bytes > request);
}

export function followsSamePolicy(peer: RuleFacts, { policy }: RuleFacts): boolean {
  const isOptedOut = unlessMalformed(() => rulesFor(peer)) === 'OptedOut';
  return peer.policy?.metadata.name === policy?.metadata.name && !isOptedOut;
}

export function groupSizeOf(group: readonly RuleFacts[]): bigint {
  return largest(group.map(({ claim }) => settledBytes(claim)));
}

/** The claim's request. One that was raised by hand counts once it is met, since it may be a slip. */
export function settledBytes(claim: PersistentVolumeClaim): bigint {
  const [request, capacity] = [requestOf(claim).bytes, capacityOf(claim).bytes];
  const isOurs = request > capacity && lastResizeOf(claim)?.toBytes === request;
  return isOurs ? request : smaller(request, capacity);
}

/** Whether nothing shows that the claim is needed. Such a claim is not raised only to catch up. */
export function mayBeUnused(cluster: GrowthCluster, claim: PersistentVolumeClaim): boolean {
  const isNew = cluster.nowMs - createdAtMs(claim) < NEW_FOR_MS;
  return !isNew && !cluster.observedOf(claim).usage && presenceOf(cluster, claim) !== 'Present';
}

/** Whether the group has just been granted its size, with room counted for this member too. */
export function isPromised(
  claim: PersistentVolumeClaim,
  group: readonly RuleFacts[],
  nowMs: number,
): boolean {
  const size = groupSizeOf(group);
  const since = Math.max(createdAtMs(claim), nowMs - STUCK_AFTER_MS);
  return group.some((peer) => {
    const last = lastResizeOf(peer.claim);
    return last?.toBytes === size && last.atMs > since;
  });
}

/** Whether pvc-autoresizer's webhook would have looked at this claim, and nothing has grown it since. */
export function awaitsInitialSize(claim: PersistentVolumeClaim, nowMs: number): boolean {
  if (!claim.metadata.annotations?.[INITIAL_GROUP_BY]) return false;
  return nowMs - createdAtMs(claim) < NEW_FOR_MS && !lastResizeOf(claim);
}

/** The largest request that its namesakes had when it was created. */
export function initialSizeOf(cluster: GrowthCluster, claim: PersistentVolumeClaim): bigint {
  const createdAt = createdAtMs(claim);
  const older = namesakesOf(cluster, claim, claim.metadata.annotations?.[INITIAL_GROUP_BY]).filter(
    (peer) => createdAtMs(peer) <= createdAt,
  );
  // Creation is rounded down to the second, and a resize up.
  return largest(older.map((peer) => sizeBefore(peer, createdAt + 1000) ?? requestOf(peer).bytes));
}

/** The other claims in use that have this one's value of the label, and hold the same kind of data. */
function namesakesOf(
  cluster: GrowthCluster,
  claim: PersistentVolumeClaim,
  key: string | undefined,
): PersistentVolumeClaim[] {
  const labelled = labelledLike(cluster, claim, key);
  if (labelled.length === 0 || isLeftBehind(cluster, claim)) return [];
  if (labelled.length > MOST_MEMBERS) {
    throw new UserError(
      `More than ${MOST_MEMBERS} claims have this one's value of the label ${key ?? ''}, which is too many for one group; group by a narrower label`,
    );
  }
  const holdingOf = (it: PersistentVolumeClaim): string => cluster.ownershipOf(it)?.holds ?? '';
  const holds = holdingOf(claim);
  return labelled.filter(
    (peer) =>
      peer.metadata.name !== claim.metadata.name &&
      !peer.metadata.deletionTimestamp &&
      holdingOf(peer) === holds &&
      !isLeftBehind(cluster, peer),
  );
}

export function labelledLike(
  cluster: Pick<GrowthCluster, 'claimsLabelled'>,
  { metadata: { namespace = '', labels = {} } }: PersistentVolumeClaim,
  key: string | undefined,
): readonly PersistentVolumeClaim[] {
  const value = key && Object.hasOwn(labels, key) ? labels[key] : undefined;
  return key && value ? cluster.claimsLabelled(namespace, key, value) : [];
}

/** Not one that a restore copied from another claim. */
function lastResizeOf(claim: PersistentVolumeClaim): RecordedResize | undefined {
  const last = unlessMalformed(() => recordOf(claim))?.resizes.at(-1);
  return last && last.atMs >= createdAtMs(claim) ? last : undefined;
}
