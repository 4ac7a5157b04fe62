import type { KubeObject } from '../kube/object.js';

/** Names the VolumeMove that is at work on a claim, or that a mover's pod belongs to. */
export const MOVE = 'stowage.dev/move';

/** On the claim of a move's new or kept volume: the name of the claim whose data it holds. */
export const COPY_OF = 'stowage.dev/copy-of';

/** The name of the VolumeMove, in the same namespace, that nothing else may get in the way of. */
export function moveNameOf({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[MOVE];
}
