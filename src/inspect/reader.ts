import { messageOf } from '../base/errors.js';
import { isNotFound } from '../kube/api-error.js';
import type { Client, ListOptions } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import type { Gap } from './collection.js';

/** The extra reads of one explanation. What fails becomes a gap. */
export class GapReader {
  readonly gaps: Gap[] = [];
  readonly #client: Client;
  readonly #signal: AbortSignal;

  constructor(client: Client, signal: AbortSignal) {
    this.#client = client;
    this.#signal = signal;
  }

  /** `undefined` if they could not be read. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    options: ListOptions,
  ): Promise<T[] | undefined> {
    try {
      return [...(await this.#client.list(resource, { ...options, signal: this.#signal })).items];
    } catch (error) {
      if (isNotFound(error)) return [];
      this.#note(resource, error);
      return undefined;
    }
  }

  /** `undefined` if it does not exist, or could not be read. */
  async find<T extends KubeObject>(
    resource: Resource<T>,
    ref: Parameters<Client['find']>[1],
  ): Promise<T | undefined> {
    try {
      return await this.#client.find(resource, ref, { signal: this.#signal });
    } catch (error) {
      this.#note(resource, error);
      return undefined;
    }
  }

  /** In all namespaces, or failing that in one. */
  async listAnywhere<T extends KubeObject>(
    resource: Resource<T>,
    namespace?: string,
  ): Promise<T[]> {
    return (await this.list(resource, {})) ?? (await this.list(resource, { namespace })) ?? [];
  }

  #note(resource: Resource, error: unknown): void {
    this.#signal.throwIfAborted();
    const gap = { what: resourceName(resource), why: messageOf(error) };
    if (!this.gaps.some(({ what }) => what === gap.what)) this.gaps.push(gap);
  }
}
