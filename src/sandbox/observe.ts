import type { Clock } from '../base/clock.js';
import { messageOf, UserError } from '../base/errors.js';
import { poll } from '../testing/poll.js';

const DEADLINE_MS = 60_000;

export interface Observation<T> {
  /** What is read, such as "the claim's capacity". */
  readonly what: string;
  readonly read: () => T | Promise<T>;
  readonly expected: T;
}

/** The sandbox did not see what it waited for. */
export class NotObservedError extends UserError {}

/** Resolves once the value is as expected. After a minute it rejects, saying what it last was. */
export async function observe<T extends string | number | bigint | undefined>(
  { what, read, expected }: Observation<T>,
  signal: AbortSignal,
  clock?: Clock,
): Promise<void> {
  let found = '';
  const isExpected = async (): Promise<boolean> => {
    try {
      const value = await read();
      found = `is ${String(value ?? 'not set')}`;
      return value === expected;
    } catch (error) {
      found = `cannot be read (${messageOf(error)})`;
      return false;
    }
  };
  if (await poll(isExpected, { timeoutMs: DEADLINE_MS, signal, clock })) return;
  throw new NotObservedError(
    `The sandbox failed: after ${DEADLINE_MS / 1000} s ${what} ${found}, but should be ${String(expected)}.`,
  );
}
