import type { NodeSelector, PodSpec, Taint } from 'kubernetes-types/core/v1.js';
import { NodeIndex } from '../../../../growth/backend/node-affinity.js';
import { selectsNode } from '../../../../kube/node-affinity.js';
import type { Node, Pod } from '../../../../kube/resources.js';
import { matchesSelector } from '../../../../kube/selectors.js';
import { tolerates } from '../../../../kube/taints.js';
import { timeOf } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Place } from './places.js';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const NOT_READY = /^node\.kubernetes\.io\/(not-ready|unreachable)$/;

/** A pod's own part in the choice of its node. */
export interface Wishes extends Pick<PodSpec, 'nodeSelector' | 'tolerations'> {
  readonly affinity: NodeSelector | undefined;
}

export function wishesOf({ spec }: Pod): Wishes {
  const affinity = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return { nodeSelector: spec?.nodeSelector, tolerations: spec?.tolerations, affinity };
}

export interface Obstacle {
  readonly kind: 'selector' | 'NotReady' | 'cordon' | 'taint';
  /** Follows the node's name. */
  readonly words: string;
}

/** What keeps a pod off a node, whatever its volumes and its requests. */
export function obstacleAt(node: Node, wishes: Wishes): Obstacle | undefined {
  const { nodeSelector, affinity, tolerations = [] } = wishes;
  if (!matchesSelector({ matchLabels: nodeSelector }, node.metadata.labels)) {
    return { kind: 'selector', words: 'does not match the pod’s nodeSelector' };
  }
  if (!selectsNode(affinity, node)) {
    return { kind: 'selector', words: 'does not match the pod’s node affinity' };
  }
  const taints = [...(node.spec?.taints ?? []), ...(node.spec?.unschedulable ? [CORDON] : [])];
  const keys = taints
    .filter((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint))
    .map(({ key }) => key);
  if (keys.some((key) => NOT_READY.test(key))) return { kind: 'NotReady', words: 'is NotReady' };
  if (keys.includes(CORDON.key)) return { kind: 'cordon', words: 'is cordoned' };
  return keys[0] === undefined
    ? undefined
    : { kind: 'taint', words: `has the taint ${keys[0]}, which the pod does not tolerate` };
}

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
