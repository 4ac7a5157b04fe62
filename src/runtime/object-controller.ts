import { messageOf } from '../base/errors.js';
import type { Runnable } from '../base/runnable.js';
import { onAbort } from '../base/signals.js';
import { isConflict } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { findCondition, setConditions, type Condition } from './conditions.js';
import { Controller, type ControllerOptions, type ReconcileRequest } from './controller.js';
import { ObjectLifecycle, type ObjectWithConditions, type PassOutcome } from './lifecycle.js';
import type { Informer } from './informer.js';
import { OwnedObjects, type ApplyOwnedOptions } from './owned-objects.js';
import type { AddOptions, Outcome } from './queue.js';
import type { Runtime } from './runtime.js';
import { differsOnlyInStatus, wakeOn, type Source } from './source.js';
import { TerminalError } from './terminal-error.js';

const READY = 'Ready';
const RECONCILED: Condition = { type: READY, status: 'True', reason: 'Reconciled' };
const FINALIZING: Condition = { type: READY, status: 'False', reason: 'Finalizing' };

export interface ObjectContext extends ReconcileRequest {
  /**
   * Applies an object of a kind in `owns`, with an owner reference and, by default, in the owner's
   * namespace. It writes only if the object differs, and fails if someone else's has the name.
   * Gives the object as it is now.
   */
  readonly applyOwned: <C extends KubeObject>(
    resource: Resource<C>,
    desired: NoInfer<C>,
    options?: ApplyOwnedOptions,
  ) => Promise<C>;
  /** The cached objects of a kind in `owns` that this object controls. */
  readonly listOwned: <C extends KubeObject>(resource: Resource<C>) => C[];
}

export interface ObjectResult<T extends ObjectWithConditions> {
  /** Fields of the status to set. `undefined` removes one, and the others stay. */
  readonly status?: Omit<Partial<NonNullable<T['status']>>, 'conditions'> | undefined;
  /** Each gets its `observedGeneration` and `lastTransitionTime`. `Ready` is true unless it is here. */
  readonly conditions?: readonly Condition[] | undefined;
  /** Run again after this long. From `finalize`, it also says that the finalizer must stay. */
  readonly requeueAfterMs?: number | undefined;
}

export type ObjectHandler<T extends ObjectWithConditions> = (
  object: T,
  context: ObjectContext,
) => Promise<ObjectResult<T> | undefined> | Promise<void>;

export interface ObjectControllerOptions<T extends ObjectWithConditions> extends Pick<
  ControllerOptions,
  'workers' | 'timeoutMs' | 'resyncMs' | 'backoff'
> {
  /** The kind to reconcile. It needs the status subresource, with `conditions`. */
  readonly for: Resource<T>;
  /** The kinds that `applyOwned` writes. A change to such an object wakes its owner. */
  readonly owns?: readonly Resource[] | undefined;
  /** Called for an object that is not being deleted. A throw shows in `Ready`, and is retried. */
  readonly reconcile: ObjectHandler<NoInfer<T>>;
  /** Such as `example.com/cleanup`. It is stored on the objects, so never change it. */
  readonly finalizer?: string | undefined;
  /** Cleans up when an object is deleted. It needs `finalizer`, and may be called more than once. */
  readonly finalize?: ObjectHandler<NoInfer<T>> | undefined;
  /** For logs and metrics. Default: the kind's plural. */
  readonly name?: string | undefined;
  /** Default: all namespaces. */
  readonly namespace?: string | undefined;
  /** Whatever else should wake an object, such as a ConfigMap that it names. */
  readonly sources?: readonly Source[] | undefined;
}

/**
 * Reconciles the objects of one kind, and sees to their finalizer, the owner references of what they
 * own, and their conditions. It writes nothing while all is as it should be. It runs once.
 *
 * @example
 * ```ts
 * import { configMaps, ObjectController, type Runtime } from 'stowage';
 * import { conditionList, defineCustomKind, z } from 'stowage/kinds';
 *
 * const notes = defineCustomKind({
 *   group: 'example.com',
 *   version: 'v1',
 *   kind: 'Note',
 *   plural: 'notes',
 *   namespaced: true,
 *   spec: z.strictObject({ text: z.string() }),
 *   status: z.object({ conditions: conditionList.optional() }),
 * });
 *
 * const noteController = (runtime: Runtime) =>
 *   new ObjectController(runtime, {
 *     for: notes,
 *     owns: [configMaps],
 *     async reconcile({ metadata: { name }, spec }, { applyOwned }) {
 *       await applyOwned(configMaps, { metadata: { name }, data: { text: spec.text } });
 *     },
 *   });
 * ```
 */
export class ObjectController<T extends ObjectWithConditions> implements Runnable {
  readonly #runtime: Runtime;
  readonly #options: ObjectControllerOptions<T>;
  readonly #informer: Informer<T>;
  readonly #owned: OwnedObjects;
  readonly #lifecycle: ObjectLifecycle<T>;
  readonly #controller: Controller;

  constructor(runtime: Runtime, options: ObjectControllerOptions<T>) {
    const { for: resource, owns = [], namespace, finalizer, finalize, sources = [] } = options;
    const { name = resource.plural } = options;
    if (finalize && !finalizer) {
      throw new TypeError(`the controller "${name}" has finalize, so it needs a finalizer's name`);
    }
    const informer = runtime.informers.get(resource, { namespace });
    this.#runtime = runtime;
    this.#options = options;
    this.#informer = informer;
    this.#owned = new OwnedObjects(runtime, { owner: resource, owns, namespace });
    this.#lifecycle = new ObjectLifecycle(runtime, {
      informer,
      finalizer,
      needsFinalizer: () => finalize !== undefined,
      pass: (object, request) => this.#pass(object, request),
    });
    // Were its own status to wake an object, a status that holds a time would never rest.
    const hasReady = (it: T): boolean => findCondition(it.status?.conditions, READY) !== undefined;
    const when = (object: T, previous: T): boolean =>
      !differsOnlyInStatus(object, previous) || (hasReady(previous) && !hasReady(object));
    this.#controller = new Controller(runtime, {
      ...options,
      name,
      sources: [wakeOn(informer, { when }), ...this.#owned.sources(), ...sources],
      reconcile: (request) => this.#reconcile(request),
    });
  }

  /** Asks for a run of the object with this key. */
  enqueue(key: string, options?: AddOptions): void {
    this.#controller.enqueue(key, options);
  }

  /** After `signal` aborts it takes no new object, and settles when the runs in progress have. */
  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }

  /** Shows every failure in `Ready`, also one to write the finalizer. */
  async #reconcile(request: ReconcileRequest): Promise<Outcome> {
    const { key, signal, log, keepsConflicting } = request;
    const object = this.#informer.get(key);
    if (!object) return this.#lifecycle.reconcile(request);
    // The first error is the one to log and to retry.
    const tryToReport = (error: unknown): Promise<void> =>
      this.#reportFailure(object, error, request).catch((failure: unknown) =>
        log.debug({ error: messageOf(failure) }, 'could not report the failure'),
      );
    // A run that ignores its timeout may never throw, and would leave an earlier `Ready` standing.
    const unlink = onAbort(signal, () => void tryToReport(signal.reason));
    try {
      return await this.#lifecycle.reconcile(request).finally(unlink);
    } catch (error) {
      if (error instanceof TerminalError) {
        await this.#reportFailure(object, error, request);
        return {};
      }
      if (!isConflict(error) || keepsConflicting) await tryToReport(error);
      throw error;
    }
  }

  async #pass(object: T, request: ReconcileRequest): Promise<PassOutcome> {
    const { key, signal, log } = request;
    const isDeleted = object.metadata.deletionTimestamp !== undefined;
    const handler = isDeleted ? this.#options.finalize : this.#options.reconcile;
    const result = await handler?.(object, {
      key,
      signal,
      log,
      applyOwned: (resource, desired, options) =>
        this.#owned.apply(object, resource, desired, { ...options, signal }),
      listOwned: (resource) => this.#owned.list(object, resource),
    });
    const { status, conditions = [], requeueAfterMs } = result ?? {};
    if (isDeleted && requeueAfterMs === undefined) return { isFinalized: true };

    const usual = findCondition(conditions, READY) ? [] : [isDeleted ? FINALIZING : RECONCILED];
    const change = this.#statusWith(object, [...usual, ...conditions], status);
    await this.#lifecycle.writeStatus(object, { change, isWarning: () => false }, request);
    return { requeueAfterMs };
  }

  #reportFailure(object: T, error: unknown, request: ReconcileRequest): Promise<void> {
    const reason = error instanceof TerminalError ? error.reason : 'ReconcileFailed';
    const failed = { type: READY, status: 'False', reason, message: messageOf(error) } as const;
    const isWarning = (it: Condition): boolean => it.type === READY && it.reason === reason;
    const change = this.#statusWith(object, [failed]);
    return this.#lifecycle.writeStatus(object, { change, isWarning }, request);
  }

  /** The generation is that of the object which the pass saw, even if it has been edited since. */
  #statusWith(
    { metadata: { generation: observedGeneration } }: T,
    conditions: readonly Condition[],
    fields?: object,
  ): (before: T['status']) => Partial<NonNullable<T['status']>> {
    // The standard schema of a condition requires a reason and a message.
    const updates = conditions.map(({ type, status, reason = type, message = '' }) => ({
      type,
      status,
      reason,
      message,
      observedGeneration,
    }));
    return (before) => {
      const merged = setConditions(before?.conditions, updates, this.#runtime.clock.now());
      return { ...fields, conditions: merged };
    };
  }
}
