import { messageOf } from '../../base/errors.js';
import { formatSelector } from '../../kube/selectors.js';
import { MEMBER_LABELS } from '../../leases/member-labels.js';
import { guardedWrite, withVersion } from '../../runtime/guarded-write.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { HEAD_START_MS, OtherOperators, OTHERS_RECHECK_MS } from '../other-operators.js';
import type { ObjectKeeper } from '../sync/keeper.js';
import { OPERATOR_NAMESPACE, operatorNamespaceOf } from '../sync/ownership.js';
import type { DriverFamily, DriverPlan } from './family.js';
import { isReported, provenanceOf } from './provenance.js';
import type { DriverObject } from './spec.js';

const MEMBERS = { labelSelector: formatSelector({ matchLabels: MEMBER_LABELS }) };

interface Memory {
  readonly uid: string | undefined;
  readonly seenAtMs: number;
  /** The generation and the mistake that this operator last reported, without a claim. */
  reported?: string;
}

interface Service<T> {
  readonly serve: () => Promise<Outcome>;
  readonly release: () => Promise<void>;
  /** What a driver that is served must have. They are written with the mark. */
  readonly finalizersOf: (instance: T) => string[] | undefined;
}

/** Decides which drivers this operator serves, and marks them with its namespace. */
export class Custody<T extends DriverObject> {
  readonly #runtime: Runtime;
  readonly #family: DriverFamily<T>;
  readonly #keeper: ObjectKeeper;
  readonly #home: string;
  readonly #others: OtherOperators;
  /** Of the drivers that have no mark. */
  readonly #memory = new Map<string, Memory>();

  constructor(runtime: Runtime, family: DriverFamily<T>, keeper: ObjectKeeper, home: string) {
    this.#runtime = runtime;
    this.#family = family;
    this.#keeper = keeper;
    this.#home = home;
    this.#others = new OtherOperators(runtime, home);
  }

  /** Calls `serve` unless the driver is another operator's, and otherwise `release`. */
  async admit(
    instance: T,
    { serve, release, finalizersOf }: Service<T>,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { name, uid, generation } = instance.metadata;
    const { kind } = this.#family.resource;
    const leave = async (namespace: string | undefined): Promise<void> => {
      await release();
      const bearer = `${kind.toLowerCase()}/${name}`;
      await this.#others.leave(instance, { namespace, bearer }, signal);
    };
    const marked = operatorNamespaceOf(instance);
    if (marked && marked !== this.#home) return leave(marked).then(() => ({}));
    if (marked || instance.spec.managementState === 'Unmanaged') {
      this.forget(name);
      return serve();
    }

    const nowMs = this.#runtime.clock.monotonic();
    const known = this.#memory.get(name);
    const memory = known && known.uid === uid ? known : { uid, seenAtMs: nowMs };
    this.#memory.set(name, memory);
    const plan = this.#planOf(instance);
    const owned = this.#keeper.owned({ kind, name });
    const runsAtHome = this.#family.defaultsToHome === true && !instance.spec.namespace;
    let provenance = provenanceOf({ instance, home: this.#home, runsAtHome, owned, plan });
    // A new driver whose manifests are here is meant for this operator.
    const isClear = provenance.is === 'Ours' || (this.#family.defaultsToHome && owned.length === 0);
    const rival = isClear ? undefined : await this.#others.findLive(MEMBERS, signal);
    if (rival && owned.length > 0) provenance = { is: 'Theirs', namespace: rival };
    if (provenance.is === 'Theirs') {
      await leave(provenance.namespace);
      return { requeueAfterMs: OTHERS_RECHECK_MS };
    }
    const leftMs = memory.seenAtMs + HEAD_START_MS - nowMs;
    if (rival && leftMs > 0) return { requeueAfterMs: leftMs };
    if (typeof plan !== 'string' || owned.length > 0)
      return (await this.#claim(instance, finalizersOf, signal)) ? serve() : {};

    // Another operator may yet get the manifests. Until one does, each reports its mistake once.
    const report = `${generation} ${plan}`;
    if (memory.reported === report && instance.status && !isReported(instance, plan)) return {};
    const outcome = await serve();
    memory.reported = report;
    return outcome;
  }

  forget(name: string): void {
    this.#memory.delete(name);
    this.#others.forget(name);
  }

  #planOf(instance: T): DriverPlan | string {
    try {
      return this.#family.plan(instance, this.#keeper);
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Resolves to false if the driver has gone, or another operator was first. */
  async #claim(
    instance: T,
    finalizersOf: Service<T>['finalizersOf'],
    signal: AbortSignal,
  ): Promise<boolean> {
    const { client, informers } = this.#runtime;
    const { resource } = this.#family;
    const annotations = { [OPERATOR_NAMESPACE]: this.#home };
    const patchOf = (latest: T): object =>
      withVersion(latest, { metadata: { annotations, finalizers: finalizersOf(latest) } });
    const write = async (latest: T): Promise<T> =>
      operatorNamespaceOf(latest)
        ? latest
        : client.patch(resource, latest.metadata, patchOf(latest), { signal });
    const cache = informers.get(resource);
    const written = await guardedWrite(client, resource, instance, { write, cache, signal });
    return written !== undefined && operatorNamespaceOf(written.after) === this.#home;
  }
}
