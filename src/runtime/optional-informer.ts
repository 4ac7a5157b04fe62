import { backoffDelay } from '../base/backoff.js';
import { sleep } from '../base/clock.js';
import { messageOf, UserError } from '../base/errors.js';
import { runSupported } from '../base/runnable.js';
import { linkSignals } from '../base/signals.js';
import { isForbidden, isNotFound } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { defineResource, resourceName, type Resource } from '../kube/resource.js';
import type { CustomResourceDefinition } from '../kube/resources.js';
import type { Change } from './cache.js';
import { crdInformer, servedVersions } from './crd-watch.js';
import { refusalOf, type AnyInformer, type Failure, type Informer } from './informer.js';
import type { SharedInformerOptions } from './informers.js';
import type { Runtime } from './runtime.js';
import { SharedRun } from './shared-run.js';
import { Waiters } from './waiters.js';

const RETRIES = { initialMs: 100, maxMs: 30_000 };

/** The cluster lacks the kind, or RBAC does not let us list and watch it. */
export type Unavailable = 'absent' | 'forbidden';

export interface OptionalInformerOptions<T> extends SharedInformerOptions<T> {
  /** Versions with the same fields, the preferred one first. Default: that of the resource. */
  readonly versions?: readonly string[];
  /** Learns at once that the kind has come or gone. It needs the right to watch CRDs. */
  readonly watchesCrd?: boolean;
  /** By default a missing right is an error, as it is for any informer. */
  readonly toleratesForbidden?: boolean;
  /** How often to ask again, since no watch tells of a new right or of an upgrade. */
  readonly recheckMs: number;
}

/**
 * The cache of a kind that may come and go. While the kind is unavailable, the cache counts as
 * synced and says why, and the process stays healthy.
 */
export class OptionalInformer<T extends KubeObject> implements AnyInformer {
  readonly resource: Resource<T>;
  readonly #runtime: Runtime;
  readonly #options: OptionalInformerOptions<T>;
  /** One for each version. At most one of them is in use. */
  readonly #candidates: readonly Informer<T>[];
  readonly #crd: Informer<CustomResourceDefinition> | undefined;
  readonly #onToggle = new Set<() => void>();
  readonly #waiters = new Waiters();
  readonly #shared = new SharedRun(
    (signal) => Promise.all([this.#crd?.run(signal), this.#follow(signal)]),
    () => {
      this.#current = undefined;
      this.#synced = false;
    },
  );
  #current: Informer<T> | undefined;
  #unavailable: Unavailable | undefined;
  #synced = false;
  #probedAt = -Infinity;

  constructor(runtime: Runtime, resource: Resource<T>, options: OptionalInformerOptions<T>) {
    const { versions = [resource.version], namespace, labelSelector, fieldSelector } = options;
    const selection = { namespace, labelSelector, fieldSelector, trim: options.trim };
    this.resource = resource;
    this.#runtime = runtime;
    this.#options = options;
    this.#candidates = versions.map((version) =>
      runtime.informers.getOptional(defineResource<T>({ ...resource, version }), selection),
    );
    this.#crd = options.watchesCrd ? crdInformer(runtime.informers, resource) : undefined;
  }

  /** The cache, while the kind is available. */
  get current(): Informer<T> | undefined {
    return this.#current;
  }

  get unavailable(): Unavailable | undefined {
    return this.#unavailable;
  }

  get size(): number {
    return this.#current?.size ?? 0;
  }

  get synced(): boolean {
    return this.#synced;
  }

  get failure(): Failure | undefined {
    return this.#crd?.failure ?? this.#current?.failure;
  }

  subscribe(listener: (change: Change<T>) => void): () => void {
    const subscriptions = this.#candidates.map((informer) => informer.subscribe(listener));
    return () => subscriptions.forEach((unsubscribe) => unsubscribe());
  }

  /** Calls `listener` whenever `unavailable` changes, until the returned function is called. */
  onToggle(listener: () => void): () => void {
    this.#onToggle.add(listener);
    return () => void this.#onToggle.delete(listener);
  }

  whenSynced(signal: AbortSignal): Promise<void> {
    return this.#synced ? Promise.resolve() : this.#waiters.wait(signal);
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#shared.run(signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    let failures = 0;
    const stopped = (): boolean => signal.aborted;
    // A caller that runs the cache for one pass at a time must not ask again at each.
    const { clock } = this.#runtime;
    const untilProbeMs = this.#probedAt + this.#options.recheckMs - clock.monotonic();
    if (this.#unavailable && untilProbeMs > 0) {
      this.#become(this.#unavailable, signal);
      await sleep(clock, untilProbeMs, signal);
    }
    while (!stopped()) {
      try {
        await this.#crd?.whenSynced(signal);
        const found = this.#crd ? (this.#definedByCrd() ?? 'absent') : await this.#probe(signal);
        if (typeof found === 'string') this.#become(found, signal);
        else await runSupported([found], () => this.#use(found, signal), signal);
        failures = 0;
        await this.#untilRecheck(undefined, signal);
      } catch (error) {
        if (stopped()) return;
        this.#report(error);
        await sleep(this.#runtime.clock, backoffDelay(RETRIES, ++failures), signal);
      }
    }
  }

  /** Asks with plain lists, since a watch that is refused counts as a failure in the metrics. */
  async #probe(signal: AbortSignal): Promise<Informer<T> | Unavailable> {
    const list = { namespace: this.#options.namespace, pageSize: 1, signal };
    this.#probedAt = this.#runtime.clock.monotonic();
    for (const informer of this.#candidates) {
      try {
        await this.#runtime.client.pages(informer.resource, list).next();
        return informer;
      } catch (error) {
        const reason = await this.#reasonFor(error, informer.resource, signal);
        if (!reason) throw refusalOf(informer.resource, error) ?? error;
        if (reason === 'forbidden') return reason;
      }
    }
    return 'absent';
  }

  /**
   * Offers a running informer for as long as the server serves it. It is withdrawn before it stops,
   * so that nobody takes its emptied cache for the loss of its objects.
   */
  async #use(informer: Informer<T>, signal: AbortSignal): Promise<void> {
    let reason: Unavailable | undefined;
    try {
      await informer.whenSynced(signal);
      this.#become(informer, signal);
    } catch (error) {
      reason = await this.#reasonFor(informer.failure?.error, informer.resource, signal);
      if (!reason) throw error;
    }
    while (!reason && !signal.aborted) {
      await this.#untilRecheck(informer, signal);
      if (this.#crd && this.#definedByCrd() !== informer) reason = 'absent';
      else reason = await this.#reasonFor(informer.failure?.error, informer.resource, signal);
    }
    if (reason) this.#become(reason, signal);
  }

  /** What an error says about the kind. `undefined` if it is a failure like any other. */
  async #reasonFor(
    error: unknown,
    resource: Resource,
    signal: AbortSignal,
  ): Promise<Unavailable | undefined> {
    if (!isForbidden(error) && !isNotFound(error)) return undefined;
    // A missing right hides a missing kind, but every account may ask which kinds there are.
    const isServed =
      this.#crd !== undefined ||
      (await this.#runtime.client.serves(resource, { signal }).catch(() => true));
    if (!isServed) return 'absent';
    return this.#options.toleratesForbidden ? 'forbidden' : undefined;
  }

  #definedByCrd(): Informer<T> | undefined {
    const served = this.#crd?.list().flatMap(servedVersions);
    return this.#candidates.find(({ resource }) => served?.includes(resource.version));
  }

  /** Ends early if the CRD calls for another informer than the one in use. */
  async #untilRecheck(inUse: Informer<T> | undefined, signal: AbortSignal): Promise<void> {
    const waiting = linkSignals(signal);
    const check = (): void => {
      if (this.#crd && this.#definedByCrd() !== inUse) waiting.abort();
    };
    const unsubscribe = this.#crd?.subscribe(check);
    check();
    await sleep(this.#runtime.clock, this.#options.recheckMs, waiting.signal);
    unsubscribe?.();
    waiting.release();
  }

  #become(state: Informer<T> | Unavailable, signal: AbortSignal): void {
    if (signal.aborted) return;
    const before = this.#unavailable;
    this.#current = typeof state === 'string' ? undefined : state;
    this.#unavailable = typeof state === 'string' ? state : undefined;
    this.#synced = true;
    this.#waiters.settle();
    if (this.#unavailable !== before) this.#onToggle.forEach((listener) => listener());
  }

  #report(error: unknown): void {
    const cause = error instanceof UserError ? error.cause : undefined;
    // A kind is served a moment after its CRD says so.
    if (isNotFound(cause)) return;
    if (refusalOf(this.resource, cause) && this.#waiters.size > 0) {
      this.#waiters.settle(error as UserError);
      return;
    }
    const fields = { resource: resourceName(this.resource), error: messageOf(error) };
    this.#runtime.log.warn(fields, 'cannot watch this kind; trying again');
  }
}
