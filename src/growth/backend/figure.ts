import type { Blockage } from '../plan/blockage.js';

/** How much a backend could still give, at one moment. */
export interface BackendFigure {
  /** Equal for the claims that draw on the same room. */
  readonly pool: string;
  /** What growth may use up. It is zero if the answer is missing or old. */
  readonly freeBytes: bigint;
  /** What is free beyond that, and is to stay so. */
  readonly keptBytes?: bigint | undefined;
  /** What has been granted since this time is not in `freeBytes` yet. */
  readonly takenAtMs: number;
  readonly largestVolumeBytes?: bigint | undefined;
  /** What a claim is told when this leaves it no room. */
  readonly blockage: Blockage;
}
