// A replica reserves room in the policy's status before it raises a request, and that write is
// guarded by the policy's version, so two replicas never spend the same room. The raise itself is
// guarded by the claim's version. Once the claim has changed, it has either landed or never can, and
// the reservation ends. Whoever removes it notes the claim's new version in `settledAt`, and a
// replica whose cache of claims is older than that reserves nothing.
import { compareVersions, keyOf, type ObjectRef } from '../../kube/object.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { larger } from '../policy/amount.js';
import type { GrowthPolicy, GrowthPolicyStatus } from '../policy/policy.js';

export type Reservations = NonNullable<GrowthPolicyStatus['reservations']>;
export type Reservation = NonNullable<Reservations['claims']>[number];

export interface ClaimCache {
  /** It holds every change up to this resourceVersion. */
  readonly version: string | undefined;
  get(ref: ObjectRef): PersistentVolumeClaim | undefined;
}

/** A status that was restored from a backup speaks of another cluster's versions. */
export function reservationsOf({ metadata, status }: GrowthPolicy): Reservations | undefined {
  return status?.reservations?.policyUID === metadata.uid ? status?.reservations : undefined;
}

export function reservationFor({ metadata }: PersistentVolumeClaim, bytes: bigint): Reservation {
  const { namespace = '', name, resourceVersion = '' } = metadata;
  return { namespace, name, resourceVersion, size: formatQuantity(bytes) };
}

export function hasEnded(reservation: Reservation, claim: PersistentVolumeClaim): boolean {
  return compareVersions(claim.metadata.resourceVersion, reservation.resourceVersion) > 0;
}

/** Whether the cache may lack a claim, or a request, that the policy's reservations rest on. */
export function isBehind(claims: ClaimCache, policy: GrowthPolicy): boolean {
  const { settledAt, claims: open = [] } = reservationsOf(policy) ?? {};
  const isAhead = (version: string | undefined): boolean =>
    compareVersions(version, claims.version) > 0;
  return isAhead(settledAt) || open.some((it) => !claims.get(it) && isAhead(it.resourceVersion));
}

/** The policy's reservations without those that have ended, and with `added`. */
export function reservationsWith(
  policy: GrowthPolicy,
  claims: ClaimCache,
  added: readonly Reservation[] = [],
): Reservations | undefined {
  const held = reservationsOf(policy);
  if (!held && added.length === 0) return undefined;
  let settledAt = held?.settledAt;
  const open = new Map<string, Reservation>();
  for (const reservation of [...(held?.claims ?? []), ...added]) {
    const version = claims.get(reservation)?.metadata.resourceVersion ?? claims.version;
    if (compareVersions(version, reservation.resourceVersion) > 0) {
      if (compareVersions(version, settledAt) > 0) settledAt = version;
      continue;
    }
    // Either of two raises of one version may land.
    const other = open.get(keyOf(reservation))?.size ?? '0';
    const size = formatQuantity(larger(parseQuantity(reservation.size), parseQuantity(other)));
    open.set(keyOf(reservation), { ...reservation, size });
  }
  return {
    policyUID: policy.metadata.uid ?? '',
    ...(settledAt && { settledAt }),
    ...(open.size > 0 && { claims: [...open.values()] }),
  };
}
