import { messageOf } from '../base/errors.js';
import { runSupported } from '../base/runnable.js';
import { Trend } from '../growth/usage/trend.js';
import type { Usage, UsageSource } from '../growth/usage/usage.js';
import type { Gap } from './collection.js';

const TREND_WINDOW_MS = 3_600_000;

/** The usage of claims, as this process has measured it. */
export class Measurements {
  readonly #source: UsageSource;
  #latest = new Map<string, { readonly usage: Usage; readonly trend: Trend }>();
  #gaps: Gap[] = [];

  constructor(source: UsageSource) {
    this.#source = source;
  }

  get gaps(): readonly Gap[] {
    return this.#gaps;
  }

  usageOf(claimKey: string): Usage | undefined {
    return this.#latest.get(claimKey)?.usage;
  }

  /** Known after a few passes. */
  bytesPerSecondOf(claimKey: string): number | undefined {
    return this.#latest.get(claimKey)?.trend.bytesPerSecond();
  }

  /** Keeps the source's caches while `work` runs passes. */
  async whileOpen(
    work: (signal: AbortSignal) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    await runSupported(this.#source.informers ?? [], work, signal).finally(() =>
      this.#source.close?.(),
    );
  }

  /** One pass. What fails becomes a gap. */
  async measure(signal: AbortSignal): Promise<void> {
    const latest = new Map<string, { readonly usage: Usage; readonly trend: Trend }>();
    const failures: [part: string, why: string][] = [];
    const report = (key: string, usage: Usage): void => {
      const trend = this.#latest.get(key)?.trend ?? new Trend(TREND_WINDOW_MS);
      trend.add(usage);
      latest.set(key, { usage, trend });
    };
    try {
      await Promise.all(
        (this.#source.informers ?? []).map((informer) => informer.whenSynced(signal)),
      );
      const fail = (part: string, error: Error): void => void failures.push([part, error.message]);
      await this.#source.collect({ isMine: () => true, report, fail, signal });
    } catch (error) {
      if (failures.length === 0) failures.push([this.#source.name, messageOf(error)]);
    }
    this.#latest = latest;
    const [first, ...others] = failures;
    const more = others.length > 0 ? ` and ${others.length} more` : '';
    this.#gaps = first ? [{ what: `usage from ${first[0]}${more}`, why: first[1] }] : [];
  }
}
