import type { BackoffPolicy } from '../base/backoff.js';
import type { ControllerOptions } from '../runtime/controller.js';

/** Volumes at work at once, unless told otherwise. */
export const DEFAULT_WORKERS = 32;

export interface PeriodOption {
  /**
   * How often everything is looked at again; `Infinity` for never. Edits do not wait for it.
   * Default: 10 minutes.
   */
  readonly periodMs?: number | undefined;
}

export function periodOf({ periodMs = 600_000 }: PeriodOption): number {
  return positive('periodMs', periodMs);
}

/** What the loops of expansion and of modification both take. */
export interface LoopOptions extends PeriodOption {
  /** Volumes at work at once. Default: 32. */
  readonly workers?: number | undefined;
  /** The delay after a first failure. It doubles with each further one. Default: 1 s. */
  readonly retryStartMs?: number | undefined;
  /** The longest delay, which is also the delay after an infeasible request. Default: 5 minutes. */
  readonly retryMaxMs?: number | undefined;
  /** The source component of Events. Default: the client's field manager. */
  readonly eventSource?: string | undefined;
}

/** The delays between the attempts for one claim. */
export function backoffOf(
  { retryStartMs = 1000, retryMaxMs = 300_000 }: LoopOptions,
  isInfeasible = false,
): BackoffPolicy {
  const maxMs = positive('retryMaxMs', retryMaxMs);
  const initialMs = isInfeasible ? maxMs : Math.min(positive('retryStartMs', retryStartMs), maxMs);
  return { initialMs, maxMs, jitter: 0 };
}

/** The attempt's timeout is a last resort, because plugins have deadlines of their own. */
export function queuePacingOf(
  options: LoopOptions,
  attemptTimeoutMs = 1_800_000,
): Partial<ControllerOptions> {
  const periodMs = periodOf(options);
  const backoff = backoffOf(options);
  return {
    workers: options.workers ?? DEFAULT_WORKERS,
    timeoutMs: positive('attemptTimeoutMs', attemptTimeoutMs),
    resyncMs: periodMs === Infinity ? undefined : periodMs,
    // Only a floor: the delay grows in each claim's history, where no wake-up can reset it.
    backoff: { ...backoff, maxMs: backoff.initialMs },
  };
}

/** A period or a delay of zero would spin. */
function positive(name: string, value: number): number {
  if (!(value > 0)) throw new RangeError(`${name} must be above zero, not ${value}`);
  return value;
}
