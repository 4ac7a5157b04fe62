import type { Demand } from '../plan/demand.js';
import { GIBIBYTE, larger, smaller, sum } from '../policy/amount.js';
import type { Room } from './rooms.js';

/** Hands rooms out to demands, one after the other. */
export class Allotment {
  /** The rooms that were too small for some demand. */
  readonly scarce = new Set<string>();
  readonly #taken: Map<string, bigint>;

  constructor(earlier?: Allotment) {
    this.#taken = new Map(earlier ? earlier.#taken : []);
  }

  /** The size that all of the demand's claims can have, or else the room that is in the way. */
  fit(demand: Demand, rooms: readonly Room[]): bigint | Room {
    const { wantedBytes, uselessBytes, roundToBytes } = demand;
    // What is left is taken in whole GiB even if the policy rounds to more.
    const unit = smaller(roundToBytes, GIBIBYTE);
    let targetBytes = wantedBytes;
    for (const room of rooms) {
      if (this.#holds(room, targetBytes)) continue;
      this.scarce.add(room.id);
      let [fits, fails] = [0n, targetBytes];
      while (fails - fits > 1n) {
        const middle = (fits + fails) / 2n;
        if (this.#holds(room, middle)) fits = middle;
        else fails = middle;
      }
      targetBytes = (fits / unit) * unit;
      if (targetBytes <= uselessBytes) return room;
    }
    return targetBytes;
  }

  take(rooms: readonly Room[], targetBytes: bigint): void {
    for (const { id, charged } of rooms) {
      const bytes = sum(charged.map(({ heldBytes }) => larger(targetBytes - heldBytes, 0n)));
      this.#taken.set(id, (this.#taken.get(id) ?? 0n) + bytes);
    }
  }

  #holds({ id, freeBytes, largestVolumeBytes, charged }: Room, targetBytes: bigint): boolean {
    const needed = sum(charged.map(({ bytes }) => larger(targetBytes - bytes, 0n)));
    if (needed === 0n) return true;
    // A claim's own reservation is no obstacle to it.
    const reserved = sum(charged.map(({ bytes, heldBytes }) => heldBytes - bytes));
    const leftBytes = freeBytes + reserved - (this.#taken.get(id) ?? 0n);
    return needed <= leftBytes && targetBytes <= (largestVolumeBytes ?? targetBytes);
  }
}
