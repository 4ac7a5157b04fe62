// Whether all pods on the claim can be stopped at once, and will come back.
import { counted } from '../../base/text.js';
import { hasEnded, isReady } from '../../claims/pods.js';
import { controllerOf } from '../../kube/object.js';
import type { Pod, PodDisruptionBudget } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';
import { HOLD_POLICY } from '../hold.js';
import type { Finding } from '../kind.js';
import { namesOf } from '../plan/steps.js';
import { livePodsOf, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';

export function whyNoHold({ hold }: CheckFacts): Finding | undefined {
  if (hold === 'Unsupported') {
    return finding(
      'KubernetesTooOld',
      'This cluster has no ValidatingAdmissionPolicies, with which a move keeps pods off its claim.',
      'Upgrade to Kubernetes 1.30 or later.',
    );
  }
  if (hold !== 'Missing') return undefined;
  return finding(
    'HoldNotInstalled',
    `The ValidatingAdmissionPolicy ${HOLD_POLICY} or its binding is missing, so nothing would keep pods off the claim.`,
    'Install Stowage with the controller moves, which brings both.',
  );
}

export function judgePods(facts: CheckFacts): Findings {
  const { pods = [], budgets = [] } = facts;
  const live = livePodsOf(facts);
  const bare = live.filter((pod) => !controllerOf(pod));
  const ofJobs = live.filter((pod) => controllerOf(pod)?.kind === 'Job');
  const ended = pods.filter(hasEnded);
  return {
    refusals: [
      about(
        bare,
        'PodWithoutController',
        `Nothing would bring back the pod ${namesOf(bare)}, which has no controller.`,
        'Delete that pod yourself, and create it again afterwards.',
      ),
      ...budgets.map((budget) => whyOverBudget(budget, live)),
    ],
    warnings: [
      about(
        ofJobs,
        'JobInterrupted',
        `The pod ${namesOf(ofJobs)} belongs to a Job, which may count its eviction as a failure.`,
        'Let the Job end before the cutover, and suspend its CronJob if it has one.',
      ),
      about(
        ended,
        'FinishedPodsDeleted',
        `The finished pod ${namesOf(ended)} will be deleted, since it keeps the claim from being replaced.`,
        'Save the logs that you need before the cutover.',
      ),
    ],
  };
}

function about(pods: readonly Pod[], ...texts: Parameters<typeof finding>): Finding | undefined {
  return pods.length > 0 ? finding(...texts) : undefined;
}

/** A dry run judges each pod alone, but under the hold none comes back to make room for the next. */
function whyOverBudget(budget: PodDisruptionBudget, live: readonly Pod[]): Finding | undefined {
  const { metadata, spec, status } = budget;
  const { selector } = spec ?? {};
  const { disruptionsAllowed = 0 } = status ?? {};
  const charged = live.filter(
    (pod) =>
      selector &&
      matchesSelector(selector, pod.metadata.labels) &&
      pod.status?.phase !== 'Pending' &&
      (isReady(pod) || !letsUnhealthyGo(budget)),
  );
  if (charged.length <= disruptionsAllowed) return undefined;
  const unready = charged.filter((pod) => !isReady(pod));
  if (charged.length - unready.length <= disruptionsAllowed) {
    return finding(
      'BudgetKeepsUnhealthyPod',
      `The PodDisruptionBudget ${metadata.name} lets nobody evict the pod ${namesOf(unready)} while that is not Ready.`,
      `Run: kubectl patch pdb ${metadata.name} -n ${metadata.namespace ?? ''} -p '{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}'`,
    );
  }
  return finding(
    'DisruptionBudget',
    `The PodDisruptionBudget ${metadata.name} allows ${counted(disruptionsAllowed, 'disruption')}, and the move must stop ${counted(charged.length, 'pod')} at once: ${namesOf(charged)}.`,
    'Wait until its other pods are Ready, or loosen the budget for the time of the move.',
  );
}

/** The API server's own rule for a pod that runs and is not Ready. */
function letsUnhealthyGo({ spec, status }: PodDisruptionBudget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  return (
    spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (desiredHealthy > 0 && currentHealthy >= desiredHealthy)
  );
}
