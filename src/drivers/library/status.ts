import { hashOf, jsonEqual, member } from '../../base/json.js';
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
  readonly workloads: readonly Workload[];
  readonly records: readonly RolloutRecord[];
  /** Workloads that were its own, and may be gone. */
  readonly former: readonly WorkloadGeneration[];
}

export const idOf = ({ group, resource, namespace, name }: WorkloadGeneration): string =>
  [group, resource, namespace, name].join('/');

/** Leaves what others wrote as it is, and in its order. */
export function withReport(status: OperatorStatus, report: Report, nowMs: number): OperatorStatus {
  const { workloads, records } = report;
  const isComplete = ({ metadata: { uid, generation } }: Workload): boolean =>
    records.some((it) => it.uid === uid && it.completedGeneration === generation);
  const plain = merged(status, report, workloads.map(generationOf), nowMs);
  // The marks are never the only reason to write, since a CRD may drop them.
  if (workloads.every(isComplete) || jsonEqual(plain, status)) return plain;
  const marked = workloads.map((it) => ({
    ...generationOf(it),
    ...(isComplete(it) && { hash: completionMark(it) }),
  }));
  return merged(status, report, marked, nowMs);
}

/** While some workloads roll out, this is the `hash` in the entry of each one that has finished. */
function completionMark({ metadata }: Workload): string {
  return hashOf([metadata.uid, metadata.generation]);
}

function merged(
  status: OperatorStatus,
  report: Report,
  entries: readonly WorkloadGeneration[],
  nowMs: number,
): OperatorStatus {
  const gone = new Set(report.former.map(idOf));
  const generations = new Map(status.generations?.map((entry) => [idOf(entry), entry]));
  for (const entry of entries) {
    gone.delete(idOf(entry));
    generations.set(idOf(entry), { ...generations.get(idOf(entry)), ...entry });
  }
  for (const id of gone) generations.delete(id);
  return {
    ...status,
    observedGeneration: Math.max(status.observedGeneration ?? 0, report.observedGeneration),
    conditions: setConditions(status.conditions, report.conditions, nowMs),
    ...((status.generations ?? generations.size > 0) && {
      generations: [...generations.values()],
    }),
  };
}

/**
 * Which rollouts had completed before a restart: those whose generation the status lists, if nothing
 * was `Progressing` when it was written or the entry has the mark.
 */
export function recallRollouts(
  name: string,
  status: OperatorStatus | undefined,
  workloads: readonly Workload[],
): RolloutRecord[] {
  const progressing = findCondition(status?.conditions, `${name}Progressing`);
  if (!progressing) return [];
  return workloads.flatMap((workload) => {
    const { uid, generation } = rolloutOf(workload);
    const id = idOf(generationOf(workload));
    const listed = status?.generations?.find((entry) => idOf(entry) === id);
    const wasRolling =
      progressing.status !== 'False' && member(listed, 'hash') !== completionMark(workload);
    // One that was just made again may have the generation of the one before.
    const isObserved = (workload.status?.observedGeneration ?? 0) >= generation;
    const isComplete = listed?.lastGeneration === generation && isObserved && !wasRolling;
    return isComplete ? [{ uid, completedGeneration: generation }] : [];
  });
}
