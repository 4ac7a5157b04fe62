import { TimeSlice } from '../../base/time-slice.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { Runtime } from '../../runtime/runtime.js';
import { ensureEvent } from '../../runtime/standing-events.js';
import type { GrowthCaches } from '../caches.js';
import type { Observations } from './observations.js';
import { planGrowth } from '../plan/plan.js';
import type { Usage } from './usage.js';

const CHECK_EVERY_MS = 300_000;
/** Kubelet first measures a volume some minutes after it is mounted. */
const MISSES_TO_WARN = 3;

/** What the other replicas measure, by claim. */
type ReadOthers = () => Promise<ReadonlyMap<string, Usage>>;

/** Finds the claims that should grow by themselves, and that no replica can measure. */
export class UnmeasuredClaims {
  readonly #runtime: Runtime;
  readonly #caches: GrowthCaches;
  readonly #observations: Observations;
  /** In how many checks in a row each claim had no measurement, by UID. */
  #misses = new Map<string | undefined, number>();
  #checkedAt: number;

  constructor(runtime: Runtime, caches: GrowthCaches, observations: Observations) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.#observations = observations;
    this.#checkedAt = runtime.clock.monotonic();
  }

  /** Call it after each pass. It does nothing until a check is due. */
  async check(readOthers: ReadOthers, signal: AbortSignal): Promise<void> {
    const now = this.#runtime.clock.monotonic();
    if (now - this.#checkedAt < CHECK_EVERY_MS) return;
    this.#checkedAt = now;
    const misses = new Map<string | undefined, number>();
    let others: ReadonlyMap<string, Usage> | undefined;
    const slice = new TimeSlice();
    for (const claim of this.#caches.claims.list()) {
      if (slice.isSpent) await slice.next();
      const own = this.#observations.of(claim).usage;
      if (!this.#lackOf(claim, own)) continue;
      others ??= await readOthers();
      if (signal.aborted) return;
      const message = this.#lackOf(claim, others.get(keyOf(claim)) ?? own);
      if (!message) continue;
      const count = (this.#misses.get(claim.metadata.uid) ?? 0) + 1;
      misses.set(claim.metadata.uid, count);
      if (count !== MISSES_TO_WARN) continue;
      const report = { type: 'Warning', reason: 'GrowthNoUsage', message } as const;
      await ensureEvent(this.#runtime, claim, report, signal);
    }
    this.#misses = misses;
  }

  #lackOf(claim: PersistentVolumeClaim, usage: Usage | undefined): string | undefined {
    const known = this.#caches.factsOf(claim);
    const plan = known && planGrowth({ ...known, usage, nowMs: this.#runtime.clock.now() });
    return plan?.reason === 'NoUsage' ? plan.message : undefined;
  }
}
