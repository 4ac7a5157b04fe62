import type { PodTrouble } from '../../drivers/workloads/pods.js';
import { GapReader } from '../reader.js';
import { rolloutViewOf, stageLine, warningsIn } from '../rollout/view.js';
import type { DriverFindings } from './explainer.js';
import type { DriverFacts } from './facts.js';
import { readPodTroubles, troubleLines } from './pods.js';
import { titleOf, type DriverState } from './state.js';
import { kubectlStep, stepsFor } from './steps.js';
import { isJudgedFromWorkloads, summaryOf, verdictOf, verdictWith } from './verdict.js';
import { workloadLine } from './workload-view.js';
import type { Explanation } from '../views.js';

/** What is happening to a driver. It may read its pods and their Events, and what its kind depends on. */
export async function explainDriver(
  state: DriverState,
  facts: DriverFacts,
  signal: AbortSignal,
): Promise<Explanation> {
  const reader = new GapReader(state.client, signal);
  const findings = await facts.explainer.read?.(reader, facts.object);
  const nowMs = state.client.clock.now();
  const pods = await Promise.all(facts.workloads.map((it) => readPodTroubles(reader, it, nowMs)));
  const gaps = [...state.gaps, ...reader.gaps];
  return { ...driverExplanationOf(facts, pods.flat(), findings), gaps };
}

/** The pure part of `explainDriver`. */
export function driverExplanationOf(
  facts: DriverFacts,
  pods: readonly PodTrouble[],
  findings?: DriverFindings,
): Omit<Explanation, 'gaps'> {
  const { explainer, status, workloads, object } = facts;
  const isInferred = isJudgedFromWorkloads(facts);
  const general = verdictOf(facts);
  const troubles = isInferred ? (findings?.troubles ?? []) : [];
  const [pod] = pods;
  const verdict = verdictWith(facts, pods, findings);
  const { reason, needsAction, message } = verdict;

  const labelled = (label: string, items: readonly string[] = []): string[] =>
    items.map((item) => `${label}: ${item}`);
  const rollout = rolloutViewOf(facts);
  const details = [
    general.message,
    ...(rollout ? [`Staged rollout, ${stageLine(rollout)}`] : []),
    ...labelled('Warning', rollout && warningsIn(rollout)),
    ...troubles.map((trouble) => trouble.message),
    ...(status.conditions ?? [])
      .filter(
        ({ type, status }) =>
          status === 'True' && /^(Progressing|Degraded|RemovalBlocked)$/.test(type),
      )
      .map((condition) => condition.message),
    ...workloads.map(workloadLine),
    ...troubleLines(pods),
    ...(explainer.detailsOf?.(object, workloads) ?? []),
    ...labelled('Missing', status.missing),
    ...labelled('Skipped until the cluster has the kind', status.skippedKinds),
    ...labelled('Ignored', isInferred ? findings?.ignoredSettings : status.ignoredSettings),
    object.metadata.deletionTimestamp
      ? 'It was deleted, and stays until its finalizers are gone.'
      : '',
    facts.lacksOperator ? 'No Lease shows a live replica of the operator.' : '',
    reason === 'NotHandled' ? `Check that an operator runs with ${explainer.runsWith}.` : '',
    ...(findings?.details ?? []),
  ];
  const next = [
    ...(pod ? [kubectlStep('See why it does not run', pod.kubectl)] : []),
    ...(rollout?.next ?? []),
    ...stepsFor(reason, facts),
  ];
  return {
    reason,
    needsAction,
    summary: summaryOf(titleOf(facts), verdict),
    details: [...new Set(details)].filter((line) => line && line !== message),
    next: [...new Map(next.map((step) => [step.command, step])).values()],
  };
}
