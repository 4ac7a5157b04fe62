// Whether one node can mount both volumes.
import { selectorOfClass, selectorsOfVolume } from '../../claims/topology.js';
import { selectsNode } from '../../kube/node-affinity.js';
import { obstacleAt } from '../../kube/node-obstacle.js';
import type { Node, PersistentVolume } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import type { Finding, MoverSettings } from '../kind.js';
import { nextClassOf, nodeNamesOf, type CheckFacts } from './facts.js';
import { finding } from './finding.js';

const OTHER_CLASS =
  'Choose a class that makes volumes where the old one is. A move does not copy between two nodes.';

/** For a volume that the workload's node cannot mount. */
export function whyUnreachable(volume: PersistentVolume, node: Node): Finding | undefined {
  if (selectorsOfVolume(volume).every((selector) => selectsNode(selector, node))) return undefined;
  return finding(
    'NoCommonNode',
    `The node ${node.metadata.name} cannot mount the volume ${volume.metadata.name}, which is in another zone or on another node.`,
    OTHER_CLASS,
  );
}

export interface Placement {
  /** One that can mount both. Missing if the nodes could not be read. */
  readonly node?: Node | undefined;
  readonly refusal?: Finding | undefined;
}

export function placementOf(facts: CheckFacts, settings: MoverSettings): Placement {
  const { nodes, claim } = facts;
  if (!nodes) return {};
  const names = nodeNamesOf(facts);
  if (names.length > 0) {
    const node = nodes.find(({ metadata }) => metadata.name === names[0]);
    if (!node) return { refusal: unusable(names[0] ?? '', 'no longer exists') };
    // Pods on other nodes need the new volume too.
    const unserved = nodes.map((it) => whyUnserved(facts, it)).find(Boolean);
    return { node, refusal: unserved ?? whyUnusable(node, settings) };
  }
  const near = nodes.filter((node) => !facts.volume || !whyUnreachable(facts.volume, node));
  const served = near.filter((node) => !whyUnserved(facts, node));
  const usable = served.filter((node) => !whyUnusable(node, settings));
  const node = usable.find(({ metadata }) => metadata.name === settings.nodeName) ?? usable[0];
  if (node) return { node };
  if (served[0]) return { refusal: whyUnusable(served[0], settings) };
  if (near[0]) return { refusal: whyUnserved(facts, near[0]) };
  const message = `No node can mount the volume of the claim ${claim.metadata.name}.`;
  return { refusal: finding('NoCommonNode', message, 'Add a node where that volume is.') };
}

/** Why the node cannot get the new volume. */
function whyUnserved(facts: CheckFacts, node: Node): Finding | undefined {
  if (facts.stage !== 'start') return facts.nextVolume && whyUnreachable(facts.nextVolume, node);
  const storageClass = nextClassOf(facts);
  if (!storageClass) return undefined;
  const { metadata, provisioner } = storageClass;
  const { name } = node.metadata;
  if (!selectsNode(selectorOfClass(storageClass), node)) {
    const message = `The allowedTopologies of the StorageClass ${metadata.name} leave out the node ${name}, which has to mount both volumes.`;
    return finding('NoCommonNode', message, OTHER_CLASS);
  }
  const csiNode = facts.csiNodes?.find((it) => it.metadata.name === name);
  // The API server sends null for a node without drivers.
  const drivers = csiNode?.spec.drivers ?? [];
  if (!csiNode || drivers.some((driver) => driver.name === provisioner)) return undefined;
  return finding(
    'DriverNotOnNode',
    `The driver ${provisioner} of the StorageClass ${metadata.name} is not registered on the node ${name}, which has to mount both volumes.`,
    "Run the driver's node plugin there, or choose another class.",
  );
}

function whyUnusable(node: Node, { tolerations }: MoverSettings): Finding | undefined {
  const { metadata, spec, status } = node;
  if (findCondition(status?.conditions, 'Ready')?.status !== 'True') {
    return unusable(metadata.name, 'is not Ready');
  }
  // The workload could not come back to it, even if its tolerations let a mover in.
  if (spec?.unschedulable) return unusable(metadata.name, 'is cordoned');
  const obstacle = obstacleAt(node, { tolerations, affinity: undefined });
  return obstacle && unusable(metadata.name, obstacle.words);
}

function unusable(nodeName: string, words: string): Finding {
  return finding(
    'NodeUnavailable',
    `The node ${nodeName}, on which the data would be copied, ${words}.`,
    'Let that node take pods again, or run the workload on another that can mount the claim.',
  );
}
