import { sleep, type Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Peaks } from '../inspect/waste/peaks.js';

/** The query reads two weeks of every volume. A volume's present use counts in any case. */
const PAUSE_MS = 3_600_000;
const RETRY_MS = 60_000;

export type PeakReader = (signal: AbortSignal) => Promise<Peaks>;

/** The volumes' peaks as they were last read, and why the last attempt failed, if it did. */
export interface KnownPeaks {
  readonly peaks?: Peaks | undefined;
  readonly failure?: string | undefined;
}

/** Lets the page call oversized the same volumes as `stowage waste` does. */
export async function followPeaks(
  clock: Clock,
  read: PeakReader,
  onChange: (known: KnownPeaks) => void,
  stop: AbortSignal,
): Promise<void> {
  let known: KnownPeaks = {};
  while (!stop.aborted) {
    try {
      known = { peaks: await read(stop) };
    } catch (error) {
      known = { peaks: known.peaks, failure: messageOf(error) };
    }
    onChange(known);
    await sleep(clock, known.failure ? RETRY_MS : PAUSE_MS, stop);
  }
}
