import { unlessMalformed } from '../base/errors.js';
import { groupBy } from '../base/groups.js';
import { requestOf } from '../claims/claim.js';
import { readableBytes } from '../claims/readable-size.js';
import { payersOf, PolicyIndex, type PolicyMatch } from '../growth/policy/match.js';
import type { GrowthPolicy } from '../growth/policy/policy.js';
import { growthPolicies } from '../growth/resources.js';
import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import { namespaces, type PersistentVolumeClaim } from '../kube/resources.js';
import { isRaise, type Goal } from './plan.js';
import { findIfAllowed, listIfAllowed, type Scope } from './scope.js';
import { nameClaims, note, type Remark } from './work.js';

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

export type PoliciesOf = (claim: PersistentVolumeClaim) => PolicyMatch;

/** It matches no policy that the caller's permissions leave in doubt. */
export async function readPolicies(
  scope: Scope,
  goals: readonly Goal[],
): Promise<{ policiesOf: PoliciesOf; isComplete: boolean }> {
  const hasSize = goals.some(({ bytes }) => bytes > 0n);
  const listed = hasSize ? await listIfAllowed(scope, growthPolicies) : [];
  let policies = listed ?? [];
  let labels: Record<string, string> | undefined = { [NAMESPACE_NAME]: scope.namespace };
  if (policies.some(needsNamespaceLabels)) {
    const namespace = await findIfAllowed(scope, namespaces, scope.namespace);
    if (namespace === 'Forbidden') policies = policies.filter((it) => !needsNamespaceLabels(it));
    else labels = namespace?.metadata.labels;
  }
  const index = new PolicyIndex(policies);
  return {
    policiesOf: (claim) => index.match(claim, labels),
    isComplete: policies.length === listed?.length,
  };
}

function needsNamespaceLabels({ spec: { namespaceSelector = {} } }: GrowthPolicy): boolean {
  const { matchLabels = {}, matchExpressions = [] } = namespaceSelector;
  const keys = [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
  return keys.some((key) => key !== NAMESPACE_NAME);
}

export function limitOf({ spec }: GrowthPolicy): bigint | undefined {
  return bytesIn(spec.limit);
}

/** Names the limits that the raises pass, and the groups that will follow them. */
export function checkPolicies(goals: readonly Goal[], policiesOf: PoliciesOf): Remark[] {
  const raises = goals.filter(isRaise).map((goal) => ({ ...goal, ...policiesOf(goal.claim) }));
  const bound = raises.flatMap((raise) => payersOf(raise).map((policy) => ({ ...raise, policy })));
  const limits = groupBy(bound, ({ policy }) => policy.metadata.name).flatMap((group) => [
    ...passedLimit(group[0].policy, group),
    ...passedTotal(group[0].policy, group),
  ]);
  const peers = groupBy(raises, ({ policy }) => policy?.metadata.name).flatMap((group) =>
    group[0].policy ? followingPeers(group[0].policy, group) : [],
  );
  return [...limits.map((text): Remark => ({ kind: 'limit', text })), ...peers.map(note)];
}

function followingPeers({ metadata, spec }: GrowthPolicy, raises: readonly Goal[]): string[] {
  const { groupBy: key, mode } = spec;
  if (key === undefined || mode === 'Recommend') return [];
  const members = raises.filter(({ claim }) => claim.metadata.labels?.[key]);
  if (members.length === 0) return [];
  return [
    `The GrowthPolicy ${metadata.name} keeps claims with the same label ${key} at one size, so the peers of ${nameClaims(members)} will follow, within its limits.`,
  ];
}

function passedLimit(policy: GrowthPolicy, raises: readonly Goal[]): string[] {
  const limit = limitOf(policy);
  const over = raises.filter(({ bytes }) => limit !== undefined && bytes > limit);
  return groupBy(over, ({ bytes }) => String(bytes)).map(
    (group) =>
      `${formatQuantity(group[0].bytes)} is above the limit of ${policy.spec.limit} that the GrowthPolicy ${policy.metadata.name} sets for ${nameClaims(group)}.`,
  );
}

/** It goes by the sum in the policy's status, since the claims may be in any namespace. */
function passedTotal({ metadata, spec, status }: GrowthPolicy, raises: readonly Goal[]): string[] {
  const [limit, requested] = [bytesIn(spec.totalLimit), bytesIn(status?.requested)];
  if (limit === undefined || requested === undefined) return [];
  const total = raises.reduce((sum, it) => sum + it.bytes - requestOf(it.claim).bytes, requested);
  if (total <= limit) return [];
  return [
    `The claims of the GrowthPolicy ${metadata.name} would request ${readableBytes(total)} in all, which is above its totalLimit of ${spec.totalLimit ?? ''}. None of them could then grow automatically.`,
  ];
}

function bytesIn(text: string | undefined): bigint | undefined {
  return text === undefined ? undefined : unlessMalformed(() => parseQuantity(text));
}
