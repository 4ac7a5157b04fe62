import type { NodeSelector, NodeSelectorTerm } from 'kubernetes-types/core/v1.js';
import type { LabelSelector } from 'kubernetes-types/meta/v1.js';
import { groupBy, indexBy } from '../../base/groups.js';
import type { Node } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';
import type { CSIStorageCapacity } from './resources.js';

type Placed = CSIStorageCapacity & { nodeTopology: LabelSelector };

/** The objects whose `matchLabels` have the same keys, by their values. */
interface Shape {
  readonly keys: readonly string[];
  readonly byValues: Map<string, Placed[]>;
}

/** Finds one class's CSIStorageCapacities by place. A local driver has one for each Node. */
export class TopologyIndex {
  readonly #placed: readonly Placed[];
  readonly #shapes: readonly Shape[];

  constructor(capacities: readonly CSIStorageCapacity[]) {
    // Without a topology, no Node reaches the storage. With an empty one, all do.
    this.#placed = capacities.filter((it): it is Placed => it.nodeTopology !== undefined);
    this.#shapes = groupBy(this.#placed, (it) => keysOf(it).join()).map((alike) => {
      const keys = keysOf(alike[0]);
      const byValues = indexBy(alike, (it) => [valuesOf(keys, it.nodeTopology.matchLabels ?? {})]);
      return { keys, byValues };
    });
  }

  reachedFrom({ metadata: { labels = {} } }: Node): CSIStorageCapacity[] {
    return this.#shapes
      .flatMap(({ keys, byValues }) => byValues.get(valuesOf(keys, labels)) ?? [])
      .filter(({ nodeTopology }) => matchesSelector(nodeTopology, labels));
  }

  /** For a volume none of whose Nodes is known: the labels that its affinity asks for stand in. */
  within(affinity: NodeSelector | undefined): readonly CSIStorageCapacity[] {
    if (!affinity) return this.#placed;
    return this.#placed.filter(({ nodeTopology }) =>
      affinity.nodeSelectorTerms.some((term) => allows(term, nodeTopology)),
    );
  }
}

function valuesOf(keys: readonly string[], labels: Readonly<Record<string, string>>): string {
  return keys.map((key) => labels[key]).join();
}

function allows(term: NodeSelectorTerm, topology: LabelSelector): boolean {
  const { matchLabels = {}, matchExpressions = [] } = topology;
  const choicesFor = (key: string): Record<string, string>[] =>
    term.matchExpressions
      ?.find((it) => it.key === key && it.operator === 'In')
      ?.values?.map((value) => ({ [key]: value })) ?? [{}];
  return (
    Object.entries(matchLabels).every(([key, value]) =>
      choicesFor(key).some((labels) => labels[key] === value),
    ) &&
    matchExpressions.every((it) =>
      choicesFor(it.key).some((labels) => matchesSelector({ matchExpressions: [it] }, labels)),
    )
  );
}

function keysOf({ nodeTopology }: Placed): string[] {
  return Object.keys(nodeTopology.matchLabels ?? {}).sort();
}
