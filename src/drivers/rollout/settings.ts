import { parseDuration } from '../../base/duration.js';
import type { RolloutSpec } from './schema.js';

export const MOST_CANARIES = 100;
/** The record lists each node of a batch, and must fit into a ConfigMap. */
const MOST_IN_BATCH = 500;

export interface ProbeSettings {
  readonly storageClassName: string;
  readonly size: string;
  readonly image: string;
}

/** A staged rollout's settings, with their defaults. */
export interface RolloutSettings {
  readonly canaryNodes: number;
  readonly soakMs: number;
  readonly timeoutMs: number;
  readonly maxUnavailable: number | string;
  readonly probe: ProbeSettings | undefined;
  readonly drain: boolean;
  readonly onFailure: 'Rollback' | 'Halt';
}

/** `undefined` unless the strategy is `Staged`. */
export function settingsOf(spec: RolloutSpec | undefined): RolloutSettings | undefined {
  if (spec?.strategy !== 'Staged') return undefined;
  const { probe } = spec;
  return {
    canaryNodes: spec.canaryNodes ?? 1,
    soakMs: parseDuration(spec.soak ?? '2m'),
    timeoutMs: parseDuration(spec.timeout ?? '10m'),
    maxUnavailable: spec.maxUnavailable ?? '10%',
    probe: probe && { ...probe, size: probe.size ?? '1Gi', image: probe.image ?? 'busybox:1.37' },
    drain: spec.drain ?? false,
    onFailure: spec.onFailure ?? 'Rollback',
  };
}

/** A share is rounded up, as a DaemonSet's is. */
export function largestBatch({ maxUnavailable }: RolloutSettings, nodeCount: number): number {
  const asked =
    typeof maxUnavailable === 'number'
      ? maxUnavailable
      : Math.ceil((parseInt(maxUnavailable) * nodeCount) / 100);
  return Math.min(asked, MOST_IN_BATCH);
}

/** Each batch is twice the one before, up to `maxUnavailable`. */
export function batchAfter(previous: number, settings: RolloutSettings, nodeCount: number): number {
  return Math.max(1, Math.min(2 * previous, largestBatch(settings, nodeCount)));
}
