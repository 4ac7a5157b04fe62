import type { Runnable } from '../base/runnable.js';
import { linkSignals } from '../base/signals.js';
import { toError } from '../base/errors.js';
import { noFence, type Fence } from '../kube/fence.js';
import { LeaderElection, type ElectionSettings } from '../leases/election.js';
import { StuckWorkError, Term, type ControllerFactory, type TermOptions } from './term.js';
import type { WarmCaches } from './warm-caches.js';

/** Controllers that work together: always, or in each term of one election. */
export class ControllerGroupRunner implements Runnable {
  readonly election: LeaderElection | undefined;
  readonly #buildTerm: () => Term;
  readonly #caches: WarmCaches;
  readonly #fatal = new AbortController();
  #nextTerm: Term | undefined;

  constructor(
    factories: readonly ControllerFactory[],
    election: ElectionSettings | undefined,
    options: TermOptions,
    caches: WarmCaches,
  ) {
    this.#caches = caches;
    this.#buildTerm = () => new Term(factories, options);
    this.#nextTerm = this.#buildTerm();
    const lead = (signal: AbortSignal, fence: Fence): Promise<void> => this.#serve(signal, fence);
    this.election = election && new LeaderElection(options, { ...election, lead });
  }

  async run(signal: AbortSignal): Promise<void> {
    const stop = linkSignals(signal, this.#fatal.signal);
    try {
      await (this.election?.run(stop.signal) ?? this.#serve(stop.signal, noFence));
    } finally {
      stop.release();
    }
    if (this.#fatal.signal.aborted) throw toError(this.#fatal.signal.reason);
  }

  async #serve(signal: AbortSignal, fence: Fence): Promise<void> {
    // New controllers for each term: what the last ones remember may no longer be true.
    const term = this.#nextTerm ?? this.#buildTerm();
    // They may have asked for a cache that the last ones did not.
    if (!this.#nextTerm) await this.#caches.fill(signal);
    this.#nextTerm = undefined;
    try {
      await term.run(signal, fence);
    } catch (error) {
      // An election takes any error after a lost Lease for a result of the loss, and stands again.
      if (error instanceof StuckWorkError) this.#fatal.abort(error);
      throw error;
    }
  }
}
