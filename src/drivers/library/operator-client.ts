import { UserError } from '../../base/errors.js';
import type { CallOptions, Client } from '../../kube/client.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { addFinalizer, removeFinalizer } from '../../runtime/finalizers.js';
import { guardedWrite } from '../../runtime/guarded-write.js';
import type { Informer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import { explainNotFound, patchStatus } from '../../runtime/status.js';
import type { OperatorObject } from './operator-types.js';

export interface OperatorClientOptions<T extends OperatorObject> extends ObjectRef {
  readonly resource: Resource<T>;
}

export interface OperatorState<T extends OperatorObject> {
  readonly spec: T['spec'];
  readonly status: T['status'];
  /** Pass it to `updateSpec` or `updateStatus`. */
  readonly resourceVersion: string;
}

/**
 * One instance of any kind that has an operator's spec and status. Reads come from its informer,
 * which the controllers run, and are never older than a write made here.
 *
 * @example
 * ```ts
 * import type { Resource, Runtime } from 'stowage';
 * import { OperatorClient, type OperatorObject } from 'stowage/drivers';
 *
 * async function reportReady(runtime: Runtime, resource: Resource<OperatorObject>, pods: number) {
 *   const operator = new OperatorClient(runtime, { resource, name: 'cluster' });
 *   await operator.changeStatus(({ status }) => ({ ...status, readyReplicas: pods }));
 * }
 * ```
 */
export class OperatorClient<T extends OperatorObject = OperatorObject> {
  readonly resource: Resource<T>;
  readonly ref: ObjectRef;
  /** Holds every instance of the kind in the namespace. */
  readonly informer: Informer<T>;
  readonly #client: Client;

  constructor(
    { client, informers }: Runtime,
    { resource, name, namespace }: OperatorClientOptions<T>,
  ) {
    if (resource.namespaced && !namespace) {
      throw new UserError(`${resource.kind} "${name}" needs a namespace`);
    }
    this.resource = resource;
    this.ref = resource.namespaced ? { name, namespace } : { name };
    this.informer = informers.get(resource, { namespace: this.ref.namespace });
    this.#client = client;
  }

  /** `undefined` if it does not exist. */
  getInstance(): T | undefined {
    if (!this.informer.synced) {
      throw new Error(
        `the ${this.resource.kind} cache is not in; run the informer and await whenSynced`,
      );
    }
    return this.informer.get(this.ref);
  }

  getState(): OperatorState<T> | undefined {
    const instance = this.getInstance();
    if (!instance) return undefined;
    const { spec, status, metadata } = instance;
    return { spec, status, resourceVersion: metadata.resourceVersion ?? '' };
  }

  /** Replaces the spec. It fails with a conflict unless the instance still has this version. */
  updateSpec(
    resourceVersion: string,
    spec: NonNullable<T['spec']>,
    call?: CallOptions,
  ): Promise<T> {
    return this.#replace('spec', resourceVersion, spec, call);
  }

  /** Replaces the status. It fails with a conflict unless the instance still has this version. */
  updateStatus(
    resourceVersion: string,
    status: NonNullable<T['status']>,
    call?: CallOptions,
  ): Promise<T> {
    return this.#replace('status', resourceVersion, status, call);
  }

  /**
   * Writes the status that `change` makes from the newest instance, unless it is the same. After a
   * conflict it reads the instance and asks again. Gives `undefined` if the instance is gone.
   */
  changeStatus(
    change: (instance: T) => NonNullable<T['status']>,
    call?: CallOptions,
  ): Promise<T | undefined> {
    return this.#write(call, (instance) => {
      // A patch keeps the fields that it does not name.
      const unset = Object.keys(instance.status ?? {}).map((field) => [field, undefined] as const);
      const status = { ...Object.fromEntries(unset), ...change(instance) };
      return patchStatus(this.#client, this.resource, instance, status, call);
    });
  }

  addFinalizer(finalizer: string, call?: CallOptions): Promise<T | undefined> {
    const options = { ...call, finalizer };
    return this.#write(call, (it) => addFinalizer(this.#client, this.resource, it, options));
  }

  removeFinalizer(finalizer: string, call?: CallOptions): Promise<T | undefined> {
    const options = { ...call, finalizer };
    return this.#write(call, (it) => removeFinalizer(this.#client, this.resource, it, options));
  }

  async #replace(
    part: 'spec' | 'status',
    resourceVersion: string,
    value: unknown,
    call: CallOptions | undefined,
  ): Promise<T> {
    // An empty version would switch the guard off.
    if (!resourceVersion) throw new Error(`updating ${keyOf(this.ref)} needs its resourceVersion`);
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
      { op: 'add', path: `/${part}`, value },
    ];
    const subresource = part === 'status' ? part : undefined;
    const options = { ...call, type: 'json', subresource } as const;
    try {
      return this.informer.remember(
        await this.#client.patch(this.resource, this.ref, patch, options),
      );
    } catch (error) {
      const known = this.informer.get(this.ref);
      if (!subresource || !known) throw error;
      throw await explainNotFound(this.#client, this.resource, known, error, call?.signal);
    }
  }

  async #write(
    call: CallOptions | undefined,
    write: (instance: T) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const instance = this.getInstance();
    if (!instance) return undefined;
    const options = { ...call, write, cache: this.informer };
    return (await guardedWrite(this.#client, this.resource, instance, options))?.after;
  }
}
