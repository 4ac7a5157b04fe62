// What stays when a move is removed by force, or with its CRD.
import { COPY_OF, MOVE } from '../../claims/moving.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import { HOLD_PREFIX } from '../../moves/hold.js';
import { areBound, MOVE_UID, moveUidOf, ownPolicyOf } from '../../moves/volume-marks.js';
import { objectStep } from '../chain/rules/steps.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { Problem } from '../chain/trouble.js';
import { step, type Step } from '../claim/finding.js';
import { BY_HAND } from './steps.js';

export interface Hold {
  readonly namespace: string;
  readonly moveUid: string;
  /** The workload's first, unless that is released already. */
  readonly claimNames: readonly [string, ...string[]];
}

export function leftHoldProblem(hold: Hold, snapshot: StorageSnapshot): Problem {
  const { namespace, moveUid, claimNames } = hold;
  const [name] = claimNames;
  const problem = {
    reason: 'HoldLeftBehind',
    // A hold that names one claim guards only the volume that the workload has left.
    severity: claimNames.length > 1 ? 'Critical' : 'Warning',
    link: 'PersistentVolumeClaim',
  } as const;
  const summary = `A move that is gone still holds the claim ${name}, so no pod on it can be created.`;
  const claim = snapshot.seen.claims.get(keyOf({ namespace, name }));
  const volume = claim && settledVolumeOf(claim, snapshot);
  if (!volume || moveUidOf(volume) !== moveUid) {
    return {
      ...problem,
      summary: `${summary} Do not just remove the hold, but ${BY_HAND}.`,
      details: [
        'The claim is not known to be on one of the move’s volumes. Without the hold, the workload could start on an empty one.',
      ],
      next: [volumesStep(moveUid)],
    };
  }
  const why = `The claim is on ${volume.metadata.name}, which has its data, so remove the hold`;
  const annotation = `${HOLD_PREFIX}${moveUid}-`;
  return {
    ...problem,
    summary,
    details: [
      'An operator that runs moves removes such a hold by itself.',
      `For the rest of what the move has left, ${BY_HAND}.`,
    ],
    next: [
      volumesStep(moveUid),
      step(why, 'kubectl', 'annotate', 'namespace', namespace, annotation),
    ],
  };
}

export function leftClaimProblem(claim: PersistentVolumeClaim, moveName: string): Problem {
  const { name, annotations } = claim.metadata;
  const original = annotations?.[COPY_OF];
  return {
    reason: 'MoveMarkLeftBehind',
    severity: 'Warning',
    summary: `The claim ${name} is marked for the move ${moveName}, which is gone.`,
    details: [
      original
        ? `It holds a copy of the claim ${original}, which may be incomplete. Keep it until you have seen that ${original} has its data.`
        : `It does not grow while it has the annotation ${MOVE}.`,
      `For all that the move has left, ${BY_HAND}.`,
    ],
    next: [
      objectStep('Remove the mark, which changes no data', ['annotate', 'pvc'], claim, `${MOVE}-`),
    ],
  };
}

export function leftVolumeProblem(
  volume: PersistentVolume,
  moveUid: string,
  snapshot: StorageSnapshot,
): Problem {
  const { namespace, name = '' } = volume.spec?.claimRef ?? {};
  const claim = snapshot.seen.claims.get(keyOf({ namespace, name }));
  const problem = { reason: 'MoveMarkLeftBehind', severity: 'Warning' } as const;
  const summary = `The volume ${volume.metadata.name} is marked for a move that is gone`;
  if (!claim || settledVolumeOf(claim, snapshot)?.metadata.name !== volume.metadata.name) {
    return {
      ...problem,
      summary: `${summary}, and may hold the only copy of its data. Keep it, and ${BY_HAND}.`,
      link: 'PersistentVolume',
      next: [volumesStep(moveUid)],
    };
  }
  const why = 'Remove the mark, which changes neither the data nor the reclaim policy';
  return {
    ...problem,
    summary: `${summary}, so no other move can take it.`,
    details: [
      `The move has set its reclaim policy to Retain. Before, it was ${ownPolicyOf(volume)}.`,
      `For all that the move has left, ${BY_HAND}.`,
    ],
    next: [volumesStep(moveUid), objectStep(why, ['label', 'pv'], volume, `${MOVE_UID}-`)],
  };
}

/** The claim's volume, if the two are bound and neither is being deleted. */
function settledVolumeOf(
  claim: PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): PersistentVolume | undefined {
  const volume = snapshot.volumeOf(claim);
  if (!volume || claim.status?.phase !== 'Bound' || !areBound(claim, volume)) return undefined;
  return [claim, volume].some(({ metadata }) => metadata.deletionTimestamp) ? undefined : volume;
}

function volumesStep(moveUid: string): Step {
  return step('See the move’s volumes', 'kubectl', 'get', 'pv', '-l', `${MOVE_UID}=${moveUid}`);
}
