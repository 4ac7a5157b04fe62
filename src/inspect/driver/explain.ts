import type { PodTrouble } from '../../drivers/workloads/pods.js';
import { UserError } from '../../base/errors.js';
import { keyOf } from '../../kube/object.js';
import type { ClusterState } from '../cluster-state.js';
import { GapReader } from '../reader.js';
import type { DriverFindings } from './explainer.js';
import { driverFactsOf, type DriverFacts } from './facts.js';
import { readPodTroubles } from './pods.js';
import { kubectlStep, stepsFor } from './steps.js';
import { isJudgedFromWorkloads, verdictOf } from './verdict.js';
import { driverViewOf, workloadViewOf } from './view.js';
import type { Explanation } from '../views.js';

const PODS_SHOWN = 5;

export interface DriverQuery {
  /** Default: any. */
  readonly kind?: string | undefined;
  /** The resource's name, or the name that its volumes carry. */
  readonly name: string;
  /** Of a namespaced kind. Default: any. */
  readonly namespace?: string | undefined;
}

/**
 * What is happening to a driver, or `undefined` if none matches. It may read the driver's pods and
 * their Events, and what its kind depends on. A query that fits several drivers is a `UserError`.
 */
export async function explainDriver(
  state: ClusterState,
  query: DriverQuery,
  signal: AbortSignal,
): Promise<Explanation | undefined> {
  const facts = findDriver(driverFactsOf(state), query);
  if (!facts) return undefined;
  const reader = new GapReader(state.client, signal);
  const findings = await facts.explainer.read?.(reader, facts.object);
  const pods = await Promise.all(facts.workloads.map((it) => readPodTroubles(reader, it)));
  const { daemonSets, deployments, statefulSets, leases } = state;
  const gaps = [daemonSets, deployments, statefulSets, leases].flatMap(({ gap }) => gap ?? []);
  return { ...driverExplanationOf(facts, pods.flat(), findings), gaps: [...gaps, ...reader.gaps] };
}

function findDriver(
  all: DriverFacts[],
  { kind, name, namespace }: DriverQuery,
): DriverFacts | undefined {
  const candidates = all
    .filter(({ explainer }) => !kind || explainer.resource.kind === kind)
    .filter(({ object }) => !namespace || (object.metadata.namespace ?? namespace) === namespace);
  const named = candidates.filter(({ object }) => object.metadata.name === name);
  const found =
    named.length > 0 ? named : candidates.filter((it) => driverViewOf(it).driverName === name);
  if (found.length <= 1) return found[0];
  throw new UserError(
    `${name} may be ${found.map(titleOf).join(' or ')}; give its kind, and -n for a Driver`,
  );
}

function titleOf({ explainer, object }: DriverFacts): string {
  return `${explainer.resource.kind} ${keyOf(object.metadata)}`;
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
  const details = [
    general.message,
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
