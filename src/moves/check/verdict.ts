import type { FillLimits, Finding, MoverSettings, MoveVolume } from '../kind.js';

export type CheckStage =
  /** Before anything is changed. `stowage move` asks this too, of a move that does not exist yet. */
  | 'start'
  /** Before the hold, which may be days later. The new volume exists. */
  | 'cutover'
  /** Before the hold of a rollback, which needs no mover. */
  | 'rollback';

export interface Verdict {
  /** The move goes on only if there is none. The first is the one to mend first. */
  readonly refusals: readonly Finding[];
  readonly warnings: readonly Finding[];
  /** At the start, unless something is refused. */
  readonly terms?:
    | { readonly source: MoveVolume; readonly target: MoveVolume; readonly limits: FillLimits }
    | undefined;
  /** At the start and at the cutover, unless something is refused. */
  readonly mover?: MoverSettings | undefined;
}
