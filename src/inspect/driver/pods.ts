import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { podTroubleOf, selectionOf, type PodTrouble } from '../../drivers/workloads/pods.js';
import { events, pods, type Deployment } from '../../kube/resources.js';
import type { GapReader } from '../reader.js';
import { workloadViewOf } from './view.js';

/** Why a workload has fewer pods available than it wants, as far as the cluster says. */
export async function readPodTroubles(
  reader: GapReader,
  workload: Workload,
): Promise<PodTrouble[]> {
  const { kind, namespace, name, desired, available } = workloadViewOf(workload);
  if (available >= desired) return [];
  const found = await reader.list(pods, selectionOf(workload));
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
    if (message)
      troubles.push({
        reason: 'FailedMount',
        message: `Pod ${pod.metadata.name}: ${message}`,
        kubectl,
      });
  }
  const refusal =
    (workload as Deployment).status?.conditions?.find(({ type }) => type === 'ReplicaFailure')
      ?.message ?? latest(workload.metadata.uid, /^FailedCreate$/);
  if (refusal && found.length < desired) {
    const kubectl = ['describe', kind.toLowerCase(), name, '-n', namespace];
    troubles.push({
      reason: 'FailedCreate',
      message: `${kind} ${name} cannot create pods: ${refusal}`,
      kubectl,
    });
  }
  return troubles;
}
