import { sleep, type Clock } from '../../base/clock.js';
import { errorCode } from '../../base/errors.js';
import type { Metrics } from '../../base/metrics.js';
import { linkSignals } from '../../base/signals.js';
import { ApiError, ConnectionError } from '../api-error.js';
import { Attempt, type Channel, type RequestOptions } from './attempt.js';
import type { Connection } from '../connection.js';
import type { Fence } from '../fence.js';
import { RateLimiter, type RateLimit } from './rate-limit.js';
import { Traffic } from './traffic.js';
import { Transport } from './transport.js';
import { Warnings } from './warnings.js';

const LEASES_PATH = '/apis/coordination.k8s.io/';
const MOST_ATTEMPTS = 5;
/** With fewer requests in flight, a socket for each is as cheap as sharing one. */
const BURST = 8;

export interface RequesterOptions {
  readonly clock: Clock;
  readonly userAgent: string;
  readonly metrics?: Metrics;
  readonly rateLimit: RateLimit | undefined;
}

/** Decides when a request is tried, and whether again: the rate limit and `Retry-After`. */
export class Requester {
  readonly traffic: Traffic;
  readonly warnings = new Warnings();
  readonly #limiter: RateLimiter | undefined;
  readonly #closing = new AbortController();
  readonly #channel: Channel;

  constructor(connection: Connection, { clock, userAgent, metrics, rateLimit }: RequesterOptions) {
    const requests = metrics?.counter({
      name: 'rest_client_requests_total',
      help: 'Requests to the API server, by method and HTTP status.',
      labelNames: ['method', 'code'],
    });
    this.traffic = new Traffic(clock);
    this.#limiter = rateLimit && new RateLimiter(rateLimit, clock);
    this.#channel = {
      transport: new Transport(connection, { clock }),
      server: connection.server,
      userAgent,
      clock,
      closed: this.#closing.signal,
      warnings: this.warnings,
      count: (method, code) => requests?.inc({ method, code }),
    };
  }

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  text(request: RequestOptions, fence: Fence): Promise<string> {
    return this.traffic.track(this.#attempts(request, fence));
  }

  /** One attempt, as {@link Attempt.chunks} gives it. */
  async *chunks(request: RequestOptions, fence: Fence, silenceMs: number): AsyncGenerator<string> {
    yield* new Attempt(this.#channel, request, fence).chunks(silenceMs);
  }

  close(): void {
    this.#closing.abort(new Error('the client was closed'));
    this.#channel.transport.close();
  }

  async #attempts(request: RequestOptions, fence: Fence): Promise<string> {
    const pause = async (wait: (signal: AbortSignal) => Promise<void>): Promise<void> => {
      const linked = linkSignals(request.signal, fence.signal, this.closed);
      await wait(linked.signal);
      linked.release();
    };
    // A renewal that queued behind other requests would cost the leadership.
    const isLease = request.path.startsWith(LEASES_PATH);
    const limiter = isLease ? undefined : this.#limiter;
    for (let attempt = 1; ; attempt++) {
      if (limiter) await pause((signal) => limiter.wait(signal));
      try {
        const mayShare = !isLease && this.traffic.inFlight >= BURST;
        return await new Attempt(this.#channel, request, fence).text(mayShare);
      } catch (error) {
        const delayMs = attempt < MOST_ATTEMPTS ? retryDelay(request, error) : undefined;
        if (delayMs === undefined) throw error;
        await pause((signal) => sleep(this.#channel.clock, delayMs, signal));
      }
    }
  }
}

/** A write is repeated only after a 429, the one answer which promises that nothing happened. */
function retryDelay({ method = 'GET' }: RequestOptions, error: unknown): number | undefined {
  if (error instanceof ApiError) {
    // A refused eviction is an answer, and may stay so for hours.
    if (error.causes.some(({ reason }) => reason === 'DisruptionBudget')) return undefined;
    if (error.code === 429) return error.retryAfterMs ?? 1000;
    return method === 'GET' && error.code >= 500 ? error.retryAfterMs : undefined;
  }
  const wasReset = error instanceof ConnectionError && errorCode(error.cause) === 'ECONNRESET';
  return method === 'GET' && wasReset ? 0 : undefined;
}
