import { keyOf } from '../kube/object.js';
import { assess } from './chain/assess.js';
import { needsAction, troubleViewsOf } from './chain/trouble.js';
import type { ClusterState } from './cluster-state.js';
import { distinctGaps } from './collection.js';
import { driverViewsOf } from './driver/view.js';
import { growthVerdictOf, growthViewOf } from './growth.js';
import { moveViewsOf } from './move/view.js';
import { Forecast } from './planning/forecast.js';
import { withFlaws } from './policy/flaws.js';
import { policyTotalsOf } from './policy/totals.js';
import { replicasOf } from './replicas.js';
import type { Overview } from './views.js';
import { volumeViewOf } from './claim/view.js';
import { searchForWaste, wasteOptionsOf } from './waste/find.js';
import type { Peaks } from './waste/peaks.js';

interface OverviewOptions {
  readonly withWaste?: boolean;
  readonly withPolicies?: boolean;
  /** For the waste. */
  readonly peaks?: Peaks | undefined;
}

/**
 * Everything at a glance. It makes no request, and its cost is linear in the claims. For `withWaste`,
 * create the state with `hasWaste`.
 */
export function overviewOf(
  state: ClusterState,
  { withWaste = false, withPolicies = false, peaks }: OverviewOptions = {},
): Overview {
  const verdict = growthVerdictOf(state);
  const { planning, policies } = state;
  const forecast = new Forecast(planning.sight());
  const assessment = assess(state, forecast);
  const found = state.isSelected
    ? assessment.around(state.claims.list())
    : assessment.apartFromClaims(state.namespace);
  const volumes = state.claims.list().map((claim) => {
    const facts = assessment.factsOf(claim);
    const { finding, troubles } = assessment.ofClaim(claim, facts);
    found.push(...troubles.filter(needsAction));
    return volumeViewOf(facts, finding);
  });
  const moves = moveViewsOf(assessment.moves.all).filter(
    ({ namespace, claim: name }) =>
      !state.isSelected || state.claims.get(keyOf({ namespace, name })),
  );
  const inUse = new Set(volumes.map(({ policy }) => policy));
  const ofPlans = [
    ...planning.gaps,
    ...planning.owners.gaps,
    ...policies
      .list()
      .flatMap((it) => (inUse.has(it.metadata.name) && planning.headroom.gapOf(it)) || []),
  ];
  const hasPlans = volumes.some(({ limitBytes }) => limitBytes !== undefined);
  const waste = withWaste
    ? searchForWaste(assessment, { ...wasteOptionsOf(state), peaks })
    : undefined;
  return {
    drivers: driverViewsOf(state.driverState, assessment.snapshot.seen),
    replicas: replicasOf(state.leases.list(), state.client.clock.now()),
    growth: withFlaws(verdict && growthViewOf(verdict), forecast),
    volumes,
    ...(moves.length > 0 && { moves }),
    troubles: troubleViewsOf(found),
    ...(waste && { waste: waste.findings, uncheckedWaste: waste.unchecked }),
    ...(withPolicies && { policies: policyTotalsOf(forecast, volumes) }),
    gaps: distinctGaps([
      ...state.gaps,
      ...state.driverState.inquiry.gaps,
      ...(hasPlans ? ofPlans : []),
    ]),
  };
}
