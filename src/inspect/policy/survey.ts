import { indexBy } from '../../base/groups.js';
import { isBlockage, orBadSetting } from '../../growth/plan/demand.js';
import type { Grant } from '../../growth/plan/grant.js';
import type { GrowthFacts } from '../../growth/plan/plan.js';
import { payersOf } from '../../growth/policy/match.js';
import { claimStatusOf } from '../../growth/policy/tally.js';
import { keyOf } from '../../kube/object.js';
import type { ClusterState } from '../cluster-state.js';
import type { Forecast, Outlook, Sight } from '../planning/forecast.js';
import type { Ruler } from './views.js';

export interface SurveyedClaim extends Outlook {
  readonly facts: GrowthFacts;
  readonly ruler: Ruler;
  /** Set if the claim grows now. */
  readonly grant?: Grant;
}

/** Every claim's plan under one set of policies. A claim whose policy is unknown is left out. */
export class Survey {
  readonly forecast: Forecast;
  /** By key, in the order of the keys. */
  readonly claims = new Map<string, SurveyedClaim>();
  readonly #byPayer: ReadonlyMap<string, SurveyedClaim[]>;

  constructor(forecast: Forecast) {
    this.forecast = forecast;
    for (const claim of forecast.sight.claims.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))) {
      const facts = forecast.factsOf(claim);
      if (!facts) continue;
      this.claims.set(keyOf(claim), {
        ...outlookOf(forecast, facts),
        facts,
        ruler: rulerOf(facts),
      });
    }
    this.#followGrants();
    this.#byPayer = indexBy(this.claims.values(), ({ facts }) =>
      payersOf(facts).map(({ metadata }) => metadata.name),
    );
  }

  /** The claims that the policy wins or, if it is a ceiling, matches. */
  under(policyName: string): readonly SurveyedClaim[] {
    return this.#byPayer.get(policyName) ?? [];
  }

  /** A grant says best what its claims get: a member's own plan need not know of it. */
  #followGrants(): void {
    for (const grant of new Set(
      [...this.claims.values()].flatMap(({ plan }) => plan.grant ?? []),
    )) {
      for (const { facts, plan } of grant.steps) {
        const member = this.claims.get(keyOf(facts.claim));
        if (member && !member.isRecorded)
          this.claims.set(keyOf(facts.claim), { ...member, plan, grant });
      }
    }
  }
}

/** Reads the owners that the plans ask about. `change` lays a proposal over what was seen. */
export function readSurvey(
  { planning }: ClusterState,
  signal: AbortSignal,
  change = (sight: Sight): Sight => sight,
): Promise<Survey> {
  return planning.owners.settle(
    (ownerOf) => change(planning.sight(ownerOf)),
    (forecast) => new Survey(forecast),
    signal,
  );
}

function outlookOf(forecast: Forecast, facts: GrowthFacts): Outlook {
  const outlook = orBadSetting(() => forecast.outlookOf(facts));
  if (isBlockage(outlook))
    return { plan: { action: 'block', ...outlook }, isRecorded: false, unchecked: [] };
  const { action, refusal } = outlook.plan;
  return refusal && action === 'grow'
    ? { ...outlook, plan: { action: 'block', ...refusal } }
    : outlook;
}

function rulerOf(facts: GrowthFacts): Ruler {
  if (!claimStatusOf(facts)) return { kind: 'Nothing' };
  return facts.policy
    ? { kind: 'GrowthPolicy', name: facts.policy.metadata.name }
    : { kind: 'Annotations' };
}

export function follows({ ruler }: SurveyedClaim, policyName: string): boolean {
  return ruler.kind === 'GrowthPolicy' && ruler.name === policyName;
}
