import { isCrashing, podTroubleOf } from '../workloads/pods.js';
import type { RolloutFacts } from './facts.js';
import { CORDONED_BY } from './marks.js';
import { evidenceOn, isHealthy, type DriverNode } from './nodes.js';
import { canariesAmong, enter, nextBatchSize, waitingNodes } from './plan-batch.js';
import { planController } from './plan-controller.js';
import { isChanged, planNode, restarted, uidOf } from './plan-node.js';
import type { Probe } from './probe.js';
import type { Failure, NodeProgress, RolloutRecord } from './record.js';
import { MOST_CANARIES } from './settings.js';
import { isForward } from './view.js';

/** Each of these has cost a whole timeout. */
const MOST_UNFIT = 3;

export interface RolloutPlan {
  readonly record: RolloutRecord;
  /** The probe that has just failed, whose Events give the rest of the last cause. */
  readonly failedProbe?: Probe | undefined;
}

/**
 * The record as the facts leave it. Pure. It changes the phase at most once, since the objects that
 * a phase admits must be written before it is judged.
 */
export function planRollout(stored: RolloutRecord, facts: RolloutFacts): RolloutPlan {
  if (stored.phase === 'RollingBack') return { record: planRollback(stored, facts) };
  if (!isForward(stored.phase)) return { record: planAtRest(stored, facts) };
  let record = withRevisions(stored, facts);
  if (record.phase !== stored.phase) return { record };
  const relapse = relapseAmongPassed(record, facts);
  if (relapse) return { record: failed(record, relapse, facts) };

  let failedProbe: Probe | undefined;
  const batch: NodeProgress[] = [];
  for (const entry of record.batch) {
    const { node } = entry;
    const next = planNode(entry, record, facts);
    if (!('verdict' in next)) batch.push(next);
    else if (next.verdict === 'Failed')
      return {
        record: failed(record, { node, cause: next.cause }, facts),
        failedProbe: next.probe,
      };
    else if (next.verdict === 'Unfit') {
      record = { ...record, unfit: [...record.unfit, { node, cause: next.cause }] };
      failedProbe = next.probe;
    } else if (next.verdict === 'Lost') record = { ...record, lost: [...record.lost, node] };
    else if (next.verdict === 'Passed')
      record = { ...record, passed: [...record.passed, node].slice(0, MOST_CANARIES) };
  }
  record = { ...record, batch };
  // One node may go for any reason, but a version that ends its nodes must not go through them all.
  if (record.lost.length > Math.max(1, record.passed.length)) {
    const cause = `the node stopped being ready, as did ${record.lost[0] ?? ''} before it`;
    return { record: failed(record, { node: record.lost.at(-1), cause }, facts) };
  }
  if (batch.length > 0 || failedProbe) return { record, failedProbe };
  return record.phase === 'Controller'
    ? afterCanaries(record, facts)
    : { record: goOn(record, facts) };
}

/** A node may be ready again, or `kubectl rollout restart` may have changed a template. */
function planAtRest(record: RolloutRecord, facts: RolloutFacts): RolloutRecord {
  if (record.phase === 'Halted' || waitingNodes(record, facts).length === 0) return record;
  return record.phase === 'Complete'
    ? { ...record, version: '' }
    : { ...record, phase: 'RollingBack' };
}

/**
 * What has passed says nothing about other templates. A node that was being changed becomes their
 * canary, so that one bad version after another does not break one node after another.
 */
function withRevisions(record: RolloutRecord, facts: RolloutFacts): RolloutRecord {
  const { revisions, settings, nowMs } = facts;
  if (record.revisions === revisions) return record;
  const batch = record.batch
    .filter((it) => isChanged(it) && it.isProbed)
    .slice(0, settings.canaryNodes)
    .map((it) => restarted(it, nowMs));
  const progress = { batch, batchSize: batch.length, passed: [], unfit: [], lost: [] };
  return { ...record, ...progress, revisions, phase: 'Canary', controller: undefined };
}

function relapseAmongPassed(record: RolloutRecord, facts: RolloutFacts): Failure | undefined {
  for (const node of record.passed.flatMap((name) => facts.nodes.get(name) ?? [])) {
    const crashing = node.isReady && evidenceOn(node, record).find(({ pod }) => isCrashing(pod));
    if (crashing) return { node: node.name, cause: podTroubleOf(crashing.pod)?.message ?? '' };
  }
  return undefined;
}

function afterCanaries(record: RolloutRecord, facts: RolloutFacts): RolloutPlan {
  const progress = record.controller ?? { step: 'Restarting', sinceMs: facts.nowMs };
  const next = planController(progress, record, facts);
  if (!('verdict' in next)) return { record: { ...record, controller: next } };
  if ('cause' in next)
    return { record: failed(record, { cause: next.cause }, facts), failedProbe: next.probe };
  return { record: { ...record, phase: 'Batches', controller: undefined } };
}

/** Starts the next batch, or ends the phase. */
function goOn(record: RolloutRecord, facts: RolloutFacts): RolloutRecord {
  if (facts.isPaused) return record;
  const waiting = waitingNodes(record, facts);
  if (record.phase === 'Batches') {
    if (waiting.length === 0) return isTidy(facts) ? { ...record, phase: 'Complete' } : record;
    return withBatch(record, waiting.slice(0, nextBatchSize(record, facts)), facts);
  }
  const fit = waiting.filter(({ name }) => !record.unfit.some(({ node }) => node === name));
  const canaries = canariesAmong(fit, record, facts);
  const [unfit] = record.unfit;
  const isUnproven =
    canaries.length === 0 ? record.passed.length === 0 : record.unfit.length >= MOST_UNFIT;
  if (unfit && isUnproven) {
    const cause = `even before the change, ${unfit.cause}; mend that, or remove the probe`;
    return failed(record, { node: unfit.node, cause }, facts);
  }
  if (canaries.length === 0) return { ...record, phase: 'Controller' };
  // What an earlier attempt has broken need not wait.
  const broken = fit.filter(
    (node) =>
      !isHealthy(node, record) &&
      node.pods.some((it) => !it.isCurrent && !record.goodRevisions.includes(it.revision)),
  );
  return {
    ...withBatch(record, [...canaries, ...broken.slice(0, MOST_CANARIES)], facts),
    batchSize: facts.settings.canaryNodes,
  };
}

function withBatch(
  record: RolloutRecord,
  nodes: readonly DriverNode[],
  facts: RolloutFacts,
): RolloutRecord {
  if (facts.probeObstacle && isForward(record.phase)) return record;
  const batch = nodes.map((node) => enter(node, record, facts.nowMs));
  return { ...record, batch, batchSize: batch.length };
}

function planRollback(record: RolloutRecord, facts: RolloutFacts): RolloutRecord {
  const batch = record.batch
    .map((entry) => planNode(entry, record, facts))
    .flatMap((next) => ('verdict' in next ? [] : next));
  if (batch.length > 0) return { ...record, batch };
  const waiting = waitingNodes(record, facts);
  if (waiting.length > 0)
    return withBatch(record, waiting.slice(0, nextBatchSize(record, facts)), facts);
  return { ...record, batch, phase: isTidy(facts) ? 'RolledBack' : record.phase };
}

function isTidy({ id, nodes, probes }: RolloutFacts): boolean {
  return (
    [...nodes.values()].every(({ node }) => node.metadata.labels?.[CORDONED_BY] !== id) &&
    [...probes.values()].every(({ metadata }) => metadata.deletionTimestamp)
  );
}

/** The nodes that have the new version stay in the batch, drained if they were, and are restarted first. */
function failed(record: RolloutRecord, failure: Failure, facts: RolloutFacts): RolloutRecord {
  const isHalted = facts.settings.onFailure === 'Halt';
  const batch = record.batch.filter(isChanged).map((entry): NodeProgress => {
    const failedPods = facts.nodes
      .get(entry.node)
      ?.pods.filter(({ revision }) => isHalted && !record.goodRevisions.includes(revision))
      .map(({ pod }) => uidOf(pod));
    return { ...restarted(entry, facts.nowMs), failedPods };
  });
  const phase = isHalted ? 'Halted' : 'RollingBack';
  return { ...record, phase, failure, batch, passed: [], controller: undefined };
}
