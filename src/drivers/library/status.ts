import { findCondition, setConditions, type Condition } from '../../runtime/conditions.js';
import type { OperatorStatus, WorkloadGeneration } from './operator-types.js';
import type { Workload } from '../workloads/pod-changes.js';
import { generationOf, rolloutOf, type RolloutRecord } from '../workloads/rollout.js';

// An author's CRD may keep only library-go's fields. Anything more would be dropped by the server
// and written again for ever, so conditions carry no observedGeneration.

/** One controller's share of the status. */
export interface Report {
  readonly observedGeneration: number;
  readonly conditions: readonly Condition[];
  readonly generations: readonly WorkloadGeneration[];
  /** Workloads that were its own, and may be gone. */
  readonly former: readonly WorkloadGeneration[];
}

export const idOf = ({ group, resource, namespace, name }: WorkloadGeneration): string =>
  [group, resource, namespace, name].join('/');

/** Leaves what others wrote as it is, and in its order. */
export function withReport(
  status: OperatorStatus | undefined,
  report: Report,
  nowMs: number,
): OperatorStatus {
  const gone = new Set(report.former.map(idOf));
  const generations = new Map(status?.generations?.map((entry) => [idOf(entry), entry]));
  for (const entry of report.generations) {
    gone.delete(idOf(entry));
    generations.set(idOf(entry), { ...generations.get(idOf(entry)), ...entry });
  }
  for (const id of gone) generations.delete(id);
  return {
    ...status,
    observedGeneration: Math.max(status?.observedGeneration ?? 0, report.observedGeneration),
    conditions: setConditions(status?.conditions, report.conditions, nowMs),
    ...((status?.generations ?? generations.size > 0) && {
      generations: [...generations.values()],
    }),
  };
}

/**
 * Which rollouts had completed before a restart: those whose generation the status lists, and which
 * its `Progressing`, written at the same time, does not name.
 */
export function recallRollouts(
  name: string,
  status: OperatorStatus | undefined,
  workloads: readonly Workload[],
): RolloutRecord[] {
  const progressing = findCondition(status?.conditions, `${name}Progressing`);
  if (!progressing) return [];
  return workloads.flatMap((workload) => {
    const { title, uid, generation } = rolloutOf(workload);
    const id = idOf(generationOf(workload));
    const listed = status?.generations?.find((entry) => idOf(entry) === id);
    const { message = '' } = progressing;
    // A message that names no workload is another program's, and may mean any.
    const wasRolling =
      progressing.status !== 'False' && (message.includes(`${title} `) || !message.includes('/'));
    // One that was just made again may have the generation of the one before.
    const isObserved = (workload.status?.observedGeneration ?? 0) >= generation;
    const isComplete = listed?.lastGeneration === generation && isObserved && !wasRolling;
    return isComplete ? [{ uid, completedGeneration: generation }] : [];
  });
}
