import type { NodeSelector, NodeSelectorTerm } from 'kubernetes-types/core/v1.js';
import { indexBy } from '../../base/groups.js';
import { meetsTerm } from '../../kube/node-affinity.js';
import type { Node } from '../../kube/resources.js';

/** Finds the Nodes that can reach a volume, without a look at each Node for each volume. */
export class NodeIndex {
  readonly #nodes: readonly Node[];
  readonly #byLabel = new Map<string, Map<string | undefined, Node[]>>();
  #byName: Map<string, Node> | undefined;

  constructor(nodes: readonly Node[]) {
    this.#nodes = nodes;
  }

  named(name: string): Node | undefined {
    this.#byName ??= new Map(this.#nodes.map((node) => [node.metadata.name, node]));
    return this.#byName.get(name);
  }

  /** A Node that several terms select comes several times. */
  selectedBy(affinity: NodeSelector | undefined): readonly Node[] {
    if (!affinity) return this.#nodes;
    return affinity.nodeSelectorTerms.flatMap((term) =>
      this.#candidatesFor(term).filter((node) => meetsTerm(node, term)),
    );
  }

  #candidatesFor({ matchExpressions = [] }: NodeSelectorTerm): readonly Node[] {
    let fewest = this.#nodes;
    for (const { key, operator, values = [] } of matchExpressions) {
      if (operator !== 'In') continue;
      const lists = values.map((value) => this.#byValueOf(key).get(value) ?? []);
      const nodes = lists.length === 1 ? (lists[0] ?? []) : lists.flat();
      if (nodes.length < fewest.length) fewest = nodes;
    }
    return fewest;
  }

  #byValueOf(key: string): Map<string | undefined, Node[]> {
    const known = this.#byLabel.get(key);
    if (known) return known;
    const byValue = indexBy(this.#nodes, ({ metadata }) => [metadata.labels?.[key]]);
    this.#byLabel.set(key, byValue);
    return byValue;
  }
}
