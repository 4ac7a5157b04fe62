import { useLayoutEffect, useState } from 'preact/hooks';
import type { Subject } from '../../src/inspect/views.js';
import { keyOf } from '../../src/kube/object.js';
import type { SubjectDetail } from '../../src/ui/protocol.js';
import { afterPress } from '../list/attention.js';
import { poll } from './poll.js';

const PAUSE_MS = 2000;
const LOADING_PAUSE_MS = 500;

/**
 * Keeps a panel's content current. What was once loaded stays during an outage.
 *
 * @param row When it changes, the panel asks at once, so that both show the same figures.
 */
export function useDetail(subject: Subject, row: unknown, isOutage: boolean): SubjectDetail {
  const [detail, setDetail] = useState<SubjectDetail>({ explanation: { state: 'Loading' } });
  const url = `subject?${new URLSearchParams({ kind: subject.kind, key: keyOf(subject) }).toString()}`;
  useLayoutEffect(() => {
    let isLoading = false;
    return poll<SubjectDetail>({
      url: () => url,
      pauseMs: () => (isLoading ? LOADING_PAUSE_MS : PAUSE_MS),
      onAnswer: (next) => {
        isLoading = [next.explanation, next.volume?.past].some((it) => it?.state === 'Loading');
        afterPress(() => setDetail((last) => (isOutage && isLoaded(last) ? last : next)));
      },
      onFailure: (why) =>
        setDetail((last) => (isLoaded(last) ? last : { explanation: { state: 'Failed', why } })),
    });
  }, [url, row, isOutage]);
  return detail;
}

function isLoaded({ explanation }: SubjectDetail): boolean {
  return explanation.state === 'Found';
}
