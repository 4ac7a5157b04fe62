import { MOVE, moveNameOf } from '../../claims/moving.js';
import type { Namespace, PersistentVolumeClaim } from '../../kube/resources.js';
import { HAS_HOLDS, holdPatch, holdsIn } from '../hold.js';
import type { VolumeMove } from '../kind.js';

/** A hold whose move is gone. */
export interface OrphanedHold {
  readonly moveUid: string;
  /** The first that it holds, which is the workload's. */
  readonly claimName: string;
}

export interface OrphanFacts {
  readonly namespace: Namespace;
  /** Those of the namespace, read after it: a move exists before its hold does. */
  readonly moves: readonly VolumeMove[];
  readonly claims: ReadonlyMap<string, PersistentVolumeClaim>;
}

/** Each patch must be guarded by its object's version. */
export type OrphanPlan =
  | { readonly type: 'unmark'; readonly claim: PersistentVolumeClaim; readonly patch: object }
  | { readonly type: 'release'; readonly hold: OrphanedHold; readonly patch: object }
  | { readonly type: 'unlabel'; readonly patch: object }
  | { readonly type: 'keep'; readonly holds: readonly (OrphanedHold & { cause: string })[] };

export function orphanedHoldsIn(
  namespace: Namespace,
  moves: readonly VolumeMove[],
): OrphanedHold[] {
  return [...holdsIn(namespace)]
    .filter(([moveUid]) => !moves.some(({ metadata }) => metadata.uid === moveUid))
    .map(([moveUid, [claimName = '']]) => ({ moveUid, claimName }));
}

/** A hold ends only over a claim that is in place. Without one, a StatefulSet would make an empty one. */
export function planOrphans({ namespace, moves, claims }: OrphanFacts): OrphanPlan {
  if (holdsIn(namespace).size === 0 && namespace.metadata.labels?.[HAS_HOLDS] !== undefined) {
    return { type: 'unlabel', patch: { metadata: { labels: { [HAS_HOLDS]: null } } } };
  }
  const holds = [];
  for (const hold of orphanedHoldsIn(namespace, moves)) {
    const claim = claims.get(hold.claimName);
    const cause = claim && whyNotInPlace(claim);
    if (!claim || cause) {
      holds.push({ ...hold, cause: cause ?? 'does not exist' });
      continue;
    }
    const marker = moveNameOf(claim);
    if (marker !== undefined && !moves.some(({ metadata }) => metadata.name === marker)) {
      // This changes the claim's version, so a deletion that is still on its way will fail.
      return { type: 'unmark', claim, patch: { metadata: { annotations: { [MOVE]: null } } } };
    }
    const patch = holdPatch(namespace, hold.moveUid, []);
    if (patch) return { type: 'release', hold, patch };
  }
  return { type: 'keep', holds };
}

function whyNotInPlace({ metadata, status }: PersistentVolumeClaim): string | undefined {
  if (metadata.deletionTimestamp) return 'is being deleted';
  return status?.phase === 'Bound' ? undefined : 'is not Bound';
}
