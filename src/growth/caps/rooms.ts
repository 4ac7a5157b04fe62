import { capacityOf } from '../../claims/claim.js';
import { quotaChargeOf, quotaRoomsOf, roomBeside } from '../../claims/quota.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { Blockage } from '../plan/blockage.js';
import type { GrowthCluster } from '../plan/cluster.js';
import type { Demand } from '../plan/demand.js';
import { committedBytes } from '../plan/owner-size.js';
import { larger, smaller } from '../policy/amount.js';
import type { GrowthPolicy } from '../policy/policy.js';
import { payersOf } from '../policy/match.js';
import { policyRules, type RuleFacts } from '../policy/rules.js';
import type { Charges } from './charges.js';

/** Something that several claims draw on, as one demand meets it. */
export interface Room {
  readonly id: string;
  /** It may be below zero. */
  readonly freeBytes: bigint;
  readonly largestVolumeBytes?: bigint | undefined;
  readonly blockage: Blockage;
  /** The API server holds claims to a quota. For any other room, Stowage must. */
  readonly kind: 'Quota' | 'Total' | 'Ceiling' | 'Backend';
  /** For each of the demand's claims that draws on it, what that is charged for good, and for now. */
  readonly charged: readonly { readonly bytes: bigint; readonly heldBytes: bigint }[];
}

export function roomsOf(cluster: GrowthCluster, charges: Charges, { members }: Demand): Room[] {
  const rooms = new Map<string, Room>();
  for (const { facts } of members) {
    // One claim may try a quota and be refused. A set that did would be left uneven.
    const quotas = quotaRooms(cluster, facts, (id) => members.length > 1 && !rooms.has(id));
    for (const room of [...sharedRooms(cluster, charges, facts), ...quotas]) {
      const first = rooms.get(room.id);
      const charged = [...(first?.charged ?? []), ...room.charged];
      rooms.set(room.id, { ...(first ?? room), charged });
    }
  }
  return [...rooms.values()];
}

/** The policies in whose statuses a raise of this claim is reserved. */
export function reserversOf(cluster: GrowthCluster, facts: RuleFacts): GrowthPolicy[] {
  const hasFigures = cluster.figuresOf(facts).length > 0;
  return payersOf(facts).filter(
    (it) => it.spec.totalLimit ?? it.spec.headroom ?? (hasFigures && it === facts.policy),
  );
}

function sharedRooms(cluster: GrowthCluster, charges: Charges, facts: RuleFacts): Room[] {
  const [bytes, heldBytes] = [committedBytes(facts), charges.heldBy(facts)];
  const totals = payersOf(facts).flatMap((policy) => {
    const { name } = policy.metadata;
    const { totalLimitBytes } = policyRules(policy);
    if (totalLimitBytes === undefined) return [];
    const message = `The claim needs to grow, and the totalLimit of ${formatQuantity(totalLimitBytes)} of the GrowthPolicy ${name} leaves it no room. Raise that, or delete claims that are no longer used.`;
    const blockage = { reason: 'TotalReached', message } as const;
    const freeBytes = totalLimitBytes - charges.totalOf(name);
    const kind = policy.spec.ceiling ? 'Ceiling' : 'Total';
    return {
      kind,
      id: `total ${name}`,
      freeBytes,
      blockage,
      charged: [{ bytes, heldBytes }],
    } as const;
  });
  // A backend has already given what the volume has.
  const { bytes: had } = capacityOf(facts.claim);
  const backends = cluster.figuresOf(facts).map((figure) => ({
    kind: 'Backend' as const,
    id: `backend ${figure.pool}`,
    freeBytes: figure.freeBytes - charges.grantedSince(figure),
    largestVolumeBytes: figure.largestVolumeBytes,
    blockage: figure.blockage,
    charged: [{ bytes: larger(bytes, had), heldBytes: larger(heldBytes, had) }],
  }));
  return [...totals, ...backends];
}

function quotaRooms(
  cluster: GrowthCluster,
  { claim }: RuleFacts,
  needsRecount: (id: string) => boolean,
): Room[] {
  const { namespace = '' } = claim.metadata;
  const bytes = quotaChargeOf(claim);
  return quotaRoomsOf(claim, cluster.quotasIn(namespace)).map((room) => {
    const { quota, resource } = room;
    const id = `quota ${namespace} ${quota} ${resource}`;
    const freeBytes = needsRecount(id)
      ? smaller(room.freeBytes, roomBeside(cluster.claimsIn(namespace), room))
      : room.freeBytes;
    const message = `Growing would have exceeded quota: the ResourceQuota ${quota} has too little ${resource} left for the claim and any that grow with it. Raise the quota.`;
    const charged = [{ bytes, heldBytes: bytes }];
    return { kind: 'Quota', id, freeBytes, charged, blockage: { reason: 'Refused', message } };
  });
}
