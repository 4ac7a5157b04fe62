import { sleep } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { runAll } from '../base/runnable.js';
import type { ClusterState } from '../inspect/cluster-state.js';
import { keyOf } from '../kube/object.js';
import { History } from './history.js';
import { Ledger } from './ledger.js';
import type { KnownPeaks } from './peaks.js';
import { probe } from './probe.js';
import type { About, News, Update } from './protocol.js';
import { viewOf } from './view.js';

const SHORTEST_PAUSE_MS = 200;
/** Looking at every claim gets at most this share of the time. */
const BUSY_SHARE = 0.2;
const PROBE_PAUSE_MS = 3000;
/** Leases lapse and grace periods end without any change to an object. */
const OLDEST_VIEW_MS = 15_000;

/** Keeps a view of the cluster current, and knows when it is not. */
export class Feed {
  readonly ledger = new Ledger();
  readonly history = new History();
  readonly #state: ClusterState;
  readonly #about: About;
  readonly #listeners = new Set<(update: Update) => void>();
  #peaks: KnownPeaks = {};
  #pauseMs = 0;
  #isMeasured = false;
  #cancel: (() => void) | undefined;
  #refreshedAt: number | undefined;
  #dataAtMs: number | undefined;
  #apiFailure: string | undefined;
  #viewFailure: string | undefined;

  constructor(state: ClusterState, about: About) {
    this.#state = state;
    this.#about = about;
  }

  async run(intervalMs: number, signal: AbortSignal): Promise<void> {
    const onChange = (what: 'objects' | 'usage'): void => {
      this.#isMeasured ||= what === 'usage';
      this.#refreshSoon();
    };
    await runAll(
      [
        { run: (stop) => this.#state.follow({ intervalMs, onChange }, stop) },
        { run: (stop) => this.#keepProbing(stop) },
      ],
      signal,
    ).finally(() => this.#cancel?.());
  }

  usePeaks(peaks: KnownPeaks): void {
    this.#peaks = peaks;
    if (this.ledger.head) this.#refreshSoon();
  }

  newsSince(revision: number): News {
    const outage = this.#apiFailure
      ? `The API server does not answer: ${this.#apiFailure}.`
      : this.#viewFailure && `The latest changes cannot be shown: ${this.#viewFailure}.`;
    return { ...this.ledger.since(revision), about: this.#about, dataAtMs: this.#dataAtMs, outage };
  }

  /** Tells `listener` of everything, then of each change, until the returned function is called. */
  subscribe(listener: (update: Update) => void): () => void {
    this.#tell([listener], 0);
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async #keepProbing(stop: AbortSignal): Promise<void> {
    const { client, namespace } = this.#state;
    while (!stop.aborted) {
      const wasDown = this.#apiFailure !== undefined;
      this.#apiFailure = await probe(client, namespace, stop);
      if (!this.#apiFailure && this.#refreshedAt !== undefined) {
        if (!this.#viewFailure) this.#dataAtMs = client.clock.now();
        const isOld = client.clock.monotonic() - this.#refreshedAt > OLDEST_VIEW_MS;
        if (wasDown || isOld) this.#refreshSoon();
      }
      await sleep(client.clock, PROBE_PAUSE_MS, stop);
    }
  }

  #refreshSoon(): void {
    this.#cancel ??= this.#state.client.clock.after(this.#pauseMs, () => this.#refresh());
  }

  #refresh(): void {
    const { clock } = this.#state.client;
    const { revision, head } = this.ledger;
    this.#cancel = undefined;
    // The last view stays, since Leases that cannot be seen renewed would raise false alarms.
    if (this.#apiFailure && head) return;
    const startedAt = clock.monotonic();
    const failedBefore = this.#viewFailure;
    try {
      this.#record();
      this.#viewFailure = undefined;
    } catch (error) {
      // One odd object must not end the server.
      this.#viewFailure = messageOf(error);
    }
    if (this.ledger.revision > revision || this.#viewFailure !== failedBefore)
      this.#tell([...this.#listeners], revision);
    this.#isMeasured = false;
    this.#refreshedAt = clock.monotonic();
    this.#pauseMs = Math.max(SHORTEST_PAUSE_MS, (this.#refreshedAt - startedAt) / BUSY_SHARE);
  }

  #record(): void {
    const { claims, client } = this.#state;
    const nowMs = client.clock.now();
    const view = viewOf(this.#state, this.#peaks);
    this.history.keepOnly((key) => claims.get(key) !== undefined);
    for (const volume of view.volumes) {
      const key = keyOf(volume);
      const claim = claims.get(key);
      if (claim) this.history.noteRequest(claim, volume, nowMs);
      if (this.#isMeasured) this.history.noteUse(key, volume, nowMs);
    }
    this.ledger.record(view);
    if (!this.#apiFailure) this.#dataAtMs ??= nowMs;
  }

  #tell(listeners: readonly ((update: Update) => void)[], known: number): void {
    const { head } = this.ledger;
    if (!head || listeners.length === 0) return;
    const { drivers, replicas, growth, gaps } = head;
    const { isWhole, volumes } = this.ledger.since(known);
    const why = this.#viewFailure;
    const update = {
      ...{ server: this.#about.server, drivers, replicas, growth, isWhole },
      gaps: why ? [...gaps, { what: 'the latest changes', why }] : gaps,
      changed: volumes.changed.map(([, volume]) => volume),
      removed: volumes.removed,
    };
    for (const listener of listeners) listener(update);
  }
}
