import { conditionOf } from '../../claims/claim.js';
import type { ResizePhase } from '../../claims/phase.js';
import { isOnNode } from '../../claims/pods.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, kubectlStep } from './finding.js';
import { roughAge, someOf, step, timeOf, type Finding, type Step } from './finding.js';

/** Kubelet looks at its pods' volumes every minute or two. */
const KUBELET_MS = 300_000;

/** For a volume that has grown, and whose file system has not. */
export function diagnoseNodeStep(
  facts: ClaimFacts,
  change: string,
  phase: ResizePhase,
  nodeEvent: string | undefined,
): Finding {
  const { claim, pods, nowMs } = facts;
  if (phase === 'NodeFailing' || phase === 'NodeInfeasible') {
    const error = conditionOf(claim, 'NodeResizeError')?.message ?? nodeEvent;
    return {
      state: 'Stuck',
      reason: 'NodeFailed',
      summary: `The resize ${change} failed on the node, where the file system has to grow.`,
      details: [
        ...(error ? [`Kubelet says: ${error}`] : []),
        'Mend the cause on the node. It is then tried again.',
      ],
      next: nodeSteps(facts),
    };
  }

  const placed = pods?.filter(({ status }) => status?.phase === 'Running');
  const sinceMs = timeOf(conditionOf(claim, 'FileSystemResizePending')?.lastTransitionTime);
  const startsMs = placed?.map(({ status }) => timeOf(status?.startTime) ?? 0) ?? [];
  const waitedMs = nowMs - Math.max(sinceMs ?? nowMs, ...startsMs);
  if (placed ? placed.length === 0 : waitedMs > KUBELET_MS && phase === 'NodePending') {
    return waitingForPod(facts, change);
  }
  if (waitedMs <= KUBELET_MS) {
    return {
      state: 'Resizing',
      reason: 'WaitingForNode',
      summary: `The resize ${change} is in kubelet’s hands, which grows the file system.`,
      details: [`That takes a minute or two${pods ? '' : ', once a pod uses the claim'}.`],
    };
  }
  return {
    state: 'Stuck',
    reason: 'NodeSlow',
    summary: `The resize ${change} has been in kubelet’s hands for ${roughAge(waitedMs)}.`,
    details: ['Some drivers grow a file system only as they mount it: the pod must then restart.'],
    next: nodeSteps(facts),
  };
}

function waitingForPod(facts: ClaimFacts, change: string): Finding {
  const names = facts.pods?.map(({ metadata }) => metadata.name);
  const [first] = names ?? [];
  let detail = 'It finishes on a node, so if no pod uses the claim, start one.';
  if (names) {
    detail = first
      ? `Not running yet: ${someOf(names)}.`
      : 'No pod uses the claim. Start one; until then the claim can safely stay as it is.';
  }
  return {
    state: 'Resizing',
    reason: 'WaitingForPod',
    needsAction: true,
    summary: `The resize ${change} waits for a pod to start: the volume has grown, but not its file system.`,
    details: [detail],
    next: [
      first
        ? kubectlStep(facts, 'See why the pod has not started', 'describe', 'pod', first)
        : kubectlStep(facts, 'Find the workload to start', 'get', 'statefulsets,deployments'),
    ],
  };
}

function nodeSteps(facts: ClaimFacts): Step[] {
  const pod = facts.pods?.find(isOnNode);
  if (!pod) return [describeStep(facts)];
  const onNode = `--field-selector=spec.nodeName=${pod.spec?.nodeName ?? ''}`;
  return [
    kubectlStep(facts, 'Read kubelet’s Events', 'describe', 'pod', pod.metadata.name),
    step('Find the driver’s pod on that node, for its log', 'kubectl', 'get', 'pods', '-A', onNode),
  ];
}
