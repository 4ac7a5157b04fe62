import type { NodeSelector, PodSpec, Taint } from 'kubernetes-types/core/v1.js';
import { selectsNode } from './node-affinity.js';
import type { Node, Pod } from './resources.js';
import { matchesSelector } from './selectors.js';
import { tolerates } from './taints.js';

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
