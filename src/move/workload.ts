// What the pods on a claim say about its workload.
import { moveNameOf } from '../claims/moving.js';
import { hasEnded, isReady } from '../claims/pods.js';
import { stemOf, templateOfClaim } from '../growth/stateful-sets/plan.js';
import { controllerOf } from '../kube/object.js';
import type { PersistentVolumeClaim, Pod, StatefulSet } from '../kube/resources.js';
import { namesClaim } from '../moves/plan/facts.js';
import { findCondition } from '../runtime/conditions.js';

/** Without the movers, and without pods that have ended. */
export function podsOn(claimName: string, pods: readonly Pod[]): Pod[] {
  return pods.filter((pod) => namesClaim(pod, claimName) && !hasEnded(pod) && !moveNameOf(pod));
}

export function setOf(
  claim: PersistentVolumeClaim,
  sets: readonly StatefulSet[] = [],
): StatefulSet | undefined {
  return sets.find((set) => templateOfClaim(set, claim, sets) !== undefined);
}

/**
 * Everything that a cutover of this claim disturbs, as `Kind/name`.
 * @param sets `undefined` if unknown. Then claims with the same stem count as one set's.
 */
export function workloadsOf(
  claim: PersistentVolumeClaim,
  pods: readonly Pod[],
  sets: readonly StatefulSet[] | undefined,
): string[] {
  const { name, ownerReferences = [] } = claim.metadata;
  const set = setOf(claim, sets);
  const stem = sets ? undefined : stemOf(name);
  return [
    ...podsOn(name, pods).map(workloadOf),
    ...ownerReferences.map((owner) => `${owner.kind}/${owner.name}`),
    ...(set ? [`StatefulSet/${set.metadata.name}`] : []),
    ...(stem ? [stem] : []),
  ];
}

export function workloadOf(pod: Pod): string {
  const { kind, name } = controllerOf(pod) ?? { kind: 'Pod', name: pod.metadata.name };
  const suffix = `-${pod.metadata.labels?.['pod-template-hash']}`;
  const isDeployments = kind === 'ReplicaSet' && name.endsWith(suffix);
  return isDeployments ? `Deployment/${name.slice(0, -suffix.length)}` : `${kind}/${name}`;
}

export function staysReady(pod: Pod): boolean {
  return isReady(pod) && !pod.metadata.deletionTimestamp;
}

export type Readiness = { readonly waitsFor: string } | { readonly readyAtMs: number | undefined };

/** After a cutover every pod on the claim is a new one, since the move has waited for the old to go. */
export function readinessOf(
  claimName: string,
  all: readonly Pod[],
  expectsPod: boolean,
): Readiness {
  const pods = podsOn(claimName, all);
  const late = pods.find((pod) => !staysReady(pod));
  if (late) return { waitsFor: `pod/${late.metadata.name} is not Ready (${stateOf(late)})` };
  if (pods.length > 0) {
    const times = pods.map(({ status }) =>
      Date.parse(findCondition(status?.conditions, 'Ready')?.lastTransitionTime ?? ''),
    );
    return { readyAtMs: Math.max(...times) || undefined };
  }
  const hasRun = all.some(
    (pod) => namesClaim(pod, claimName) && !moveNameOf(pod) && pod.status?.phase === 'Succeeded',
  );
  return expectsPod && !hasRun
    ? { waitsFor: 'no pod uses the claim yet' }
    : { readyAtMs: undefined };
}

function stateOf({ metadata, status }: Pod): string {
  if (metadata.deletionTimestamp) return 'Terminating';
  const containers = [
    ...(status?.initContainerStatuses ?? []),
    ...(status?.containerStatuses ?? []),
  ];
  const [waiting] = containers.flatMap(({ state }) => state?.waiting?.reason ?? []);
  const scheduled = findCondition(status?.conditions, 'PodScheduled');
  const unscheduled = scheduled?.status === 'False' ? scheduled.message : undefined;
  return waiting ?? unscheduled ?? status?.phase ?? 'Pending';
}
