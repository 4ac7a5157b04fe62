import { UserError } from '../base/errors.js';
import { hasEnded } from '../claims/pods.js';
import { listIfAllowed, type Scope } from '../grow/scope.js';
import { note, warning, type Remark } from '../grow/work.js';
import {
  pods as podResource,
  statefulSets,
  type PersistentVolumeClaim,
  type Pod,
} from '../kube/resources.js';
import type { VolumeMove } from '../moves/kind.js';
import { volumeMoves } from '../moves/resources.js';
import { commandFor } from './carry-out.js';
import { checkJobs, type Measure } from './check.js';
import { choose, isUnderWay } from './choose.js';
import { findClaims } from './find.js';
import { changesSomething, isBehindFollowed, sharesWorkload, type Job } from './job.js';
import type { MoveRequest } from './request.js';
import { enablingAdvice } from './start.js';
import { podsOn, setOf, staysReady, workloadOf, workloadsOf } from './workload.js';

export interface Plan extends Pick<MoveRequest, 'parallel' | 'waits'> {
  /** What is under way or done comes first, since the rest must wait for it. */
  readonly jobs: readonly Job[];
  readonly remarks: readonly Remark[];
}

/** Finds and checks all that the request asks for, and changes nothing. */
export async function planMoves(
  scope: Scope,
  request: MoveRequest,
  measure: Measure,
): Promise<Plan> {
  const { client, namespace, signal } = scope;
  if (!(await client.serves(volumeMoves, { signal }))) {
    throw new UserError(`this cluster has no VolumeMoves. ${enablingAdvice(scope)}`);
  }
  const [{ items: moves }, { items: pods }, sets] = await Promise.all([
    client.list(volumeMoves, { namespace, signal }),
    client.list(podResource, { namespace, signal, skipsManagedFields: true }),
    listIfAllowed(scope, statefulSets),
  ]);
  const { subjects, remarks: found } = await findClaims(scope, request, { moves, sets });
  const standIn = (name: string): PersistentVolumeClaim => ({ metadata: { namespace, name } });
  const jobs: Job[] = [];
  const remarks = [...found];
  const skipped: string[] = [];
  for (const subject of subjects) {
    const { claimName, claim } = subject;
    const decision = choose(request, subject, moves);
    if ('conflict' in decision) {
      const cure = decision.move ? `. ${followingAdvice(scope, decision.move)}` : '';
      throw new UserError(`pvc/${claimName} ${decision.conflict}${cure}`);
    }
    if ('done' in decision) remarks.push(note(`pvc/${claimName} ${decision.done}.`));
    else if ('skipped' in decision) skipped.push(`pvc/${claimName} ${decision.skipped}`);
    else {
      const known = claim ?? standIn(claimName);
      const [workloads, isReplica] = [workloadsOf(known, pods, sets), !!setOf(known, sets)];
      jobs.push({
        ...decision,
        claimName,
        claim,
        pods: podsOn(claimName, pods),
        workloads,
        isReplica,
      });
    }
  }
  if (skipped.length === subjects.length) throw new UserError(skipped[0]);
  remarks.push(...skipped.map((text) => note(`${text}.`)));

  const changes = jobs.filter(changesSomething);
  const others = moves.filter(({ spec }) => !jobs.some((it) => it.claimName === spec.claimName));
  for (const move of others.filter(mayStopWorkload)) {
    checkApart(scope, changes, move, workloadsOf(standIn(move.spec.claimName), pods, sets));
  }
  checkOneRollback(changes);
  if (!request.waits) checkNoWait(jobs, request.parallel);
  const ordered = [...jobs.filter((job) => !changesSomething(job)), ...changes];

  const checked = await checkJobs(scope, ordered, measure);
  return {
    ...request,
    jobs: checked.jobs,
    remarks: [
      ...remarks,
      ...checked.remarks,
      ...remarkOnUnready(
        changes.filter((job) => !isBehindFollowed(job, jobs)),
        pods,
      ),
    ],
  };
}

function followingAdvice(scope: Scope, move: VolumeMove): string {
  return `To follow that move, or with --rollback to undo it, run: ${commandFor(scope, move)}`;
}

function checkApart(
  scope: Scope,
  changes: readonly Job[],
  move: VolumeMove,
  workloads: readonly string[],
): void {
  const job = changes.find((it) => sharesWorkload(it, { workloads }));
  if (!job) return;
  throw new UserError(
    `pvc/${job.claimName} must wait for pvc/${move.spec.claimName}, which is of the same workload and is being moved. ${followingAdvice(scope, move)}`,
  );
}

/** A claim that the last command never reached may still keep the volume of a move from days ago. */
function checkOneRollback(changes: readonly Job[]): void {
  const [first, ...rest] = changes.filter(({ action }) => action === 'Rollback');
  const wishOf = ({ move: { spec } }: Job): string => `${spec.storageClassName} ${spec.size}`;
  const other = first && rest.find((job) => wishOf(job) !== wishOf(first));
  if (!other) return;
  throw new UserError(
    `the latest moves of pvc/${first.claimName} and pvc/${other.claimName} asked for different classes or sizes, so they may not both be meant: roll back one claim at a time, as pvc/NAME`,
  );
}

function mayStopWorkload(move: VolumeMove): boolean {
  return isUnderWay(move) && (move.spec.cutover !== 'Manual' || move.status?.heldAt !== undefined);
}

/** It is this command, and not the operator, that keeps one claim behind another. */
function checkNoWait(jobs: readonly Job[], parallel: number): void {
  const workloads = jobs.flatMap((job) => [...new Set(job.workloads)]);
  const count = jobs.filter(changesSomething).length;
  if (count === 0 || (count <= parallel && new Set(workloads).size === workloads.length)) return;
  throw new UserError(
    '--no-wait cannot be used here, since some of these claims must wait for others: drop it, or name one claim',
  );
}

function remarkOnUnready(changes: readonly Job[], pods: readonly Pod[]): Remark[] {
  const workloads = new Set(
    changes.flatMap((job) =>
      job.action === 'Rollback' || job.pods.length === 0 ? [] : job.workloads,
    ),
  );
  return pods
    .filter((pod) => workloads.has(workloadOf(pod)) && !hasEnded(pod) && !staysReady(pod))
    .map((pod) => {
      const workload = workloadOf(pod);
      const order = workload.startsWith('StatefulSet/')
        ? ', and a StatefulSet makes no pod while an earlier one is not Ready'
        : '';
      return warning(
        `pod/${pod.metadata.name} of ${workload} is not Ready now. Mend that first: an eviction may stop the whole workload${order}.`,
      );
    });
}
