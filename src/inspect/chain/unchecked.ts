import { hasEnded, isOnNode } from '../../claims/pods.js';
import { keyOf } from '../../kube/object.js';
import type { Explanation } from '../views.js';
import type { Strand } from './links.js';
import { awaitsVolumes } from './pod-stage.js';
import type { StorageSnapshot } from './snapshot.js';
import type { Account } from './subjects.js';

// The rules are quiet about what they cannot read, and that silence must not pass for health.

export const UNCHECKED = 'Unchecked';

type Headline = Pick<Explanation, 'reason' | 'summary'>;

/** Makes an answer that finds no fault say what it has not seen. */
export function withUnchecked(
  { reason, summary }: Headline,
  { strands, lacks, calm }: Account,
  snapshot: StorageSnapshot,
): Headline {
  const { claims, volumes, attachments, nodes } = snapshot.seen;
  const live = strands.filter(({ pod }) => !pod || !hasEnded(pod));
  const hasVolume = live.some((it) => it.claim ?? it.volumeName);
  const lacksClaim = live.some(
    ({ claim }) => claim && !claims.get(keyOf(claim)) && !claims.covers(claim.namespace),
  );
  const unread = [
    lacks,
    lacksClaim && 'claims',
    hasVolume && !volumes.covers() && 'volumes',
    hasVolume && !attachments.covers() && 'attachments',
    hasVolume && !nodes.covers() && 'nodes',
  ].filter((it) => typeof it === 'string');
  if (unread.length === 0) return { reason, summary };
  const cause = `${new Intl.ListFormat('en-GB').format(unread)} could not be read`;
  const isOpen = lacks !== undefined || lacksClaim || live.some(lacksItsVolumes);
  return isOpen && reason === calm?.reason
    ? { reason: UNCHECKED, summary: `Its storage could not be checked, since ${cause}.` }
    : { reason, summary: `${summary} Part of the chain is unchecked, since ${cause}.` };
}

/** A pod that has started proves the links that could not be read. */
function lacksItsVolumes({ pod }: Strand): boolean {
  if (!pod) return false;
  return !isOnNode(pod) || awaitsVolumes(pod) || pod.metadata.deletionTimestamp !== undefined;
}
