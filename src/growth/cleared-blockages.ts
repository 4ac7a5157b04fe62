import type { Clock } from '../base/clock.js';

const FIRST_DELAY_MS = 3_600_000;

/**
 * The blockages that this replica cleared because it measured enough room. One that comes back while
 * it still does was found on another replica's node, so clearing it again waits ever longer.
 */
export class ClearedBlockages {
  readonly #clock: Clock;
  readonly #entries = new Map<string, { readonly delayMs: number; readonly until: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  isBackingOff(key: string): boolean {
    return this.#clock.monotonic() < (this.#entries.get(key)?.until ?? -Infinity);
  }

  note(key: string): void {
    const delayMs = 2 * (this.#entries.get(key)?.delayMs ?? FIRST_DELAY_MS / 2);
    this.#entries.set(key, { delayMs, until: this.#clock.monotonic() + delayMs });
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }
}
