import { keyOf, type KubeObject } from '../kube/object.js';
import type { EventReport } from './events.js';
import type { Runtime } from './runtime.js';
import { ensureEvent } from './standing-events.js';

export interface Notice {
  readonly message: string;
  /** Notices with the same topic count as one, however they are worded. Default: the message. */
  readonly topic?: string | undefined;
}

interface Memory<N> {
  readonly uid: string | undefined;
  readonly byTopic: ReadonlyMap<string, { readonly notice: N; readonly saidAt: number }>;
}

/**
 * Remembers what has been said about each object, so that a lasting state is told once and not on
 * every pass. A state that ends and comes back is told again, and so is one of a re-created object.
 */
export class WarnOnce<N extends Notice = EventReport & Notice> {
  readonly #runtime: Runtime;
  readonly #repeatAfterMs: number;
  readonly #byKey = new Map<string, Memory<N>>();

  /** With `repeatAfterMs`, a state is news again after that long, since Events expire. */
  constructor(runtime: Runtime, { repeatAfterMs = Infinity }: { repeatAfterMs?: number } = {}) {
    this.#runtime = runtime;
    this.#repeatAfterMs = repeatAfterMs;
  }

  /** Takes all that holds for `object` now, and gives the part that has not been said yet. */
  news<M extends N>(object: KubeObject, notices: readonly M[]): M[] {
    const key = keyOf(object);
    const { uid } = object.metadata;
    const now = this.#runtime.clock.monotonic();
    const memory = this.#byKey.get(key);
    const said = memory?.uid === uid ? memory?.byTopic : undefined;
    const byTopic = new Map<string, { notice: N; saidAt: number }>();
    const news: M[] = [];
    for (const notice of notices) {
      const { message, topic = message } = notice;
      if (byTopic.has(topic)) continue;
      const earlier = said?.get(topic);
      const isNews = !earlier || now - earlier.saidAt >= this.#repeatAfterMs;
      byTopic.set(topic, isNews ? { notice, saidAt: now } : earlier);
      if (isNews) news.push(notice);
    }
    if (byTopic.size > 0) this.#byKey.set(key, { uid, byTopic });
    else this.#byKey.delete(key);
    return news;
  }

  /** Like `news`, and makes sure that each piece of news has its Event, also across restarts. */
  async record<M extends N & EventReport>(
    object: KubeObject,
    reports: readonly M[],
    signal: AbortSignal | undefined,
  ): Promise<M[]> {
    const news = this.news(object, reports);
    for (const report of news) await ensureEvent(this.#runtime, object, report, signal);
    return news;
  }

  /** What has been said and still holds, for the object with this key or for all. */
  standing(key?: string): N[] {
    const memories = key === undefined ? [...this.#byKey.values()] : [this.#byKey.get(key)];
    return memories.flatMap((it) => [...(it?.byTopic.values() ?? [])].map(({ notice }) => notice));
  }

  /** Call it when the object has gone. */
  forget(key: string): void {
    this.#byKey.delete(key);
  }

  /** Forgets every object but these. */
  retain(objects: readonly KubeObject[]): void {
    const kept = new Set(objects.map(keyOf));
    for (const key of this.#byKey.keys()) if (!kept.has(key)) this.#byKey.delete(key);
  }
}
