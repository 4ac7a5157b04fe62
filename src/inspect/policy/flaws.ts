import { OwnerTable } from '../../growth/owners/table.js';
import { FEATURES_DISABLED } from '../../growth/policy/conditions.js';
import type { Forecast } from '../planning/forecast.js';
import { disabledFeaturesIn } from '../planning/recorded.js';
import type { GrowthView, Remark } from '../views.js';

/** Adds what is wrong with the policies and the ClaimOwners to how the operator fares. */
export function withFlaws(
  view: GrowthView | undefined,
  forecast: Forecast,
): GrowthView | undefined {
  const active = forecast.sight.policies.filter(({ metadata }) => !metadata.deletionTimestamp);
  const flaws = [
    ...active.flatMap((it) => forecast.flawOf(it) ?? []),
    ...ignoredOwnersIn(forecast),
  ];
  const warnings = disabledFeatures(forecast);
  if (flaws.length + warnings.length === 0) return view;
  const problems = [...(view?.problems ?? []), ...flaws];
  return {
    needsAction: problems.length > 0,
    problems,
    notes: view?.notes ?? [],
    ...(warnings.length > 0 && { warnings }),
  };
}

export function ignoredOwnersIn({ sight }: Forecast): Remark[] {
  const { problems } = new OwnerTable(sight.claimOwners ?? []);
  return problems.map((message) => ({ reason: 'ClaimOwnerIgnored', message }));
}

export function disabledFeatures({ sight }: Forecast): Remark[] {
  const message = disabledFeaturesIn(sight.policies);
  return message ? [{ reason: FEATURES_DISABLED, message }] : [];
}
