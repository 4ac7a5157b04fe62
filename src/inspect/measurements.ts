import { messageOf } from '../base/errors.js';
import { runSupported } from '../base/runnable.js';
import { Trend } from '../growth/usage/trend.js';
import type { Usage, UsageSource } from '../growth/usage/usage.js';
import type { Client } from '../kube/client.js';
import { keyOf } from '../kube/object.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { NO_REPORT, trimReport } from '../reports/read.js';
import { usageReports } from '../reports/resources.js';
import { Collection, type Gap } from './collection.js';
import { reportedUsageOf, type ReportedUsage } from './reported-usage.js';

const TREND_WINDOW_MS = 3_600_000;

/** Whether the agents' reports stand in for the source: always, or while any has figures. */
export type ReportUse = 'always' | 'ifAlive' | 'never';

interface Measured {
  readonly usage: Usage;
  readonly trend: Trend;
}

/** The usage of claims, as this process has measured it. */
export class Measurements {
  readonly #client: Client;
  readonly #source: UsageSource;
  readonly #reportUse: ReportUse;
  /** By the claim's key or, from reports, by the volume's name. Only the former has a slash. */
  #latest = new Map<string, Measured>();
  #unmeasured: ReportedUsage['unmeasured'] = new Map();
  /** Otherwise a view that follows the cluster would at first take every volume for unmeasurable. */
  #gaps: Gap[] = [{ what: 'usage', why: 'the first measurement has not ended' }];

  constructor(client: Client, source: UsageSource, reportUse: ReportUse = 'never') {
    this.#client = client;
    this.#source = source;
    this.#reportUse = reportUse;
  }

  get gaps(): readonly Gap[] {
    return this.#gaps;
  }

  usageOf(claim: PersistentVolumeClaim): Usage | undefined {
    return this.#of(claim)?.usage;
  }

  /** Known after a few passes. */
  bytesPerSecondOf(claim: PersistentVolumeClaim): number | undefined {
    return this.#of(claim)?.trend.bytesPerSecond();
  }

  /** What an agent says of a volume that it cannot measure. */
  whyUnmeasured({ spec }: PersistentVolumeClaim): string | undefined {
    return this.#unmeasured.get(spec?.volumeName ?? '');
  }

  /** Keeps the source's caches while `work` runs passes. */
  async whileOpen(
    work: (signal: AbortSignal) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    const informers = this.#reportUse === 'always' ? [] : (this.#source.informers ?? []);
    await runSupported(informers, work, signal).finally(() => this.#source.close?.());
  }

  /** One pass. What fails becomes a gap. */
  async measure(signal: AbortSignal): Promise<void> {
    const latest = new Map<string, Measured>();
    const failures: [part: string, why: string][] = [];
    const report = (key: string, usage: Usage): void => {
      const trend = this.#latest.get(key)?.trend ?? new Trend(TREND_WINDOW_MS);
      trend.add(usage);
      latest.set(key, { usage, trend });
    };
    const reported = await this.#readReports(signal);
    if (reported) {
      for (const [volumeName, usage] of reported.usages) report(volumeName, usage);
      failures.push(...reported.failures);
    } else {
      try {
        await Promise.all((this.#source.informers ?? []).map((it) => it.whenSynced(signal)));
        const fail = (part: string, error: Error): void =>
          void failures.push([part, error.message]);
        await this.#source.collect({ isMine: () => true, report, fail, signal });
      } catch (error) {
        if (failures.length === 0) failures.push([this.#source.name, messageOf(error)]);
      }
    }
    this.#latest = latest;
    this.#unmeasured = reported?.unmeasured ?? new Map();
    const [first, ...others] = failures;
    const more = others.length > 0 ? ` and ${others.length} more` : '';
    this.#gaps = first ? [{ what: `usage from ${first[0]}${more}`, why: first[1] }] : [];
  }

  #of(claim: PersistentVolumeClaim): Measured | undefined {
    const volumeName = claim.status?.phase === 'Bound' ? claim.spec?.volumeName : undefined;
    return this.#latest.get(keyOf(claim)) ?? this.#latest.get(volumeName ?? '');
  }

  /** `undefined` if the source is to be asked. */
  async #readReports(signal: AbortSignal): Promise<ReportedUsage | undefined> {
    if (this.#reportUse === 'never') return undefined;
    const reports = new Collection(this.#client, usageReports, { trim: trimReport });
    await reports.follow({ isLive: false, onChange: () => undefined, signal });
    const reported = reportedUsageOf(reports.list(), this.#client.clock.now());
    if (this.#reportUse === 'ifAlive') return reported.isAlive ? reported : undefined;
    if (reports.list().length > 0) return reported;
    return { ...reported, failures: [['any node', reports.gap?.why ?? NO_REPORT]] };
  }
}
