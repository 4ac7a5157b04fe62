import { unlessMalformed } from '../../base/errors.js';
import { indexBy } from '../../base/groups.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { Forecast } from '../planning/forecast.js';
import type { Remark, VolumeView } from '../views.js';

/** A GrowthPolicy at a glance. */
export interface PolicyTotals {
  readonly name: string;
  readonly mode: 'Grow' | 'Recommend';
  readonly isCeiling: boolean;
  /** Of the claims that are shown, those that follow it. */
  readonly claims: number;
  readonly claimsNeedingAction: number;
  readonly limitBytes?: number | undefined;
  /** The sum that `totalLimit` bounds, as `explain` gives it. */
  readonly requestedBytes?: number | undefined;
  readonly totalLimitBytes?: number | undefined;
  readonly flaw?: Remark | undefined;
}

/** By name. Pure. */
export function policyTotalsOf(forecast: Forecast, volumes: readonly VolumeView[]): PolicyTotals[] {
  const followers = indexBy(volumes, ({ policy }) => [policy]);
  return forecast.sight.policies
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((policy) => {
      const { metadata, spec } = policy;
      const claims = followers.get(metadata.name) ?? [];
      const requested = forecast.totalOf(policy);
      return {
        name: metadata.name,
        mode: spec.mode ?? 'Grow',
        isCeiling: spec.ceiling ?? false,
        claims: claims.length,
        claimsNeedingAction: claims.filter(({ needsAction }) => needsAction).length,
        limitBytes: bytesOf(spec.limit),
        requestedBytes: requested === undefined ? undefined : Number(requested),
        totalLimitBytes: bytesOf(spec.totalLimit),
        flaw: forecast.flawOf(policy),
      };
    })
    .sort((a, b) => a.name.localeCompare(b.name));
}

function bytesOf(quantity: string | undefined): number | undefined {
  return quantity ? unlessMalformed(() => Number(parseQuantity(quantity))) : undefined;
}
