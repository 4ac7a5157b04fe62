import { indexBy } from '../../base/groups.js';
import { resizerLeaseName } from '../../expansion/lease-name.js';
import type { Fault } from '../../growth/health/replica-health.js';
import type { Owner } from '../../growth/owners/owner.js';
import type { GrowthFacts } from '../../growth/plan/plan.js';
import { classNameOf, RESIZER_ANNOTATION } from '../../claims/claim.js';
import type * as kinds from '../../kube/resources.js';
import { hasEnded } from '../../claims/pods.js';
import { csiDriverOf, PROVISIONER_ANNOTATION } from '../chain/driver-name.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { lastSeenMs } from './finding.js';
import type { ClusterState } from '../cluster-state.js';
import { growthVerdictOf } from '../growth.js';
import type { Forecast } from '../planning/forecast.js';

/** Everything that a diagnosis depends on. A list that was not read is `undefined`, never empty. */
export interface ClaimFacts extends GrowthFacts {
  /** The planner, with all the other claims. */
  readonly forecast: Forecast;
  /** The operator's resource that the claim takes its size from. */
  readonly owner?: Owner | undefined;
  /** Whether a missing `storageClass` does not exist. */
  readonly isClassKnown: boolean;
  /** Whether `policy` is the one that the operator follows. */
  readonly isPolicyKnown: boolean;
  /** Whether every part of the source of usage answered. */
  readonly isUsageKnown: boolean;
  /** What an agent says of the volume, if it cannot measure it. */
  readonly whyUnmeasured?: string | undefined;
  /** What keeps the operator from growing claims, this one or others. */
  readonly faults?: readonly Fault[] | undefined;
  readonly driver?: string | undefined;
  /** Those of the driver's resizer, in any namespace. */
  readonly leases?: readonly kinds.Lease[] | undefined;
  /** Those that use the claim and have not ended. */
  readonly pods?: readonly kinds.Pod[] | undefined;
  readonly quotas?: readonly kinds.ResourceQuota[] | undefined;
  /** The claim's Warnings while it is being resized, newest first. */
  readonly events?: readonly kinds.Event[] | undefined;
}

/** Indexes the state once. The function that it returns reads nothing from the cluster. */
export function claimFactsIn(
  state: ClusterState,
  forecast: Forecast,
  snapshot: StorageSnapshot,
): (claim: kinds.PersistentVolumeClaim) => ClaimFacts {
  const { volumes, classes, leases, measurements } = state;
  const { nowMs } = forecast.sight;
  const { pods, quotas } = snapshot.seen;
  const quotasIn = indexBy(quotas.list(), ({ metadata }) => [metadata.namespace]);
  const warnings = state.chain.claimWarnings.current?.list() ?? [];
  warnings.sort((a, b) => lastSeenMs(b) - lastSeenMs(a));
  const warningsOf = indexBy(warnings, ({ involvedObject }) => [involvedObject.uid]);
  const faults = growthVerdictOf(state)?.faults;

  return (claim) => {
    const { namespace, uid } = claim.metadata;
    const volume = volumes.get(claim.spec?.volumeName);
    const matched = forecast.factsOf(claim);
    const driver = driverOf(claim, volume);
    const found = driver === undefined ? undefined : snapshot.leasesNamed(resizerLeaseName(driver));
    return {
      claim,
      volume,
      storageClass: classes.get(classNameOf(claim)),
      policy: matched?.policy,
      ceilings: matched?.ceilings,
      forecast,
      owner: forecast.ownerOf(claim),
      usage: measurements.usageOf(claim),
      bytesPerSecond: measurements.bytesPerSecondOf(claim),
      whyUnmeasured: measurements.whyUnmeasured(claim),
      faults,
      nowMs,
      isClassKnown: classes.isRead || !classNameOf(claim),
      isPolicyKnown: matched !== undefined,
      isUsageKnown: measurements.gaps.length === 0,
      driver,
      pods: pods.covers(namespace)
        ? snapshot.podsNaming(claim).filter((pod) => !hasEnded(pod))
        : undefined,
      quotas: quotas.covers(namespace) ? (quotasIn.get(namespace) ?? []) : undefined,
      events: warningsOf.get(uid),
      leases: found ?? (leases.isRead && (driver ?? volume) ? [] : undefined),
    };
  };
}

function driverOf(
  { metadata: { annotations = {} } }: kinds.PersistentVolumeClaim,
  volume: kinds.PersistentVolume | undefined,
): string | undefined {
  return (
    (volume && csiDriverOf(volume)) ??
    annotations[RESIZER_ANNOTATION] ??
    (volume ? undefined : annotations[PROVISIONER_ANNOTATION])
  );
}
