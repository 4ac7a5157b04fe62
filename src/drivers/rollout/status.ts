import { nodeNameOf } from '../workloads/pods.js';
import type { RolloutFacts } from './facts.js';
import type { NodePod } from './nodes.js';
import { isOutdated } from './plan-node.js';
import type { RolloutRecord } from './record.js';
import type { RolloutStatus } from './schema.js';

const NODES_SHOWN = 10;

/** What users are told of a record. Pure. */
export function statusOf({ phase, batch, failure, warning }: RolloutRecord): RolloutStatus {
  const shown = batch.slice(0, NODES_SHOWN).map(({ node, step }) => ({ node, step }));
  return {
    phase,
    batch: shown.length > 0 ? shown : undefined,
    failure,
    warning: phase === 'Complete' || warning === '' ? undefined : warning,
  };
}

/** A node that is between two pods counts, and is not updated. */
export function countNodes(
  record: RolloutRecord,
  pods: readonly NodePod[],
  facts: RolloutFacts,
): Pick<RolloutStatus, 'nodes' | 'updatedNodes' | 'skippedNodes'> {
  const nodesOf = (some: readonly NodePod[]): Set<string> =>
    new Set(some.flatMap(({ pod }) => nodeNameOf(pod) ?? []));
  const served = nodesOf(pods);
  const outdated = nodesOf(pods.filter((it) => isOutdated(it, record)));
  const skipped = [...outdated].filter((name) => !facts.nodes.get(name)?.isReady).length;
  return {
    nodes: new Set([...served, ...record.batch.map(({ node }) => node)]).size,
    updatedNodes: served.size - outdated.size,
    skippedNodes: skipped || undefined,
  };
}
