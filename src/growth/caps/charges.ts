import { indexBy } from '../../base/groups.js';
import { capacityOf, requestOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { BackendFigure } from '../backend/figure.js';
import type { GrowthCluster } from '../plan/cluster.js';
import { settledBytes } from '../plan/groups.js';
import { committedBytes } from '../plan/owner-size.js';
import { sizeBefore } from '../plan/record.js';
import { larger, largest, smaller } from '../policy/amount.js';
import { payersOf } from '../policy/match.js';
import type { RuleFacts } from '../policy/rules.js';
import { hasEnded, reservationsOf, type Reservation } from './reservations.js';

/** What claims have taken of totals and backends. Each sum visits every claim, and is made once. */
export class Charges {
  readonly #cluster: GrowthCluster;
  readonly #unstored: readonly Reservation[];
  #reservations: Map<string, Reservation[]> | undefined;
  #totals: Map<string, bigint> | undefined;
  #granted: Map<string, bigint> | undefined;

  /** @param unstored Raises that this process is making, beyond the policies' reservations. */
  constructor(cluster: GrowthCluster, unstored: readonly Reservation[] = []) {
    this.#cluster = cluster;
    this.#unstored = unstored;
  }

  /** The largest request that the claim has, or may be about to get. */
  heldBy(facts: RuleFacts): bigint {
    const { claim } = facts;
    const reservations = (this.#reservations ??= this.#indexReservations());
    if (reservations.size === 0) return committedBytes(facts);
    const open = reservations.get(keyOf(claim))?.filter((it) => !hasEnded(it, claim)) ?? [];
    return larger(committedBytes(facts), largest(open.map(({ size }) => parseQuantity(size))));
  }

  /** Of the claims that the policy wins, or for a ceiling matches, whether or not they can grow. */
  totalOf(policyName: string): bigint {
    return (this.#totals ??= this.#addUpTotals()).get(policyName) ?? 0n;
  }

  /** What the figure does not show yet: resizes in flight, and those granted since it was taken. */
  grantedSince({ pool }: BackendFigure): bigint {
    return (this.#granted ??= this.#addUpGrants()).get(pool) ?? 0n;
  }

  #indexReservations(): Map<string, Reservation[]> {
    const stored = this.#cluster.policies().flatMap((it) => reservationsOf(it)?.claims ?? []);
    return indexBy([...stored, ...this.#unstored], (it) => [keyOf(it)]);
  }

  #addUpTotals(): Map<string, bigint> {
    const totals = new Map<string, bigint>();
    for (const claim of this.#cluster.claims()) {
      const facts = this.#cluster.factsOf(claim) ?? { claim };
      for (const { metadata } of payersOf(facts))
        totals.set(metadata.name, (totals.get(metadata.name) ?? 0n) + this.heldBy(facts));
    }
    return totals;
  }

  #addUpGrants(): Map<string, bigint> {
    const grants = new Map<string, bigint>();
    for (const claim of this.#cluster.claims()) {
      const facts = claim.status?.phase === 'Bound' ? this.#cluster.factsOf(claim) : undefined;
      if (!facts) continue;
      for (const { pool, takenAtMs, freeBytes, keptBytes = 0n } of this.#cluster.figuresOf(facts)) {
        const capacity = capacityOf(claim).bytes;
        const before = smaller(capacity, sizeBefore(claim, takenAtMs) ?? capacity);
        // A request by hand that the backend cannot meet must not hold up everyone else.
        const isSlip = requestOf(claim).bytes - settledBytes(claim) > freeBytes + keptBytes;
        const granted = (isSlip ? capacity : this.heldBy(facts)) - before;
        if (granted > 0n) grants.set(pool, (grants.get(pool) ?? 0n) + granted);
      }
    }
    return grants;
  }
}
