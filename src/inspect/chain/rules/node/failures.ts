import type { Container, ContainerStateTerminated } from 'kubernetes-types/core/v1.js';
import type { ContainerStatus } from 'kubernetes-types/core/v1.js';
import type { Pod } from '../../../../kube/resources.js';
import type { Step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import { unreadyContainersOf, volumesOf, type PodVolume } from './pod-volumes.js';
import { podStep } from '../steps.js';

/** A program that cannot write to its data finds that out as it starts. */
const START_MS = 2 * 60_000;
/** From here on, an exit code means a program that could not be run, or a signal. */
const FIRST_ABNORMAL_EXIT = 126;

/** A container that keeps failing in a way that a volume could cause. */
export interface Failure {
  readonly container: Container;
  readonly status: ContainerStatus;
  readonly run: ContainerStateTerminated;
  /** Those that it mounts for writing. */
  readonly volumes: readonly PodVolume[];
}

export function failuresOf(pod: Pod, snapshot: StorageSnapshot): Failure[] {
  if (pod.metadata.deletionTimestamp) return [];
  return unreadyContainersOf(pod).flatMap(({ container, status }) => {
    const run = repeatedFailureOf(status, snapshot);
    if (!run) return [];
    return { container, status, run, volumes: writtenBy(container, volumesOf(pod, snapshot)) };
  });
}

export function logStep(pod: Pod, { container, status }: Failure, why: string): Step {
  const previous = status.state?.terminated ? [] : ['--previous'];
  return podStep(pod, why, 'logs', '-c', container.name, ...previous);
}

/** The last run of a container that has ended twice or more, soon after its start and by itself. */
function repeatedFailureOf(
  { state, lastState, restartCount }: ContainerStatus,
  snapshot: StorageSnapshot,
): ContainerStateTerminated | undefined {
  const run = state?.terminated ?? lastState?.terminated;
  if (!run || restartCount < (state?.running ? 2 : 1)) return undefined;
  if (state?.running && snapshot.ageMs(state.running.startedAt) > START_MS) return undefined;
  if (state?.waiting && state.waiting.reason !== 'CrashLoopBackOff') return undefined;
  const tookMs = Date.parse(run.finishedAt ?? '') - Date.parse(run.startedAt ?? '');
  const isOwnExit =
    run.reason !== 'OOMKilled' && run.exitCode > 0 && run.exitCode < FIRST_ABNORMAL_EXIT;
  return isOwnExit && !(tookMs > START_MS) ? run : undefined;
}

export function writtenBy(
  { volumeMounts = [] }: Container,
  volumes: readonly PodVolume[],
): PodVolume[] {
  return volumes.filter(
    ({ name, isReadOnly }) =>
      !isReadOnly && volumeMounts.some((it) => it.name === name && !it.readOnly),
  );
}
