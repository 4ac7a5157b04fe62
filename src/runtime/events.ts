import { randomBytes } from 'node:crypto';
import { timestamp } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { createLogger, type Logger } from '../base/logger.js';
import { truncate } from '../base/text.js';
import { isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { keyOf, type KubeObject, type ObjectRef } from '../kube/object.js';
import { events, type Event } from '../kube/resources.js';

const BURST = 25;
const REFILL_MS = 300_000;
/** How long a Normal Event gives way to other requests. */
const PATIENCE_MS = 200;
const LONGEST_BACKLOG = 4096;
const MOST_REMEMBERED = 4096;
const LONGEST_MESSAGE = 1024;

export interface EventReport {
  readonly type: 'Normal' | 'Warning';
  /** One CamelCase word. */
  readonly reason: string;
  readonly message: string;
  /** Who reports. Default: the client's field manager. */
  readonly component?: string;
}

/** One Event, and its repeats. */
interface Series {
  readonly object: KubeObject;
  readonly report: EventReport;
  readonly firstAt: number;
  lastAt: number;
  count: number;
  /** Set once the Event exists. */
  ref?: ObjectRef;
}

interface Allowance {
  readonly tokens: number;
  readonly at: number;
}

/**
 * Sends Events in the background, one at a time: Warnings first, and the others behind the
 * client's real work. A repeat raises the count of
 * its Event. Each object gets 25 writes for a reason, then one every five minutes.
 */
export class EventRecorder {
  readonly #client: Client;
  readonly #log: Logger;
  readonly #series = new Map<string, Series>();
  readonly #allowances = new Map<string, Allowance>();
  readonly #unsent = { Warning: new Set<Series>(), Normal: new Set<Series>() };
  readonly #closed = new AbortController();
  #sending: Promise<void> | undefined;
  #lastError = '';

  constructor(client: Client, { log = createLogger() }: { readonly log?: Logger } = {}) {
    this.#client = client;
    this.#log = log;
  }

  /** Never waits and never throws. `object` needs its `apiVersion`, `kind` and UID. */
  record(object: KubeObject, report: EventReport): void {
    const { apiVersion, kind, metadata } = object;
    const { name, namespace, uid } = metadata;
    const topic = `${uid ?? keyOf(object)} ${report.type} ${report.reason}`;
    const message = truncate(report.message, LONGEST_MESSAGE);
    const identity = `${topic} ${report.component ?? ''} ${message}`;
    const now = this.#client.clock.now();
    const series = this.#series.get(identity) ?? {
      object: { apiVersion, kind, metadata: { name, namespace, uid } },
      report: { ...report, message },
      firstAt: now,
      lastAt: now,
      count: 0,
    };
    series.count++;
    series.lastAt = now;
    keepRecent(this.#series, identity, series);

    const unsent = this.#unsent[report.type];
    if (this.#closed.signal.aborted || unsent.has(series)) return;
    if (unsent.size >= LONGEST_BACKLOG || !this.#spend(topic)) {
      this.#client.metrics
        .counter({ name: 'stowage_events_dropped_total', help: 'Events over a cap, not sent.' })
        .inc();
      return;
    }
    unsent.add(series);
    this.#sending ??= this.#sendAll();
  }

  /** Resolves when all that was recorded has been sent, or has failed. */
  async flush(): Promise<void> {
    await this.#sending;
  }

  /** Sends for at most `graceMs` more, then drops the rest. */
  async close(graceMs = 2000): Promise<void> {
    const cancel = this.#client.clock.after(graceMs, () => this.#closed.abort());
    await this.flush();
    cancel();
    this.#closed.abort();
  }

  #spend(topic: string): boolean {
    const now = this.#client.clock.monotonic();
    const { tokens, at } = this.#allowances.get(topic) ?? { tokens: BURST, at: now };
    const available = Math.min(BURST, tokens + (now - at) / REFILL_MS);
    if (available < 1) return false;
    keepRecent(this.#allowances, topic, { tokens: available - 1, at: now });
    return true;
  }

  async #sendAll(): Promise<void> {
    // Lets the caller's own work go first, and `#sending` be set before it is cleared.
    await Promise.resolve();
    while (this.#unsent.Warning.size + this.#unsent.Normal.size > 0) {
      if (this.#unsent.Warning.size === 0) {
        await this.#client.whenQuiet(PATIENCE_MS, this.#closed.signal);
      }
      const [series] = this.#unsent.Warning.size > 0 ? this.#unsent.Warning : this.#unsent.Normal;
      if (!series || this.#closed.signal.aborted) break;
      this.#unsent[series.report.type].delete(series);
      await this.#send(series).catch((error: unknown) => this.#complain(messageOf(error)));
    }
    this.#sending = undefined;
  }

  async #send(series: Series): Promise<void> {
    const { object, report, count } = series;
    const { component = this.#client.fieldManager } = report;
    const suffix = randomBytes(8).toString('hex');
    const event = eventAbout(object, { ...report, component }, suffix, series.firstAt);
    const call = { signal: this.#closed.signal };
    const progress = { count, lastTimestamp: timestamp(series.lastAt) };
    if (series.ref) {
      try {
        await this.#client.patch(events, series.ref, progress, call);
        return;
      } catch (error) {
        // Events expire after an hour.
        if (!isNotFound(error)) throw error;
      }
    }
    await this.#client.create(events, { ...event, ...progress }, call);
    series.ref = event.metadata;
  }

  #complain(error: string): void {
    if (error === this.#lastError || this.#closed.signal.aborted) return;
    this.#lastError = error;
    this.#log.warn({ error }, 'could not record an Event');
  }
}

/** An Event that has happened once. Its name is the object's, with `suffix`. */
export function eventAbout(
  { apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject,
  { type, reason, message, component }: Required<EventReport>,
  suffix: string,
  atMs: number,
): Event {
  return {
    metadata: { namespace: namespace ?? 'default', name: `${name.slice(0, 230)}.${suffix}` },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    source: { component },
    reportingComponent: component,
    type,
    reason,
    message: truncate(message, LONGEST_MESSAGE),
    count: 1,
    firstTimestamp: timestamp(atMs),
    lastTimestamp: timestamp(atMs),
  };
}

/** Keeps the most recently used entries. It drops many at once, since finding the first is slow. */
function keepRecent<V>(entries: Map<string, V>, key: string, value: V): void {
  entries.delete(key);
  entries.set(key, value);
  if (entries.size <= MOST_REMEMBERED) return;
  for (const old of [...entries.keys()].slice(0, MOST_REMEMBERED / 4)) entries.delete(old);
}
