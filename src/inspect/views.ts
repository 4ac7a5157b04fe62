import type { RolloutStatus } from '../drivers/rollout/schema.js';
import type { ModifyPhase } from '../expansion/modify/phase.js';
import type { MoveStatus } from '../moves/kind.js';
import type { Phase } from '../moves/phases.js';
import type { Gap } from './collection.js';
import type { PolicyTotals } from './policy/totals.js';
import type { Unchecked, WasteView } from './waste/views.js';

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

/** An object that `stowage explain` can be pointed at. */
export interface Subject {
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** `Critical`: a workload cannot run or write. `Warning`: someone has to act. `Info`: nobody has to. */
export type Severity = 'Critical' | 'Warning' | 'Info';

export interface TroubleView extends Subject {
  readonly reason: string;
  readonly severity: Severity;
  readonly summary: string;
  /** The names of the claims that have a part in it. */
  readonly claims: readonly string[];
}

/** One object on the way from a pod to its driver. */
export interface Link extends Subject {
  readonly kind:
    | 'Pod'
    | 'PersistentVolumeClaim'
    | 'StorageClass'
    | 'PersistentVolume'
    | 'VolumeAttachment'
    | 'Node'
    | 'Driver';
  /** `Unknown` is for what could not be read. */
  readonly state: 'Sound' | 'Waiting' | 'Broken' | 'Unknown';
  /** A few words, such as `Bound, 10Gi`. */
  readonly note: string;
}

/** A change of VolumeAttributesClass that has not ended. */
export interface AttributesClassChangeView {
  readonly phase: ModifyPhase;
  /** The class that the volume has, if any. */
  readonly from?: string | undefined;
  readonly to: string;
  readonly since?: string | undefined;
}

/** One of a move's two volumes. What the operator has yet to find out is missing. */
export interface MoveEndView {
  readonly volume?: string | undefined;
  readonly storageClass?: string | undefined;
  /** The claim's request, such as `10Gi`. */
  readonly size?: string | undefined;
}

export interface MoveView {
  readonly namespace: string;
  readonly name: string;
  readonly claim: string;
  /** In a rollback, this is the new volume. */
  readonly from: MoveEndView;
  readonly to: MoveEndView;
  readonly phase: Phase;
  readonly isRollback: boolean;
  readonly isOver: boolean;
  /** The explanation's reason. */
  readonly reason: string;
  readonly needsAction: boolean;
  readonly severity: Severity;
  /** What the operator last said of it. */
  readonly message?: string | undefined;
  /** Of the mover that runs. */
  readonly progress?: MoveStatus['progress'];
  /** Only while the workload is held off. */
  readonly heldSince?: string | undefined;
  /** Only while the volume that the claim has left is kept. */
  readonly keptClaim?: string | undefined;
  readonly keepUntil?: string | undefined;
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
  /** Both are there, or neither, as for a file system without a fixed number of inodes. */
  readonly inodes?: number | undefined;
  readonly inodesUsed?: number | undefined;
  readonly secondsToFull?: number | undefined;
  readonly state: 'Ok' | 'Pending' | 'Resizing' | 'Stuck' | 'Blocked';
  /** The explanation's reason. */
  readonly reason: string;
  readonly needsAction: boolean;
  readonly severity: Severity;
  /** `Bound`, `Pending`, `Lost` or `Terminating`. */
  readonly phase: string;
  /** Whether a pod on a node uses it. Missing if pods could not be read. */
  readonly isMounted?: boolean | undefined;
  readonly resizingSince?: string | undefined;
  readonly attributesClassChange?: AttributesClassChangeView | undefined;
  /** The name of the VolumeMove that is at work on it. */
  readonly move?: string | undefined;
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
  /** Missing if none is seen. */
  readonly moves?: readonly MoveView[];
  /** All that needs action among pods, workloads, claims, volumes, classes and moves, worst first. */
  readonly troubles: readonly TroubleView[];
  /** Only if it was asked for. The largest first. */
  readonly waste?: readonly WasteView[];
  /** The searches for waste that could not be made, or only in part. */
  readonly uncheckedWaste?: readonly Unchecked[];
  /** Only if they were asked for. */
  readonly policies?: readonly PolicyTotals[];
  readonly gaps: readonly Gap[];
}

/** What is happening to one object, why, and what to do. */
export interface Explanation {
  /** One CamelCase word, for scripts. */
  readonly reason: string;
  /** Whether someone has to act. */
  readonly needsAction: boolean;
  readonly summary: string;
  readonly details: readonly string[];
  readonly next: readonly { readonly why: string; readonly command: string }[];
  /** One for each claim of each pod concerned, the broken ones first. */
  readonly chains?: readonly { readonly links: readonly Link[] }[];
  /** All that needs action, worst first. The first is the one explained. */
  readonly troubles?: readonly TroubleView[];
  /** Those that the object has a part in. Missing if none is seen. */
  readonly moves?: readonly MoveView[];
  readonly gaps: readonly Gap[];
}
