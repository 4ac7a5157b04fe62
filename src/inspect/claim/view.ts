import { timestamp } from '../../base/clock.js';
import { unlessMalformed } from '../../base/errors.js';
import { asksForMore } from '../../claims/phase.js';
import { capacityOf, classNameOf, requestOf, resizeStartOf } from '../../claims/claim.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { diagnoseClaim, limitOf } from './diagnosis.js';
import { claimFactsIn, type ClaimFacts } from './facts.js';
import { requestedAtMs } from './resizer.js';
import type { ClusterState } from '../cluster-state.js';
import type { Forecast } from '../planning/forecast.js';
import type { VolumeView } from '../views.js';

/**
 * One view a claim, in time linear in the claims. It sees no pods or Events, so the
 * explanation of a claim may give a more exact reason.
 */
export function volumeViewsOf(state: ClusterState, forecast: Forecast): VolumeView[] {
  const factsOf = claimFactsIn(state, forecast);
  return state.claims.list().map((claim) => volumeViewOf(factsOf(claim)));
}

export function volumeViewOf(facts: ClaimFacts): VolumeView {
  const { claim, bytesPerSecond = 0 } = facts;
  // Figures in conflict may be those of another cluster's claim.
  const usage = facts.usage?.conflict ? undefined : facts.usage;
  const { state, reason, needsAction } = diagnoseClaim(facts);
  const limitBytes = limitOf(facts);
  return {
    namespace: claim.metadata.namespace ?? '',
    name: claim.metadata.name,
    storageClass: classNameOf(claim),
    policy: facts.policy?.metadata.name,
    requestBytes: Number(unlessMalformed(() => requestOf(claim).bytes) ?? 0),
    capacityBytes: Number(unlessMalformed(() => capacityOf(claim).bytes) ?? 0),
    limitBytes: limitBytes === undefined ? undefined : Number(limitBytes),
    usedBytes: usage && Number(usage.capacityBytes - usage.availableBytes),
    sizeBytes: usage && Number(usage.capacityBytes),
    secondsToFull:
      usage && bytesPerSecond > 0
        ? Math.round(Number(usage.availableBytes) / bytesPerSecond)
        : undefined,
    state,
    reason,
    needsAction,
    resizingSince: asksForMore(claim) ? resizingSince(claim) : undefined,
  };
}

function resizingSince(claim: PersistentVolumeClaim): string | undefined {
  const times = [resizeStartOf(claim), requestedAtMs(claim)].filter((atMs) => atMs !== undefined);
  return times.length > 0 ? timestamp(Math.min(...times)) : undefined;
}
