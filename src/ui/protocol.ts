import type { Explanation, Overview, VolumeView } from '../inspect/views.js';

/** One message of the page's event stream. The first has every volume; later ones only changes. */
export interface Update extends Omit<Overview, 'volumes'> {
  readonly server: string;
  readonly isWhole: boolean;
  readonly changed: readonly VolumeView[];
  /** As `namespace/name`. */
  readonly removed: readonly string[];
}

export interface Point {
  readonly atMs: number;
  readonly usedBytes: number;
  readonly sizeBytes: number;
}

export interface VolumeDetail {
  /** Since the page's server started, oldest first. */
  readonly history: readonly Point[];
  readonly resizes: readonly { readonly atMs: number; readonly toBytes: number }[];
  readonly explanation: Explanation;
}
