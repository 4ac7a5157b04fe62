import type { PodTrouble } from '../../drivers/workloads/pods.js';
import { keyOf } from '../../kube/object.js';
import { GapReader } from '../reader.js';
import { rolloutViewOf, stageLine, warningsIn } from '../rollout/view.js';
import type { DriverFindings } from './explainer.js';
import type { DriverFacts } from './facts.js';
import { readPodTroubles } from './pods.js';
import { titleOf, type DriverState } from './state.js';
import { kubectlStep, stepsFor } from './steps.js';
import { isJudgedFromWorkloads, verdictOf } from './verdict.js';
import { workloadViewOf } from './view.js';
import type { Explanation } from '../views.js';

const PODS_SHOWN = 5;

/** What is happening to a driver. It may read its pods and their Events, and what its kind depends on. */
export async function explainDriver(
  state: DriverState,
  facts: DriverFacts,
  signal: AbortSignal,
): Promise<Explanation> {
  const reader = new GapReader(state.client, signal);
  const findings = await facts.explainer.read?.(reader, facts.object);
  const pods = await Promise.all(facts.workloads.map((it) => readPodTroubles(reader, it)));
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
  let verdict = general;
  if (troubles[0]) verdict = { ...troubles[0], health: 'Degraded', needsAction: true };
  else if (pod && ['Healthy', 'RollingOut', 'Unavailable'].includes(general.reason)) {
    verdict = { ...general, reason: 'PodsNotStarting', needsAction: true, message: pod.message };
  }
  const { health, reason, needsAction, message } = verdict;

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
    ...workloads
      .map(workloadViewOf)
      .map(
        (it) =>
          `${it.kind} ${keyOf(it)}: ${it.available} of ${it.desired} available, ${it.updated} updated`,
      ),
    ...pods.slice(0, PODS_SHOWN).map((trouble) => trouble.message),
    pods.length > PODS_SHOWN ? `${pods.length - PODS_SHOWN} more pods do not run.` : '',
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
    summary: `${titleOf(facts)} is ${health === 'Unknown' ? 'in an unknown state' : health.toLowerCase()}.${message && ` ${message}`}`,
    details: [...new Set(details)].filter((line) => line && line !== message),
    next: [...new Map(next.map((step) => [step.command, step])).values()],
  };
}
