import { isStaged as isStagedSet } from '../../drivers/rollout/marks.js';
import { isForward } from '../../drivers/rollout/view.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { rolloutOf } from '../../drivers/workloads/rollout.js';
import { keyOf } from '../../kube/object.js';
import { findCondition } from '../../runtime/conditions.js';
import type { DriverFacts } from '../driver/facts.js';
import { conditionsOf, isJudgedFromWorkloads, verdictOf } from '../driver/verdict.js';
import { workloadViewOf } from '../driver/workload-view.js';
import type { RolloutView } from '../views.js';
import { stagingOf } from './staging.js';
import { failureLine, rolloutViewOf, stageLine, warningsIn } from './view.js';

/** How far the version that was last asked for has come. */
export interface Standing {
  /**
   * `Failing` is a rollback that is under way. `Troubled` needs action, unless it passes by itself,
   * as when a ConfigMap is applied just after the driver that names it.
   */
  readonly state: 'Complete' | 'Waiting' | 'Troubled' | 'Failing' | 'Failed' | 'Unknowable';
  /** The cause, if something is wrong. */
  readonly message: string;
  readonly progress: readonly string[];
  readonly warnings: readonly string[];
}

type Judgement = Pick<Standing, 'state' | 'message'>;

const is = (state: Standing['state'], message = ''): Judgement => ({ state, message });

export function whyNotManaged({ object }: DriverFacts): string | undefined {
  const { managementState = 'Managed' } = object.spec ?? {};
  if (object.metadata.deletionTimestamp) return 'being deleted';
  return managementState === 'Managed' ? undefined : managementState;
}

/** Pure. */
export function standingOf(facts: DriverFacts): Standing {
  const early = beforeAnswer(facts);
  if (early) {
    const awaited = `Waiting for an operator to see the change; one must run with ${facts.explainer.runsWith}`;
    return { ...early, progress: early.state === 'Waiting' ? [awaited] : [], warnings: [] };
  }
  const view = rolloutViewOf(facts);
  const awaited = view && view.phase !== 'Complete' ? [] : awaitedOf(facts, view);
  const paused = view?.isPaused && view.phase !== 'Complete' && !view.failure;
  return {
    ...judge(facts, view, awaited.length > 0),
    progress: [
      // A first installation is Complete before its pods run.
      ...(view && awaited.length === 0 ? [stageLine(view)] : []),
      ...(paused ? ['Waiting for stowage rollout resume'] : []),
      ...awaited,
    ],
    warnings: view ? warningsIn(view) : [],
  };
}

/** `undefined` once what the driver reports is about the last request. */
function beforeAnswer(facts: DriverFacts): Judgement | undefined {
  const { explainer, object, status, lacksOperator } = facts;
  const { isStaged, isCurrent, mistake } = stagingOf(facts);
  const state = whyNotManaged(facts);
  if (state) return is('Failed', `It is ${state}, so nothing is rolled out`);
  if (mistake) return is('Failed', mistake);
  const verdict = verdictOf(facts);
  if (verdict.reason === 'Unreadable') return is('Unknowable', verdict.message);
  if (lacksOperator && (isStaged || !explainer.hasOtherOperators)) {
    return is('Troubled', `No operator is running; start one with ${explainer.runsWith}`);
  }
  const isInferred = isJudgedFromWorkloads(facts);
  const isSeen = isInferred
    ? facts.workloads.length > 0
    : status.observedGeneration === object.metadata.generation;
  if (isSeen && isCurrent) return undefined;
  // An operator that cannot read the manifests, for one, never gets as far as the rollout.
  const isRefused = isSeen && verdict.health === 'Degraded' && !/^Rollout/.test(verdict.reason);
  return isRefused ? is('Troubled', verdict.message) : is('Waiting');
}

function judge(facts: DriverFacts, view: RolloutView | undefined, isAwaited: boolean): Judgement {
  const failure = view && failureLine(view);
  if (view?.blockage) return is('Troubled', [view.blockage, failure].filter(Boolean).join('. '));
  if (failure && view.phase === 'RollingBack') return is('Failing', failure);
  if (failure) {
    const outcome = view.phase === 'Halted' ? 'the rollout has halted' : 'it was rolled back';
    const pause = view.isPaused ? ', and no version is tried while the rollout is paused' : '';
    return is('Failed', `${failure}; ${outcome}${pause}`);
  }
  // The rollout has its own deadlines, and the pods that are in trouble may be those that it replaces.
  if (view && isForward(view.phase) && (view.batch.length > 0 || view.phase === 'Controller')) {
    return is('Waiting');
  }
  const { health, reason, message } = verdictOf(facts);
  if (reason === 'ProgressDeadlineExceeded') return is('Failed', message);
  if (health === 'Degraded' || reason === 'MissingObjects') return is('Troubled', message);
  if (isAwaited || (view && view.phase !== 'Complete')) return is('Waiting');
  if (health === 'Unavailable') return is('Troubled', message);
  return !view && isJudgedFromWorkloads(facts) && facts.object.metadata.generation !== 1
    ? is(
        'Unknowable',
        'Its workloads have rolled out, but it has no status to show that they have its last change; stowage diff tells',
      )
    : is('Complete');
}

/** A line for each workload that is not done. The conditions count too, as they may be ahead of it. */
function awaitedOf(facts: DriverFacts, view: RolloutView | undefined): string[] {
  const progressing = findCondition(conditionsOf(facts), 'Progressing');
  const isMoving = progressing?.status === 'True';
  const skipped = view?.skippedNodes ?? 0;
  const lineOf = (workload: Workload): string[] => {
    const { kind, desired, updated, available, ...ref } = workloadViewOf(workload);
    const needed = desired - (isStagedSet(workload) ? skipped : 0);
    const isSeen = workload.status?.observedGeneration === workload.metadata.generation;
    const { waitingFor, isHeld } = rolloutOf(workload);
    // Once a version has rolled out, a pod that comes or goes is no matter of the rollout.
    const isLate = isMoving && (needed < desired ? available < needed : waitingFor !== undefined);
    if (isSeen && updated >= needed && !isLate) return [];
    const title = `Waiting for ${kind} ${keyOf(ref)}`;
    if (!isSeen) return [`${title}: its controller has not seen the change`];
    const hold = isHeld && waitingFor && updated < needed ? `; it waits for ${waitingFor}` : '';
    return [`${title}: ${updated} of ${desired} updated, ${available} available${hold}`];
  };
  const lines = facts.workloads.flatMap(lineOf);
  const isExcused = skipped > 0 && facts.workloads.length > 0;
  return lines.length === 0 && isMoving && !isExcused ? [progressing.message ?? ''] : lines;
}
