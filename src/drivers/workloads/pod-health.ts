import type { ContainerStateTerminated, ContainerStatus } from 'kubernetes-types/core/v1.js';
import type { Pod } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import { containersOf, isPodReady } from './pods.js';

// All of this is read from the pod's own times, so that a new leader comes to the same answer.

/** How long a pod may take to start or stop, and a rollout to take its next step. */
export const PATIENCE_MS = 5 * 60_000;
/** For a pod whose kubelet names an error, which may pass, as when a registry throttles. */
const ERROR_PATIENCE_MS = 2 * 60_000;
/** A container without probes is Ready as soon as it runs, even if it exits at once. */
export const PROOF_MS = 10_000;
/** The least that a container must run to end a crash loop. */
export const RECOVERY_MS = 60_000;
/** After a run this long, kubelet too forgets its back-off. */
const LONG_RUN_MS = 10 * 60_000;
/** Fewer are usual while a sidecar waits for the plugin's socket. */
const LOOP_RESTARTS = 3;

const STARTING = ['ContainerCreating', 'PodInitializing', 'CrashLoopBackOff'];

/** Whether a time has come. A caller that notes the others knows when to judge again. */
export type HasCome = (epochMs: number) => boolean;

export type PodHealth =
  /** `Unproven` is Ready, and has not run for long. `Unready` starts or stops, and is not late. */
  | { readonly is: 'Steady' | 'Unproven' | 'Unready' }
  /** The cause holds no counters or times, and stays the same all through a crash loop. */
  | {
      readonly is: 'Failing';
      readonly cause: string;
      readonly crashingContainer?: string;
      /** Whether it is Ready between crashes that are minutes apart. */
      readonly isServing?: boolean;
    };

export function podHealthOf(pod: Pod, hasCome: HasCome): PodHealth {
  const { deletionTimestamp, creationTimestamp } = pod.metadata;
  if (deletionTimestamp) {
    const isLate = hasCome(msOf(deletionTimestamp) + PATIENCE_MS);
    return isLate ? { is: 'Failing', cause: 'does not terminate' } : { is: 'Unready' };
  }
  const done = pod.status?.initContainerStatuses?.filter(
    (it) => it.state?.terminated?.exitCode === 0,
  );
  const containers = containersOf(pod).filter((it) => !done?.includes(it));
  const crashing = containers.filter((it) => isLooping(it, hasCome));
  if (crashing[0]) {
    const cause = `is in CrashLoopBackOff: ${crashing.map(describeEnding).join(', ')}`;
    const isServing =
      isPodReady(pod) &&
      crashing.every(
        ({ state }) => state?.running && hasCome(msOf(state.running.startedAt) + RECOVERY_MS),
      );
    return { is: 'Failing', cause, crashingContainer: crashing[0].name, isServing };
  }
  if (isPodReady(pod)) {
    const isProven = (it: ContainerStatus): boolean =>
      !it.state?.running || hasOutlasted(it, PROOF_MS, hasCome);
    return { is: containers.every(isProven) ? 'Steady' : 'Unproven' };
  }
  const ready = findCondition(pod.status?.conditions, 'Ready');
  const sinceMs = msOf(ready?.lastTransitionTime ?? creationTimestamp);
  const error = containers.map(describeError).find(Boolean);
  if (!hasCome(sinceMs + (error ? ERROR_PATIENCE_MS : PATIENCE_MS))) return { is: 'Unready' };
  return { is: 'Failing', cause: error ?? describeWait(pod, containers) };
}

/** 0 if there is none. */
export function msOf(time: string | undefined): number {
  return Date.parse(time ?? '') || 0;
}

/** A loop shows as waiting, running and terminated in turn. */
function isLooping(container: ContainerStatus, hasCome: HasCome): boolean {
  const { restartCount, state } = container;
  if (restartCount < LOOP_RESTARTS) return false;
  if (state?.waiting?.reason === 'CrashLoopBackOff') return true;
  if (shortRunOf(container) === undefined) return false;
  return !state?.running || !hasOutlasted(container, RECOVERY_MS, hasCome);
}

/** Whether it has run for `leastMs`, and for twice as long as a run that ended early. */
function hasOutlasted(container: ContainerStatus, leastMs: number, hasCome: HasCome): boolean {
  const neededMs = Math.min(Math.max(leastMs, 2 * (shortRunOf(container) ?? 0)), LONG_RUN_MS);
  return hasCome(msOf(container.state?.running?.startedAt) + neededMs);
}

function lastRunOf({ state, lastState }: ContainerStatus): ContainerStateTerminated | undefined {
  return state?.terminated ?? lastState?.terminated;
}

/** How long the last run took, if it ended early. One that could not start has no start time. */
function shortRunOf(container: ContainerStatus): number | undefined {
  const run = lastRunOf(container);
  if (!run) return undefined;
  const startedMs = msOf(run.startedAt);
  const tookMs = startedMs > 0 ? msOf(run.finishedAt) - startedMs : 0;
  return tookMs < LONG_RUN_MS ? tookMs : undefined;
}

/** Without the termination message: it is often the log, with its times and whatever else. */
function describeEnding(container: ContainerStatus): string {
  const run = lastRunOf(container);
  const ending = run ? ` (${run.reason ?? 'Error'}, exit code ${run.exitCode})` : '';
  return `container ${container.name}${ending}`;
}

function describeError({ name, image, state }: ContainerStatus): string | undefined {
  const { reason, message } = state?.waiting ?? {};
  if (!reason || STARTING.includes(reason)) return undefined;
  // Kubelet alternates between these two.
  if (reason === 'ErrImagePull' || reason === 'ImagePullBackOff')
    return `is in ImagePullBackOff: container ${name} cannot pull ${image}`;
  // The runtime's messages hold a new ID at each try.
  const detail = reason === 'CreateContainerConfigError' && message ? ` (${message})` : '';
  return `is in ${reason}: container ${name}${detail}`;
}

function describeWait({ status }: Pod, containers: readonly ContainerStatus[]): string {
  const scheduled = findCondition(status?.conditions, 'PodScheduled');
  if (scheduled?.status === 'False') return `has no node: ${scheduled.reason ?? 'Unschedulable'}`;
  const unready = containers.find(({ ready }) => !ready);
  if (!unready) return containers.length > 0 ? 'is not Ready' : 'does not start';
  const reason = unready.state?.waiting?.reason;
  return reason
    ? `is in ${reason}: container ${unready.name}`
    : `is not Ready: container ${unready.name}`;
}
