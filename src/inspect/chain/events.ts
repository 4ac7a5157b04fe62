import { keyOf } from '../../kube/object.js';
import * as kinds from '../../kube/resources.js';
import { lastSeenMs } from '../claim/finding.js';
import type { GapReader } from '../reader.js';
import type { StorageSnapshot } from './snapshot.js';
import { subjectKindOf } from './subjects.js';
import type { Trouble } from './trouble.js';

const QUOTED = 2;

/** The latest Warnings about a trouble's object, as sentences. They decide nothing, since they expire. */
export async function quoteEvents(
  reader: GapReader,
  { subject }: Trouble,
  { seen }: StorageSnapshot,
): Promise<string[]> {
  const kind = subjectKindOf(subject.kind);
  const uid = kind && seen[kind.seenAs].get(keyOf(subject))?.metadata.uid;
  if (!uid) return [];
  const events = await reader.list(kinds.events, {
    // That is where the Events of cluster-scoped objects go.
    namespace: subject.namespace ?? 'default',
    fieldSelector: `involvedObject.uid=${uid},type=Warning`,
  });
  const oldestFirst = (events ?? []).sort((a, b) => lastSeenMs(a) - lastSeenMs(b));
  return [...new Map(oldestFirst.map((it) => [it.reason, it])).values()]
    .sort((a, b) => lastSeenMs(b) - lastSeenMs(a))
    .slice(0, QUOTED)
    .map(
      ({ reason = 'Warning', message = '' }) =>
        `Event ${reason} on ${kind.word}/${subject.name}: ${message.trim()}`,
    );
}
