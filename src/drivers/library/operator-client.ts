import { UserError } from '../../base/errors.js';
import { jsonEqual } from '../../base/json.js';
import { KeyedMutex } from '../../base/keyed-mutex.js';
import { isConflict, isNotFound } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { addFinalizer, removeFinalizer } from '../../runtime/finalizers.js';
import type { Informer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { OperatorObject } from './operator-types.js';

const MOST_TRIES = 5;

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
 */
export class OperatorClient<T extends OperatorObject = OperatorObject> {
  readonly resource: Resource<T>;
  readonly ref: ObjectRef;
  /** Holds every instance of the kind in the namespace. */
  readonly informer: Informer<T>;
  readonly #client: Client;
  readonly #mutex = new KeyedMutex();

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
    return this.#amend(call, async (instance) => {
      const status = change(instance);
      if (jsonEqual(status, instance.status ?? {})) return instance;
      return this.updateStatus(instance.metadata.resourceVersion ?? '', status, call);
    });
  }

  addFinalizer(finalizer: string, call?: CallOptions): Promise<T | undefined> {
    const options = { ...call, finalizer };
    return this.#amend(call, (it) => addFinalizer(this.#client, this.resource, it, options));
  }

  removeFinalizer(finalizer: string, call?: CallOptions): Promise<T | undefined> {
    const options = { ...call, finalizer };
    return this.#amend(call, (it) => removeFinalizer(this.#client, this.resource, it, options));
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
    } catch (cause) {
      if (!subresource || !isNotFound(cause)) throw cause;
      // The server words a missing subresource as it does a missing instance.
      if (!(await this.#client.find(this.resource, this.ref, call))) throw cause;
      const problem = `${this.resource.kind} has no status subresource; add it to the CRD`;
      throw new UserError(problem, { cause });
    }
  }

  /** Writes take turns, so controllers that share this client do not conflict with each other. */
  async #amend(
    call: CallOptions | undefined,
    write: (instance: T) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const uid = this.getInstance()?.metadata.uid;
    const attempt = async (): Promise<T | undefined> => {
      let instance = this.getInstance();
      // What was meant for one instance must not land on its successor.
      for (let tries = 1; instance && instance.metadata.uid === uid; tries++) {
        try {
          const written = await write(instance);
          return written && this.informer.remember(written);
        } catch (error) {
          const mayBeStale = isConflict(error) || isNotFound(error);
          if (!mayBeStale || tries === MOST_TRIES) throw error;
        }
        instance = await this.#client.find(this.resource, this.ref, call);
        if (instance) this.informer.remember(instance);
      }
      return undefined;
    };
    return this.#mutex.run(keyOf(this.ref), attempt);
  }
}
