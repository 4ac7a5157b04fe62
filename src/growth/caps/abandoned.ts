import { messageOf } from '../../base/errors.js';
import { isConflict, isNotFound } from '../../kube/api-error.js';
import { keyOf } from '../../kube/object.js';
import { persistentVolumeClaims } from '../../kube/resources.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { GrowthPolicy } from '../policy/policy.js';
import { reservationsOf, type Reservation } from './reservations.js';

/** The version of the claim that a reservation was made on. Writing it is what ends that. */
export const RESERVATION_ENDED = 'stowage.dev/reservation-ended';
/** Longer than a write to a claim may take. */
const ABANDONED_AFTER_MS = 45_000;
const TIMEOUT_MS = 10_000;

/**
 * Ends the reservations whose raise never came, because its replica died or it was refused. Time
 * alone cannot, since a replica that was only paused may still send it. A change of the claim can.
 */
export class AbandonedReservations {
  readonly #runtime: Runtime;
  #firstSeenAt = new Map<string, number>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Gives the time until it is worth calling again. It never throws. */
  async end(policies: readonly GrowthPolicy[], signal: AbortSignal): Promise<number> {
    const now = this.#runtime.clock.monotonic();
    const open = policies.flatMap((policy) => reservationsOf(policy)?.claims ?? []);
    const byVersion = new Map(open.map((it) => [`${keyOf(it)} ${it.resourceVersion}`, it]));
    const firstSeenAt = new Map<string, number>();
    const abandoned: Reservation[] = [];
    for (const [key, reservation] of byVersion) {
      const since = this.#firstSeenAt.get(key) ?? now;
      const isAbandoned = now - since >= ABANDONED_AFTER_MS;
      if (isAbandoned) abandoned.push(reservation);
      firstSeenAt.set(key, isAbandoned ? now : since);
    }
    this.#firstSeenAt = firstSeenAt;
    await Promise.all(abandoned.map((reservation) => this.#touch(reservation, signal)));
    return Math.min(...firstSeenAt.values()) + ABANDONED_AFTER_MS - now;
  }

  async #touch({ resourceVersion, ...ref }: Reservation, signal: AbortSignal): Promise<void> {
    const { client, log } = this.#runtime;
    const annotations = { [RESERVATION_ENDED]: resourceVersion };
    const patch = { metadata: { resourceVersion, annotations } };
    try {
      await client.patch(persistentVolumeClaims, ref, patch, { signal, timeoutMs: TIMEOUT_MS });
    } catch (error) {
      if (isConflict(error) || isNotFound(error) || signal.aborted) return;
      log.warn({ claim: keyOf(ref), error: messageOf(error) }, 'cannot end a reservation');
    }
  }
}
