import { REMOVAL_BLOCKED } from '../../drivers/conditions.js';
import type { PodTrouble } from '../../drivers/workloads/pods.js';
import { findCondition, type Condition } from '../../runtime/conditions.js';
import type { DriverFindings } from './explainer.js';
import type { DriverFacts } from './facts.js';
import type { DriverView } from '../views.js';

export type Verdict = Pick<DriverView, 'health' | 'reason' | 'needsAction' | 'message'>;

export function isJudgedFromWorkloads({ explainer, status }: DriverFacts): boolean {
  return explainer.inferConditions !== undefined && !status.conditions?.length;
}

export function conditionsOf(facts: DriverFacts): readonly Condition[] {
  const { explainer, object, status, workloads } = facts;
  const isInferred = isJudgedFromWorkloads(facts);
  return (isInferred ? explainer.inferConditions?.(object, workloads) : status.conditions) ?? [];
}

/** The one thing that matters most about a driver. Pure. */
export function verdictOf(facts: DriverFacts): Verdict {
  const { explainer, object, status, lacksOperator } = facts;
  const isInferred = isJudgedFromWorkloads(facts);
  if (isInferred && !facts.areWorkloadsRead && facts.workloads.length === 0) {
    return calm('Unknown', 'Unreadable', 'It has no status, and its workloads could not be read');
  }
  const isUntouched = isInferred ? facts.workloads.length === 0 : !status.conditions?.length;
  if (isUntouched) {
    return lacksOperator
      ? alarm('Unknown', 'NoOperator', 'No operator has acted on it, and none is running')
      : alarm('Unknown', 'NotHandled', 'No operator has acted on it yet');
  }

  const verdict = verdictOfConditions(conditionsOf(facts), status.missing ?? []);
  const isBehind =
    !isInferred && (status.observedGeneration ?? 0) < (object.metadata.generation ?? 0);
  if (lacksOperator && isBehind) {
    return alarm('Unknown', 'NoOperator', 'Its last change waits, and no operator is running');
  }
  if (verdict.needsAction) return verdict;
  if (isBehind) return calm('Progressing', 'ChangePending', 'Its last change is not handled yet');
  const isKept = verdict.health === 'Available' || verdict.health === 'Progressing';
  if (!lacksOperator || !isKept) return verdict;
  // Another operator would have put the DaemonSet back.
  const hasDaemonSet = facts.workloads.some(({ kind }) => kind === 'DaemonSet');
  return explainer.hasOtherOperators && (hasDaemonSet || !facts.areWorkloadsRead)
    ? verdict
    : alarm('Unknown', 'NoOperator', 'No operator is running, so its status may be out of date');
}

/** `verdictOf`, corrected by what its pods and the objects that it depends on show. Pure. */
export function verdictWith(
  facts: DriverFacts,
  [pod]: readonly PodTrouble[],
  findings: DriverFindings | undefined,
): Verdict {
  const general = verdictOf(facts);
  const trouble = isJudgedFromWorkloads(facts) ? findings?.troubles[0] : undefined;
  if (trouble) return alarm('Degraded', trouble.reason, trouble.message);
  if (!pod || !['Healthy', 'RollingOut', 'Unavailable'].includes(general.reason)) return general;
  const health = general.health === 'Available' ? 'Degraded' : general.health;
  return alarm(health, 'PodsNotStarting', pod.message);
}

/** The first line of an explanation. */
export function summaryOf(title: string, { health, message }: Verdict): string {
  const state = health === 'Unknown' ? 'in an unknown state' : health.toLowerCase();
  return `${title} is ${state}.${message && ` ${message}`}`;
}

function verdictOfConditions(
  conditions: readonly Condition[],
  missing: readonly string[],
): Verdict {
  const [available, progressing, degraded, blocked] = [
    'Available',
    'Progressing',
    'Degraded',
    REMOVAL_BLOCKED,
  ].map((type) => findCondition(conditions, type));
  if (degraded?.status === 'True') return alarm('Degraded', degraded.reason, degraded.message);
  if (degraded?.reason === 'Removed') return calm('Removed', 'Removed', 'It is not installed');
  if (degraded?.reason === 'Unmanaged') {
    return calm('Unmanaged', 'Unmanaged', 'Stowage leaves its objects alone');
  }
  const isMoving = progressing?.status === 'True';
  const isUp = available?.status === 'True';
  const health = isMoving ? 'Progressing' : 'Available';
  if (blocked?.status === 'True') {
    return alarm(isMoving || isUp ? health : 'Unavailable', REMOVAL_BLOCKED, blocked.message);
  }
  if (isMoving && progressing.reason === 'Removing') {
    return calm('Progressing', 'Removing', 'It is being removed');
  }
  if (missing.length > 0) {
    const message = `Its pods need what does not exist: ${missing.join(', ')}`;
    return alarm(isUp ? health : 'Unavailable', 'MissingObjects', message);
  }
  if (!isUp) return alarm('Unavailable', 'Unavailable', available?.message);
  const remark = findCondition(conditions, 'Held') && 'Some of its objects stay as they were found';
  return isMoving
    ? calm(health, 'RollingOut', progressing.message)
    : calm(health, 'Healthy', remark);
}

export function calm(health: Verdict['health'], reason: string, message = ''): Verdict {
  return { health, reason, needsAction: false, message };
}

export function alarm(health: Verdict['health'], reason = 'Unknown', message = ''): Verdict {
  return { health, reason, needsAction: true, message };
}
