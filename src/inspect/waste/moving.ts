// What a move has made or keeps is no waste, and may be the only copy of the data.
import { COPY_OF, moveNameOf } from '../../claims/moving.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import { isOver, phaseOfMove } from '../../moves/phases.js';
import { moveUidOf } from '../../moves/volume-marks.js';
import type { Assessment } from '../chain/assessment.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { WasteView } from './views.js';

/** Also true of a claim that a move has left half done, which `status` reports. */
export function isClaimOfMove(
  claim: PersistentVolumeClaim,
  { moves, snapshot }: Assessment,
): boolean {
  const { metadata } = claim;
  if (moveNameOf(claim) !== undefined || moves.isHeld(metadata) || moves.ofSpare(metadata)) {
    return true;
  }
  if (originalOf(claim) !== undefined && !snapshot.seen.moves.covers(metadata.namespace)) {
    return true;
  }
  return moves
    .ofClaim(metadata)
    .some(({ move }) => !isOver(move) && phaseOfMove(move) !== 'Keeping');
}

export function isVolumeOfMove(volume: PersistentVolume): boolean {
  return moveUidOf(volume) !== undefined;
}

/** For an unused claim that a move has kept, and that nothing disposes of now that the move is gone. */
export function keptCopyVerdict(
  claim: PersistentVolumeClaim,
  { seen }: StorageSnapshot,
): Pick<WasteView, 'reason' | 'summary' | 'evidence'> | undefined {
  const name = originalOf(claim);
  if (name === undefined) return undefined;
  const original = seen.claims.get(keyOf({ namespace: claim.metadata.namespace, name }));
  const isAlive = original?.status?.phase === 'Bound' && !original.metadata.deletionTimestamp;
  return {
    reason: 'LeftByMove',
    summary: `The claim ${claim.metadata.name} keeps a volume that the claim ${name} has left, and its move is gone.`,
    evidence: [
      `Its annotation ${COPY_OF} says so. Nothing disposes of it any more.`,
      isAlive
        ? `It lacks whatever was written to ${name} since the move.`
        : `The claim ${name} is gone or has no volume, so this may be the only copy of its data.`,
    ],
  };
}

function originalOf({ metadata }: PersistentVolumeClaim): string | undefined {
  return metadata.annotations?.[COPY_OF];
}
