import { sleep, systemClock, type Clock } from '../base/clock.js';

export interface PollOptions {
  /** Default: a minute and a half. */
  readonly timeoutMs?: number | undefined;
  /** Default: 50 ms. */
  readonly intervalMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly clock?: Clock | undefined;
}

/** Resolves to whether `condition` came true in time. Rejects if it throws, or `signal` aborts. */
export async function poll(
  condition: () => boolean | Promise<boolean>,
  { timeoutMs = 90_000, intervalMs = 50, signal, clock = systemClock }: PollOptions = {},
): Promise<boolean> {
  const deadlineMs = clock.monotonic() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    if (await condition()) return true;
    if (clock.monotonic() >= deadlineMs) return false;
    await sleep(clock, intervalMs, signal);
  }
}
