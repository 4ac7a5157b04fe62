import { isRecord, member } from '../base/json.js';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { guardedWrite } from '../runtime/guarded-write.js';
import type { Informer } from '../runtime/informer.js';
import type { GuardedPatch } from './patches.js';

const NOT_KEPT =
  'the API server accepted a write but did not keep it. Check the mutating admission webhooks and policies.';

/** `gone` also covers another object under the same name. */
export type WriteOutcome = 'written' | 'skipped' | 'gone';

/** Patches objects of one kind, and carries what it learns into their cache. */
export class GuardedWriter<T extends KubeObject> {
  readonly #client: Client;
  readonly #resource: Resource<T>;
  readonly #cache: Informer<T>;
  readonly #subresource: string | undefined;

  constructor(client: Client, resource: Resource<T>, cache: Informer<T>, subresource?: string) {
    this.#client = client;
    this.#resource = resource;
    this.#cache = cache;
    this.#subresource = subresource;
  }

  /**
   * Sends the patch that `build` makes for the newest known version of `object`, if any. When
   * someone else wrote first, it reads the object and asks `build` again. It rejects if `isKept`
   * finds the server's answer to lack what was sent.
   */
  async write(
    object: T,
    build: (latest: T) => GuardedPatch | undefined,
    signal: AbortSignal,
    isKept: (answer: T, patch: GuardedPatch) => boolean = () => true,
  ): Promise<WriteOutcome> {
    const options = { type: 'strategic', subresource: this.#subresource, signal } as const;
    let patch: GuardedPatch | undefined;
    const written = await guardedWrite(this.#client, this.#resource, object, {
      cache: this.#cache,
      signal,
      write: async (latest) => {
        patch = build(latest);
        return patch ? this.#client.patch(this.#resource, object.metadata, patch, options) : latest;
      },
    });
    if (!written) return 'gone';
    if (!patch) return 'skipped';
    if (!isKept(written.after, patch)) throw new Error(NOT_KEPT);
    return 'written';
  }

  /** Reads the object from the API server. Undefined if it is gone. */
  async refresh(object: T, signal: AbortSignal): Promise<T | undefined> {
    const live = await this.#client.find(this.#resource, object.metadata, { signal });
    if (live) this.#cache.remember(live);
    return live?.metadata.uid === object.metadata.uid ? live : undefined;
  }
}

/**
 * An `isKept` that wants the patch's spec and status word for word, conditions aside. It does not
 * suit expansion, whose sizes the server respells and whose allocation an old server drops.
 */
export function hasPatchedFields(answer: KubeObject, { spec, status }: GuardedPatch): boolean {
  return holds(answer, { spec, status });
}

function holds(value: unknown, patch: unknown): boolean {
  if (patch === undefined || Array.isArray(patch)) return true;
  if (!isRecord(patch)) return (value ?? null) === patch;
  return Object.entries(patch).every(([key, part]) => holds(member(value, key), part));
}
