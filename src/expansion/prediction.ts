import { capacityOf, conditionOf, requestOf } from '../claims/claim.js';
import { phaseOf, type ResizePhase } from '../claims/phase.js';
import { failureKindOf, stageOf, targetOf } from '../claims/stage.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import { causeOf, guessKind, type Failure, type FailureCause } from './failure-advice.js';
import { planExpansion, type ExpansionPlan } from './plan.js';

/** What a command has read besides the claim. Whatever it could not read is left out. */
export interface Evidence {
  readonly volume?: PersistentVolume | undefined;
  /** Whether a pod on a node uses the claim. */
  readonly isUsed?: boolean | undefined;
  /** The message of this resize's latest `VolumeResizeFailed` Event. */
  readonly failureEvent?: string | undefined;
  /** Whether this resize has a `FileSystemResizeFailed` Event. */
  readonly hasNodeFailed?: boolean | undefined;
}

export interface ExplainedFailure extends Failure {
  readonly cause: FailureCause;
}

export interface Prediction {
  readonly plan: ExpansionPlan;
  readonly phase: ResizePhase;
  /** There in the phases `Failing`, `InUse` and `Infeasible`, to advise from. */
  readonly failure?: ExplainedFailure;
}

/** Where a resize stands and what its resizer does next, as `grow` and `explain` both tell it. */
export function predictResize(claim: PersistentVolumeClaim, evidence: Evidence = {}): Prediction {
  const { volume = volumeImpliedBy(claim), isUsed, failureEvent, hasNodeFailed } = evidence;
  const kind = failureKindOf(claim);
  const targetBytes = targetOf(claim)?.bytes ?? 0n;
  const plan = planExpansion({
    claim,
    // Tidying the volume's annotation would come first, and hide the step that matters.
    volume: { ...volume, metadata: { name: volume.metadata.name } },
    lastFailure: kind && { claimUid: claim.metadata.uid, targetBytes, kind },
  });
  const nextTarget = plan.action === 'expand' ? plan.target : undefined;
  const phase = phaseOf(claim, {
    nextTarget,
    // The Event outlasts its failure, so it counts only while the driver has work left.
    hasFailed: nextTarget && failureEvent !== undefined,
    isInUse: kind === 'in-use' && isUsed !== false,
    hasNodeFailed,
  });
  if (phase !== 'Failing' && phase !== 'InUse' && phase !== 'Infeasible') return { plan, phase };

  const message =
    conditionOf(claim, 'ControllerResizeError')?.message ?? failureEvent ?? 'no reason is recorded';
  const failure = { kind: kind ?? guessKind(message), message };
  const cause = failure.kind === 'in-use' && isUsed === false ? 'unknown' : causeOf(failure);
  return { plan, phase, failure: { ...failure, cause } };
}

/** A claim reaches kubelet only once its volume has grown. */
function volumeImpliedBy(claim: PersistentVolumeClaim): PersistentVolume {
  const { namespace, uid } = claim.metadata;
  const hasGrown = stageOf(claim)?.startsWith('Node');
  const size = hasGrown ? (targetOf(claim) ?? requestOf(claim)) : capacityOf(claim);
  return {
    metadata: { name: claim.spec?.volumeName ?? '' },
    spec: { claimRef: { namespace, uid }, capacity: { storage: size.text } },
  };
}
