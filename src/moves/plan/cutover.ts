// The phases in which the workload is held off, and giving up is only releasing it.
import { hasEnded } from '../../claims/pods.js';
import { controllerOf } from '../../kube/object.js';
import type { Pod } from '../../kube/resources.js';
import { HOLD_POLICY } from '../hold.js';
import type { Finding } from '../kind.js';
import { claimNamesOf } from '../names.js';
import { hasLasted, type Situation } from './facts.js';
import { planMover } from './movers.js';
import { planPreconditions } from './preconditions.js';
import { abandon, act, enter, evict, hold, namesOf, setBack, wait } from './steps.js';
import type { MovePlan } from './steps.js';
import { noteWorkloads } from './workloads.js';

const HOLD_DEADLINE_MS = 60_000;
/** Beyond the longest grace period. */
const EVICTION_DEADLINE_MS = 120_000;

export const HOLD_REMOVED: Finding = {
  reason: 'HoldRemoved',
  message: 'Someone else has removed the hold, so the workload may have written since the copy.',
};

export function podAppeared(pods: readonly Pod[]): Finding {
  const message = `The pod ${namesOf(pods)} got past the hold, and may have written.`;
  return { reason: 'PodAppeared', message };
}

export function lacksHold(situation: Situation): boolean {
  return hold(situation, claimNamesOf(situation.move)) !== undefined;
}

export function planHolding(situation: Situation): MovePlan {
  const { move, probe } = situation;
  const due = planPreconditions(situation) ?? act(hold(situation, claimNamesOf(move)));
  if (due) return due;
  if (probe?.pod && probe.claim) return enter(situation, 'Evicting');
  return planUnprovenHold(situation, abandon);
}

export function planUnprovenHold(situation: Situation, giveUp: typeof abandon): MovePlan {
  const { error } = situation.probe ?? {};
  const cause = error && `The dry run that tests the hold has failed: ${error}`;
  if (!hasLasted(situation, HOLD_DEADLINE_MS)) {
    return wait('HoldPending', cause ?? 'The API server does not enforce the hold yet.');
  }
  const unenforced = {
    message: 'The API server has not refused a pod and a claim that the hold should keep out.',
    advice: `Check the ValidatingAdmissionPolicy ${HOLD_POLICY} and its binding.`,
  };
  const texts = cause ? { message: cause } : unenforced;
  return giveUp(situation, { reason: 'HoldNotEnforced', ...texts });
}

export function planEvicting(situation: Situation): MovePlan {
  const { status, foreignPods } = situation;
  const due = planHeld(situation);
  if (due) return due;
  if (foreignPods.length === 0) {
    return enter(situation, status.isRollback ? 'Switching' : 'Finishing');
  }
  const bare = foreignPods.filter(
    (pod) => !controllerOf(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp,
  );
  if (bare.length > 0) {
    const message = `Nothing would bring back the pod ${namesOf(bare)}, which has no controller.`;
    return abandon(situation, { reason: 'PodWithoutController', message });
  }
  const graces = foreignPods.map(({ spec }) => spec?.terminationGracePeriodSeconds ?? 30);
  if (hasLasted(situation, Math.max(...graces) * 1000 + EVICTION_DEADLINE_MS)) {
    // It is never forced: on a node that cannot be reached, it may still be writing.
    const message = `The pod ${namesOf(foreignPods)} has not stopped.`;
    return abandon(situation, { reason: 'PodNotStopping', message });
  }
  return (
    noteWorkloads(situation) ??
    act(...evict(foreignPods)) ??
    wait('PodsStopping', `The pod ${namesOf(foreignPods)} is stopping.`)
  );
}

export function planFinishing(situation: Situation): MovePlan {
  const { data, comparesContent } = situation.status;
  return (
    planUndisturbed(situation) ??
    planMover(situation, {
      // A claim that only one pod can mount has not been measured yet.
      task: data ? (comparesContent ? 'recopy' : 'finish') : 'survey',
      whenDone: (figures) => enter(situation, data ? 'Verifying' : 'Finishing', figures),
    })
  );
}

export function planVerifying(situation: Situation): MovePlan {
  return (
    planUndisturbed(situation) ??
    planMover(situation, {
      task: 'verify',
      whenDone: (figures) => enter(situation, 'Switching', figures),
      whenDiffers(message) {
        const failure = { reason: 'CopyDiffers', message };
        // A write through mmap can leave a file's size and time as they were.
        return situation.status.comparesContent
          ? abandon(situation, failure)
          : setBack(situation, 'Finishing', failure, { comparesContent: true });
      },
    })
  );
}

function planHeld(situation: Situation): MovePlan | undefined {
  return (
    planPreconditions(situation) ??
    (lacksHold(situation) ? abandon(situation, HOLD_REMOVED) : undefined)
  );
}

/** Another API server may have learnt of the hold later. */
function planUndisturbed(situation: Situation): MovePlan | undefined {
  const due = planHeld(situation);
  if (due || situation.foreignPods.length === 0) return due;
  return setBack(situation, 'Holding', podAppeared(situation.foreignPods));
}
