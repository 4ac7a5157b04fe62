import { timestamp } from '../../base/clock.js';
import { unlessMalformed } from '../../base/errors.js';
import { asksForMore } from '../../claims/phase.js';
import { capacityOf, classNameOf, requestOf, resizeStartOf } from '../../claims/claim.js';
import { moveNameOf } from '../../claims/moving.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { classChangeOf } from './class-change.js';
import { diagnoseClaim, limitOf } from './diagnosis.js';
import type { ClaimFacts } from './facts.js';
import { inodesOf } from './fullness.js';
import { isOnNode } from '../../claims/pods.js';
import { requestedAtMs } from './resizer.js';
import type { VolumeView } from '../views.js';

export function volumeViewOf(facts: ClaimFacts, finding = diagnoseClaim(facts)): VolumeView {
  const { claim, bytesPerSecond = 0 } = facts;
  // Figures in conflict may be those of another cluster's claim.
  const usage = facts.usage?.conflict ? undefined : facts.usage;
  const { state, reason, needsAction, severity } = finding;
  const inodes = inodesOf(facts);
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
    inodes: inodes && Number(inodes.all),
    inodesUsed: inodes && Number(inodes.all - inodes.free),
    secondsToFull:
      usage && bytesPerSecond > 0
        ? Math.round(Number(usage.availableBytes) / bytesPerSecond)
        : undefined,
    state,
    reason,
    needsAction,
    severity,
    phase: claim.metadata.deletionTimestamp ? 'Terminating' : (claim.status?.phase ?? 'Pending'),
    isMounted: facts.pods?.some(isOnNode),
    resizingSince: asksForMore(claim) ? resizingSince(claim) : undefined,
    attributesClassChange: classChangeOf(claim),
    move: moveNameOf(claim),
  };
}

function resizingSince(claim: PersistentVolumeClaim): string | undefined {
  const times = [resizeStartOf(claim), requestedAtMs(claim)].filter((atMs) => atMs !== undefined);
  return times.length > 0 ? timestamp(Math.min(...times)) : undefined;
}
