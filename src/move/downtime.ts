import { readableBytes } from '../claims/readable-size.js';

/** A little below what a cloud's ordinary disk gives. */
const BYTES_PER_SECOND = 100 * 2 ** 20;
const RESTART_S = 15;
const MOVER_S = 5;

export const ASSUMPTIONS = `The downtime assumes ${readableBytes(BigInt(BYTES_PER_SECOND))}/s to read or copy the data, ${RESTART_S}s for the pod to stop and start, and ${MOVER_S}s to start each mover. Many small files take longer.`;

export interface DowntimeFacts {
  /** `undefined` if the usage is unknown. */
  readonly dataBytes: bigint | undefined;
  /** Of the smaller volume. */
  readonly capacityBytes: bigint;
  readonly canCopyLive: boolean;
}

export interface Downtime {
  readonly totalMs: number;
  /** How often all the data is read or copied while the workload is held off. */
  readonly passes: number;
  /** It takes the volume for full. */
  readonly isUpperBound: boolean;
}

/** A rollback copies nothing. */
export const ROLLBACK_DOWNTIME: Downtime = {
  totalMs: RESTART_S * 1000,
  passes: 0,
  isUpperBound: false,
};

export function expectedDowntime(facts: DowntimeFacts): Downtime {
  const { dataBytes, capacityBytes, canCopyLive } = facts;
  // The verification is one pass. Without a live copy, the survey and the whole copy come first.
  const [passes, movers] = canCopyLive ? [1, 2] : [2, 3];
  const passS = Number(dataBytes ?? capacityBytes) / BYTES_PER_SECOND;
  const totalMs = Math.round(1000 * (passes * passS + movers * MOVER_S + RESTART_S));
  return { totalMs, passes, isUpperBound: dataBytes === undefined };
}
