import type { Namespace } from '../kube/resources.js';

/** The name of the admission policy that enforces holds, and of its binding. */
export const HOLD_POLICY = 'stowage-move-hold';
/** The label of a namespace that has a hold. The policy looks at no other. */
export const HAS_HOLDS = 'stowage.dev/has-holds';
/** With a move's UID, an annotation of its namespace that lists the held claims, separated by commas. */
export const HOLD_PREFIX = 'hold.stowage.dev/';

/** The names of the held claims, by the UID of their move. */
export function holdsIn({ metadata }: Namespace): Map<string, string[]> {
  return new Map(
    Object.entries(metadata.annotations ?? {})
      .filter(([key]) => key.startsWith(HOLD_PREFIX))
      .map(([key, names]) => [key.slice(HOLD_PREFIX.length), names.split(',')]),
  );
}

/**
 * The patch after which this move holds exactly these claims, if one is needed. It must be guarded by
 * the namespace's version, since the label is shared with other moves.
 */
export function holdPatch(
  namespace: Namespace,
  moveUid: string,
  claimNames: readonly string[],
): object | undefined {
  const holds = holdsIn(namespace);
  const held = holds.get(moveUid) ?? [];
  const holdsAny = claimNames.length > 0;
  const isLabelled = namespace.metadata.labels?.[HAS_HOLDS] === 'true';
  if (held.join() === claimNames.join() && (isLabelled || !holdsAny)) return undefined;
  holds.delete(moveUid);
  return {
    metadata: {
      labels: { [HAS_HOLDS]: holdsAny || holds.size > 0 ? 'true' : null },
      annotations: { [HOLD_PREFIX + moveUid]: holdsAny ? claimNames.join() : null },
    },
  };
}
