import { truncate } from '../../base/text.js';
import { ApiError, isConflict, isForbidden, isNotFound } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import { evictPod } from '../../kube/eviction.js';
import type { KubeObject } from '../../kube/object.js';
import { type Resource } from '../../kube/resource.js';
import { events, nodes, pods, type Node, type Pod } from '../../kube/resources.js';
import type { Actions } from './actions.js';
import { CORDONED_BY, PROBE_OF } from './marks.js';
import { uidOf } from './plan-node.js';
import { PROBE_VOLUME, type Probe } from './probe.js';
import { DRAIN_RECHECK_MS } from './volume-users.js';

/** Carries out one driver's actions, and does not repeat those that a cache has yet to show. */
export class RolloutActor {
  readonly #client: Client;
  readonly #id: string;
  /** When each action that is still called for was last sent. */
  #sent = new Map<string, number>();

  constructor(client: Client, id: string) {
    this.#client = client;
    this.#id = id;
  }

  /** One failure holds up no other action. The first is thrown at the end. */
  async carryOut(actions: Actions, signal: AbortSignal): Promise<void> {
    const client = this.#client;
    const nowMs = client.clock.monotonic();
    const sent = new Map<string, number>();
    const once = async (key: string, send: () => Promise<unknown>): Promise<void> => {
      const lastMs = this.#sent.get(key) ?? -Infinity;
      const isRecent = nowMs - lastMs < DRAIN_RECHECK_MS;
      // A lost race means that the object has changed, which wakes the driver.
      if (!isRecent) await send().catch(unlessOvertaken);
      sent.set(key, isRecent ? lastMs : nowMs);
    };
    const versionOf = ({ metadata }: Node): string =>
      [metadata.name, metadata.resourceVersion].join();
    const results = await Promise.allSettled([
      ...actions.cordon.map((it) => once(versionOf(it), () => this.#cordon(it, true, signal))),
      ...actions.uncordon.map((it) => once(versionOf(it), () => this.#cordon(it, false, signal))),
      ...actions.evict.map((it) => once(uidOf(it), () => this.#evict(it, signal))),
      ...actions.remove.map((it) => once(uidOf(it), () => this.#remove(it, signal))),
      ...actions.create.map((it) =>
        once(it.metadata.name, () => client.create(pods, it, { signal })),
      ),
    ]);
    this.#sent = sent;
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  /** Undoes every cordon and ends every probe. It reads live, so it needs no cache. */
  async tidyUp(signal: AbortSignal): Promise<void> {
    const marked = async <T extends KubeObject>(
      resource: Resource<T>,
      label: string,
    ): Promise<T[]> => {
      try {
        const labelSelector = `${label}=${this.#id}`;
        return (await this.#client.list(resource, { labelSelector, signal })).items;
      } catch (error) {
        // Without this right no rollout has begun, and turning staging off must still work.
        if (isForbidden(error)) return [];
        throw error;
      }
    };
    for (const node of await marked(nodes, CORDONED_BY)) await this.#cordon(node, false, signal);
    for (const pod of await marked(pods, PROBE_OF)) await this.#remove(pod, signal);
  }

  /** Only Events say why a volume was not provisioned, attached or mounted. */
  async lastWarningOf(
    { name }: Probe,
    namespace: string | undefined,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    for (const subject of [name, `${name}-${PROBE_VOLUME}`]) {
      const fieldSelector = `type=Warning,reason!=FailedScheduling,reason!=MissingClusterDNS,involvedObject.name=${subject}`;
      const { items } = await this.#client.list(events, { namespace, fieldSelector, signal });
      const message = items.at(-1)?.message;
      if (message) return truncate(message, 512);
    }
    return undefined;
  }

  /** Guarded, so that a node that someone else has just cordoned does not become ours to uncordon. */
  #cordon({ metadata }: Node, isCordoned: boolean, signal: AbortSignal): Promise<unknown> {
    const { name, resourceVersion } = metadata;
    const patch = {
      metadata: { resourceVersion, labels: { [CORDONED_BY]: isCordoned ? this.#id : null } },
      spec: { unschedulable: isCordoned || null },
    };
    return this.#client.patch(nodes, { name }, patch, { signal });
  }

  #remove({ metadata }: Pod, signal: AbortSignal): Promise<unknown> {
    return this.#client.delete(pods, metadata, { uid: metadata.uid, signal });
  }

  async #evict(pod: Pod, signal: AbortSignal): Promise<void> {
    try {
      await evictPod(this.#client, pod, { signal });
    } catch (error) {
      // The pod's disruption budget has no room yet.
      if (!(error instanceof ApiError && error.code === 429)) throw error;
    }
  }
}

function unlessOvertaken(error: unknown): void {
  if (!isConflict(error) && !isNotFound(error)) throw error;
}
