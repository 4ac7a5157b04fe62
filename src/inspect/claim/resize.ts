import { capacityOf, conditionOf, requestOf, type Size } from '../../claims/claim.js';
import type { ResizePhase } from '../../claims/phase.js';
import { isOnNode } from '../../claims/pods.js';
import { readableSize } from '../../claims/readable-size.js';
import { predictResize } from '../../expansion/prediction.js';
import { diagnoseFailure, driverLogStep, targetNotes } from './backend-failure.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, eventDuring, roughAge, step, timeOf, type Finding } from './finding.js';
import { diagnoseNodeStep } from './node-step.js';
import * as resizer from './resizer.js';

/** For a bound claim that asks for more than it has. */
export function diagnoseResize(facts: ClaimFacts): Finding {
  const { claim, volume, pods } = facts;
  const change = `from ${readableSize(capacityOf(claim))} to ${readableSize(requestOf(claim))}`;
  const nodeEvent = eventDuring(facts, 'FileSystemResizePending', 'FileSystemResizeFailed');
  const { plan, phase, failure } = predictResize(claim, {
    volume,
    isUsed: pods?.some(isOnNode),
    failureEvent: eventDuring(facts, 'Resizing', 'VolumeResizeFailed'),
    hasNodeFailed: nodeEvent !== undefined,
  });
  switch (plan.action) {
    case 'none':
    case 'tidy':
      return notPaired(facts);
    case 'warn':
      return { state: 'Stuck', ...plan, summary: plan.message, next: [describeStep(facts)] };
    case 'wait':
      return diagnoseNodeStep(facts, change, phase, nodeEvent);
    case 'expand':
      if (phase === 'NodeInfeasible') return diagnoseNodeStep(facts, change, phase, nodeEvent);
      if (phase === 'Requested') return resizer.diagnoseUntouched(facts, change);
      return failure
        ? diagnoseFailure(facts, change, plan.target, failure)
        : underWay(facts, change, phase, plan.target);
  }
}

/** No resizer acts until the volume's `claimRef` has the claim's UID. */
function notPaired({ claim }: ClaimFacts): Finding {
  const name = claim.spec?.volumeName ?? '';
  return {
    state: 'Stuck',
    reason: 'VolumeLost',
    summary: `The claim’s volume ${name} does not name the claim, so no resizer grows it.`,
    next: [step('See what became of the volume', 'kubectl', 'describe', 'pv', name)],
  };
}

function underWay(facts: ClaimFacts, change: string, phase: ResizePhase, target: Size): Finding {
  if (resizer.hasResizerLeft(facts)) return resizer.noResizer(facts, change);
  const { claim, nowMs } = facts;
  const ageMs = nowMs - (timeOf(conditionOf(claim, 'Resizing')?.lastTransitionTime) ?? nowMs);
  const details = [...targetNotes(facts, target), resizer.resizerNote(facts)];
  if (ageMs <= resizer.PATIENCE_MS || phase === 'RequestChanged') {
    const summary = `The driver is growing the volume ${change}.`;
    return { state: 'Resizing', reason: 'Resizing', summary, details };
  }
  return {
    state: 'Stuck',
    reason: 'BackendSlow',
    summary: `The resize ${change} began ${roughAge(ageMs)} ago, and the driver has not finished.`,
    details,
    next: [driverLogStep(facts)],
  };
}
