import { omit } from '../../base/json.js';
import { needsRecreation } from '../../drivers/sync/recreate.js';
import { isConflict } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import { csiDrivers, type CSIDriver } from '../../kube/resources.js';
import { apply } from '../../runtime/apply.js';
import { CLAIM_ANNOTATION, claimantOf, claimOf } from '../render/csi-driver.js';
import { cephDrivers } from '../resources.js';
import type { DriverCaches } from './caches.js';
import { TAKEOVER_RECORDS } from './holds.js';

/** Claims and writes CSIDrivers. Calls for one name must not overlap. */
export class CsiDrivers {
  readonly #client: Client;
  readonly #caches: DriverCaches;
  /** Replacements whose originals may be gone, so that a failed create loses nobody's fields. */
  readonly #owed = new Map<string, CSIDriver>();

  constructor(client: Client, caches: DriverCaches) {
    this.#client = client;
    this.#caches = caches;
  }

  /** Why the Driver may not use its name, if so. Takes over the claim of a Driver that is gone. */
  async claim({ metadata }: KubeObject, call: CallOptions): Promise<string | undefined> {
    const { name } = metadata;
    const live = this.#caches.get(csiDrivers, { name });
    const standing = live ?? this.#owed.get(name);
    if (!standing) return undefined;
    const claimant = claimantOf(standing);
    if (claimant && keyOf(claimant) === keyOf(metadata)) return undefined;

    const handOver = `to hand it over, set its annotation ${CLAIM_ANNOTATION} to ${claimOf(metadata)}`;
    if (!claimant) return `CSIDriver ${name} exists and names no Driver; ${handOver}`;
    const taken = `CSIDriver ${name} belongs to the Driver ${keyOf(claimant)}`;
    if (!this.#caches.namespaces.includes(claimant.namespace ?? '')) {
      return `${taken}, whose namespace is not watched; ${handOver}`;
    }
    const holder =
      this.#caches.get(cephDrivers, claimant) ??
      (await this.#client.find(cephDrivers, claimant, call));
    if (holder) return `${taken}; delete one of the two, or give this one another prefix`;
    if (live) {
      const { resourceVersion } = live.metadata;
      const annotations = { [CLAIM_ANNOTATION]: claimOf(metadata) };
      const patch = { metadata: { resourceVersion, annotations } };
      this.#remember(await this.#client.patch(csiDrivers, { name }, patch, call));
    }
    return undefined;
  }

  /** Sets our fields and leaves the others, also when that takes a new object. */
  async write(desired: CSIDriver, call: CallOptions): Promise<void> {
    const { name } = desired.metadata;
    let live = this.#caches.get(csiDrivers, { name });
    // Its disappearance wakes the Driver.
    if (live?.metadata.deletionTimestamp) return;
    const owed = this.#owed.get(name);
    if (!live && owed) live = await this.#create(replacementOf(owed, desired), call);
    try {
      await this.#apply(desired, live, call);
    } catch (error) {
      if (!live || !needsRecreation(error, replacementOf(live, desired), live)) throw error;
      await this.#apply(desired, await this.#recreate(live, desired, call), call);
    }
    this.#owed.delete(name);
  }

  async #apply(desired: CSIDriver, live: CSIDriver | undefined, call: CallOptions): Promise<void> {
    this.#remember((await apply(this.#client, csiDrivers, desired, { ...call, live })).object);
  }

  async #recreate(live: CSIDriver, desired: CSIDriver, call: CallOptions): Promise<CSIDriver> {
    const replacement = replacementOf(live, desired);
    try {
      await this.#client.create(csiDrivers, replacement, { ...call, dryRun: true });
    } catch (error) {
      // The server finds the name taken only after validation and admission have passed.
      if (!isConflict(error)) throw error;
    }
    const { name, uid, resourceVersion } = live.metadata;
    this.#owed.set(name, replacement);
    await this.#client.delete(csiDrivers, { name }, { ...call, uid, resourceVersion });
    return this.#create(replacement, call);
  }

  async #create(replacement: CSIDriver, call: CallOptions): Promise<CSIDriver> {
    return this.#remember(await this.#client.create(csiDrivers, replacement, call));
  }

  #remember(answer: CSIDriver): CSIDriver {
    return this.#caches.of(csiDrivers).remember(answer);
  }
}

function replacementOf(original: CSIDriver, desired: CSIDriver): CSIDriver {
  const { name, labels, ownerReferences, finalizers } = original.metadata;
  // Left to the apply that follows, since a later one could not remove what a create wrote.
  const annotations = omit(
    { ...original.metadata.annotations, ...desired.metadata.annotations },
    TAKEOVER_RECORDS,
  );
  return {
    ...desired,
    metadata: { name, labels, annotations, ownerReferences, finalizers },
    spec: { ...original.spec, ...desired.spec },
  };
}
