import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { events, pods, type Deployment, type Pod } from '../../kube/resources.js';
import { formatSelector } from '../../kube/selectors.js';
import type { GapReader } from '../reader.js';
import { workloadViewOf } from './view.js';

const STARTING = ['ContainerCreating', 'PodInitializing'];

/** Why a pod does not run, and the arguments of the kubectl command that tells more. */
export interface PodTrouble {
  readonly message: string;
  readonly kubectl: readonly string[];
}

/** `undefined` for a pod that runs, or is only starting or stopping. Pure. */
export function podTroubleOf({ metadata, status }: Pod): PodTrouble | undefined {
  const { namespace = '', name, deletionTimestamp } = metadata;
  if (deletionTimestamp) return undefined;
  const describe = ['describe', 'pod', name, '-n', namespace];
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  if (scheduled?.status === 'False') {
    const message = `Pod ${name} has no node: ${scheduled.message ?? scheduled.reason ?? ''}`;
    return { message, kubectl: describe };
  }
  const containers = [
    ...(status?.initContainerStatuses ?? []),
    ...(status?.containerStatuses ?? []),
  ];
  for (const { name: container, state } of containers) {
    // Between two back-offs, a crashing container shows as terminated.
    const stop = state?.terminated?.exitCode ? state.terminated : state?.waiting;
    if (!stop?.reason || STARTING.includes(stop.reason)) continue;
    const logs = ['logs', name, '-c', container, '-n', namespace];
    const waiting = stop.reason === 'CrashLoopBackOff' ? [...logs, '--previous'] : describe;
    return {
      message: [`Pod ${name}, container ${container}`, stop.reason, stop.message]
        .filter(Boolean)
        .join(': '),
      kubectl: state?.terminated ? logs : waiting,
    };
  }
  return undefined;
}

/** Why a workload has fewer pods available than it wants, as far as the cluster says. */
export async function readPodTroubles(
  reader: GapReader,
  workload: Workload,
): Promise<PodTrouble[]> {
  const { kind, namespace, name, desired, available } = workloadViewOf(workload);
  if (available >= desired) return [];
  const labelSelector = formatSelector(workload.spec?.selector ?? {});
  const found = await reader.list(pods, { namespace, labelSelector });
  const troubles = found?.flatMap((pod) => podTroubleOf(pod) ?? []) ?? [];
  if (!found) return [];

  // A pod that is refused, or whose volume cannot be mounted, shows only in Events.
  const warnings = await reader.list(events, { namespace, fieldSelector: 'type=Warning' });
  const latest = (uid: string | undefined, reason: RegExp): string | undefined =>
    warnings?.findLast((it) => it.involvedObject.uid === uid && reason.test(it.reason ?? ''))
      ?.message;
  for (const pod of found.filter((it) => it.status?.phase === 'Pending' && !podTroubleOf(it))) {
    const message = latest(pod.metadata.uid, /^Failed(Mount|CreatePodSandBox)$/);
    const kubectl = ['describe', 'pod', pod.metadata.name, '-n', namespace];
    if (message) troubles.push({ message: `Pod ${pod.metadata.name}: ${message}`, kubectl });
  }
  const refusal =
    (workload as Deployment).status?.conditions?.find(({ type }) => type === 'ReplicaFailure')
      ?.message ?? latest(workload.metadata.uid, /^FailedCreate$/);
  if (refusal && found.length < desired) {
    const kubectl = ['describe', kind.toLowerCase(), name, '-n', namespace];
    troubles.push({ message: `${kind} ${name} cannot create pods: ${refusal}`, kubectl });
  }
  return troubles;
}
