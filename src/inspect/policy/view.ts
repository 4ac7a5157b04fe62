import { requestOf } from '../../claims/claim.js';
import { hasSize } from '../../growth/owners/size.js';
import { textOf } from '../../growth/plan/blockage.js';
import type { GrowPlan } from '../../growth/plan/plan.js';
import { isGrowing } from '../../growth/plan/wishes.js';
import { sum } from '../../growth/policy/amount.js';
import { PolicyIndex } from '../../growth/policy/match.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { percentUsed } from '../claim/growth.js';
import type { Remark } from '../views.js';
import { follows, type Survey, type SurveyedClaim } from './survey.js';
import type { ClaimRef, GrowthRow, OwnerRow, PolicyView } from './views.js';

/** What an agent says of a volume that it cannot measure. */
export type WhyUnmeasured = (claim: PersistentVolumeClaim) => string | undefined;

type Growing = SurveyedClaim & { readonly plan: GrowPlan };

const PASSED_OVER: Readonly<Record<string, string>> = {
  OptedOut: 'Its annotation storage_limit is 0.',
  NotBound: 'It has no volume yet.',
  BlockVolume: 'A raw block volume has no usage.',
  CopyOfClaim: 'It is the new or the kept volume of a move.',
  Deleting: 'It is being deleted.',
};

/** Sorts a policy's claims by their plans. `diff` and `explain` both show this. */
export function policyViewOf(
  policy: GrowthPolicy,
  survey: Survey,
  whyUnmeasured: WhyUnmeasured,
): PolicyView {
  const { name } = policy.metadata;
  const claims = survey.under(name);
  const rowOf = (it: SurveyedClaim, message: string): PolicyView['unmeasured'][number] => ({
    ...refOf(it),
    follows: it.facts.policy?.metadata.name === name ? undefined : it.ruler,
    reason: it.plan.reason,
    message,
  });
  const growthRowOf = (it: Growing): GrowthRow => ({
    ...rowOf(it, it.plan.because),
    from: requestOf(it.facts.claim).text,
    to: formatQuantity(it.plan.targetBytes),
    isRaisedByOwner: isRaisedByOwner(it),
  });
  const growing = claims.filter((it): it is Growing => isGrowing(it.plan)).sort(byFullness);
  const grows = growing.filter(({ plan }) => plan.action === 'grow');
  const recommends = growing.filter(({ plan }) => plan.action === 'recommend');
  const { coverage } = survey.forecast.sight;
  const requested = survey.forecast.totalOf(policy);
  return {
    name,
    mode: policy.spec.mode ?? 'Grow',
    isCeiling: policy.spec.ceiling ?? false,
    warnings: warningsOf(policy, survey),
    matched: claims.filter((it) => follows(it, name)).length,
    seesAllClaims: coverage.allClaims && coverage.policies,
    outranked: outrankedOf(policy, survey),
    grows: grows.map(growthRowOf),
    recommends: recommends.map(growthRowOf),
    owners: ownerRowsOf(claims),
    blocked: claims
      .flatMap((it) => (it.plan.action === 'block' ? { ...it, text: textOf(it.plan) } : []))
      .sort(byFullness)
      .map((it) => ({ ...rowOf(it, it.text), isRecorded: it.isRecorded })),
    unmeasured: claims.flatMap((it) =>
      it.plan.reason === 'NoUsage'
        ? rowOf(it, whyUnmeasured(it.facts.claim) ?? it.plan.message)
        : [],
    ),
    passedOver: claims.flatMap((it) => {
      const { plan } = it;
      const message = plan.action === 'wait' ? plan.message : PASSED_OVER[plan.reason];
      return message && plan.reason !== 'NoUsage' ? rowOf(it, message) : [];
    }),
    withEnoughRoom: claims.filter(({ plan }) => plan.reason === 'EnoughRoom').length,
    total: {
      requested: requested === undefined ? undefined : formatQuantity(requested),
      added: addedBy(grows),
      recommended: addedBy(recommends),
      limit: policy.spec.totalLimit,
    },
    unchecked: [...new Set(growing.flatMap(({ unchecked }) => unchecked))],
  };
}

export function refOf({ facts: { claim } }: SurveyedClaim): ClaimRef {
  return { namespace: claim.metadata.namespace ?? '', name: claim.metadata.name };
}

function byFullness(a: SurveyedClaim, b: SurveyedClaim): number {
  const percentOf = ({ facts: { usage } }: SurveyedClaim): number =>
    usage ? percentUsed(usage) : 0;
  return percentOf(b) - percentOf(a);
}

function addedBy(claims: readonly Growing[]): string {
  return formatQuantity(
    sum(claims.map(({ facts, plan }) => plan.targetBytes - requestOf(facts.claim).bytes)),
  );
}

function isRaisedByOwner({ grant, facts }: SurveyedClaim): boolean {
  return grant?.steps.find((step) => step.facts.claim === facts.claim)?.raisesRequest === false;
}

function ownerRowsOf(claims: readonly SurveyedClaim[]): OwnerRow[] {
  // A grant without steps only brings an owner up to its claims.
  const grants = new Map(
    claims.flatMap(({ grant, plan, facts }) => {
      const found = grant ?? (plan.grant?.steps.length === 0 ? plan.grant : undefined);
      return found ? [[found, facts.policy?.spec.mode === 'Recommend'] as const] : [];
    }),
  );
  const rows = new Map<string, OwnerRow>();
  for (const [{ owners, targetBytes }, isRecommendation] of grants) {
    for (const { owner } of owners) {
      const { setKey, resource, namespace, name, row, field, sizeBytes } = owner;
      if (hasSize(owner, targetBytes)) continue;
      const from = sizeBytes === undefined ? undefined : formatQuantity(sizeBytes);
      const to = formatQuantity(targetBytes);
      rows.set(setKey, {
        kind: resource.kind,
        namespace,
        name,
        owner: row,
        field,
        from,
        to,
        isRecommendation,
      });
    }
  }
  return [...rows.values()];
}

function outrankedOf(policy: GrowthPolicy, survey: Survey): PolicyView['outranked'] {
  const alone = new PolicyIndex([policy]);
  const { namespaces = [] } = survey.forecast.sight;
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  const counts = new Map<string, number>();
  for (const { facts, ruler } of survey.claims.values()) {
    if (ruler.kind !== 'GrowthPolicy' || ruler.name === policy.metadata.name) continue;
    if (alone.match(facts.claim, labels.get(facts.claim.metadata.namespace ?? '')).policy)
      counts.set(ruler.name, (counts.get(ruler.name) ?? 0) + 1);
  }
  return [...counts]
    .map(([name, claims]) => ({ policy: name, claims }))
    .sort((a, b) => b.claims - a.claims);
}

function warningsOf(policy: GrowthPolicy, survey: Survey): Remark[] {
  const { groupBy, lookahead } = policy.spec;
  const claims = survey.under(policy.metadata.name);
  const isUngrouped =
    groupBy !== undefined &&
    claims.length > 0 &&
    !claims.some(({ facts }) => Object.hasOwn(facts.claim.metadata.labels ?? {}, groupBy));
  return [
    survey.forecast.flawOf(policy),
    isUngrouped && {
      reason: 'NoGroups',
      message: `None of its claims has the label ${groupBy}, so groupBy has no effect.`,
    },
    lookahead !== undefined && {
      reason: 'TrendUnknown',
      message:
        'One measurement shows no trend, so lookahead may grow more claims than these, or by more.',
    },
  ].filter((it) => typeof it === 'object');
}
