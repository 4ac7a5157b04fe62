import type { RolloutStatus } from '../drivers/rollout/schema.js';
import type { Gap } from './collection.js';

// Plain JSON, printed by `-o json` and sent to the web page. Byte counts are only shown here, so
// they are numbers.

export interface WorkloadView {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly desired: number;
  readonly updated: number;
  readonly available: number;
}

/** Where a staged rollout stands. */
export interface RolloutView extends Readonly<
  Omit<RolloutStatus, 'observedGeneration' | 'observedRetry'>
> {
  readonly isPaused: boolean;
  readonly batch: NonNullable<RolloutStatus['batch']>;
  readonly summary: string;
  /** Such as `1 of 8 nodes updated`. */
  readonly progress?: string | undefined;
  readonly next: Explanation['next'];
}

export interface DriverView {
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
  /** The name that its volumes carry. */
  readonly driverName: string;
  readonly health:
    'Available' | 'Progressing' | 'Degraded' | 'Unavailable' | 'Unmanaged' | 'Removed' | 'Unknown';
  /** The explanation's reason. */
  readonly reason: string;
  readonly needsAction: boolean;
  readonly message: string;
  readonly version?: string | undefined;
  readonly workloads: readonly WorkloadView[];
  readonly rollout?: RolloutView | undefined;
}

export interface ReplicaView {
  readonly namespace: string;
  readonly identity: string;
  /** By its Lease's own times, and so by its clock. */
  readonly isLive: boolean;
  /** The Leases that it holds as a leader. */
  readonly leads: readonly string[];
}

export interface VolumeView {
  readonly namespace: string;
  readonly name: string;
  readonly storageClass?: string | undefined;
  readonly policy?: string | undefined;
  readonly requestBytes: number;
  readonly capacityBytes: number;
  readonly limitBytes?: number | undefined;
  /** Of the file system. Both are there, or neither. */
  readonly usedBytes?: number | undefined;
  readonly sizeBytes?: number | undefined;
  readonly secondsToFull?: number | undefined;
  readonly state: 'Ok' | 'Pending' | 'Resizing' | 'Stuck' | 'Blocked';
  /** The explanation's reason. */
  readonly reason: string;
  readonly needsAction: boolean;
  readonly resizingSince?: string | undefined;
}

export interface Remark {
  readonly reason: string;
  readonly message: string;
}

/** How growth fares in the operator, and what is wrong with its settings. */
export interface GrowthView {
  readonly needsAction: boolean;
  /** Each message has the cause and the cure. */
  readonly problems: readonly Remark[];
  /** Such as that figures arrive. */
  readonly notes: readonly Remark[];
  /** What the operator does without. It needs no action. */
  readonly warnings?: readonly Remark[];
}

export interface Overview {
  readonly drivers: readonly DriverView[];
  readonly replicas: readonly ReplicaView[];
  /** Missing if no replica runs growth, and no policy asks for it. */
  readonly growth?: GrowthView | undefined;
  readonly volumes: readonly VolumeView[];
  readonly gaps: readonly Gap[];
}

/** What is happening to one claim or driver, why, and what to do. */
export interface Explanation {
  /** One CamelCase word, for scripts. */
  readonly reason: string;
  /** Whether someone has to act. */
  readonly needsAction: boolean;
  readonly summary: string;
  readonly details: readonly string[];
  readonly next: readonly { readonly why: string; readonly command: string }[];
  readonly gaps: readonly Gap[];
}
