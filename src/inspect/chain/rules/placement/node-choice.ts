import { NodeIndex } from '../../../../growth/backend/node-affinity.js';
import { selectsNode } from '../../../../kube/node-affinity.js';
import { obstacleAt, type Wishes } from '../../../../kube/node-obstacle.js';
import type { Node } from '../../../../kube/resources.js';
import { timeOf } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Place } from './places.js';

/** Sets of nodes. Each is worked out once, since thousands of pods share a few zones and templates. */
export class NodeChoice {
  readonly #nodes: readonly Node[];
  readonly #index: NodeIndex;
  readonly #answers = new Map<string, readonly Node[]>();

  static readonly of = ({ seen }: StorageSnapshot): NodeChoice => new NodeChoice(seen.nodes.list());

  private constructor(nodes: readonly Node[]) {
    this.#nodes = nodes;
    this.#index = new NodeIndex(nodes);
  }

  /** Those that are in all the places, the newest first. */
  within(places: readonly Place[]): readonly Node[] {
    const selectors = places.map(({ selector }) => selector);
    const bornAt = ({ metadata }: Node): number => timeOf(metadata.creationTimestamp) ?? 0;
    return this.#once(['within', selectors], () =>
      [...new Set(this.#index.selectedBy(selectors[0]))]
        .filter((node) => selectors.every((it) => selectsNode(it, node)))
        .sort((a, b) => bornAt(b) - bornAt(a)),
    );
  }

  /** Those of them that the pod could use. */
  usable(places: readonly Place[], wishes: Wishes): readonly Node[] {
    return this.#once(['usable', places.map(({ selector }) => selector), wishes], () =>
      this.within(places).filter((node) => !obstacleAt(node, wishes)),
    );
  }

  /** Those that the pod's selector and affinity ask for, anywhere. */
  wanted(wishes: Wishes): readonly Node[] {
    return this.#once(['wanted', wishes], () =>
      this.#nodes.filter((node) => obstacleAt(node, wishes)?.kind !== 'selector'),
    );
  }

  #once(question: unknown, answer: () => readonly Node[]): readonly Node[] {
    const key = JSON.stringify(question);
    const nodes = this.#answers.get(key) ?? answer();
    this.#answers.set(key, nodes);
    return nodes;
  }
}
