import { omit } from '../../base/json.js';
import { needsRecreation, recreate } from '../../drivers/sync/recreate.js';
import type { CallOptions, Client } from '../../kube/client.js';
import { csiDrivers, type CSIDriver } from '../../kube/resources.js';
import { apply } from '../../runtime/apply.js';
import type { CephCaches } from '../caches.js';
import { TAKEOVER_RECORDS } from './holds.js';

/** Writes CSIDrivers. Calls for one name must not overlap. */
export class CsiDrivers {
  readonly #client: Client;
  readonly #caches: CephCaches;
  /** Replacements whose originals may be gone, so that a failed create loses nobody's fields. */
  readonly #owed = new Map<string, CSIDriver>();

  constructor(client: Client, caches: CephCaches) {
    this.#client = client;
    this.#caches = caches;
  }

  /** The CSIDriver of this name, or the replacement that is yet to be created. */
  get(name: string): CSIDriver | undefined {
    return this.#caches.get(csiDrivers, { name }) ?? this.#owed.get(name);
  }

  /**
   * Sets our fields and leaves the others, also when that takes a new object.
   * @param live The one whose claim was checked. The cache may hold someone else's by now.
   */
  async write(
    desired: CSIDriver,
    live: CSIDriver | undefined,
    call: CallOptions,
  ): Promise<CSIDriver> {
    const { name } = desired.metadata;
    const owed = this.#owed.get(name);
    if (!live && owed) {
      live = this.#remember(
        await this.#client.create(csiDrivers, replacementOf(owed, desired), call),
      );
    }
    let written: CSIDriver;
    try {
      written = await this.#apply(desired, live, call);
    } catch (error) {
      if (!live) throw error;
      const replacement = replacementOf(live, desired);
      if (!needsRecreation(error, replacement, live)) throw error;
      const recreation = { ...call, live, replacement, pending: this.#owed };
      const created = this.#remember(await recreate(this.#client, csiDrivers, recreation));
      written = await this.#apply(desired, created, call);
    }
    this.#owed.delete(name);
    return written;
  }

  async #apply(
    desired: CSIDriver,
    live: CSIDriver | undefined,
    call: CallOptions,
  ): Promise<CSIDriver> {
    return this.#remember(
      (await apply(this.#client, csiDrivers, desired, { ...call, live })).object,
    );
  }

  #remember(answer: CSIDriver): CSIDriver {
    return this.#caches.remember(csiDrivers, answer);
  }
}

function replacementOf(original: CSIDriver, desired: CSIDriver): CSIDriver {
  const { name, labels, ownerReferences } = original.metadata;
  // Left to the apply that follows, since a later one could not remove what a create wrote.
  const annotations = omit(
    { ...original.metadata.annotations, ...desired.metadata.annotations },
    TAKEOVER_RECORDS,
  );
  return {
    ...desired,
    metadata: { name, labels, annotations, ownerReferences },
    spec: { ...original.spec, ...desired.spec },
  };
}
