import { obstacleAt, wishesOf, type Wishes } from '../../../../kube/node-obstacle.js';
import type * as kinds from '../../../../kube/resources.js';
import { step, type Step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { NodeChoice } from './node-choice.js';
import { tieOf, valuesOf, type Place } from './places.js';

/** A new node is Ready, and rid of its start-up taints, well within this. */
export const NEW_NODE_MS = 300_000;
const NODES_SHOWN = 3;

/** No node that the pod could use is where its volumes are. */
export function topologyProblem(
  pod: kinds.Pod,
  places: readonly Place[],
  snapshot: StorageSnapshot,
): Problem | undefined {
  const choice = snapshot.index(NodeChoice.of);
  const wishes = wishesOf(pod);
  if (places.length === 0 || choice.usable(places, wishes).length > 0) return undefined;
  const conflict = conflictProblem(pod, places, choice);
  if (conflict) return conflict;

  const alone = places.find((it) => choice.usable([it], wishes).length === 0);
  const culprits = alone ? [alone] : places;
  const nodes = choice.within(culprits);
  // A selector that matches no node at all would stop the pod without any volume.
  if (nodes.length > 0 && choice.wanted(wishes).length === 0) return undefined;

  const [{ source }] = culprits as [Place];
  const about = { link: source.kind, claims: culprits.map(({ claimName }) => claimName) };
  const ties = culprits.map(tieOf).join(' and ');
  const { name, creationTimestamp } = pod.metadata;
  const [newest] = nodes;
  const isStarting =
    newest &&
    snapshot.ageMs(newest.metadata.creationTimestamp) <
      Math.min(NEW_NODE_MS, snapshot.ageMs(creationTimestamp)) &&
    /NotReady|taint/.test(obstacleAt(newest, wishes)?.kind ?? '');
  if (isStarting) {
    const summary = `The pod ${name} waits for the new node ${newest.metadata.name} to start, since ${ties}.`;
    return { ...about, reason: 'NodeStarting', severity: 'Info', summary };
  }
  const isClass = source.kind === 'StorageClass';
  const obstacles = nodes
    .slice(0, NODES_SHOWN)
    .map((node) => `The node ${node.metadata.name} ${obstacleAt(node, wishes)?.words ?? ''}.`);
  return {
    ...about,
    reason: isClass ? 'NoNodeInAllowedTopology' : 'NoNodeForVolume',
    severity: 'Critical',
    summary: `The pod ${name} cannot be scheduled: ${ties}, and ${nodes.length > 0 ? 'no node there is usable' : 'there is no such node'}.`,
    details: [
      ...obstacles,
      ...(nodes.length > NODES_SHOWN ? [`${nodes.length} nodes are there in all.`] : []),
      isClass
        ? 'Give the pod a node there, or make the claim again with a class whose allowedTopologies include the pod’s nodes.'
        : 'A volume cannot change its place, and stowage move copies it only where one node can mount both volumes. Give the pod a node there, or restore a snapshot or a backup into a new claim elsewhere.',
    ],
    next: [...nodeSteps(pod, nodes[0], wishes), ...culprits.slice(0, 1).map(listNodesStep)],
  };
}

function conflictProblem(
  pod: kinds.Pod,
  places: readonly Place[],
  choice: NodeChoice,
): Problem | undefined {
  const areApart = (a: Place, b: Place): boolean =>
    choice.within([a, b]).length === 0 &&
    ([a, b].every((it) => choice.within([it]).length > 0) ||
      [...valuesOf(a)].some(([key, values]) =>
        valuesOf(b)
          .get(key)
          ?.every((it) => !values.includes(it)),
      ));
  for (const [at, a] of places.entries()) {
    const b = places.slice(at + 1).find((it) => it.claimName !== a.claimName && areApart(a, it));
    if (!b) continue;
    return {
      reason: 'VolumesInDifferentPlaces',
      severity: 'Critical',
      link: a.source.kind === b.source.kind ? a.source.kind : 'PersistentVolumeClaim',
      claims: [a.claimName, b.claimName],
      summary: `No node can run the pod ${pod.metadata.name}: ${tieOf(a)}, but ${tieOf(b)}.`,
      details: [
        'Restore a snapshot or a backup of one into a new claim beside the other. A class with volumeBindingMode: WaitForFirstConsumer makes a pod’s volumes in one place.',
      ],
      next: [step('See which classes bind on first use', 'kubectl', 'get', 'storageclasses')],
    };
  }
  return undefined;
}

function nodeSteps({ metadata }: kinds.Pod, node: kinds.Node | undefined, wishes: Wishes): Step[] {
  if (!node) return [];
  const { name } = node.metadata;
  const { kind } = obstacleAt(node, wishes) ?? {};
  if (kind === 'cordon') {
    return [
      step('If its maintenance is over, let it take pods again', 'kubectl', 'uncordon', name),
    ];
  }
  if (kind !== 'selector') {
    return [step('Read the node’s conditions and taints', 'kubectl', 'describe', 'node', name)];
  }
  const why = 'Read the pod’s nodeSelector and affinity, and widen them where the pod is defined';
  const namespace = metadata.namespace ?? '';
  return [step(why, 'kubectl', 'get', 'pod', metadata.name, '-o', 'yaml', '-n', namespace)];
}

function listNodesStep(place: Place): Step {
  const keys = [...valuesOf(place).keys()].filter((key) => key !== 'metadata.name');
  const columns = keys.length > 0 ? ['-L', keys.join()] : ['--show-labels'];
  const why = 'See where the nodes are, and add one in that place if no autoscaler does';
  return step(why, 'kubectl', 'get', 'nodes', ...columns);
}
