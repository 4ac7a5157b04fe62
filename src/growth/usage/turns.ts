import type { Clock } from '../../base/clock.js';

/**
 * Runs a few jobs at a time, in order. A job that outlasts `patienceMs` goes on but gives up its
 * place, so jobs with a deadline are still bounded: `places * (1 + deadline / patienceMs)` at once.
 */
export class Turns {
  readonly #clock: Clock;
  readonly #patienceMs: number;
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(clock: Clock, places: number, patienceMs: number) {
    this.#clock = clock;
    this.#free = places;
    this.#patienceMs = patienceMs;
  }

  async take<T>(job: () => Promise<T>): Promise<T> {
    if (this.#free >= 1) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let hasPlace = true;
    const leave = (): void => {
      if (!hasPlace) return;
      hasPlace = false;
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    };
    const disarm = this.#clock.after(this.#patienceMs, leave);
    try {
      return await job();
    } finally {
      disarm();
      leave();
    }
  }
}
