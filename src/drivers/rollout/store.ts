import { gunzipSync, gzipSync } from 'node:zlib';
import { UserError } from '../../base/errors.js';
import { jsonEqual, parseJson } from '../../base/json.js';
import type { Client } from '../../kube/client.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { configMaps, type ConfigMap } from '../../kube/resources.js';
import type { SavedObjects } from './gate.js';
import { rolloutRecord, type RolloutRecord } from './record.js';

const RECORD = 'record.json';
const SAVED = 'last-good.json.gz';
const LARGEST_SAVED = 64 * 2 ** 20;

export interface Stored {
  readonly record: RolloutRecord;
  readonly saved: SavedObjects;
}

/**
 * Keeps one driver's rollout in a ConfigMap. It reads once, and again after a write has failed. Each
 * write is guarded by the version that was read, so an earlier leader cannot undo a later one's.
 */
export class RolloutStore {
  readonly #client: Client;
  readonly #ref: ObjectRef;
  #known: { readonly stored?: Stored; readonly resourceVersion?: string | undefined } | undefined;

  constructor(client: Client, namespace: string, { kind = '', metadata }: KubeObject) {
    this.#client = client;
    this.#ref = { namespace, name: `stowage-rollout-${kind.toLowerCase()}-${metadata.name}` };
  }

  async read(signal: AbortSignal): Promise<Stored | undefined> {
    if (!this.#known) {
      const found = await this.#client.find(configMaps, this.#ref, { signal });
      const { resourceVersion } = found?.metadata ?? {};
      this.#known = found ? { stored: this.#decode(found), resourceVersion } : {};
    }
    return this.#known.stored;
  }

  /** Sends only what differs from what was read. */
  async write(owner: KubeObject, stored: Stored, signal: AbortSignal): Promise<void> {
    const { stored: before, resourceVersion } = this.#known ?? {};
    const isSaved =
      before !== undefined &&
      (before.saved === stored.saved || jsonEqual(before.saved, stored.saved));
    if (isSaved && jsonEqual(before.record, stored.record)) return;
    const {
      apiVersion = '',
      kind = '',
      metadata: { name, uid = '' },
    } = owner;
    const object = {
      metadata: {
        ...this.#ref,
        resourceVersion,
        ownerReferences: [{ apiVersion, kind, name, uid }],
      },
      data: { [RECORD]: JSON.stringify(stored.record) },
      ...(!isSaved && {
        binaryData: { [SAVED]: gzipSync(JSON.stringify(stored.saved)).toString('base64') },
      }),
    };
    this.#known = undefined;
    const answer = await (before
      ? this.#client.patch(configMaps, this.#ref, object, { signal })
      : this.#client.create(configMaps, object, { signal }));
    this.#known = { stored, resourceVersion: answer.metadata.resourceVersion };
  }

  async delete(signal: AbortSignal): Promise<void> {
    this.#known = undefined;
    await this.#client.delete(configMaps, this.#ref, { signal });
  }

  #decode({ data, binaryData }: ConfigMap): Stored {
    try {
      const packed = Buffer.from(binaryData?.[SAVED] ?? '', 'base64');
      const saved = parseJson(gunzipSync(packed, { maxOutputLength: LARGEST_SAVED }).toString());
      const record = rolloutRecord.parse(parseJson(data?.[RECORD] ?? ''));
      return { record, saved: saved as SavedObjects };
    } catch (cause) {
      throw new UserError(
        `ConfigMap ${keyOf(this.#ref)} is no record of a rollout; delete it, and what runs now counts as the last good version`,
        { cause },
      );
    }
  }
}
