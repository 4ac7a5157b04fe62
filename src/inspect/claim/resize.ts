import { recordedFailureOf } from '../../expansion/failure-advice.js';
import { planExpansion, type ExpandPlan } from '../../expansion/plan.js';
import { readableSize } from '../../claims/readable-size.js';
import { stageOf, targetOf } from '../../claims/stage.js';
import { capacityOf, conditionOf, requestOf } from '../../claims/claim.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import { diagnoseFailure, driverLogStep, targetNotes } from './backend-failure.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, eventDuring, roughAge, step, timeOf, type Finding } from './finding.js';
import { diagnoseNodeStep } from './node-step.js';
import * as resizer from './resizer.js';

const PATIENCE_MS = 3_600_000;

/** For a bound claim that asks for more than it has. */
export function diagnoseResize(facts: ClaimFacts): Finding {
  const { claim } = facts;
  const change = `from ${readableSize(capacityOf(claim))} to ${readableSize(requestOf(claim))}`;
  const found = facts.volume ?? (facts.isVolumeKnown ? undefined : volumeImpliedBy(claim));
  if (!found) return volumeLost(facts);
  // Older sidecars, and failures that may pass, leave only an Event.
  const failure = recordedFailureOf(claim, eventDuring(facts, 'Resizing', 'VolumeResizeFailed'));
  const targetBytes = targetOf(claim)?.bytes ?? 0n;
  const plan = planExpansion({
    claim,
    // Tidying the volume's annotation would come first, and hide the step that matters.
    volume: { ...found, metadata: { name: found.metadata.name } },
    lastFailure: failure && { claimUid: claim.metadata.uid, targetBytes, kind: failure.kind },
  });
  switch (plan.action) {
    case 'none':
    case 'tidy':
      return volumeLost(facts);
    case 'warn':
      return { state: 'Stuck', ...plan, summary: plan.message, next: [describeStep(facts)] };
    case 'wait':
      return diagnoseNodeStep(facts, change);
    case 'expand':
      if (plan.reason === 'NodeFailed') return diagnoseNodeStep(facts, change);
      if (failure && !isAboutAnotherSize(claim, plan)) {
        return diagnoseFailure(facts, change, plan.target, failure);
      }
      return stageOf(claim) === undefined
        ? resizer.diagnoseUntouched(facts, change)
        : underWay(facts, change, plan);
  }
}

function isAboutAnotherSize(claim: PersistentVolumeClaim, { target }: ExpandPlan): boolean {
  return (targetOf(claim) ?? target).bytes !== target.bytes;
}

export function volumeLost({ claim }: ClaimFacts): Finding {
  const name = claim.spec?.volumeName ?? '';
  return {
    state: 'Stuck',
    reason: 'VolumeLost',
    summary: `The claim’s volume ${name} is gone, or is bound to another claim.`,
    next: [step('See what became of the volume', 'kubectl', 'describe', 'pv', name)],
  };
}

/** For a caller who may not read volumes: a claim reaches kubelet only once its volume has grown. */
function volumeImpliedBy(claim: PersistentVolumeClaim): PersistentVolume {
  const { namespace, uid } = claim.metadata;
  const hasGrown = stageOf(claim)?.startsWith('Node');
  const size = hasGrown ? (targetOf(claim) ?? requestOf(claim)) : capacityOf(claim);
  return {
    metadata: { name: claim.spec?.volumeName ?? '' },
    spec: { claimRef: { namespace, uid }, capacity: { storage: size.text } },
  };
}

function underWay(facts: ClaimFacts, change: string, plan: ExpandPlan): Finding {
  if (resizer.hasResizerLeft(facts)) return resizer.noResizer(facts, change);
  const { claim, nowMs } = facts;
  const ageMs = nowMs - (timeOf(conditionOf(claim, 'Resizing')?.lastTransitionTime) ?? nowMs);
  const details = [...targetNotes(facts, plan.target), resizer.resizerNote(facts)];
  if (ageMs <= PATIENCE_MS || isAboutAnotherSize(claim, plan)) {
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
