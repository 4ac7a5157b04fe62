import type { Clock } from '../base/clock.js';
import { hashOf } from '../base/json.js';
import { namespaceIndex } from '../kube/object.js';
import { resourceQuotas } from '../kube/resources.js';
import type { PersistentVolumeClaim, ResourceQuota, StorageClass } from '../kube/resources.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { trimQuota } from './quota.js';

/** A webhook's refusal can end with no change that we could see. */
const LIFETIME_MS = 3_600_000;
/** Admission has caches too, and may learn of a lifted refusal later than we do. */
const SECOND_TRY_MS = 5000;
/** Nobody is told of a webhook that keeps the old request, so it is asked about more often. */
const PROBES = { initialMs: SECOND_TRY_MS, maxMs: 300_000 };

interface Refusal {
  readonly circumstances: string;
  readonly lifetimeMs: number;
  readonly until: number;
}

/** Writes that were refused, so that they wait until their circumstances change. */
export class RefusalBackoff {
  readonly #clock: Clock;
  readonly #entries = new Map<string, Refusal>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** How long the write is still not worth a try; 0 if it is. */
  waitMs(key: string, circumstances: string): number {
    const entry = this.#entries.get(key);
    if (entry?.circumstances !== circumstances) return 0;
    return Math.max(0, entry.until - this.#clock.monotonic());
  }

  note(key: string, circumstances: string): void {
    const last = this.#entries.get(key);
    const lifetimeMs = last && last.circumstances !== circumstances ? SECOND_TRY_MS : LIFETIME_MS;
    this.#hold(key, circumstances, lifetimeMs);
  }

  /** For a write that was accepted and did not last. It is tried again ever more rarely. */
  noteOverruled(key: string, circumstances: string, { initialMs, maxMs } = PROBES): void {
    const lastMs = this.#entries.get(key)?.lifetimeMs ?? initialMs / 2;
    this.#hold(key, circumstances, Math.min(2 * lastMs, maxMs));
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }

  #hold(key: string, circumstances: string, lifetimeMs: number): void {
    const until = this.#clock.monotonic() + lifetimeMs;
    this.#entries.set(key, { circumstances, lifetimeMs, until });
  }
}

/** The shared cache of what ResourceQuotas say about storage. */
export function storageQuotas({ informers }: Runtime): Informer<ResourceQuota> {
  const quotas = informers.get(resourceQuotas, { trim: trimQuota });
  quotas.addIndex('namespace', namespaceIndex);
  return quotas;
}

/** All that we can see of what decides whether a request may be raised. */
export function circumstancesOf(
  { metadata }: PersistentVolumeClaim,
  target: string,
  storageClass: StorageClass | undefined,
  quotas: Informer<ResourceQuota>,
): string {
  const standing = quotas.byIndex('namespace', metadata.namespace ?? '');
  return hashOf([
    metadata.uid,
    target,
    storageClass?.metadata.resourceVersion,
    standing.map(({ status }) => JSON.stringify(status)).sort(),
  ]);
}
