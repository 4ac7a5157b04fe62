import { messageOf } from '../../base/errors.js';
import { resourceName, type Resource } from '../../kube/resource.js';
import { findCondition, type Condition } from '../../runtime/conditions.js';
import type { BackendFigure } from '../backend/figure.js';
import { TOLD_IN_LEASES } from '../health/replica-health.js';
import { faultOfPolicy, type Verdict } from '../health/verdict.js';
import type { GrowthPolicy } from './policy.js';
import { policyRules } from './rules.js';

export const FEATURES_DISABLED = 'FeaturesDisabled';
export const policyFlawReasons = ['BadSetting', 'ClassNotFound', 'HeadroomUnknown'] as const;

/** Why a policy cannot do what it says, however well the operator runs. */
export interface PolicyFlaw {
  readonly reason: (typeof policyFlawReasons)[number];
  readonly message: string;
}

export interface PolicySurroundings {
  hasClass(name: string): boolean;
  /** Missing if its query has not been asked. */
  readonly headroom?: BackendFigure | undefined;
}

export function policyFlawOf(
  policy: GrowthPolicy,
  surroundings: PolicySurroundings,
): PolicyFlaw | undefined {
  try {
    policyRules(policy);
  } catch (error) {
    return { reason: 'BadSetting', message: messageOf(error) };
  }
  const missing = policy.spec.storageClassNames?.filter((it) => !surroundings.hasClass(it)) ?? [];
  if (missing.length > 0) {
    const message = `There is no StorageClass ${missing.slice(0, 10).join(' or ')}. Correct storageClassNames of the GrowthPolicy ${policy.metadata.name}, or create the class. Claims of its other classes still grow.`;
    return { reason: 'ClassNotFound', message };
  }
  const { reason, message = '' } = surroundings.headroom?.blockage ?? {};
  return reason === 'HeadroomUnknown' ? { reason, message } : undefined;
}

export function isPolicyFlaw(reason: string): boolean {
  return policyFlawReasons.some((it) => it === reason);
}

export function readinessOf(
  policy: GrowthPolicy,
  flaw: PolicyFlaw | undefined,
  shared: { readonly current: Verdict | undefined; readonly isInLease: boolean },
): Condition {
  const type = 'Ready';
  const { current: verdict, isInLease } = shared;
  const fault = flaw ?? (verdict && faultOfPolicy(verdict, policy.metadata.name));
  if (fault) return { type, status: 'False', reason: fault.reason, message: fault.message };
  const hint = isInLease ? TOLD_IN_LEASES : '';
  if (verdict?.figures !== 'Unknown')
    return { type, status: 'True', reason: 'AsExpected', message: hint };
  // A restart is no news, and so writes nothing.
  const last = findCondition(policy.status?.conditions, type);
  if (last && !isPolicyFlaw(last.reason)) return last;
  const message = `Stowage has not finished its first reading of usage. ${hint}`.trim();
  return { type, status: 'Unknown', reason: 'Starting', message };
}

type Optional = { readonly resource: Resource; readonly unavailable: string | undefined };

/** Says what growth does without, for lack of a right or because a ClaimOwner cannot be read. */
export function disabledFeaturesOf(
  caches: Readonly<Record<'capacities' | 'nodes' | 'claimOwners', Optional>>,
  ignoredOwners: readonly string[],
): Condition[] {
  const losses: [Optional, string][] = [
    [caches.capacities, 'growth is not bounded by what drivers report as free'],
    [caches.nodes, "a volume's place is taken from its affinity alone"],
    [caches.claimOwners, 'only the built-in owners are recognised'],
  ];
  const sentences = losses
    .filter(([{ unavailable }]) => unavailable === 'forbidden')
    .map(
      ([{ resource }, loss]) =>
        `Stowage may not list and watch ${resourceName(resource)}, so ${loss}.`,
    );
  const reason = sentences.length > 0 ? 'Forbidden' : 'BadClaimOwner';
  if (sentences.length > 0) sentences.push('Apply the roles of this release.');
  const message = [...sentences, ...ignoredOwners.slice(0, 5)].join(' ');
  return message ? [{ type: FEATURES_DISABLED, status: 'True', reason, message }] : [];
}
