import { startsOn } from '../../drivers/rollout/nodes.js';
import { selectionOf } from '../../drivers/workloads/pods.js';
import { selectsNode } from '../../kube/node-affinity.js';
import { keyOf } from '../../kube/object.js';
import type { CSINode, DaemonSet, Node } from '../../kube/resources.js';
import { tolerates } from '../../kube/taints.js';
import { findCondition } from '../../runtime/conditions.js';
import { step, type Step } from '../claim/finding.js';
import type { Plugin } from './plugins.js';

// Where a driver's node plugin runs, and why not.

export function driversOn(csiNode: CSINode | undefined): string[] {
  // The server sends null for a node without drivers.
  return (csiNode?.spec.drivers ?? []).map(({ name }) => name);
}

/** `undefined` for a node that is not Ready. */
export function readySince({ metadata, status }: Node): string | undefined {
  const ready = findCondition(status?.conditions, 'Ready');
  if (ready?.status !== 'True') return undefined;
  return ready.lastTransitionTime ?? metadata.creationTimestamp ?? '';
}

export function daemonSetsOf(plugins: readonly Plugin[]): DaemonSet[] {
  return plugins.flatMap(({ isNode, workload }) =>
    isNode && workload.kind === 'DaemonSet' ? [workload] : [],
  );
}

/** Why the DaemonSet gives the node no pod, as a clause. `undefined` if it gives it one. */
export function whyLeftOut(daemonSet: DaemonSet, node: Node): string | undefined {
  if (startsOn(daemonSet, node)) return undefined;
  const { nodeSelector = {}, affinity, tolerations = [] } = daemonSet.spec?.template.spec ?? {};
  const title = `the DaemonSet ${keyOf(daemonSet)}`;
  const label = Object.entries(nodeSelector).find(
    ([key, value]) => node.metadata.labels?.[key] !== value,
  );
  if (label) return `${title} selects only nodes with the label ${label.join('=')}`;
  if (!selectsNode(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node)) {
    return `the node affinity of ${title} leaves that node out`;
  }
  const taints = (node.spec?.taints ?? [])
    .filter((it) => it.effect !== 'PreferNoSchedule' && !tolerates(tolerations, it))
    .map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`);
  return `${title} does not tolerate the taint ${taints.join(', ')}`;
}

/** The DaemonSet that is meant for the node. A driver may have another for Windows. */
export function daemonSetFor(plugins: readonly Plugin[], node: Node): DaemonSet | undefined {
  const all = daemonSetsOf(plugins);
  const os = 'kubernetes.io/os';
  const own = node.metadata.labels?.[os] ?? 'linux';
  return (
    all.find((it) => startsOn(it, node)) ??
    all.find(({ spec }) => (spec?.template.spec?.nodeSelector?.[os] ?? own) === own) ??
    all[0]
  );
}

/** @param working The plugins of the drivers that are registered on the same node. */
export function doubtAboutKubeletDir(
  { kubeletDirs, workload }: Plugin,
  working: readonly Plugin[],
): string | undefined {
  const [own, second] = kubeletDirs;
  const opening = `The kubelet directory of ${keyOf(workload)} looks wrong`;
  if (own && second) return `${opening}: it registers under ${own}, with a socket under ${second}.`;
  const others = working.flatMap((it) => it.kubeletDirs);
  if (!own || !others[0] || others.includes(own)) return undefined;
  return `${opening}: it uses ${own}, and the drivers that are registered there use ${others[0]}.`;
}

export function nodePodStep(plugin: Plugin['workload'] | undefined, nodeName: string): Step {
  const why = `Find the driver’s pod on ${nodeName}, and read its log`;
  const { namespace, labelSelector } = plugin ? selectionOf(plugin) : { labelSelector: '' };
  const scope = namespace ? ['-n', namespace, '-l', labelSelector] : ['-A'];
  return step(
    why,
    'kubectl',
    'get',
    'pods',
    ...scope,
    `--field-selector=spec.nodeName=${nodeName}`,
  );
}
