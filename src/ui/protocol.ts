// What the page's server sends, as JSON.
import type { Gap } from '../inspect/collection.js';
import type { Concern } from '../inspect/concerns.js';
import type { PolicyTotals } from '../inspect/policy/totals.js';
import type { Invocation } from '../inspect/same-cluster.js';
import type { Explanation, MoveView, Overview, VolumeView } from '../inspect/views.js';
import type { Unchecked, WasteView } from '../inspect/waste/views.js';

/** One message of `/events`. The first has every volume; later ones only changes. */
export interface Update extends Pick<Overview, 'drivers' | 'replicas' | 'growth' | 'gaps'> {
  readonly server: string;
  readonly isWhole: boolean;
  readonly changed: readonly VolumeView[];
  /** As `namespace/name`. */
  readonly removed: readonly string[];
}

export interface Totals {
  readonly capacityBytes: number;
  /** How many volumes the next two are of: those with a measured file system of their own. */
  readonly measured: number;
  readonly usedBytes: number;
  readonly sizeBytes: number;
  readonly wasteBytes: number;
}

/** The part of a view that stays small, however many claims there are. */
export interface Head extends Pick<Overview, 'drivers' | 'replicas' | 'growth' | 'gaps'> {
  readonly policies: readonly PolicyTotals[];
  readonly totals: Totals;
  readonly uncheckedWaste: readonly Unchecked[];
  /** Why a list may lack items. Each is among the `gaps` too. */
  readonly gapsOf: Readonly<Record<'claims' | 'drivers' | 'policies', readonly Gap[]>>;
}

export interface Changes<T> {
  readonly changed: readonly (readonly [key: string, value: T])[];
  readonly removed: readonly string[];
}

/** What has changed since the revision that was asked about. */
export interface Delta {
  readonly revision: number;
  /** Whether it replaces all that the reader has. */
  readonly isWhole: boolean;
  /** Missing if it is unchanged, or the cluster is not read yet. */
  readonly head?: Head | undefined;
  readonly volumes: Changes<VolumeView>;
  readonly concerns: Changes<Concern>;
  readonly waste: Changes<WasteView>;
  readonly moves: Changes<MoveView>;
}

/** What stays the same while the server runs. */
export interface About {
  readonly server: string;
  /** Which claims are shown, such as `namespace shop`. Missing if all are. */
  readonly scope?: string | undefined;
  readonly notice?: string | undefined;
  readonly invocation: Invocation;
}

/** The answer of `/news`. It comes at once, even if nothing has changed, and so is the heartbeat. */
export interface News extends Delta {
  readonly about: About;
  /** When the view was last known to be true. Missing before the first. */
  readonly dataAtMs?: number | undefined;
  /** Why the view is no longer kept up, as a sentence. */
  readonly outage?: string | undefined;
}

export interface Point {
  readonly atMs: number;
  readonly usedBytes: number;
  readonly sizeBytes: number;
}

export interface Resize {
  readonly atMs: number;
  /** Set if it is only known to have come after `atMs`. */
  readonly isUndated?: boolean;
  readonly toBytes: number;
  /** Whether growth asked for it, and not a person or another program. */
  readonly isAutomatic: boolean;
  /** `Dropped`: it was replaced before the volume reached it, and nothing says why. */
  readonly outcome: 'Done' | 'Open' | 'Refused' | 'Dropped';
}

/** The answer of `/volume`. */
export interface VolumeDetail {
  /** Since the page's server started, oldest first. */
  readonly history: readonly Point[];
  readonly resizes: readonly Resize[];
  readonly explanation: Explanation;
}

/** Something that is read in the background. `Found` has no value if the object does not exist. */
export type Answer<T> =
  | { readonly state: 'Loading' }
  | { readonly state: 'Failed'; readonly why: string }
  | { readonly state: 'Found'; readonly value?: T | undefined };

/** The answer of `/subject`. */
export interface SubjectDetail {
  readonly explanation: Answer<Explanation>;
  /** Only for a claim. */
  readonly volume?: Omit<VolumeDetail, 'explanation'> & {
    /** From Prometheus. Missing if none was given. */
    readonly past?: Answer<readonly Point[]> | undefined;
  };
}
