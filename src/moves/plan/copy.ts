// The phases in which the workload runs undisturbed.
import { timestamp } from '../../base/clock.js';
import { nodeNamesOf } from '../check/facts.js';
import { whyUnreachable } from '../check/reach.js';
import { moverNameOf } from '../names.js';
import { phaseOfMove } from '../phases.js';
import { planAnchor } from './anchor.js';
import { hasLasted, type Situation } from './facts.js';
import { planMover } from './movers.js';
import { ABANDONED, planPreconditions } from './preconditions.js';
import { abandon, act, deleteMovers, enter, stall, wait, type MovePlan } from './steps.js';
import { noteWorkloads } from './workloads.js';

/** An older live copy is repeated before the hold, so that little is left for the downtime. */
const FRESH_COPY_MS = 60_000;

export function planChecking(situation: Situation): MovePlan {
  const { move, verdict } = situation;
  if (!verdict) return { type: 'rest' };
  const { refusals, terms, mover } = verdict;
  const warnings = verdict.warnings.length > 0 ? [...verdict.warnings] : undefined;
  const calledOff = { reason: ABANDONED, message: 'It was called off before it began.' };
  const failure = move.spec.rollback ? calledOff : refusals[0];
  if (failure) return enter(situation, 'Refused', { failure, warnings });
  return enter(situation, 'Provisioning', { ...terms, mover, warnings });
}

export function planProvisioning(situation: Situation): MovePlan {
  const { status, to } = situation;
  const { canCopyLive, nodeName } = status.mover ?? {};
  return (
    planPreconditions(situation) ??
    planPlacement(situation) ??
    planMover(situation, {
      task: 'survey',
      // Without a workload to go by, only the source can tell the scheduler where the target belongs.
      mountsSource: canCopyLive === true || !nodeName,
      whenDone(figures) {
        if (!to.volume) return wait('Binding', 'The new claim is not bound yet.');
        return enter(situation, canCopyLive ? 'Copying' : 'AwaitingCutover', figures);
      },
    })
  );
}

export function planCopying(situation: Situation): MovePlan {
  const copiedAt = timestamp(situation.nowMs);
  return (
    planPreconditions(situation) ??
    planPlacement(situation) ??
    planMover(situation, {
      task: 'copy',
      whenDone: (figures) => enter(situation, 'AwaitingCutover', { ...figures, copiedAt }),
    })
  );
}

export function planAwaiting(situation: Situation): MovePlan {
  const { move, verdict, movers } = situation;
  const anchorName = verdict?.refusals.length === 0 && moverNameOf(move, 'anchor');
  return (
    planPreconditions(situation) ??
    planPlacement(situation) ??
    act(...deleteMovers(movers.filter(({ metadata }) => metadata.name !== anchorName))) ??
    planCutoverStart(situation)
  );
}

function planCutoverStart(situation: Situation): MovePlan {
  const { verdict, status, nowMs } = situation;
  if (!verdict) {
    return wait('CutoverIsManual', 'It is ready to cut over, and waits until you ask for that.');
  }
  // The copy may have taken hours, and a disruption budget may soon have room again.
  const [refusal] = verdict.refusals;
  if (refusal) return stall(refusal);
  const mover = verdict.mover?.nodeName ? verdict.mover : status.mover;
  if (mover?.canCopyLive && hasLasted(situation, FRESH_COPY_MS, status.copiedAt)) {
    return enter(situation, 'Copying', { mover, anchoredAt: undefined });
  }
  return planAnchor(situation) ?? enter(situation, 'Holding', { mover, heldAt: timestamp(nowMs) });
}

/** The mover follows the workload, whose pod could not attach the volume on another node meanwhile. */
function planPlacement(situation: Situation): MovePlan | undefined {
  const { move, status, foreignPods, node, to } = situation;
  const { mover } = status;
  const nodeNames = nodeNamesOf({ pods: foreignPods, move });
  const [nodeName] = nodeNames;
  if (mover && nodeName && !nodeNames.includes(mover.nodeName ?? '')) {
    return enter(situation, phaseOfMove(move), { mover: { ...mover, nodeName } });
  }
  const unreachable = node && to.volume && whyUnreachable(to.volume, node);
  return unreachable ? abandon(situation, unreachable) : noteWorkloads(situation);
}
