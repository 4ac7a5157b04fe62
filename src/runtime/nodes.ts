import type { Node } from '../kube/resources.js';

const OS_LABEL = 'kubernetes.io/os';

/**
 * Keeps what any controller reads of a Node: its operating system and where its kubelet listens.
 * Controllers that watch all Nodes with this `trim` share one watch.
 */
export function trimNode({ metadata, status }: Pick<Node, 'metadata' | 'status'>): Node {
  const { name, uid, resourceVersion } = metadata;
  const os = metadata.labels?.[OS_LABEL];
  return {
    metadata: { name, uid, resourceVersion, labels: os === undefined ? {} : { [OS_LABEL]: os } },
    status: { addresses: status?.addresses, daemonEndpoints: status?.daemonEndpoints },
  };
}
