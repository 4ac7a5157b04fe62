import type { Node } from '../kube/resources.js';

/**
 * Keeps what any controller reads of a Node: its labels, its cordon and taints, since when it is
 * ready, where its kubelet listens, and its attached volumes. Controllers that watch all Nodes with
 * this `trim` share one watch.
 */
export function trimNode({
  metadata,
  spec,
  status,
}: Pick<Node, 'metadata' | 'spec' | 'status'>): Node {
  const {
    name,
    uid,
    resourceVersion,
    creationTimestamp,
    deletionTimestamp,
    labels = {},
  } = metadata;
  const { addresses, daemonEndpoints, volumesInUse } = status ?? {};
  const conditions = status?.conditions
    ?.filter(({ type }) => type === 'Ready')
    .map(({ type, status, lastTransitionTime }) => ({ type, status, lastTransitionTime }));
  return {
    metadata: { name, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels },
    spec: { unschedulable: spec?.unschedulable, taints: spec?.taints },
    status: { addresses, daemonEndpoints, volumesInUse, conditions },
  };
}
