import { HEAD_START_MS, OtherOperators, OTHERS_RECHECK_MS } from '../../drivers/other-operators.js';
import { OPERATOR_NAMESPACE, operatorNamespaceOf } from '../../drivers/sync/ownership.js';
import { keyOf } from '../../kube/object.js';
import { daemonSets, type DaemonSet } from '../../kube/resources.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { CephCaches } from '../caches.js';
import { objectNames } from '../render/context.js';
import type { Driver } from '../schema/driver.js';
import { CEPH_LEASE } from '../settings.js';
import { isOwnedBy } from './plan-slot.js';

const ELECTIONS = { fieldSelector: `metadata.name=${CEPH_LEASE}` };

interface Memory {
  readonly uid: string | undefined;
  readonly seenAtMs: number;
  hasServed: boolean;
  /** The mark of the operator from which the Driver was taken, until it is replaced. */
  staleMark?: string | undefined;
}

/**
 * Decides which Drivers this operator serves. It may not write a Driver, so its mark goes on the node
 * plugin's DaemonSet. An operator in the Driver's own namespace sets none, as ceph-csi-operator sets none.
 *
 * Like ceph-csi-operator, it takes over what it watches, unless it sees another's live Lease. Whoever
 * served the Driver until then sees the new mark and yields, so the two never fight.
 */
export class CephCustody {
  readonly #runtime: Runtime;
  readonly #caches: CephCaches;
  readonly #home: string;
  readonly #others: OtherOperators;
  readonly #memory = new Map<string, Memory>();

  constructor(runtime: Runtime, caches: CephCaches) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.#home = caches.settings.operatorNamespace;
    this.#others = new OtherOperators(runtime, this.#home);
  }

  /** Resolves to `undefined` if the Driver is this operator's, and else to when to ask again. */
  async deferral(driver: Driver, signal: AbortSignal): Promise<Outcome | undefined> {
    const { name, namespace = '', uid } = driver.metadata;
    const key = keyOf(driver);
    const nowMs = this.#runtime.clock.monotonic();
    const known = this.#memory.get(key);
    const memory: Memory =
      known && known.uid === uid ? known : { uid, seenAtMs: nowMs, hasServed: false };
    this.#memory.set(key, memory);
    const bearer = this.#bearerOf(driver);
    const mark = bearer && operatorNamespaceOf(bearer);
    let owner: string | undefined;
    if (mark === this.#home) {
      memory.staleMark = undefined;
    } else if (mark && memory.hasServed && mark !== memory.staleMark) {
      owner = mark;
    } else if (!memory.hasServed && (mark || namespace !== this.#home)) {
      const rival = await this.#others.findLive(ELECTIONS, signal);
      const leftMs = memory.seenAtMs + HEAD_START_MS - nowMs;
      if (rival && !bearer && leftMs > 0) return { requeueAfterMs: leftMs };
      owner = bearer && rival;
      memory.staleMark = mark;
    }
    if (!owner) {
      memory.hasServed = true;
      this.#others.forget(key);
      return undefined;
    }
    const words = `-n ${namespace} daemonset/${objectNames(name).node}`;
    await this.#others.leave(driver, { namespace: owner, bearer: words }, signal);
    return { requeueAfterMs: OTHERS_RECHECK_MS };
  }

  /** Call it after a pass, which may have created the DaemonSet. */
  async mark(driver: Driver, signal: AbortSignal): Promise<void> {
    const bearer = this.#bearerOf(driver);
    if (!bearer) return;
    const mark = operatorNamespaceOf(bearer);
    const isDue = mark
      ? mark === this.#memory.get(keyOf(driver))?.staleMark
      : driver.metadata.namespace !== this.#home;
    if (!isDue) return;
    const { metadata } = bearer;
    const patch = {
      metadata: { uid: metadata.uid, annotations: { [OPERATOR_NAMESPACE]: this.#home } },
    };
    const answer = await this.#runtime.client.patch(daemonSets, metadata, patch, { signal });
    this.#caches.remember(daemonSets, answer);
  }

  forget(key: string): void {
    this.#memory.delete(key);
    this.#others.forget(key);
  }

  #bearerOf(driver: Driver): DaemonSet | undefined {
    const { namespace, name } = driver.metadata;
    const found = this.#caches.get(daemonSets, { namespace, name: objectNames(name).node });
    return isOwnedBy(found, driver) ? found : undefined;
  }
}
