import type { Clock } from './clock.js';
import { linkSignals } from './signals.js';

/** Runs `work` with a signal that also aborts after `timeoutMs`, however steadily bytes trickle in. */
export async function withDeadline<T>(
  { clock, timeoutMs, signal }: { clock: Clock; timeoutMs: number; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const linked = linkSignals(signal);
  const disarm = clock.after(timeoutMs, () =>
    linked.abort(new Error(`no whole answer within ${timeoutMs / 1000} s`)),
  );
  try {
    return await work(linked.signal);
  } catch (error) {
    linked.signal.throwIfAborted();
    throw error;
  } finally {
    disarm();
    linked.release();
  }
}
