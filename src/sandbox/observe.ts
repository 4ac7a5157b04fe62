import { sleep, systemClock, type Clock } from '../base/clock.js';
import { messageOf, UserError } from '../base/errors.js';

const DEADLINE_MS = 60_000;
const INTERVAL_MS = 50;

export interface Observation<T> {
  /** What is read, such as "the claim's capacity". */
  readonly what: string;
  readonly read: () => T | Promise<T>;
  readonly expected: T;
}

/** The tour did not see what it waited for. */
export class NotObservedError extends UserError {}

/** Resolves once the value is as expected. After a minute it rejects, saying what it last was. */
export async function observe<T extends string | number | bigint | undefined>(
  { what, read, expected }: Observation<T>,
  signal: AbortSignal,
  clock: Clock = systemClock,
): Promise<void> {
  const deadline = clock.monotonic() + DEADLINE_MS;
  for (;;) {
    signal.throwIfAborted();
    let found: string;
    try {
      const value = await read();
      if (value === expected) return;
      found = `is ${String(value ?? 'not set')}`;
    } catch (error) {
      found = `cannot be read (${messageOf(error)})`;
    }
    if (clock.monotonic() >= deadline) {
      throw new NotObservedError(
        `The tour failed: after ${DEADLINE_MS / 1000} s ${what} ${found}, but should be ${String(expected)}.`,
      );
    }
    await sleep(clock, INTERVAL_MS, signal);
  }
}
