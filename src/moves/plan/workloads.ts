import { controllerOf } from '../../kube/object.js';
import type { Situation } from './facts.js';
import { record, type MovePlan } from './steps.js';

/** A Deployment has a new ReplicaSet for each version, and a manual cutover may wait for weeks. */
const MOST_WORKLOADS = 20;

/** Records whom to wake after the hold. By then another move may have evicted the pods. */
export function noteWorkloads({ status, foreignPods }: Situation): MovePlan | undefined {
  const { workloads: known = [] } = status;
  const present = foreignPods
    .flatMap((pod) => controllerOf(pod) ?? [])
    .filter(({ uid }, index, all) => all.findIndex((it) => it.uid === uid) === index)
    .slice(0, MOST_WORKLOADS)
    .map(({ apiVersion, kind, name, uid }) => ({ apiVersion, kind, name, uid }));
  if (present.every(({ uid }) => known.some((it) => it.uid === uid))) return undefined;
  const earlier = known.filter(({ uid }) => !present.some((it) => it.uid === uid));
  return record({ workloads: [...present, ...earlier].slice(0, MOST_WORKLOADS) });
}
