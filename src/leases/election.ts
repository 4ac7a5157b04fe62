import { sleep, type Clock } from '../base/clock.js';
import { formatDuration } from '../base/duration.js';
import { messageOf, UserError } from '../base/errors.js';
import { createLogger, type Logger } from '../base/logger.js';
import { runSupported, type Runnable } from '../base/runnable.js';
import { linkSignals, type LinkedSignal } from '../base/signals.js';
import { isConflict, isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import type { Fence } from '../kube/fence.js';
import { keyOf, type ObjectRef } from '../kube/object.js';
import { leases, type Lease } from '../kube/resources.js';
import type { Failure } from '../runtime/informer.js';
import { watch } from '../runtime/watch.js';
import { Candidate } from './candidate.js';
import { Leadership } from './leadership.js';
import { uniqueIdentity } from './record.js';
import { Trouble, type LeaseContext } from './trouble.js';

/** A leader whose renewal failed has little time, so it does not wait a whole period. */
const URGENT_RETRY_MS = 500;
/** A lost race is routine and is read again soon. Many in a row are a refusal. */
const RACE_RETRY_MS = 50;
const MOST_RACES = 5;
const RELEASE_TIMEOUT_MS = 2000;

export interface ElectionSettings {
  /** The Lease's name. */
  readonly name: string;
  /** Default: the connection's. */
  readonly namespace?: string | undefined;
  /** No two candidates may share it. Default: the host's name and a random suffix. */
  readonly identity?: string | undefined;
  /** How long others wait for a silent leader. Default: 15 s. */
  readonly durationMs?: number | undefined;
  /**
   * How long the leader works on after it last sent a renewal that succeeded. Default: 10 s. Beside
   * client-go, which sees renewals only to the second, keep it over a second below `durationMs`.
   */
  readonly renewDeadlineMs?: number | undefined;
  /** The time between renewals. Default: 2 s. */
  readonly retryPeriodMs?: number | undefined;
  /** Put on the Lease by the leader. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
}

export interface LeaderElectionOptions extends ElectionSettings {
  /**
   * The leader's work, called once a term. When `signal` aborts it should drain, while the Lease is
   * still renewed. When `fence.signal` aborts it must stop at once; the candidate then stands again.
   * If it ends by itself, the Lease is released and `run` ends the same way.
   */
  readonly lead: (signal: AbortSignal, fence: Fence) => Promise<void>;
}

/**
 * Lets one candidate at a time work. It can share its Lease with client-go's candidates.
 *
 * @example
 * ```ts
 * import { Client, createRuntime, loadConnection } from 'stowage';
 * import type { Runnable, Runtime } from 'stowage';
 * import { LeaderElection } from 'stowage/leases';
 *
 * declare const build: (runtime: Runtime) => Runnable;
 * declare const stop: AbortSignal;
 *
 * const client = new Client(await loadConnection());
 * const election = new LeaderElection(
 *   { client },
 *   { name: 'mine', lead: (signal, fence) => build(createRuntime({ client, fence })).run(signal) },
 * );
 * await election.run(stop);
 * ```
 */
export class LeaderElection implements Runnable {
  readonly identity: string;
  readonly lease: ObjectRef;
  readonly #client: Client;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #lead: LeaderElectionOptions['lead'];
  readonly #retryPeriodMs: number;
  readonly #requestTimeoutMs: number;
  readonly #candidate: Candidate;
  readonly #trouble: Trouble;
  #leadership: Leadership | undefined;
  #pause: LinkedSignal | undefined;
  #isWatching = false;
  #announcedHolder: string | undefined;
  #eventsHeard = 0;

  constructor({ client, log = createLogger() }: LeaseContext, options: LeaderElectionOptions) {
    const { name, namespace = client.connection.namespace, identity = uniqueIdentity() } = options;
    const { durationMs = 15_000, renewDeadlineMs = 10_000, retryPeriodMs = 2000, labels } = options;
    if (!(durationMs > renewDeadlineMs && renewDeadlineMs > retryPeriodMs && retryPeriodMs > 0)) {
      const given = [durationMs, renewDeadlineMs, retryPeriodMs].map(formatDuration).join(', ');
      throw new UserError(
        `the lease duration, renew deadline and retry period are ${given}; each must be longer than the next`,
      );
    }
    if (!identity) throw new UserError('a candidate needs an identity that is not empty');
    this.identity = identity;
    this.lease = { name, namespace };
    this.#client = client;
    this.#clock = client.clock;
    this.#log = log.child({ lease: keyOf(this.lease) });
    this.#lead = options.lead;
    this.#retryPeriodMs = retryPeriodMs;
    // Leaves time for a second try on a new connection.
    this.#requestTimeoutMs = Math.max((renewDeadlineMs - retryPeriodMs) / 2, renewDeadlineMs / 4);
    this.#candidate = new Candidate({
      ...this.lease,
      identity,
      durationMs,
      renewDeadlineMs,
      labels,
    });
    this.#trouble = new Trouble(client, this.#log, 'election');
  }

  get isLeader(): boolean {
    return this.#leadership?.holds() ?? false;
  }

  /** Whom the Lease last named. */
  get holder(): string | undefined {
    return this.#candidate.holder;
  }

  /** Set while the Lease cannot be read or written. */
  get failure(): Failure | undefined {
    return this.#trouble.failure;
  }

  run(signal: AbortSignal): Promise<void> {
    const campaign = async (stop: AbortSignal): Promise<void> => {
      try {
        let wasLost = true;
        while (wasLost && (await this.#acquire(stop))) wasLost = await this.#serveTerm(stop);
      } finally {
        await this.#release();
      }
    };
    return runSupported([{ run: (stop) => this.#listen(stop) }], campaign, signal);
  }

  /** Resolves to false if `signal` aborts first. */
  async #acquire(signal: AbortSignal): Promise<boolean> {
    const stopped = (): boolean => signal.aborted;
    let races = 0;
    while (!stopped()) {
      let delayMs = this.#retryPeriodMs;
      try {
        // Only a fresh read proves that the record has really stayed unchanged.
        await this.#read(signal);
        const mayClaim = this.#clock.monotonic() >= this.#candidate.mayClaimAt;
        // Not aborted by a stop: a claim of unknown outcome could not be released.
        if (mayClaim) await this.#claim();
        this.#trouble.clear();
        races = 0;
        if (this.#clock.monotonic() < this.#candidate.deadline) return !stopped();
        await this.#waitForChance(signal);
        continue;
      } catch (error) {
        if (isConflict(error) && ++races <= MOST_RACES) delayMs = Math.min(delayMs, RACE_RETRY_MS);
        else if (!stopped()) this.#trouble.report(error, 'cannot take the Lease');
      }
      await sleep(this.#clock, delayMs, signal);
    }
    return false;
  }

  /** While the watch works a standby sends nothing. Without it (no right, no network) it polls. */
  async #waitForChance(signal: AbortSignal): Promise<void> {
    const pollAt = this.#clock.monotonic() + this.#retryPeriodMs;
    while (!signal.aborted) {
      if (this.holder && this.holder !== this.#announcedHolder) {
        this.#announcedHolder = this.holder;
        this.#log.info({ holder: this.holder }, 'standing by');
      }
      const wakeAt = Math.min(this.#candidate.mayClaimAt, this.#isWatching ? Infinity : pollAt);
      const delayMs = wakeAt - this.#clock.monotonic();
      if (delayMs <= 0) return;
      await this.#rest(delayMs, signal);
    }
  }

  /** Resolves to true if the term ended because the Lease was lost. */
  async #serveTerm(signal: AbortSignal): Promise<boolean> {
    const leadership = new Leadership(this.#candidate, this.#clock);
    const stop = linkSignals(signal, leadership.signal);
    this.#leadership = leadership;
    this.#log.info({ identity: this.identity }, 'became the leader');
    try {
      const renewal = { run: (ended: AbortSignal) => this.#renew(leadership, ended) };
      await runSupported([renewal], (drain) => this.#lead(drain, leadership), stop.signal);
    } catch (error) {
      if (leadership.holds()) throw error;
    } finally {
      stop.release();
      if (leadership.holds()) leadership.end('the work has ended');
      else this.#log.error({ error: messageOf(leadership.signal.reason) }, 'lost the Lease');
    }
    return stop.signal.aborted && !signal.aborted;
  }

  async #renew(leadership: Leadership, workEnded: AbortSignal): Promise<void> {
    const stop = linkSignals(workEnded, leadership.signal);
    const isOver = (): boolean => !leadership.holds() || stop.signal.aborted;
    let delayMs = this.#retryPeriodMs;
    for (;;) {
      await this.#rest(delayMs, stop.signal);
      if (isOver()) break;
      try {
        await this.#claim(stop.signal).catch(async (error: unknown) => {
          // Someone edited or deleted the Lease, or the answer to our last renewal was lost.
          if (!isConflict(error) && !isNotFound(error)) throw error;
          await this.#read(stop.signal);
          if (!isOver()) await this.#claim(stop.signal);
        });
        this.#trouble.clear();
        delayMs = this.#retryPeriodMs;
      } catch (error) {
        if (!workEnded.aborted) this.#trouble.report(error, 'cannot renew the Lease');
        delayMs = Math.min(this.#retryPeriodMs, URGENT_RETRY_MS);
      }
    }
    stop.release();
  }

  async #release(): Promise<void> {
    const call = { timeoutMs: RELEASE_TIMEOUT_MS };
    const resign = async (): Promise<void> => {
      const released = this.#candidate.resign(this.#clock.now());
      if (!released) return;
      await this.#client.update(leases, released, call);
      this.#log.info({}, 'released the Lease');
    };
    try {
      await resign().catch(async (error: unknown) => {
        if (!isConflict(error)) throw error;
        const lease = await this.#client.find(leases, this.lease, call);
        this.#candidate.observe(lease, this.#clock.monotonic());
        await resign();
      });
    } catch (error) {
      this.#log.warn({ error: messageOf(error) }, 'cannot release the Lease; it will expire');
    }
  }

  async #read(signal: AbortSignal): Promise<void> {
    const call = { signal, timeoutMs: this.#requestTimeoutMs };
    const heardBefore = this.#eventsHeard;
    const lease = await this.#client.find(leases, this.lease, call);
    const now = this.#clock.monotonic();
    // The watch may have overtaken this answer, and it will not repeat its news.
    if (lease && this.#eventsHeard > heardBefore) this.#candidate.overhear(lease, now);
    else this.#candidate.observe(lease, now);
  }

  async #claim(signal?: AbortSignal): Promise<void> {
    const sentAt = this.#clock.monotonic();
    const lease: Lease = this.#candidate.claim(this.#clock.now());
    const call = { signal, timeoutMs: this.#requestTimeoutMs };
    const stored = await (lease.metadata.resourceVersion
      ? this.#client.update(leases, lease, call)
      : this.#client.create(leases, lease, call));
    // A term whose time ran out meanwhile must end before the deadline moves.
    this.#leadership?.holds();
    this.#candidate.confirm(stored, sentAt, this.#clock.monotonic());
  }

  async #listen(signal: AbortSignal): Promise<void> {
    const { name, namespace } = this.lease;
    const options = { namespace, fieldSelector: `metadata.name=${name}`, signal };
    for await (const event of watch(this.#client, leases, options)) {
      const now = this.#clock.monotonic();
      this.#eventsHeard++;
      if (event.type === 'failed') this.#isWatching = false;
      if (event.type === 'connected') this.#isWatching = true;
      if ('objects' in event) event.objects.forEach((it) => this.#candidate.overhear(it, now));
      if ('object' in event) this.#candidate.overhear(event.object, now, event.type === 'deleted');
      // A leader is woken only to put a deleted Lease back, before a newcomer creates it.
      const isGone = event.type === 'deleted' || ('objects' in event && !event.objects[0]);
      if (!this.isLeader || isGone) this.#pause?.abort();
    }
  }

  /** Sleeps, unless the watch brings news. */
  async #rest(delayMs: number, signal: AbortSignal): Promise<void> {
    const pause = (this.#pause = linkSignals(signal));
    await sleep(this.#clock, delayMs, pause.signal);
    pause.release();
  }
}
