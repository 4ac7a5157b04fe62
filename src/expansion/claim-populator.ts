import { sleep } from '../base/clock.js';
import { runSupported, type Runnable } from '../base/runnable.js';
import { linkSignals, whenAborted } from '../base/signals.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Priority } from '../runtime/queue.js';
import type { Runtime } from '../runtime/runtime.js';
import { priorityOf } from '../runtime/source.js';
import { cachesOf, claimNamedBy, type Caches } from './caches.js';
import { asksForMore } from '../claims/phase.js';
import { PRE_RESIZE_CAPACITY } from './fields.js';
import { periodOf, type PeriodOption } from './pacing.js';
import type { PendingResizes } from './pending-resizes.js';

export interface ClaimPopulatorOptions extends PeriodOption {
  /** The map to fill. */
  readonly pending: PendingResizes;
}

/**
 * Adds the bound claims that ask for more than they have to the map: at the start, as soon as one
 * is edited, and every period. It also adds those whose volume is still marked as owing a node
 * step, so that the mark gets removed. It writes nothing to the cluster.
 */
export class ClaimPopulator implements Runnable {
  readonly #runtime: Runtime;
  readonly #pending: PendingResizes;
  readonly #periodMs: number;
  readonly #caches: Caches;

  constructor(runtime: Runtime, options: ClaimPopulatorOptions) {
    this.#runtime = runtime;
    this.#pending = options.pending;
    this.#periodMs = periodOf(options);
    this.#caches = cachesOf(runtime);
  }

  /** Runs until `signal` aborts or leadership is lost. */
  async run(signal: AbortSignal): Promise<void> {
    const { claims, volumes } = this.#caches;
    const stop = linkSignals(signal, this.#runtime.fence.signal);
    try {
      await runSupported([claims, volumes], (stopping) => this.#populate(stopping), stop.signal);
    } finally {
      stop.release();
    }
  }

  async #populate(signal: AbortSignal): Promise<void> {
    const { claims, volumes } = this.#caches;
    await Promise.all([claims.whenSynced(signal), volumes.whenSynced(signal)]);
    const subscriptions = [
      claims.subscribe((change) => this.#consider(change.object, priorityOf(change))),
      // The two watches are independent, so a claim can be seen before its volume.
      volumes.subscribe((change) => {
        const claim = claimNamedBy(this.#caches, change.object);
        if (claim) this.#consider(claim, priorityOf(change));
      }),
    ];
    for (;;) {
      await (this.#periodMs === Infinity
        ? whenAborted(signal)
        : sleep(this.#runtime.clock, this.#periodMs, signal));
      if (signal.aborted) break;
      for (const claim of claims.list()) this.#consider(claim, 'background');
    }
    for (const unsubscribe of subscriptions) unsubscribe();
  }

  #consider(claim: PersistentVolumeClaim, priority: Priority): void {
    const volumeName = claim.spec?.volumeName;
    if (!volumeName) return;
    const annotations = this.#caches.volumes.get(volumeName)?.metadata.annotations;
    const isMarked = annotations?.[PRE_RESIZE_CAPACITY] !== undefined;
    // An entry that waits for a pod must also hear that someone else has finished its claim.
    if (isMarked || asksForMore(claim) || this.#pending.get(volumeName)) {
      this.#pending.add({ volumeName, claim: claim.metadata }, priority);
    }
  }
}
