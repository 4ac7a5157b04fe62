import type { LabelSelector } from 'kubernetes-types/meta/v1.js';
import { classNameOf } from '../../claims/claim.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';
import type { GrowthPolicy } from './policy.js';
import type { RuleFacts } from './rules.js';

type Labels = Readonly<Record<string, string>> | undefined;
/** The values that any selector names, by key. */
type Terms = ReadonlyMap<string, ReadonlySet<string>>;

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

export interface PolicyMatch {
  /** The one that wins. */
  readonly policy: GrowthPolicy | undefined;
  readonly ceilings: readonly GrowthPolicy[];
}

/** The policies in whose totals a claim counts. */
export function payersOf({
  policy,
  ceilings = [],
}: Pick<RuleFacts, 'policy' | 'ceilings'>): readonly GrowthPolicy[] {
  return policy && !policy.spec.ceiling ? [policy, ...ceilings] : ceilings;
}

/**
 * Matches claims at a cost that does not depend on the number of policies. Claims that no selector
 * can tell apart have one signature, and are matched once.
 */
export class PolicyIndex {
  readonly #ordered: readonly GrowthPolicy[];
  readonly #ceilings: readonly GrowthPolicy[];
  readonly #claimTerms: Terms;
  readonly #namespaceTerms: Terms;
  readonly #bySignature = new Map<string, PolicyMatch>();

  constructor(policies: readonly GrowthPolicy[]) {
    this.#ordered = byPrecedence(policies);
    this.#ceilings = this.#ordered.filter(({ spec }) => spec.ceiling);
    this.#claimTerms = termsOf(policies.map(({ spec }) => spec.selector));
    this.#namespaceTerms = termsOf(policies.map(({ spec }) => spec.namespaceSelector));
  }

  match(claim: PersistentVolumeClaim, namespaceLabels: Labels): PolicyMatch {
    const ofClaim = signatureOf(claim.metadata.labels, this.#claimTerms);
    const ofNamespace = signatureOf(namespaceLabels, this.#namespaceTerms);
    const signature = `${ofClaim} ${ofNamespace} ${classNameOf(claim) ?? ''}`;
    const known = this.#bySignature.get(signature);
    if (known) return known;
    const found = {
      policy: policyFor(this.#ordered, claim, namespaceLabels),
      ceilings: this.#ceilings.filter((policy) => selects(policy, claim, namespaceLabels)),
    };
    this.#bySignature.set(signature, found);
    return found;
  }
}

/** The first of `ordered`, from `byPrecedence`, that matches the claim. */
export function policyFor(
  ordered: readonly GrowthPolicy[],
  claim: PersistentVolumeClaim,
  namespaceLabels: Labels,
): GrowthPolicy | undefined {
  return ordered.find((policy) => selects(policy, claim, namespaceLabels));
}

function selects(
  { spec: { storageClassNames, namespaceSelector, selector } }: GrowthPolicy,
  claim: PersistentVolumeClaim,
  namespaceLabels: Labels,
): boolean {
  return (
    (storageClassNames?.includes(classNameOf(claim) ?? '') ?? true) &&
    (!namespaceSelector || matchesSelector(namespaceSelector, namespaceLabels)) &&
    (!selector || matchesSelector(selector, claim.metadata.labels))
  );
}

function termsOf(selectors: readonly (LabelSelector | undefined)[]): Terms {
  const terms = new Map<string, Set<string>>();
  const add = (key: string, values: readonly string[] = []): void => {
    const known = terms.get(key) ?? new Set();
    for (const value of values) known.add(value);
    terms.set(key, known);
  };
  for (const selector of selectors) {
    for (const [key, value] of Object.entries(selector?.matchLabels ?? {})) add(key, [value]);
    for (const { key, values } of selector?.matchExpressions ?? []) add(key, values);
  }
  return terms;
}

/** All that the selectors can see of these labels. */
function signatureOf(labels: Labels = {}, terms: Terms): string {
  let signature = '';
  for (const key in labels) {
    const [values, value = ''] = [terms.get(key), labels[key]];
    if (values) signature += values.has(value) ? `${key}=${value},` : `${key},`;
  }
  return signature;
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
