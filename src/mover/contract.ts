// What the controller and the mover's program agree on. An image may be older than the operator.

export const SOURCE_PATH = '/source';
export const TARGET_PATH = '/target';

export const MOVER_TASKS = [
  /** Measures the source, if it is mounted, and makes sure that the target is empty and can hold it. */
  'survey',
  /** Copies while the workload writes, until a pass is short. */
  'copy',
  /** Does nothing until it is stopped, which keeps both volumes mounted. */
  'anchor',
  /** Copies what has changed since, from a source that nothing writes to, and syncs. */
  'finish',
  /** Like `finish`, but compares every file's content. */
  'recopy',
  /** Compares the two trees byte for byte, and writes nothing. */
  'verify',
] as const;

export type MoverTask = (typeof MOVER_TASKS)[number];

export interface TreeSize {
  /** What the files take up, so holes are left out and hard links count once. */
  readonly bytes: number;
  readonly inodes: number;
}

export interface FileSystemSize {
  readonly capacityBytes: number;
  /** What an ordinary user can still write. */
  readonly availableBytes: number;
  /** Both are left out if the file system does not count them. */
  readonly inodes?: number | undefined;
  readonly inodesFree?: number | undefined;
}

/** The container's termination message, as JSON. */
export type MoverResult =
  | {
      readonly outcome: 'Done';
      readonly source?: TreeSize | undefined;
      readonly target: FileSystemSize;
    }
  /** From `verify`. */
  | { readonly outcome: 'Differs'; readonly message: string }
  /** Another run would end the same way. */
  | { readonly outcome: 'Refused'; readonly reason: MoverRefusal; readonly message: string }
  | { readonly outcome: 'Failed'; readonly message: string };

export type MoverRefusal = 'TargetNotEmpty' | 'TargetFull' | 'CannotPreserve';

/** A line of the container's log, as JSON. The last one counts. */
export interface MoverProgress {
  readonly bytes: number;
  readonly totalBytes: number;
  readonly bytesPerSecond: number;
}
