import type { Concern } from '../../src/inspect/concerns.js';
import type { MoveView, VolumeView } from '../../src/inspect/views.js';
import type { WasteView } from '../../src/inspect/waste/views.js';
import type { About, Changes, Head, News } from '../../src/ui/protocol.js';

/** All that the page knows. A part that has not changed keeps its identity. */
export interface Model {
  readonly revision: number;
  readonly about?: About | undefined;
  readonly head?: Head | undefined;
  readonly volumes: ReadonlyMap<string, VolumeView>;
  readonly concerns: ReadonlyMap<string, Concern>;
  readonly waste: ReadonlyMap<string, WasteView>;
  readonly moves: ReadonlyMap<string, MoveView>;
  readonly dataAtMs?: number | undefined;
  /** Why it may be out of date, as a sentence. */
  readonly outage?: string | undefined;
}

export const EMPTY: Model = {
  revision: 0,
  volumes: new Map(),
  concerns: new Map(),
  waste: new Map(),
  moves: new Map(),
};

export function withNews(model: Model, news: News): Model {
  const { revision, about, dataAtMs, outage } = news;
  const base = news.isWhole ? EMPTY : model;
  return {
    ...{ revision, about, dataAtMs, outage },
    head: news.head ?? base.head,
    volumes: withChanges(base.volumes, news.volumes),
    concerns: withChanges(base.concerns, news.concerns),
    waste: withChanges(base.waste, news.waste),
    moves: withChanges(base.moves, news.moves),
  };
}

function withChanges<T>(
  items: ReadonlyMap<string, T>,
  { changed, removed }: Changes<T>,
): ReadonlyMap<string, T> {
  if (changed.length + removed.length === 0) return items;
  const next = new Map(items);
  for (const key of removed) next.delete(key);
  for (const [key, value] of changed) next.set(key, value);
  return next;
}
