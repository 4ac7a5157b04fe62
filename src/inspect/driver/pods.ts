import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { podHealthOf } from '../../drivers/workloads/pod-health.js';
import { containersOf, lastLineOf, podTroubleOf } from '../../drivers/workloads/pods.js';
import { selectionOf, trimPod, type PodTrouble } from '../../drivers/workloads/pods.js';
import { events, pods, type Deployment, type Pod } from '../../kube/resources.js';
import type { GapReader } from '../reader.js';
import { isShort, workloadViewOf } from './workload-view.js';

const PODS_SHOWN = 5;

export interface WorkloadTrouble extends PodTrouble {
  /** Whether it has gone on for longer than a pod's start or a node's arrival explains. */
  readonly isLasting: boolean;
}

export function readPods(reader: GapReader, workload: Workload): Promise<Pod[] | undefined> {
  return reader.list(pods, selectionOf(workload)).then((found) => found?.map(trimPod));
}

/** Why a workload has fewer pods available than it wants, as far as the cluster says. */
export async function readPodTroubles(
  reader: GapReader,
  workload: Workload,
  nowMs: number,
): Promise<WorkloadTrouble[]> {
  const { kind, namespace, name, desired } = workloadViewOf(workload);
  const all = isShort(workload) ? await readPods(reader, workload) : undefined;
  if (!all) return [];
  // An evicted pod stays until it is collected.
  const found = all.filter(({ status }) => status?.phase !== 'Failed');
  const isLasting = (pod: Pod): boolean => podHealthOf(pod, (it) => it <= nowMs).is === 'Failing';
  const troubles = found.flatMap((pod): WorkloadTrouble[] => {
    const trouble = podTroubleOf(pod);
    return trouble ? [{ ...withCause(trouble, pod), isLasting: isLasting(pod) }] : [];
  });
  const pending = found.filter((it) => it.status?.phase === 'Pending' && !podTroubleOf(it));
  if (pending.length === 0 && found.length >= desired) return troubles;

  // A pod that is refused, or whose volume cannot be mounted, shows only in Events.
  const warnings = await reader.list(events, { namespace, fieldSelector: 'type=Warning' });
  const latest = (uid: string | undefined, reason: RegExp): string | undefined =>
    warnings?.findLast((it) => it.involvedObject.uid === uid && reason.test(it.reason ?? ''))
      ?.message;
  for (const pod of pending) {
    const message = latest(pod.metadata.uid, /^Failed(Mount|CreatePodSandBox)$/);
    if (!message) continue;
    troubles.push({
      reason: 'FailedMount',
      message: `Pod ${pod.metadata.name}: ${message}`,
      kubectl: ['describe', 'pod', pod.metadata.name, '-n', namespace],
      isLasting: isLasting(pod),
    });
  }
  const refusal =
    (workload as Deployment).status?.conditions?.find(({ type }) => type === 'ReplicaFailure')
      ?.message ?? latest(workload.metadata.uid, /^FailedCreate$/);
  if (refusal && found.length < desired) {
    troubles.push({
      reason: 'FailedCreate',
      message: `${kind} ${name} cannot create pods: ${refusal}`,
      kubectl: ['describe', kind.toLowerCase(), name, '-n', namespace],
      isLasting: true,
    });
  }
  return troubles;
}

/** During a back-off, kubelet's message is only of the back-off. */
function withCause(trouble: PodTrouble, pod: Pod): PodTrouble {
  const crashing = containersOf(pod).find(({ state }) => state?.waiting?.reason === trouble.reason);
  const cause = lastLineOf(crashing?.lastState?.terminated?.message ?? '');
  if (trouble.reason !== 'CrashLoopBackOff' || !crashing || !cause) return trouble;
  const message = `Pod ${pod.metadata.name}, container ${crashing.name}: ${trouble.reason}: ${cause}`;
  return { ...trouble, message };
}

export function troubleLines(troubles: readonly PodTrouble[]): string[] {
  const more = troubles.length - PODS_SHOWN;
  return [
    ...troubles.slice(0, PODS_SHOWN).map(({ message }) => message),
    ...(more > 0 ? [`${more} more pods do not run.`] : []),
  ];
}
