import type { MoverProgress } from './contract.js';

/** The rate is taken over this many of the latest reports. */
const WINDOW = 10;

/** Counts the bytes that are to be read. Each pass of a copy adds its own to the total. */
export class Progress {
  #bytes = 0;
  #totalBytes = 0;
  readonly #reports = [{ bytes: 0, ms: performance.now() }];

  expect(bytes: number): void {
    this.#totalBytes += bytes;
  }

  advance(bytes: number): void {
    this.#bytes += bytes;
  }

  /** Forgets what was expected and did not come, such as files that have vanished. */
  settle(): void {
    this.#totalBytes = this.#bytes;
  }

  report(): MoverProgress {
    const now = { bytes: this.#bytes, ms: performance.now() };
    const then = (this.#reports.length < WINDOW ? this.#reports[0] : this.#reports.shift()) ?? now;
    this.#reports.push(now);
    return {
      bytes: now.bytes,
      totalBytes: Math.max(this.#totalBytes, now.bytes),
      bytesPerSecond: Math.round((1000 * (now.bytes - then.bytes)) / Math.max(now.ms - then.ms, 1)),
    };
  }
}
