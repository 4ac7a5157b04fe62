import { member } from '../base/json.js';
import { ApiError } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import type { Runtime } from '../runtime/runtime.js';
import { isMissingPermission } from './optional-kinds.js';

const FRESH_MS = 10_000;
/** How soon an object gets its status once the CRD and the role allow it. */
export const STATUS_RECHECK_MS = 60_000;

/**
 * Whether the status of a kind can be stored. ceph-csi-operator's CRDs prune it, and a role may
 * forbid it. The operator may not read CRDs, but every account may read the OpenAPI document that
 * is made from them.
 */
export class StatusSupport {
  readonly #runtime: Runtime;
  readonly #resource: Resource;
  readonly #field: string;
  #isKept = true;
  #forbiddenUntil = -Infinity;
  #obstacle: string | undefined;
  /** The document's address, which holds a hash of it. */
  #edition: unknown;
  #lookup: { readonly at: number; readonly done: Promise<void> } | undefined;

  /** @param field A member that every status of the kind has. */
  constructor(runtime: Runtime, resource: Resource, field: string) {
    this.#runtime = runtime;
    this.#resource = resource;
    this.#field = field;
  }

  /** Calls `write` unless that is known to be in vain. Resolves to whether the status is stored. */
  async store(current: KubeObject, write: () => Promise<KubeObject>): Promise<boolean> {
    const { clock, log } = this.#runtime;
    if (clock.monotonic() < this.#forbiddenUntil) return false;
    const name = resourceName(this.#resource);
    let obstacle: string | undefined;
    try {
      if (this.#hasStatus(current) || (await this.#mayBeKept())) {
        this.#isKept = this.#hasStatus(await write());
      }
      if (!this.#isKept) obstacle = `the CustomResourceDefinition ${name} has no room for them`;
    } catch (error) {
      if (!isMissingPermission(error)) throw error;
      this.#forbiddenUntil = clock.monotonic() + FRESH_MS;
      obstacle = `the operator may not patch the status of ${name}`;
    }
    if (obstacle && obstacle !== this.#obstacle) {
      log.warn({ resource: name }, `Statuses of this kind are off, because ${obstacle}`);
    }
    this.#obstacle = obstacle;
    return !obstacle;
  }

  #hasStatus(object: KubeObject): boolean {
    return member(member(object, 'status'), this.#field) !== undefined;
  }

  /** True while nothing says otherwise. It notices a new CRD. */
  async #mayBeKept(): Promise<boolean> {
    const now = this.#runtime.clock.monotonic();
    if (!this.#lookup || now - this.#lookup.at >= FRESH_MS) {
      this.#lookup = { at: now, done: this.#look() };
    }
    await this.#lookup.done;
    return this.#isKept;
  }

  async #look(): Promise<void> {
    const { client } = this.#runtime;
    const { apiVersion, version, kind } = this.#resource;
    const groupPath = `apis/${apiVersion}`;
    const statusPath = [
      'components',
      'schemas',
      `io.ceph.csi.${version}.${kind}`,
      'properties',
      'status',
    ];
    try {
      const index = await client.request({ path: '/openapi/v3' });
      const edition = ['paths', groupPath, 'serverRelativeURL'].reduce<unknown>(member, index);
      if (edition === undefined || edition === this.#edition) return;
      const document = await client.request({ path: `/openapi/v3/${groupPath}` });
      const status = statusPath.reduce<unknown>(member, document);
      if (status === undefined) return;
      this.#edition = edition;
      this.#isKept =
        member(member(status, 'properties'), this.#field) !== undefined ||
        member(status, 'x-kubernetes-preserve-unknown-fields') === true;
    } catch (error) {
      // Without the document, the answer to the first write tells.
      if (error instanceof ApiError && error.code === 403) {
        this.#lookup = { at: Infinity, done: Promise.resolve() };
      }
    }
  }
}
