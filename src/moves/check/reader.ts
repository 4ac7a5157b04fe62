import { isForbidden, isNotFound } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import { resourceName, type Resource } from '../../kube/resource.js';

/** Reads one namespace and the cluster around it, and notes what the caller may not read. */
export class Reader {
  /** Such as `list nodes`. */
  readonly unread: string[] = [];
  readonly #client: Client;
  readonly #namespace: string;
  readonly #call: CallOptions;

  constructor(client: Client, namespace: string, call: CallOptions) {
    this.#client = client;
    this.#namespace = namespace;
    this.#call = call;
  }

  /** `undefined` if it does not exist, or may not be read. */
  async find<T extends KubeObject>(
    resource: Resource<T>,
    name: string | undefined,
  ): Promise<T | undefined> {
    return (await this.findAll(resource, name ? [name] : []))?.[0];
  }

  /** Those that exist, or `undefined` if they may not be read. */
  findAll<T extends KubeObject>(
    resource: Resource<T>,
    names: readonly string[],
  ): Promise<T[] | undefined> {
    const namespace = this.#namespaceOf(resource);
    return this.#ifAllowed('get', resource, async () => {
      const found: (T | undefined)[] = await Promise.all(
        names.map((name) => this.#client.find(resource, { namespace, name }, this.#call)),
      );
      return found.filter((it) => it !== undefined);
    });
  }

  /** `undefined` if they may not be read. */
  list<T extends KubeObject>(
    resource: Resource<T>,
    isWanted: (object: T) => boolean = () => true,
  ): Promise<T[] | undefined> {
    const namespace = this.#namespaceOf(resource);
    return this.#ifAllowed('list', resource, async () => {
      const found: T[] = [];
      const options = { ...this.#call, namespace, skipsManagedFields: true };
      for await (const { items } of this.#client.pages(resource, options)) {
        found.push(...items.filter(isWanted));
      }
      return found;
    });
  }

  #namespaceOf({ namespaced }: Resource): string | undefined {
    return namespaced ? this.#namespace : undefined;
  }

  async #ifAllowed<T>(
    verb: string,
    resource: Resource,
    read: () => Promise<T[]>,
  ): Promise<T[] | undefined> {
    try {
      return await read();
    } catch (error) {
      if (isNotFound(error)) return [];
      if (!isForbidden(error)) throw error;
      // The API server asks for the permission before it looks whether it has the kind.
      if (resource.group !== '' && !(await this.#client.serves(resource, this.#call))) return [];
      this.unread.push(`${verb} ${resourceName(resource)}`);
      return undefined;
    }
  }
}
