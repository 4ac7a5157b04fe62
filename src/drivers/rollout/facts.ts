import type { DaemonSet, Pod } from '../../kube/resources.js';
import type { Workload } from '../workloads/pod-changes.js';
import type { DriverNode } from './nodes.js';
import type { Progress } from './record.js';
import type { RolloutSettings } from './settings.js';

/** All that the next step of a rollout depends on, beside its record. */
export interface RolloutFacts {
  /** Tells this driver's probes and cordons from another's. */
  readonly id: string;
  readonly settings: RolloutSettings;
  readonly isPaused: boolean;
  readonly nowMs: number;
  /** When this process took the rollout over. What nobody watched does not count against a version. */
  readonly watchedSinceMs: number;
  readonly daemonSets: readonly DaemonSet[];
  /** Identifies the DaemonSets' templates. */
  readonly revisions: string;
  readonly nodes: ReadonlyMap<string, DriverNode>;
  readonly controllers: readonly { readonly workload: Workload; readonly pods: readonly Pod[] }[];
  /** By name. */
  readonly probes: ReadonlyMap<string, Pod>;
  /** The pods that use the driver's volumes, on each cordoned node that is being drained. */
  readonly users: ReadonlyMap<string, readonly Pod[]>;
  /** Why no probe can be started. */
  readonly probeObstacle?: string | undefined;
}

export function deadlineOf({ step, sinceMs }: Progress, facts: RolloutFacts): number {
  const { soakMs, timeoutMs } = facts.settings;
  return step === 'Soaking'
    ? sinceMs + soakMs
    : Math.max(sinceMs, facts.watchedSinceMs) + timeoutMs;
}

export function isDue(progress: Progress, facts: RolloutFacts): boolean {
  return facts.nowMs >= deadlineOf(progress, facts);
}
