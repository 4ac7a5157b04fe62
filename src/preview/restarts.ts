import { jsonEqual, member } from '../base/json.js';
import { isStaged } from '../drivers/rollout/marks.js';
import type { Workload } from '../drivers/workloads/pod-changes.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { pods, type DaemonSet } from '../kube/resources.js';
import { formatSelector } from '../kube/selectors.js';
import type { ClusterSnapshot } from './cluster-snapshot.js';

const WORKLOADS = ['DaemonSet', 'Deployment', 'StatefulSet'];
const MOST_NAMES = 20;

/** What a change to an object does to running pods, if anything. */
export async function podEffect(
  snapshot: ClusterSnapshot,
  before: KubeObject | undefined,
  after: KubeObject | undefined,
): Promise<string | undefined> {
  if (!before || !WORKLOADS.includes(before.kind ?? '')) return undefined;
  const { spec, metadata } = before as Workload;
  const next = (after as Workload | undefined)?.spec;
  const isChanged = !jsonEqual(spec?.template, next?.template);
  const isManual = isOnDelete(after);
  const surplus = next ? replicasOf(spec) - replicasOf(next) : 0;
  if (surplus <= 0 && !isChanged) {
    return after && restartsPods(before, after)
      ? 'restarts its pods that are out of date'
      : undefined;
  }
  if (after && isStaged(after)) return 'restarts its pods in stages';
  if (surplus <= 0 && isManual) return 'its pods change only when you delete them';
  const labelSelector = formatSelector(spec?.selector ?? {});
  const found = await snapshot.attempt(`could not read the pods of ${keyOf(before)}`, () =>
    snapshot.listLive(pods, { namespace: metadata.namespace, labelSelector }),
  );
  const rest = isChanged && !isManual ? ', and restarts the rest' : '';
  const effect =
    surplus > 0
      ? `stops ${surplus} of its pods${rest}`
      : `${after ? 'restarts' : 'stops'} its pods`;
  if (!found) return effect;
  const names = found.slice(0, MOST_NAMES).map((pod) => pod.metadata.name);
  const more = found.length > MOST_NAMES ? ` and ${found.length - MOST_NAMES} more` : '';
  return `${effect}: ${names.join(', ') || 'none runs now'}${more}`;
}

/** Whether Kubernetes itself would replace pods. It also replaces those that `OnDelete` has left behind. */
export function restartsPods(before: KubeObject, after: KubeObject): boolean {
  if (isOnDelete(after)) return false;
  const { spec, status } = before as DaemonSet;
  const hasOutdated = (status?.updatedNumberScheduled ?? 0) < (status?.currentNumberScheduled ?? 0);
  const isChanged = !jsonEqual(spec?.template, (after as Workload).spec?.template);
  return isChanged || (isOnDelete(before) && hasOutdated);
}

function isOnDelete(workload: KubeObject | undefined): boolean {
  return member(member(member(workload, 'spec'), 'updateStrategy'), 'type') === 'OnDelete';
}

/** A DaemonSet has none. */
function replicasOf(spec: unknown): number {
  return Number(member(spec, 'replicas') ?? 0);
}
