import { findCondition, type Condition } from './conditions.js';
import type { ReconcileRequest } from './controller.js';
import { addFinalizer, hasFinalizer, removeFinalizer } from './finalizers.js';
import { guardedWrite, type Written } from './guarded-write.js';
import type { Informer } from './informer.js';
import type { Outcome } from './queue.js';
import type { Runtime } from './runtime.js';
import { hasStatus, patchStatus, type ObjectWithStatus } from './status.js';

export interface ObjectWithConditions extends ObjectWithStatus {
  readonly status?: { readonly conditions?: readonly Condition[] | undefined } | undefined;
}

export interface PassOutcome extends Outcome {
  /** Nothing is left to clean up, so the finalizer is removed. */
  readonly isFinalized?: boolean;
}

export interface LifecycleOptions<T extends ObjectWithConditions> {
  readonly informer: Informer<T>;
  readonly finalizer: string | undefined;
  /** Whether the next pass may have side effects that need cleaning up. */
  readonly needsFinalizer: (object: T) => boolean;
  /** Called for an object that lives, and for one whose deletion waits for our finalizer. */
  readonly pass: (object: T, request: ReconcileRequest) => Promise<PassOutcome>;
  /** Drops what is kept in memory for an object that needs no more work. */
  readonly forget?: (key: string) => Promise<void> | void;
}

export interface StatusUpdate<T extends ObjectWithConditions> {
  /** The fields to set, given the newest status. It is asked again after a conflict. */
  readonly change: (status: T['status']) => Partial<NonNullable<T['status']>>;
  /** Such a condition is logged and gets a Warning Event, when it appears or its message changes. */
  readonly isWarning: (condition: Condition) => boolean;
}

/**
 * The order of work that every controller of objects shares. The finalizer is added before the first
 * side effect and removed after the last, and the status is written only when it changes.
 */
export class ObjectLifecycle<T extends ObjectWithConditions> {
  readonly #runtime: Runtime;
  readonly #options: LifecycleOptions<T>;
  /** UIDs by key. The cache holds a finalized object until the watch tells of its deletion. */
  readonly #finalized = new Map<string, string | undefined>();

  constructor(runtime: Runtime, options: LifecycleOptions<T>) {
    this.#runtime = runtime;
    this.#options = options;
  }

  async reconcile(request: ReconcileRequest): Promise<Outcome> {
    const { informer, finalizer, pass, forget } = this.#options;
    const { key, signal } = request;
    const cached = informer.get(key);
    const object = cached && (await this.#withFinalizer(cached, signal));
    const isDeleted = object?.metadata.deletionTimestamp !== undefined;
    if (!object || (isDeleted && !(finalizer && hasFinalizer(object, finalizer)))) {
      this.#finalized.delete(key);
      await forget?.(key);
      return {};
    }
    if (this.#finalized.get(key) === object.metadata.uid) return {};

    const { isFinalized, ...outcome } = await pass(object, request);
    if (isFinalized && finalizer) {
      await this.#write(object, signal, (latest) =>
        removeFinalizer(this.#runtime.client, informer.resource, latest, { finalizer, signal }),
      );
      if (isDeleted) this.#finalized.set(key, object.metadata.uid);
    }
    return outcome;
  }

  /** Does nothing if the object has gone meanwhile. */
  async writeStatus(
    object: T,
    { change, isWarning }: StatusUpdate<T>,
    request: ReconcileRequest,
  ): Promise<void> {
    const { client, events } = this.#runtime;
    const { log } = request;
    // A pass that has timed out must still be able to say so.
    const signal = request.signal.aborted ? undefined : request.signal;
    const written = await this.#write(object, signal, async (latest) => {
      const status = change(latest.status);
      const { resource } = this.#options.informer;
      const answer = await patchStatus(client, resource, latest, status, { signal });
      const fields = Object.entries(status).flatMap(([name, value]: [string, unknown]) =>
        hasStatus(answer, { [name]: value }) ? [] : [name],
      );
      if (fields.length > 0) {
        log.warn({ fields }, 'the status was not stored as it was sent; check the CRD');
      }
      return answer;
    });
    for (const condition of written?.after.status?.conditions?.filter(isWarning) ?? []) {
      const { type, reason = type, message = '' } = condition;
      const before = findCondition(written?.before.status?.conditions, type);
      if (before && isWarning(before) && before.message === condition.message) continue;
      log.warn({ condition: type }, message);
      events.record(object, { type: 'Warning', reason, message });
    }
  }

  async #withFinalizer(object: T, signal: AbortSignal): Promise<T | undefined> {
    const { informer, finalizer, needsFinalizer } = this.#options;
    // The API server refuses a new finalizer on an object that is being deleted.
    const isDue = (it: T): boolean => !it.metadata.deletionTimestamp && needsFinalizer(it);
    if (!finalizer || hasFinalizer(object, finalizer) || !isDue(object)) return object;
    const written = await this.#write(object, signal, async (latest) =>
      isDue(latest)
        ? addFinalizer(this.#runtime.client, informer.resource, latest, { finalizer, signal })
        : latest,
    );
    return written?.after;
  }

  #write(
    object: T,
    signal: AbortSignal | undefined,
    write: (latest: T) => Promise<T | undefined>,
  ): Promise<Written<T> | undefined> {
    const cache = this.#options.informer;
    return guardedWrite(this.#runtime.client, cache.resource, object, { write, cache, signal });
  }
}
