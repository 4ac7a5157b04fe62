import type {
  NodeSelector,
  NodeSelectorRequirement,
  NodeSelectorTerm,
} from 'kubernetes-types/core/v1.js';
import type { Node } from './resources.js';
import { matchesSelector } from './selectors.js';

/** Without an affinity, every Node is selected. */
export function selectsNode(affinity: NodeSelector | undefined, node: Node): boolean {
  return affinity?.nodeSelectorTerms.some((term) => meetsTerm(node, term)) ?? true;
}

export function meetsTerm({ metadata }: Node, term: NodeSelectorTerm): boolean {
  const { matchExpressions = [], matchFields = [] } = term;
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((it) => meets(it, metadata.labels)) &&
    matchFields.every((it) => meets(it, { 'metadata.name': metadata.name }))
  );
}

function meets(requirement: NodeSelectorRequirement, labels: Record<string, string> = {}): boolean {
  const { key, operator, values } = requirement;
  if (operator === 'Gt') return parseInt(labels[key] ?? '') > Number(values?.[0]);
  if (operator === 'Lt') return parseInt(labels[key] ?? '') < Number(values?.[0]);
  return matchesSelector({ matchExpressions: [requirement] }, labels);
}
