// Every write to a PersistentVolume.
import { jsonEqual } from '../../base/json.js';
import {
  persistentVolumeClaims,
  persistentVolumes,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '../../kube/resources.js';
import {
  isMarkedBy,
  MOVE_UID,
  MOVED_FROM,
  NEXT_CLAIM,
  nextClaimOf,
  ownPolicyOf,
  predecessorsOf,
  RECLAIM_POLICY,
} from '../volume-marks.js';
import type { Situation } from './facts.js';
import type { Step } from './steps.js';

const MOST_PREDECESSORS = 10;

/** With it, the binder clears the `claimRef` of a volume whose claim is bound elsewhere. */
const BOUND_BY_CONTROLLER = 'pv.kubernetes.io/bound-by-controller';

function patchVolume(object: PersistentVolume, patch: object): Step {
  return { type: 'patch', resource: persistentVolumes, object, patch };
}

/** The caller has made sure that the volume is this move's, or is bound to one of its claims. */
export function retain({ move }: Situation, volume: PersistentVolume): Step | undefined {
  const isRetained = volume.spec?.persistentVolumeReclaimPolicy === 'Retain';
  if (isRetained && isMarkedBy(volume, move)) return undefined;
  return patchVolume(volume, {
    metadata: {
      labels: { [MOVE_UID]: move.metadata.uid },
      annotations: { [RECLAIM_POLICY]: ownPolicyOf(volume) },
    },
    spec: { persistentVolumeReclaimPolicy: 'Retain' },
  });
}

export function noteNextClaim(
  volume: PersistentVolume,
  claim: PersistentVolumeClaim,
): Step | undefined {
  const { apiVersion, kind } = persistentVolumeClaims;
  const manifest = { apiVersion, kind, ...claim };
  if (jsonEqual(nextClaimOf(volume), manifest)) return undefined;
  const annotations = { [NEXT_CLAIM]: JSON.stringify(manifest) };
  return patchVolume(volume, { metadata: { annotations } });
}

/** Points the volume at a claim's name. It is never left without one, or any claim could take it. */
export function reserve(volume: PersistentVolume, { metadata }: PersistentVolumeClaim): Step {
  const { namespace, name, uid = null } = metadata;
  return patchVolume(volume, {
    metadata: { annotations: { [BOUND_BY_CONTROLLER]: null } },
    spec: { claimRef: { namespace, name, uid, resourceVersion: null } },
  });
}

export interface HandBackOptions {
  /** Default: the one that it had. */
  readonly policy?: string | undefined;
  /** The volume whose data it has taken over. */
  readonly predecessor?: PersistentVolume | undefined;
}

/** Ends the move's say over a volume. */
export function handBack(
  { move }: Situation,
  volume: PersistentVolume | undefined,
  { policy, predecessor }: HandBackOptions = {},
): Step | undefined {
  if (!volume || !isMarkedBy(volume, move)) return undefined;
  const lineage = predecessor && [...predecessorsOf(predecessor), predecessor.metadata.name];
  return patchVolume(volume, {
    metadata: {
      labels: { [MOVE_UID]: null },
      annotations: {
        [RECLAIM_POLICY]: null,
        [NEXT_CLAIM]: null,
        ...(lineage && { [MOVED_FROM]: lineage.slice(-MOST_PREDECESSORS).join() }),
      },
    },
    spec: {
      persistentVolumeReclaimPolicy: policy ?? ownPolicyOf(volume),
      // Without a UID, any claim of that name would get it. With one that no claim has, it is Released.
      ...(!volume.spec?.claimRef?.uid && { claimRef: { uid: move.metadata.uid } }),
    },
  });
}
