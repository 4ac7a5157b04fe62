import type { RolloutStatus } from './schema.js';

/** `Pending` is a version that waits, since the rollout is paused or cannot begin. */
export const PHASES = [
  'Pending',
  'Canary',
  'Controller',
  'Batches',
  'Complete',
  'RollingBack',
  'RolledBack',
  'Halted',
] as const;
export type Phase = (typeof PHASES)[number];

/** What happens on one node, in order. */
export const STEPS = [
  'Checking',
  'Draining',
  'Restarting',
  'Remounting',
  'Probing',
  'Soaking',
] as const;
export type NodeStep = (typeof STEPS)[number];

export const isForward = (phase: Phase): boolean =>
  phase === 'Canary' || phase === 'Controller' || phase === 'Batches';
export const isBackward = (phase: Phase): boolean =>
  phase === 'RollingBack' || phase === 'RolledBack';

const SUMMARIES: Readonly<Record<Phase, string>> = {
  Pending: 'The new version has not reached any node',
  Canary: 'The new version is being tried on the canaries',
  Controller: 'The canaries have passed, and the controller is being updated',
  Batches: 'The new version is reaching the other nodes in batches',
  Complete: 'The rollout is complete',
  RollingBack: 'The new version has failed, and the last good one is returning',
  RolledBack: 'The new version has failed, and was rolled back',
  Halted: 'The new version has failed, and the rollout has halted',
};

/** One sentence without counts, so that it changes only with the phase. */
export function summaryOf({ phase, isPaused }: RolloutStatus): string {
  const isHeld = isPaused && (phase === 'Pending' || isForward(phase));
  return SUMMARIES[phase] + (isHeld ? ', and the rollout is paused' : '');
}

export function describeFailure({ node, cause }: NonNullable<RolloutStatus['failure']>): string {
  return node ? `on node ${node}, ${cause}` : cause;
}

export interface Finding {
  readonly reason: string;
  readonly message: string;
}

/** What keeps `Progressing` true. A failed version does too, so that `kubectl wait` does not succeed. */
export function awaitedIn(status: RolloutStatus | undefined): Finding | undefined {
  if (!status || status.phase === 'Complete') return undefined;
  const isHeld = status.isPaused && !status.failure;
  return { reason: isHeld ? 'Paused' : status.phase, message: summaryOf(status) };
}

/** What makes the driver `Degraded`. */
export function troublesIn(status: RolloutStatus | undefined): Finding[] {
  const { failure, blockage } = status ?? {};
  const troubles = blockage ? [{ reason: 'RolloutBlocked', message: blockage }] : [];
  if (!failure) return troubles;
  const message = `The new version failed: ${describeFailure(failure)}; it is not tried again until you change the spec or run stowage rollout retry`;
  return [{ reason: 'RolloutFailed', message }, ...troubles];
}
