import type { Clock } from '../base/clock.js';
import { withDeadline } from '../base/deadline.js';
import { messageOf } from '../base/errors.js';
import type { Answer } from './protocol.js';

/** A browser has six connections to a host for all its tabs, so no request may hold one for long. */
const PATIENCE_MS = 400;
const DEADLINE_MS = 30_000;
const RETRY_MS = 5000;
const MOST_KEPT = 50;

interface Entry<T> {
  answer: Answer<T>;
  /** What the answer was made from. */
  version: string;
  madeAt: number;
  reading?: Promise<void> | undefined;
}

export interface Question<T> {
  readonly key: string;
  /** An answer to another version is read again at once. */
  readonly version: string;
  readonly maxAgeMs: number;
  readonly read: (signal: AbortSignal) => Promise<T | undefined>;
}

/** Answers that are slow or costly to get. All who ask share one read, which outlasts their requests. */
export class Answers<T> {
  readonly #clock: Clock;
  readonly #stop: AbortSignal;
  readonly #entries = new Map<string, Entry<T>>();

  constructor(clock: Clock, stop: AbortSignal) {
    this.#clock = clock;
    this.#stop = stop;
  }

  /** The last answer, however old. */
  peek(key: string): T | undefined {
    const answer = this.#entries.get(key)?.answer;
    return answer?.state === 'Found' ? answer.value : undefined;
  }

  /** If a read takes more than a moment, this gives the answer before it, or `Loading`. */
  async ask(question: Question<T>): Promise<Answer<T>> {
    const entry = this.#entryFor(question.key);
    const maxAgeMs = entry.answer.state === 'Failed' ? RETRY_MS : question.maxAgeMs;
    const isCurrent =
      entry.version === question.version && this.#clock.monotonic() - entry.madeAt < maxAgeMs;
    if (isCurrent || entry.reading) return entry.answer;
    const reading = this.#read(entry, question).finally(() => (entry.reading = undefined));
    entry.reading = reading;
    await new Promise<void>((resolve) => {
      const cancel = this.#clock.after(PATIENCE_MS, resolve);
      void reading.then(cancel).then(resolve);
    });
    return entry.answer;
  }

  async #read(entry: Entry<T>, { version, read }: Question<T>): Promise<void> {
    const limits = { clock: this.#clock, timeoutMs: DEADLINE_MS, signal: this.#stop };
    try {
      entry.answer = { state: 'Found', value: await withDeadline(limits, read) };
    } catch (error) {
      entry.answer = { state: 'Failed', why: messageOf(error) };
    }
    entry.version = version;
    entry.madeAt = this.#clock.monotonic();
  }

  /** Those that were asked for longest ago make room. */
  #entryFor(key: string): Entry<T> {
    const entry = this.#entries.get(key) ?? {
      answer: { state: 'Loading' },
      version: '',
      madeAt: -Infinity,
    };
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    for (const old of [...this.#entries.keys()].slice(0, -MOST_KEPT)) this.#entries.delete(old);
    return entry;
  }
}
