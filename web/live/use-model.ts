import { useLayoutEffect, useState } from 'preact/hooks';
import type { News } from '../../src/ui/protocol.js';
import { afterPress } from '../list/attention.js';
import { EMPTY, withNews, type Model } from './model.js';
import { poll } from './poll.js';

const PAUSE_MS = 1000;
const FIRST_PAUSE_MS = 200;

export function useModel(): Model {
  const [shown, show] = useState(EMPTY);
  useLayoutEffect(() => {
    let model = EMPTY;
    const take = (next: Model): void => {
      model = next;
      afterPress(() => show(model));
    };
    return poll<News>({
      url: () => `news?since=${model.revision}`,
      pauseMs: () => ((model.head ?? model.outage) ? PAUSE_MS : FIRST_PAUSE_MS),
      onAnswer: (news) => take(withNews(model, news)),
      onFailure: (outage) => take({ ...model, outage }),
    });
  }, []);
  return shown;
}
