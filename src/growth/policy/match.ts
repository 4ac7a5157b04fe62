import type { LabelSelector } from 'kubernetes-types/meta/v1.js';
import { classNameOf } from '../../claims/claim.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';
import type { GrowthPolicy } from './policy.js';

/**
 * Policies in the order in which they win. The most specific comes first: one that selects claims,
 * then namespaces, then classes. Among equals the most careful does: `Recommend`, then the lowest
 * limit, then the first name.
 */
export function byPrecedence(policies: readonly GrowthPolicy[]): GrowthPolicy[] {
  return policies
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort(
      (a, b) =>
        specificity(b) - specificity(a) ||
        Number(b.spec.mode === 'Recommend') - Number(a.spec.mode === 'Recommend') ||
        Number(limitOf(a) - limitOf(b)) ||
        (a.metadata.name < b.metadata.name ? -1 : 1),
    );
}

/** The first of `ordered`, from `byPrecedence`, that matches the claim. */
export function policyFor(
  ordered: readonly GrowthPolicy[],
  claim: PersistentVolumeClaim,
  namespaceLabels: Readonly<Record<string, string>> | undefined,
): GrowthPolicy | undefined {
  return ordered.find(
    ({ spec: { storageClassNames, namespaceSelector = {}, selector = {} } }) =>
      (storageClassNames?.includes(classNameOf(claim) ?? '') ?? true) &&
      matchesSelector(namespaceSelector, namespaceLabels ?? {}) &&
      matchesSelector(selector, claim.metadata.labels ?? {}),
  );
}

function specificity({ spec }: GrowthPolicy): number {
  return (
    4 * Number(narrows(spec.selector)) +
    2 * Number(narrows(spec.namespaceSelector)) +
    Number(spec.storageClassNames !== undefined)
  );
}

function narrows({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length > 0;
}

function limitOf({ spec }: GrowthPolicy): bigint {
  try {
    return parseQuantity(spec.limit);
  } catch {
    // It goes first, and then grows nothing.
    return 0n;
  }
}
