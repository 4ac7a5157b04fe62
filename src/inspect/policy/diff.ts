import { jsonEqual } from '../../base/json.js';
import type { ClaimOwner } from '../../growth/owners/kind.js';
import { isGrowing } from '../../growth/plan/wishes.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import type { Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import { formatQuantity } from '../../kube/quantity.js';
import { ClusterState, type Measuring } from '../cluster-state.js';
import type { Sight } from '../planning/forecast.js';
import { disabledFeatures, ignoredOwnersIn } from './flaws.js';
import { gapsOf } from './gaps.js';
import { follows, readSurvey, type Survey, type SurveyedClaim } from './survey.js';
import { policyViewOf, refOf, type WhyUnmeasured } from './view.js';
import type { GrowthDiff, PlanChange, PlanSummary, PolicyDiff } from './views.js';

/** Objects that are about to be applied. */
export interface Proposal {
  readonly policies: readonly GrowthPolicy[];
  readonly claimOwners: readonly ClaimOwner[];
}

/** Plans for every claim twice, as the cluster is and with the proposal applied. It only reads. */
export async function diffGrowth(
  client: Client,
  proposal: Proposal,
  measuring: Measuring,
  signal: AbortSignal,
): Promise<GrowthDiff> {
  const state = await ClusterState.create(client, { ...measuring, hasChains: false });
  const { planning, policies, measurements } = state;
  await state.read(signal);
  signal.throwIfAborted();
  await planning.headroom.ask([...policies.list(), ...proposal.policies], signal);
  // One after the other, since a ClaimOwner may change what must be read of an owner.
  const before = await readSurvey(state, signal);
  const after = await readSurvey(state, signal, (sight) => withProposal(sight, proposal));
  const names = proposal.policies.map(({ metadata }) => metadata.name);
  return {
    ...compare(before, after, names, (claim) => measurements.whyUnmeasured(claim)),
    gaps: gapsOf(state, after, policiesNamed(after, names)),
  };
}

export function withProposal(sight: Sight, { policies, claimOwners }: Proposal): Sight {
  const live = new Map(sight.policies.map((it) => [it.metadata.name, it]));
  const changed = policies.filter((it) => !jsonEqual(it.spec, live.get(it.metadata.name)?.spec));
  return {
    ...sight,
    proposed: new Set(changed.map(({ metadata }) => metadata.name)),
    policies: overlaid(
      sight.policies,
      policies.map((it) => applied(it, live.get(it.metadata.name))),
    ),
    claimOwners: overlaid(sight.claimOwners ?? [], claimOwners),
  };
}

/** Of the status, it keeps what would still be true of the new spec. */
function applied(policy: GrowthPolicy, live: GrowthPolicy | undefined): GrowthPolicy {
  if (!live || live.metadata.deletionTimestamp) return policy;
  if (jsonEqual(policy.spec, live.spec)) return live;
  const { reservations, conditions } = live.status ?? {};
  const isSameQuery = policy.spec.headroom?.query === live.spec.headroom?.query;
  const kept = conditions?.filter(
    ({ type, reason }) => type !== 'Ready' || (reason === 'HeadroomUnknown' && isSameQuery),
  );
  return { ...live, spec: policy.spec, status: { reservations, conditions: kept } };
}

function overlaid<T extends KubeObject>(live: readonly T[], given: readonly T[]): T[] {
  return [...new Map([...live, ...given].map((it) => [it.metadata.name, it])).values()];
}

function policiesNamed({ forecast }: Survey, names: readonly string[]): GrowthPolicy[] {
  return names.flatMap(
    (name) => forecast.sight.policies.find((it) => it.metadata.name === name) ?? [],
  );
}

export function compare(
  before: Survey,
  after: Survey,
  names: readonly string[],
  whyUnmeasured: WhyUnmeasured,
): Omit<GrowthDiff, 'gaps'> {
  const changes = [...after.claims].flatMap(
    ([key, now]) => changeOf(before.claims.get(key), now) ?? [],
  );
  const policies = policiesNamed(after, names).map((policy) => ({
    ...policyViewOf(policy, after, whyUnmeasured),
    ...movesOf(policy, before, after),
    replaces: changes.filter(
      (it) => it.before.action !== 'none' && policyOf(it) === policy.metadata.name,
    ),
  }));
  const subjects = new Set<string | undefined>(names);
  return {
    policies,
    others: changes.filter((it) => !subjects.has(policyOf(it))),
    warnings: [...ignoredOwnersIn(after.forecast), ...disabledFeatures(before.forecast)],
    hasChanges:
      changes.length > 0 ||
      policies.some(
        ({ takesOver, givesUp, binds, releases, grows, owners }) =>
          [takesOver, givesUp, binds, releases, grows].some(({ length }) => length > 0) ||
          owners.some(({ isRecommendation }) => !isRecommendation),
      ),
  };
}

function policyOf({ follows }: PlanChange): string | undefined {
  return follows.kind === 'GrowthPolicy' ? follows.name : undefined;
}

type Moves = Pick<PolicyDiff, 'change' | 'takesOver' | 'givesUp' | 'binds' | 'releases'>;

function movesOf({ metadata: { name }, spec }: GrowthPolicy, before: Survey, after: Survey): Moves {
  const [live] = policiesNamed(before, [name]);
  const isSame = jsonEqual(live?.spec, spec) ? 'Unchanged' : 'Changed';
  /** The policy's claims in one survey, each with its counterpart in the other. */
  const pairs = (own: Survey, other: Survey): [SurveyedClaim, SurveyedClaim | undefined][] =>
    own.under(name).map((it) => [it, other.claims.get(keyOf(it.facts.claim))]);
  const [gained, lost] = [pairs(after, before), pairs(before, after)];
  const followsOnlyHere = ([here, there]: (typeof gained)[number]): boolean =>
    follows(here, name) && !(there && follows(there, name));
  const isBoundOnlyHere = ([here, there]: (typeof gained)[number]): boolean =>
    !follows(here, name) &&
    here.facts.policy?.metadata.name !== name &&
    !there?.facts.ceilings?.some((it) => it.metadata.name === name);
  const nothing = { kind: 'Nothing' } as const;
  return {
    change: live ? isSame : 'New',
    takesOver: gained
      .filter(followsOnlyHere)
      .map(([it, old]) => ({ ...refOf(it), from: old?.ruler ?? nothing })),
    givesUp: lost
      .filter(followsOnlyHere)
      .map(([it, next]) => ({ ...refOf(it), to: next?.ruler ?? nothing })),
    binds: gained.filter(isBoundOnlyHere).map(([it]) => ({ ...refOf(it), follows: it.ruler })),
    releases: lost
      .filter(isBoundOnlyHere)
      .map(([it, next]) => ({ ...refOf(it), follows: (next ?? it).ruler })),
  };
}

function changeOf(old: SurveyedClaim | undefined, now: SurveyedClaim): PlanChange | undefined {
  if (!old) return undefined;
  const [before, after] = [summaryOf(old), summaryOf(now)];
  const isSame =
    before.action === after.action &&
    before.to === after.to &&
    (before.action !== 'block' || before.reason === after.reason);
  return isSame ? undefined : { ...refOf(now), follows: now.ruler, before, after };
}

function summaryOf({ plan }: SurveyedClaim): PlanSummary {
  const { action, reason } = plan;
  if (isGrowing(plan)) return { action: plan.action, reason, to: formatQuantity(plan.targetBytes) };
  return { action: action === 'block' ? action : 'none', reason };
}
