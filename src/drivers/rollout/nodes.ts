import { indexBy } from '../../base/groups.js';
import { selectsNode } from '../../kube/node-affinity.js';
import { controllerOf } from '../../kube/object.js';
import type { CSINode, DaemonSet, Node, Pod } from '../../kube/resources.js';
import { LEAVING_TAINTS, tolerates } from '../../kube/taints.js';
import { findCondition } from '../../runtime/conditions.js';
import { isPodReady, nodeNameOf, podTroubleOf } from '../workloads/pods.js';
import type { RolloutRecord } from './record.js';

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
  /** Being removed, or tainted so that a plugin that went would not come back. */
  readonly isLeaving: boolean;
  /** Ready, and not leaving. */
  readonly isReady: boolean;
  readonly isRegistered: boolean;
  /** A probe's image does not run on Windows. */
  readonly canRunProbe: boolean;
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
    const { deletionTimestamp } = pod.metadata;
    const owner = controllerOf(pod)?.uid;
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
    const ready = findCondition(node.status?.conditions, 'Ready');
    const pods = podsOn.get(name) ?? [];
    const isShunned = (it: DaemonSet): boolean =>
      pods.some(({ daemonSet }) => daemonSet === it.metadata.name) && !startsOn(it, node);
    const isLeaving =
      deletionTimestamp !== undefined ||
      (node.spec?.taints ?? []).some(({ key }) => LEAVING_TAINTS.includes(key)) ||
      sources.daemonSets.some(isShunned);
    return {
      name,
      node,
      isLeaving,
      isReady: ready?.status === 'True' && !isLeaving,
      isRegistered: registered.has(name),
      canRunProbe: node.metadata.labels?.['kubernetes.io/os'] !== 'windows',
      volumes: volumesOn(node, driverNames),
      pods,
    };
  });
  return new Map(described.map((it) => [it.name, it]));
}

export function volumesOn({ status }: Node, driverNames: readonly string[]): number {
  const isOurs = (id: string): boolean =>
    driverNames.some((name) => id.startsWith(`kubernetes.io/csi/${name}^`));
  return status?.volumesInUse?.filter(isOurs).length ?? 0;
}

export const isSound = (pod: Pod): boolean => isPodReady(pod) && !podTroubleOf(pod);

/** That a DaemonSet fails which ran nowhere before says nothing about a node, nor about the new version. */
export function evidenceOn({ pods }: DriverNode, { ailing }: RolloutRecord): NodePod[] {
  return pods.filter(({ daemonSet, pod }) => !ailing?.includes(daemonSet) || isSound(pod));
}

/** Whether a node that is yet to be changed can show a fault. A new DaemonSet's pod is of the new version. */
export function isHealthy(node: DriverNode, record: RolloutRecord): boolean {
  const before = evidenceOn(node, record).filter(
    ({ isCurrent, revision }) => !isCurrent || record.goodRevisions.includes(revision),
  );
  return (
    node.isReady && before.some((it) => !it.isCurrent) && before.every(({ pod }) => isSound(pod))
  );
}

/** Whether the DaemonSet would give the node a new pod. */
export function startsOn(daemonSet: DaemonSet, node: Node): boolean {
  return runsOn(daemonSet, node) && toleratesAll(daemonSet, node, 'NoSchedule');
}

/** Whether the DaemonSet lets a pod go on running there. */
export function runsOn(daemonSet: DaemonSet, node: Node): boolean {
  const { nodeSelector, affinity } = daemonSet.spec?.template.spec ?? {};
  const { labels = {} } = node.metadata;
  return (
    Object.entries(nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    selectsNode(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node) &&
    toleratesAll(daemonSet, node, 'NoExecute')
  );
}

/** Kubernetes itself has a DaemonSet's pods tolerate the taints of a node's conditions. */
function toleratesAll({ spec }: DaemonSet, node: Node, effect: string): boolean {
  const tolerations = spec?.template.spec?.tolerations ?? [];
  return (node.spec?.taints ?? [])
    .filter((taint) => taint.effect === effect && !taint.key.startsWith('node.kubernetes.io/'))
    .every((taint) => tolerates(tolerations, taint));
}
