import type { MoverTask } from '../mover/contract.js';
import type { VolumeMove } from './kind.js';

/** `source` is the volume that the claim had when the move began, also in a rollback. */
export type Side = 'source' | 'target';

/** The claim of that side's volume, for as long as the workload's claim is on the other. */
export function spareClaimNameOf(move: VolumeMove, side: Side): string {
  return derivedName(move.spec.claimName, side === 'source' ? 'old' : 'new', move);
}

/** The claim on which the volume that the workload has left is kept. */
export function keptClaimNameOf(move: VolumeMove): string {
  return spareClaimNameOf(move, move.status?.isRollback ? 'target' : 'source');
}

/** The workload's claim first. */
export function claimNamesOf(move: VolumeMove): string[] {
  return [move.spec.claimName, spareClaimNameOf(move, 'target'), spareClaimNameOf(move, 'source')];
}

/** Each run has a name of its own, so that no earlier result can be taken for this one's. */
export function moverNameOf(move: VolumeMove, task: MoverTask): string {
  return `${derivedName(move.metadata.name, task, move)}-${move.status?.run ?? 0}`;
}

/** It stays below 63 characters, since provisioners and admission rules put names into labels. */
function derivedName(stem: string, role: string, { metadata }: VolumeMove): string {
  const tag = (metadata.uid ?? 'preview').slice(0, 7);
  return `${stem.slice(0, 40).replace(/[.-]+$/, '')}-${role}-${tag}`;
}
