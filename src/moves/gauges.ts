import { runSupported, type Runnable } from '../base/runnable.js';
import { whenAborted } from '../base/signals.js';
import { findCondition } from '../runtime/conditions.js';
import type { Runtime } from '../runtime/runtime.js';
import { heldNamespaces } from './held-namespaces.js';
import { holdsIn } from './hold.js';
import type { VolumeMove } from './kind.js';
import { orphanedHoldsIn } from './orphans/plan.js';
import { PHASES } from './phases.js';
import { volumeMoves } from './resources.js';

const NO_STATUS = 'None';

/** Every replica reports these from its caches, so a hold is seen also while none leads. */
export function moveGauges(runtime: Runtime): Runnable {
  const { clock, informers, metrics } = runtime;
  const moves = informers.get(volumeMoves);
  const held = heldNamespaces(runtime);
  const holderUids = (): string[] => held.list().flatMap((it) => [...holdsIn(it).keys()]);
  const count = (matches: (move: VolumeMove) => boolean): number =>
    moves.list().filter(matches).length;
  const gauge = (name: string, help: string, read: () => number): (() => void) =>
    metrics.gauge({ name, help }, () => [{ value: read() }]);

  const publish = (): (() => void)[] => [
    metrics.gauge({ name: 'stowage_moves', help: 'Moves, by phase.', labelNames: ['phase'] }, () =>
      [NO_STATUS, ...PHASES].map((phase) => ({
        labels: { phase },
        value: count(({ status }) => (status?.phase ?? NO_STATUS) === phase),
      })),
    ),
    gauge('stowage_moves_stalled', 'Moves that wait for someone to act.', () =>
      count((move) => has(move, 'Stalled')),
    ),
    gauge('stowage_moves_failed', 'Moves and rollbacks that have failed.', () => count(hasFailed)),
    gauge('stowage_move_holds', 'Holds on claims.', () => holderUids().length),
    gauge(
      'stowage_move_orphaned_holds',
      'Holds whose move is gone.',
      () => held.list().flatMap((it) => orphanedHoldsIn(it, moves.list())).length,
    ),
    gauge('stowage_move_oldest_hold_seconds', 'The age of the oldest hold that has a move.', () => {
      const uids = new Set(holderUids());
      const agesMs = moves
        .list()
        .filter(({ metadata }) => uids.has(metadata.uid ?? ''))
        .map((move) => clock.now() - heldSinceMs(move));
      return Math.max(0, ...agesMs) / 1000;
    }),
  ];

  const serve = async (signal: AbortSignal): Promise<void> => {
    // A zero from an empty cache would end an alert.
    await Promise.all([moves.whenSynced(signal), held.whenSynced(signal)]);
    if (signal.aborted) return;
    const withdrawals = publish();
    await whenAborted(signal);
    for (const withdraw of withdrawals) withdraw();
  };
  return { run: (signal) => runSupported([moves, held], serve, signal) };
}

function has({ status }: VolumeMove, type: string): boolean {
  return findCondition(status?.conditions, type)?.status === 'True';
}

/** A refusal has changed nothing, and a move that its user has abandoned lacks the condition. */
function hasFailed(move: VolumeMove): boolean {
  const { spec, status } = move;
  if (status?.phase === 'Keeping') return spec.rollback === true && !!status.rollbackFailure;
  return status?.phase === 'Failed' && has(move, 'Failed');
}

function heldSinceMs({ metadata, status }: VolumeMove): number {
  return Date.parse(status?.heldAt ?? metadata.creationTimestamp ?? '');
}
