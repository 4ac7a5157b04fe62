import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import type { PersistentVolumeClaim, ResourceQuota } from '../kube/resources.js';
import { allocatedOf, classNameOf, requestOf } from './claim.js';
import type { Raise } from './raise.js';

const STORAGE = 'requests.storage';
const COUNT = 'persistentvolumeclaims';

/** What one ResourceQuota leaves of one resource. */
export interface QuotaRoom {
  readonly quota: string;
  readonly resource: string;
  readonly hard: string;
  readonly used: string;
  readonly freeBytes: bigint;
}

/** The quota that leaves this claim the least room. */
export function tightestRoom(
  claim: PersistentVolumeClaim,
  quotas: readonly ResourceQuota[] = [],
): QuotaRoom | undefined {
  return quotaRoomsOf(claim, quotas)[0];
}

/** What each quota leaves this claim, the tightest first. */
export function quotaRoomsOf(
  claim: PersistentVolumeClaim,
  quotas: readonly ResourceQuota[],
): QuotaRoom[] {
  return roomsIn(quotas).filter((room) => isChargedTo(claim, room));
}

/** What the quota leaves by the namespace's claims themselves, of which its status learns later. */
export function roomBeside(claims: readonly PersistentVolumeClaim[], room: QuotaRoom): bigint {
  const charged = claims.filter((claim) => isChargedTo(claim, room));
  return charged.reduce((left, it) => left - quotaChargeOf(it), parseQuantity(room.hard));
}

/** The tightest quota that these requests exceed together, and what they need of it. */
export function quotaShortfall(
  raises: readonly Raise[],
  quotas: readonly ResourceQuota[] = [],
): (QuotaRoom & { readonly neededBytes: bigint }) | undefined {
  return roomsIn(quotas)
    .map((room) => {
      const charged = raises.filter(({ claim }) => isChargedTo(claim, room));
      return { ...room, neededBytes: charged.reduce((sum, it) => sum + extraChargeOf(it), 0n) };
    })
    .find(({ neededBytes, freeBytes }) => neededBytes > freeBytes);
}

/**
 * The quota that has no room for new claims, what they need of it, and a limit that would do.
 *
 * @param replaced Claims that the quota counts now, and that are deleted first.
 */
export function quotaRefusing(
  claims: PersistentVolumeClaim | readonly PersistentVolumeClaim[],
  quotas: readonly ResourceQuota[],
  replaced: readonly PersistentVolumeClaim[] = [],
):
  | (Omit<QuotaRoom, 'freeBytes'> & { readonly needed: string; readonly enough: string })
  | undefined {
  for (const { quota, resource, hard, used } of roomsIn(quotas, trimQuotaWithCounts)) {
    const charge = newChargeOf([claims].flat(), resource);
    const total = parseQuantity(used) + charge - newChargeOf(replaced, resource);
    if (charge === 0n || total <= parseQuantity(hard)) continue;
    const format = resource.endsWith(COUNT) ? String : formatQuantity;
    return { quota, resource, hard, used, needed: format(charge), enough: format(total) };
  }
  return undefined;
}

/** What creating the claims takes of one of a quota's resources. */
function newChargeOf(claims: readonly PersistentVolumeClaim[], resource: string): bigint {
  return claims.reduce((sum, claim) => {
    if ([STORAGE, ofClass(claim, STORAGE)].includes(resource)) return sum + requestOf(claim).bytes;
    return [COUNT, `count/${COUNT}`, ofClass(claim, COUNT)].includes(resource) ? sum + 1n : sum;
  }, 0n);
}

/** Keeps a quota's identity, its scopes, and what its status says about storage. */
export function trimQuota(quota: ResourceQuota): ResourceQuota {
  return trimQuotaTo([STORAGE], quota);
}

/** Like `trimQuota`, but also keeps what it says about the number of claims. */
export function trimQuotaWithCounts(quota: ResourceQuota): ResourceQuota {
  return trimQuotaTo([STORAGE, COUNT], quota);
}

function trimQuotaTo(
  endings: readonly string[],
  { metadata, spec, status }: ResourceQuota,
): ResourceQuota {
  const { name, namespace, uid, resourceVersion } = metadata;
  const storage = (amounts: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(
      Object.entries(amounts).filter(([resource]) => endings.some((it) => resource.endsWith(it))),
    );
  return {
    metadata: { name, namespace, uid, resourceVersion },
    ...((spec?.scopes ?? spec?.scopeSelector) && {
      spec: { scopes: spec.scopes, scopeSelector: spec.scopeSelector },
    }),
    status: { hard: storage(status?.hard), used: storage(status?.used) },
  };
}

/** Tightest first. A scoped quota may not count a given claim, so it is left to the API server. */
function roomsIn(quotas: readonly ResourceQuota[], trim = trimQuota): QuotaRoom[] {
  return quotas
    .filter(({ spec }) => !spec?.scopeSelector && !spec?.scopes)
    .map(trim)
    .flatMap(({ metadata, status }) =>
      Object.entries(status?.hard ?? {}).flatMap(([resource, hard]) => {
        const used = status?.used?.[resource];
        if (used === undefined) return [];
        const left = parseQuantity(hard) - parseQuantity(used);
        return { quota: metadata.name, resource, hard, used, freeBytes: left > 0n ? left : 0n };
      }),
    )
    .sort((a, b) => Number(a.freeBytes - b.freeBytes));
}

function isChargedTo(claim: PersistentVolumeClaim, { resource }: QuotaRoom): boolean {
  return resource === STORAGE || resource === ofClass(claim, STORAGE);
}

function ofClass(claim: PersistentVolumeClaim, resource: string): string {
  return `${classNameOf(claim) ?? ''}.storageclass.storage.k8s.io/${resource}`;
}

/** Quota charges a claim the larger of its request and its allocation. */
export function quotaChargeOf(claim: PersistentVolumeClaim): bigint {
  const [request, allocated] = [requestOf(claim).bytes, allocatedOf(claim)?.bytes ?? 0n];
  return request > allocated ? request : allocated;
}

function extraChargeOf({ claim, bytes }: Raise): bigint {
  const charged = quotaChargeOf(claim);
  return bytes > charged ? bytes - charged : 0n;
}
