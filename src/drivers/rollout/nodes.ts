import { indexBy } from '../../base/groups.js';
import { selectsNode } from '../../kube/node-affinity.js';
import type { CSINode, DaemonSet, Node, Pod } from '../../kube/resources.js';
import { isPodReady, nodeNameOf, podTroubleOf } from '../workloads/pods.js';

export interface NodePod {
  readonly pod: Pod;
  /** Its name. */
  readonly daemonSet: string;
  readonly revision: string;
  /** Whether it runs the template that its DaemonSet has now. */
  readonly isCurrent: boolean;
}

/** What a rollout needs to know of one node. */
export interface DriverNode {
  readonly name: string;
  readonly node: Node;
  /** Ready, and not being deleted. */
  readonly isReady: boolean;
  readonly isRegistered: boolean;
  /** The driver's volumes that are attached and in use there. */
  readonly volumes: number;
  /** Without those that are being deleted. */
  readonly pods: readonly NodePod[];
}

export interface NodeSources {
  readonly driverNames: readonly string[];
  readonly daemonSets: readonly DaemonSet[];
  /** By the DaemonSet's UID, the revision of its template. */
  readonly revisions: ReadonlyMap<string | undefined, string>;
  readonly pods: readonly Pod[];
  readonly nodes: readonly Node[];
  readonly csiNodes: readonly CSINode[];
}

export const revisionOf = ({ metadata }: Pick<Pod, 'metadata'>): string =>
  metadata.labels?.['controller-revision-hash'] ?? '';

export function nodePodsOf(sources: Omit<NodeSources, 'nodes' | 'csiNodes'>): NodePod[] {
  const { daemonSets, revisions } = sources;
  return sources.pods.flatMap((pod) => {
    const { ownerReferences, deletionTimestamp } = pod.metadata;
    const owner = ownerReferences?.find(({ controller }) => controller)?.uid;
    const daemonSet = daemonSets.find(({ metadata }) => metadata.uid === owner)?.metadata.name;
    if (!daemonSet || deletionTimestamp) return [];
    const revision = revisionOf(pod);
    return { pod, daemonSet, revision, isCurrent: revision === revisions.get(owner) };
  });
}

/** Every node of the cluster, by name. Pure. */
export function driverNodesOf(sources: NodeSources): Map<string, DriverNode> {
  const { driverNames } = sources;
  const podsOn = indexBy(nodePodsOf(sources), ({ pod }) => [nodeNameOf(pod)]);
  const registered = new Set(
    sources.csiNodes
      .filter(({ spec }) => spec.drivers.some(({ name }) => driverNames.includes(name)))
      .map(({ metadata }) => metadata.name),
  );
  const described = sources.nodes.map((node): DriverNode => {
    const { name, deletionTimestamp } = node.metadata;
    const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
    return {
      name,
      node,
      isReady: ready?.status === 'True' && !deletionTimestamp,
      isRegistered: registered.has(name),
      volumes: volumesOn(node, driverNames),
      pods: podsOn.get(name) ?? [],
    };
  });
  return new Map(described.map((it) => [it.name, it]));
}

export function volumesOn({ status }: Node, driverNames: readonly string[]): number {
  const isOurs = (id: string): boolean =>
    driverNames.some((name) => id.startsWith(`kubernetes.io/csi/${name}^`));
  return status?.volumesInUse?.filter(isOurs).length ?? 0;
}

export function isHealthy({ isReady, pods }: DriverNode): boolean {
  return isReady && pods.every(({ pod }) => isPodReady(pod) && !podTroubleOf(pod));
}

/** Whether the template's node selector and affinity let a pod run there. */
export function runsOn({ spec }: DaemonSet, node: Node): boolean {
  const { nodeSelector, affinity } = spec?.template.spec ?? {};
  const { labels = {} } = node.metadata;
  return (
    Object.entries(nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    selectsNode(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node)
  );
}
