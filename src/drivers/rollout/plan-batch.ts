import type { RolloutFacts } from './facts.js';
import { evidenceOn, isHealthy, type DriverNode } from './nodes.js';
import { isOutdated } from './plan-node.js';
import type { NodeProgress, RolloutRecord } from './record.js';
import { batchAfter, largestBatch } from './settings.js';
import { isForward } from './view.js';

// Which nodes are changed next.

export const hasOutdated = ({ pods }: DriverNode, record: RolloutRecord): boolean =>
  pods.some((it) => isOutdated(it, record));

/**
 * The ready nodes that are yet to be changed. The broken ones go first, then those that can show that
 * the driver registers, and among them those with the least to lose.
 */
export function waitingNodes(record: RolloutRecord, facts: RolloutFacts): DriverNode[] {
  return [...facts.nodes.values()]
    .filter((node) => node.isReady && hasOutdated(node, record))
    .sort(
      (a, b) =>
        Number(isHealthy(a, record)) - Number(isHealthy(b, record)) ||
        Number(b.isRegistered) - Number(a.isRegistered) ||
        a.volumes - b.volumes ||
        (a.name < b.name ? -1 : 1),
    );
}

/** Each DaemonSet that has changed needs its own canaries, since they may run on different nodes. */
export function canariesAmong(
  waiting: readonly DriverNode[],
  record: RolloutRecord,
  facts: RolloutFacts,
): DriverNode[] {
  const chosen = new Set<DriverNode>();
  const passed = record.passed.flatMap((name) => facts.nodes.get(name) ?? []);
  for (const { metadata } of facts.daemonSets) {
    const podOf = (node: DriverNode): DriverNode['pods'][number] | undefined =>
      evidenceOn(node, record).find(({ daemonSet }) => daemonSet === metadata.name);
    const lacking = facts.settings.canaryNodes - [...passed, ...chosen].filter(podOf).length;
    const fit = waiting.filter(
      (node) => isHealthy(node, record) && podOf(node)?.isCurrent === false && !chosen.has(node),
    );
    for (const node of fit.slice(0, Math.max(0, lacking))) chosen.add(node);
  }
  return [...chosen];
}

export function nextBatchSize(record: RolloutRecord, facts: RolloutFacts): number {
  const count = [...facts.nodes.values()].filter(({ pods }) => pods.length > 0).length;
  return isForward(record.phase)
    ? batchAfter(record.batchSize, facts.settings, count)
    : Math.max(1, largestBatch(facts.settings, count));
}

export function enter(node: DriverNode, record: RolloutRecord, nowMs: number): NodeProgress {
  const wasHealthy = isHealthy(node, record);
  const evidence = evidenceOn(node, record);
  // Beside a broken DaemonSet, a probe may only run into its timeout, and so delay the remedy.
  const isWorthProbing = evidence.length === node.pods.length || record.phase === 'Canary';
  return {
    node: node.name,
    step: 'Checking',
    sinceMs: nowMs,
    daemonSets: (wasHealthy ? evidence : node.pods).map(({ daemonSet }) => daemonSet),
    wasHealthy,
    wasRegistered: node.isRegistered,
    isProbed: wasHealthy && node.canRunProbe && isWorthProbing && isForward(record.phase),
  };
}
