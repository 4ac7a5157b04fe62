import { beginRollout, type Outset } from '../../drivers/rollout/begin.js';
import type { RolloutFacts } from '../../drivers/rollout/facts.js';
import { driverNodesOf, type NodeSources } from '../../drivers/rollout/nodes.js';
import { hasOutdated, nextBatchSize, waitingNodes } from '../../drivers/rollout/plan-batch.js';
import { planRollout } from '../../drivers/rollout/plan.js';
import type { Failure, RolloutRecord } from '../../drivers/rollout/record.js';
import type { RolloutSettings } from '../../drivers/rollout/settings.js';

/** The stages that a version goes through, if every node passes. */
export interface Stages {
  /** The nodes that are changed before the controller. */
  readonly canaries: readonly string[];
  /** The size of each batch after the controller. */
  readonly batches: readonly number[];
  /** The nodes that keep their pods while they are not ready. */
  readonly skippedNodes: number;
  /** Present if the version fails before anything is written. */
  readonly failure?: Failure | undefined;
}

export interface Outlook {
  readonly settings: RolloutSettings;
  readonly earlier: RolloutRecord | undefined;
  readonly daemonSets: Outset['daemonSets'];
  /** With the DaemonSets and their revisions as they would be. */
  readonly sources: NodeSources;
}

/** Asks the operator's own plan for the first batch, and its own rule for the rest. Pure. */
export function forecastStages({ settings, earlier, daemonSets, sources }: Outlook): Stages {
  const outset = { ...sources, daemonSets, version: '', nowMs: 0, controllers: [] };
  const begun = beginRollout(earlier, outset);
  if (begun.failure) return { canaries: [], batches: [], skippedNodes: 0, failure: begun.failure };
  const facts: RolloutFacts = {
    ...{ id: '', settings, isPaused: false, nowMs: 0, watchedSinceMs: 0 },
    ...{ controllers: [], probes: new Map(), users: new Map() },
    daemonSets: sources.daemonSets,
    revisions: 'new',
    nodes: driverNodesOf(sources),
  };
  let { record } = planRollout(begun, facts);
  const canaries = record.batch.map(({ node }) => node);
  const waiting = waitingNodes(record, facts).length;
  const batches: number[] = [];
  for (let left = waiting - canaries.length; left > 0; left -= record.batchSize) {
    record = { ...record, batchSize: Math.min(left, nextBatchSize(record, facts)) };
    batches.push(record.batchSize);
  }
  const outdated = [...facts.nodes.values()].filter((node) => hasOutdated(node, record)).length;
  return { canaries, batches, skippedNodes: outdated - waiting };
}
