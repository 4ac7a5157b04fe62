import type { ContainerState, ContainerStatus } from 'kubernetes-types/core/v1.js';
import { truncate } from '../../base/text.js';
import type { Pod } from '../../kube/resources.js';
import { formatSelector } from '../../kube/selectors.js';
import { findCondition } from '../../runtime/conditions.js';
import type { Workload } from './pod-changes.js';

const STARTING = ['ContainerCreating', 'PodInitializing'];

/** Why a pod does not run, and the arguments of the kubectl command that tells more. */
export interface PodTrouble {
  /** Kubelet's or the scheduler's, such as `CrashLoopBackOff`. */
  readonly reason: string;
  readonly message: string;
  readonly kubectl: readonly string[];
}

export function selectionOf({ metadata, spec }: Workload): {
  namespace?: string | undefined;
  labelSelector: string;
} {
  return { namespace: metadata.namespace, labelSelector: formatSelector(spec?.selector ?? {}) };
}

/** Keeps what tells whose a pod is, where it runs and how it fares. */
export function trimPod(pod: Pod): Pod {
  const { name, namespace, uid, resourceVersion, labels, ownerReferences } = pod.metadata;
  const { creationTimestamp, deletionTimestamp } = pod.metadata;
  const { phase, reason, message } = pod.status ?? {};
  const conditions = pod.status?.conditions?.filter(
    ({ type }) => type === 'Ready' || type === 'PodScheduled',
  );
  const trimmed = (it: ContainerStatus): ContainerStatus => {
    const { name, ready, restartCount, image } = it;
    const [state, lastState] = [it.state, it.lastState].map(trimState);
    return { name, ready, restartCount, state, lastState, image, imageID: '' };
  };
  return {
    metadata: {
      ...{ name, namespace, uid, resourceVersion, labels, ownerReferences },
      ...{ creationTimestamp, deletionTimestamp },
    },
    spec: { nodeName: nodeNameOf(pod), containers: [] },
    status: {
      ...{ phase, reason, message, conditions },
      initContainerStatuses: pod.status?.initContainerStatuses?.map(trimmed),
      containerStatuses: pod.status?.containerStatuses?.map(trimmed),
    },
  };
}

function trimState(state: ContainerState | undefined): ContainerState | undefined {
  if (!state?.terminated) return state;
  const { exitCode, reason, startedAt, finishedAt, message } = state.terminated;
  // A copy, since a part of a string keeps the whole in memory.
  const cause = message && structuredClone(lastLineOf(message));
  return { terminated: { exitCode, reason, startedAt, finishedAt, message: cause } };
}

/** A termination message may be the end of the log, whose last line has the cause. */
export function lastLineOf(message: string): string {
  return truncate(
    message
      .trim()
      .split(/[\r\n]/)
      .at(-1)
      ?.trim() ?? '',
    256,
  );
}

/** Until it is scheduled, a DaemonSet's pod names its node only in its affinity. */
export function nodeNameOf({ spec }: Pod): string | undefined {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return spec?.nodeName ?? required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
}

export function isPodReady({ status }: Pod): boolean {
  return status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True') ?? false;
}

export function containersOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** `undefined` for a pod that runs, or is only starting or stopping. Pure. */
export function podTroubleOf(pod: Pod): PodTrouble | undefined {
  const { namespace = '', name, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) return undefined;
  const describe = ['describe', 'pod', name, '-n', namespace];
  const scheduled = findCondition(pod.status?.conditions, 'PodScheduled');
  if (scheduled?.status === 'False') {
    const message = `Pod ${name} has no node: ${scheduled.message ?? scheduled.reason ?? ''}`;
    return { reason: scheduled.reason ?? 'Unschedulable', message, kubectl: describe };
  }
  for (const { name: container, state } of containersOf(pod)) {
    // Between two back-offs, a crashing container shows as terminated.
    const stop = state?.terminated?.exitCode ? state.terminated : state?.waiting;
    if (!stop?.reason || STARTING.includes(stop.reason)) continue;
    const logs = ['logs', name, '-c', container, '-n', namespace];
    const waiting = stop.reason === 'CrashLoopBackOff' ? [...logs, '--previous'] : describe;
    const cause = stop === state?.terminated ? lastLineOf(stop.message ?? '') : stop.message;
    return {
      reason: stop.reason,
      message: [`Pod ${name}, container ${container}`, stop.reason, cause]
        .filter(Boolean)
        .join(': '),
      kubectl: state?.terminated ? logs : waiting,
    };
  }
  return undefined;
}

/** Whether kubelet is backing off from a container that keeps ending. */
export function isCrashing(pod: Pod): boolean {
  return podTroubleOf(pod)?.reason === 'CrashLoopBackOff';
}

/** Names a container that has restarted, and says why. */
export function restartOf(pod: Pod): string | undefined {
  const container = containersOf(pod).find(({ restartCount }) => restartCount > 0);
  if (!container) return undefined;
  const { reason, exitCode, message = '' } = container.lastState?.terminated ?? {};
  const lastLine = lastLineOf(message);
  const ending = exitCode !== undefined && `${reason ?? 'Error'}, exit code ${exitCode}`;
  return [`Pod ${pod.metadata.name}, container ${container.name} restarted`, ending, lastLine]
    .filter(Boolean)
    .join(': ');
}
