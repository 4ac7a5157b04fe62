import type { Clock } from '../../base/clock.js';
import type { Runtime } from '../../runtime/runtime.js';
import { NoUsageError } from '../health/no-usage-error.js';
import type { UsageRequest, UsageSource } from './usage.js';
import { GAUGE_PREFIX, type UsageByClaim } from './figures.js';
import { PrometheusClient, type PrometheusOptions } from './prometheus-client.js';
import { parseQueryAnswer, usageQuery } from './prometheus-query.js';

const LIMIT_MIB = 128;
const HINTS = {
  400: 'check --prometheus-selector, and any tenant in --prometheus-headers-file',
  403: 'let the login in --prometheus-token-file or --prometheus-headers-file query all namespaces',
};

export interface PrometheusUsageSourceOptions extends PrometheusOptions {
  /** PromQL label matchers that pick this cluster's series, such as `cluster="prod"`. */
  readonly selector?: string | undefined;
  /** How long a query may take. Default: 30 s. */
  readonly timeoutMs?: number | undefined;
}

/** Reads kubelet's volume gauges from Prometheus, with one query for each pass. */
export class PrometheusUsageSource implements UsageSource {
  readonly name = 'prometheus';
  readonly #clock: Clock;
  readonly #query: string;
  readonly #hasSelector: boolean;
  readonly #timeoutMs: number;
  readonly #client: PrometheusClient;
  /** Passes that overlap share a query, so that a slow server is not asked all the more. */
  #pending: Promise<UsageByClaim> | undefined;

  constructor({ clock }: Pick<Runtime, 'clock'>, options: PrometheusUsageSourceOptions) {
    const { selector, timeoutMs = 30_000 } = options;
    this.#query = usageQuery(selector);
    this.#hasSelector = selector !== undefined;
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
    this.#client = new PrometheusClient(clock, options);
  }

  async collect({ isMine, report, signal }: UsageRequest): Promise<void> {
    this.#pending ??= this.#ask(signal).finally(() => (this.#pending = undefined));
    const usages = await this.#pending;
    if (usages.size === 0) {
      const cure = this.#hasSelector
        ? 'check --prometheus-selector'
        : 'have it scrape the kubelets';
      throw new NoUsageError(
        'NoSeries',
        `Prometheus has no ${GAUGE_PREFIX}* series; if claims are mounted, ${cure}`,
      );
    }
    for (const [key, usage] of usages) if (isMine(key)) report(key, usage);
  }

  close(): void {
    this.#client.close();
  }

  async #ask(signal: AbortSignal): Promise<UsageByClaim> {
    const options = { timeoutMs: this.#timeoutMs, limitMiB: LIMIT_MIB, hints: HINTS, signal };
    return parseQueryAnswer(await this.#client.query(this.#query, options), this.#clock.now());
  }
}
