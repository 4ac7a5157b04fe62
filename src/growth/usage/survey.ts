import { sleep, type Clock } from '../../base/clock.js';
import { linkSignals } from '../../base/signals.js';
import { capacityOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { volumeBytesOf } from '../plan/model.js';
import type { Usage, UsageSource } from './usage.js';

/** A node that hangs holds no volume up for longer. What has come by then counts. */
const LONGEST_WAIT_MS = 3000;
/** Surveys that raises call for get at most this share of the time. */
const BUSY_SHARE = 0.05;

interface Round {
  readonly usages: Map<string, Usage>;
  readonly startedAt: number;
  readonly enough: Promise<void>;
  tookMs?: number;
}

/**
 * Reads the whole source, whichever replica each part falls to. Claims that share a cap are ranked
 * by it, and a group's members get their causes from it.
 */
export class Survey {
  readonly #clock: Clock;
  readonly #source: UsageSource;
  readonly #intervalMs: number;
  #round: Round | undefined;

  constructor(clock: Clock, source: UsageSource, intervalMs: number) {
    this.#clock = clock;
    this.#source = source;
    this.#intervalMs = intervalMs;
  }

  /** Before a raise, the figures are as new as can be afforded. Otherwise one interval's age will do. */
  async refresh(purpose: 'Raise' | 'Report', signal: AbortSignal): Promise<void> {
    const { startedAt = -Infinity, tookMs = this.#round ? Infinity : 0 } = this.#round ?? {};
    const affordableMs = purpose === 'Raise' ? tookMs / BUSY_SHARE : Infinity;
    const isOld = this.#clock.monotonic() - startedAt >= Math.min(affordableMs, this.#intervalMs);
    if (isOld && tookMs !== Infinity) this.#round = this.#start(signal);
    await this.#round?.enough;
  }

  /** Nothing here remembers resizes, so a figure that may be from before one does not count. */
  usageOf(claim: PersistentVolumeClaim): Usage | undefined {
    const usage = this.#round?.usages.get(keyOf(claim));
    return usage && volumeBytesOf(usage) >= capacityOf(claim).bytes ? usage : undefined;
  }

  #start(signal: AbortSignal): Round {
    const usages = new Map<string, Usage>();
    const report = (key: string, usage: Usage): void => {
      const other = usages.get(key);
      if (!other || usage.availableBytes < other.availableBytes) usages.set(key, usage);
    };
    const waiting = linkSignals(signal);
    const startedAt = this.#clock.monotonic();
    const round: Round = {
      usages,
      startedAt,
      enough: sleep(this.#clock, LONGEST_WAIT_MS, waiting.signal),
    };
    // The passes of the replicas report what fails.
    const fail = (): void => undefined;
    void this.#source
      .collect({ isMine: () => true, report, fail, signal })
      .catch(fail)
      .then(() => {
        round.tookMs = this.#clock.monotonic() - startedAt;
        waiting.abort();
        waiting.release();
      });
    return round;
  }
}
