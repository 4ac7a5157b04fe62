import { isAllowed } from '../kube/access-review.js';
import { isForbidden } from '../kube/api-error.js';
import type { Selection } from '../kube/client.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { leases } from '../kube/resources.js';
import { isLive } from '../leases/liveness.js';
import type { Runtime } from '../runtime/runtime.js';
import { WarnOnce } from '../runtime/warn-once.js';
import { OPERATOR_NAMESPACE } from './sync/ownership.js';

/** How long a new driver is left to an installation that runs elsewhere. */
export const HEAD_START_MS = 5_000;
/** No watch tells that another operator's Lease has lapsed. */
export const OTHERS_RECHECK_MS = 30_000;

/** Operators in different namespaces share no Lease, so each must leave the others' drivers alone. */
export class OtherOperators {
  readonly #runtime: Runtime;
  readonly #home: string;
  readonly #said: WarnOnce;
  #mayLook: boolean | undefined;

  constructor(runtime: Runtime, home: string) {
    this.#runtime = runtime;
    this.#home = home;
    this.#said = new WarnOnce(runtime);
  }

  /**
   * Another namespace in which one of these Leases is held. An installation may not look, and so
   * yields to none. An administrator's own process, which is the likely intruder, may.
   */
  async findLive(selection: Selection, signal: AbortSignal): Promise<string | undefined> {
    const { client, clock } = this.#runtime;
    const listing = { verb: 'list', group: leases.group, resource: leases.plural };
    try {
      this.#mayLook ??= await isAllowed(client, listing, signal);
      if (!this.#mayLook) return undefined;
      const { items } = await client.list(leases, { ...selection, signal });
      return items.find((it) => it.metadata.namespace !== this.#home && isLive(it, clock.now()))
        ?.metadata.namespace;
    } catch (error) {
      if (isForbidden(error)) return undefined;
      throw error;
    }
  }

  /**
   * Says whose a driver is, in the log and in an Event. The status is the other operator's.
   * @param bearer What `kubectl annotate` takes to name the object that bears the annotation.
   */
  async leave(
    driver: KubeObject,
    { namespace, bearer }: { readonly namespace: string | undefined; readonly bearer: string },
    signal: AbortSignal,
  ): Promise<void> {
    const owner = namespace ? `the namespace ${namespace}` : 'another namespace, it seems';
    const message = `This driver belongs to the operator in ${owner}, so the one in ${this.#home} leaves it alone; to hand it over, run kubectl annotate --overwrite ${bearer} ${OPERATOR_NAMESPACE}=${this.#home}`;
    const report = { type: 'Warning', reason: 'OtherOperator', message } as const;
    const news = await this.#said.record(driver, [report], signal);
    if (news.length > 0) this.#runtime.log.warn({ driver: keyOf(driver) }, message);
  }

  forget(key: string): void {
    this.#said.forget(key);
  }
}
