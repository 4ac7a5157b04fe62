import { withDeadline } from '../base/deadline.js';
import { messageOf } from '../base/errors.js';
import type { ObjectRef } from '../kube/object.js';
import { claimsUsedBy } from '../claims/pods.js';
import { pods, type Pod } from '../kube/resources.js';
import { trimPodToClaims } from '../claims/trim.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';

const BY_CLAIM = 'claim';
/** A pod that waits to be scheduled holds no volume. */
const ON_A_NODE = 'spec.nodeName!=';
const LONGEST_WAIT_MS = 10_000;

interface NamespaceWatch {
  readonly informer: Informer<Pod>;
  readonly stop: AbortController;
  /** What to call, by claim name, when the claim's last pod ends. */
  readonly followers: Map<string, Set<() => void>>;
}

/** One claim's pods, for as long as they are followed. */
export interface FollowedClaim {
  /** The name of a pod that uses the claim. Undefined also if pods cannot be read. */
  findUser(signal: AbortSignal): Promise<string | undefined>;
  /** Whether a pod uses the claim. Undefined while pods have not been read. */
  isUsed(): boolean | undefined;
  release(): void;
}

/** Follows the pods that use claims. Only namespaces with a followed claim are watched. */
export class ClaimUsers {
  readonly #runtime: Runtime;
  readonly #watches = new Map<string | undefined, NamespaceWatch>();
  readonly #runs = new Set<Promise<void>>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Calls `onFree` whenever the last pod that uses the claim ends. */
  follow({ name, namespace }: ObjectRef, onFree: () => void): FollowedClaim {
    const { informer, stop, followers } = this.#watches.get(namespace) ?? this.#watch(namespace);
    const callbacks = followers.get(name) ?? new Set();
    followers.set(name, callbacks.add(onFree));
    return {
      findUser: async (signal) => {
        await this.#waitForList(informer, signal);
        return informer
          .byIndex(BY_CLAIM, name)
          .map((pod) => pod.metadata.name)
          .sort()[0];
      },
      isUsed: () => (informer.synced ? informer.byIndex(BY_CLAIM, name).length > 0 : undefined),
      release: () => {
        if (!callbacks.delete(onFree)) return;
        if (callbacks.size === 0) followers.delete(name);
        if (followers.size > 0) return;
        this.#watches.delete(namespace);
        stop.abort();
      },
    };
  }

  /** Ends every watch. */
  async close(): Promise<void> {
    for (const { stop } of this.#watches.values()) stop.abort();
    await Promise.all(this.#runs);
  }

  #watch(namespace: string | undefined): NamespaceWatch {
    const informer = this.#runtime.informers.create(pods, {
      namespace,
      fieldSelector: ON_A_NODE,
      trim: trimPodToClaims,
    });
    const watch: NamespaceWatch = { informer, stop: new AbortController(), followers: new Map() };
    informer.addIndex(BY_CLAIM, claimsUsedBy);
    informer.subscribe((change) => {
      if (change.type === 'added') return;
      const before = change.type === 'modified' ? change.previous : change.object;
      for (const name of claimsUsedBy(before)) {
        if (informer.byIndex(BY_CLAIM, name).length > 0) continue;
        for (const onFree of watch.followers.get(name) ?? []) onFree();
      }
    });
    const run: Promise<void> = informer
      .run(watch.stop.signal)
      .finally(() => this.#runs.delete(run));
    this.#runs.add(run);
    this.#watches.set(namespace, watch);
    return watch;
  }

  /** Giving up is safe: the driver is then asked, and refuses again if the volume is in use. */
  async #waitForList(informer: Informer<Pod>, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#runtime;
    try {
      const deadline = { clock, timeoutMs: LONGEST_WAIT_MS, signal };
      await withDeadline(deadline, (limited) => informer.whenSynced(limited));
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'cannot tell which pods use a claim');
    }
  }
}
