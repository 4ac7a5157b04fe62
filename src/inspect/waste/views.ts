import type { Gap } from '../collection.js';
import type { Explanation, Subject } from '../views.js';

// Plain JSON, like the other views.

/** How far back Prometheus is asked for a volume's peak, unless the user says otherwise. */
export const PEAK_DAYS = 14;

export const WASTE_REASONS = [
  'UnusedClaim',
  'LeftByStatefulSet',
  'LeftByMove',
  'ReleasedVolume',
  'AvailableVolume',
  'StaleAttachment',
  'OversizedVolume',
] as const;

export type WasteReason = (typeof WASTE_REASONS)[number];

/** One claim, volume or attachment that seems to serve nobody, or to be too large. */
export interface WasteView extends Subject {
  readonly reason: WasteReason;
  readonly storageClass?: string | undefined;
  /** What acting on it would free. No byte is in two findings, so they can be added up. */
  readonly bytes: number;
  /** Only with a price for its class. */
  readonly costPerMonth?: number | undefined;
  /** One sentence that stands alone. */
  readonly summary: string;
  /** What the finding rests on, as sentences. */
  readonly evidence: readonly string[];
  /** Since when it has been so, if Kubernetes records that. */
  readonly since?: string | undefined;
  /** The workloads and owners that may come back for an unused claim. */
  readonly mayBeUsedBy?: readonly Subject[] | undefined;
  /** Of an oversized volume. */
  readonly sizing?: Sizing | undefined;
  /** A safe look comes first. */
  readonly next: Explanation['next'];
}

export interface Sizing {
  readonly capacityBytes: number;
  /** The peak, or the one sample. */
  readonly usedBytes: number;
  readonly suggestedBytes: number;
  readonly basis: 'Peak' | 'OneSample';
  /** For how long Prometheus has figures, without the times at which it has none. */
  readonly historySeconds?: number | undefined;
}

/** A search that could not be made, or only in part. */
export interface Unchecked {
  readonly reasons: readonly WasteReason[];
  /** Objects that could not be read, or volumes without figures. */
  readonly cause: 'Unread' | 'Unmeasured';
  /** One sentence with the cause. */
  readonly message: string;
}

export interface WasteTotal {
  readonly findings: number;
  readonly bytes: number;
  /** Of the findings that have a price. Missing if no price was given. */
  readonly costPerMonth?: number | undefined;
  /** What `costPerMonth` leaves out. */
  readonly unpricedBytes?: number | undefined;
}

/** What `stowage waste` prints. */
export interface WasteReport {
  /** The largest first. */
  readonly findings: readonly WasteView[];
  readonly total: WasteTotal;
  readonly totalsByReason: Partial<Record<WasteReason, WasteTotal>>;
  /** If this is not empty, there may be more waste than was found. */
  readonly unchecked: readonly Unchecked[];
  /** About the prices. */
  readonly warnings: readonly string[];
  readonly gaps: readonly Gap[];
}
