import { sleep, type Clock } from '../../base/clock.js';

export interface RateLimit {
  /** Requests a second, on average. */
  readonly qps: number;
  /** Requests that may go at once after a quiet time. */
  readonly burst: number;
}

/** Spaces requests out, in the order they came. */
export class RateLimiter {
  readonly #clock: Clock;
  readonly #intervalMs: number;
  readonly #burstMs: number;
  /** When all requests so far would have gone, at the steady rate. */
  #bookedUntil = -Infinity;

  constructor({ qps, burst }: RateLimit, clock: Clock) {
    if (!(qps > 0 && burst >= 1))
      throw new RangeError('a rate limit needs a qps above 0 and a burst');
    this.#clock = clock;
    this.#intervalMs = 1000 / qps;
    this.#burstMs = burst * this.#intervalMs;
  }

  /** Resolves when the next request may go, or `signal` aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    const now = this.#clock.monotonic();
    this.#bookedUntil = Math.max(this.#bookedUntil, now) + this.#intervalMs;
    const delayMs = this.#bookedUntil - this.#burstMs - now;
    if (delayMs > 0) await sleep(this.#clock, delayMs, signal);
  }
}
