import { sleep } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Say } from '../grow/narration.js';
import type { Scope } from '../grow/scope.js';
import { ApiError, ConnectionError, isRefusal } from '../kube/api-error.js';

const PAUSE_MS = 1000;
/** An API server that has just started refuses what it will allow once its caches are filled. */
const WARM_UP_MS = 15_000;

/** Repeats `request` until the API server answers it, or the scope's signal aborts. */
export async function patiently<T>(
  { client: { clock }, signal }: Scope,
  say: Say,
  request: () => Promise<T>,
): Promise<T> {
  let failedAtMs: number | undefined;
  for (;;) {
    signal.throwIfAborted();
    try {
      const answer = await request();
      if (failedAtMs !== undefined) say('The API server answers again.');
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ApiError || error instanceof ConnectionError)) throw error;
      if (isRefusal(error)) {
        if (clock.monotonic() - (failedAtMs ?? -Infinity) > WARM_UP_MS) throw error;
      } else {
        if (failedAtMs === undefined) say(`Still trying: ${messageOf(error)}`);
        failedAtMs = clock.monotonic();
      }
    }
    await sleep(clock, PAUSE_MS, signal);
  }
}
