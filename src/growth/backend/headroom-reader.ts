import type { Clock } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { onAbort } from '../../base/signals.js';
import { printable, truncate } from '../../base/text.js';
import type { Runtime } from '../../runtime/runtime.js';
import { PrometheusClient, type PrometheusOptions } from '../usage/prometheus-client.js';
import { parseHeadroomAnswer } from './headroom-answer.js';
import { OLDEST_ANSWER_MS, type HeadroomAnswer } from './headroom.js';

const LIMITS = {
  timeoutMs: 10_000,
  limitMiB: 4,
  hints: {
    400: 'check that the query is PromQL, and any tenant in --prometheus-headers-file',
    403: 'let the login in --prometheus-token-file or --prometheus-headers-file ask this query',
    422: 'Prometheus could not evaluate the query; try it there',
  },
};

/** Asks Prometheus the policies' headroom queries, each no more often than it must. */
export class HeadroomReader {
  readonly #clock: Clock;
  readonly #client: PrometheusClient | undefined;
  readonly #maxAgeMs: number;
  readonly #closing = new AbortController();
  readonly #pending = new Map<string, Promise<HeadroomAnswer>>();
  readonly #answers = new Map<string, { answer: HeadroomAnswer; cameAtMs: number }>();

  constructor(
    { clock }: Pick<Runtime, 'clock'>,
    prometheus: PrometheusOptions | undefined,
    { maxAgeMs }: { readonly maxAgeMs: number },
  ) {
    this.#clock = clock;
    this.#client = prometheus && new PrometheusClient(clock, prometheus);
    // However seldom usage is read, an answer must be renewed before it counts as old.
    this.#maxAgeMs = Math.min(maxAgeMs, OLDEST_ANSWER_MS / 2);
  }

  /** Never rejects. The signal ends this caller's wait, and not the query, which others may share. */
  async ask(query: string, signal: AbortSignal): Promise<HeadroomAnswer> {
    const known = this.#answers.get(query);
    if (known && this.#clock.monotonic() - known.cameAtMs < this.#maxAgeMs) return known.answer;
    const unanswered = (): HeadroomAnswer => ({ atMs: this.#clock.now(), problem: 'NotAsked' });
    if (signal.aborted || this.#closing.signal.aborted) return unanswered();
    const pending = this.#pending.get(query) ?? this.#start(query);
    return new Promise((resolve) => {
      const unlink = onAbort(signal, () => resolve(unanswered()));
      void pending.then(resolve).finally(unlink);
    });
  }

  /** The latest answer, however old. */
  last(query: string): HeadroomAnswer | undefined {
    if (!this.#client) return { atMs: this.#clock.now(), problem: 'NoUrl' };
    return this.#answers.get(query)?.answer;
  }

  close(): void {
    this.#closing.abort();
    this.#client?.close();
  }

  #start(query: string): Promise<HeadroomAnswer> {
    const pending = this.#query(query).then((answer) => {
      const cameAtMs = this.#clock.monotonic();
      this.#pending.delete(query);
      // Policies are edited, and nobody asks for their earlier queries again.
      for (const [other, known] of this.#answers) {
        if (cameAtMs - known.cameAtMs > 2 * OLDEST_ANSWER_MS) this.#answers.delete(other);
      }
      this.#answers.set(query, { answer, cameAtMs });
      return answer;
    });
    this.#pending.set(query, pending);
    return pending;
  }

  async #query(query: string): Promise<HeadroomAnswer> {
    const atMs = this.#clock.now();
    if (!this.#client) return { atMs, problem: 'NoUrl' };
    try {
      const text = await this.#client.query(query, { ...LIMITS, signal: this.#closing.signal });
      return parseHeadroomAnswer(text, atMs);
    } catch (error) {
      return { atMs, problem: 'Failed', error: truncate(printable(messageOf(error)).trim(), 300) };
    }
  }
}
