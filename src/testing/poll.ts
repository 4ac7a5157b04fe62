import { sleep, systemClock } from '../base/clock.js';

const POLL_INTERVAL_MS = 50;
const DEADLINE_MS = 90_000;

/** Polls `condition`, and returns false if it has not held in time: by default, a minute and a half. */
export async function eventually(
  condition: () => Promise<boolean>,
  signal?: AbortSignal,
  timeoutMs = DEADLINE_MS,
): Promise<boolean> {
  const deadlineMs = systemClock.monotonic() + timeoutMs;
  while (systemClock.monotonic() < deadlineMs) {
    signal?.throwIfAborted();
    if (await condition()) return true;
    await sleep(systemClock, POLL_INTERVAL_MS, signal);
  }
  return false;
}
