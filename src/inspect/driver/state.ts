import { UserError } from '../../base/errors.js';
import { nearest, printable } from '../../base/text.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { features } from '../../features.js';
import type { Client } from '../../kube/client.js';
import { keyOf } from '../../kube/object.js';
import * as kinds from '../../kube/resources.js';
import { Collection, type Following, type Gap } from '../collection.js';
import type { DriverExplainer, DriverResource } from './explainer.js';
import { driverFactsOf, driverNamesOf, type DriverFacts } from './facts.js';
import { inquire, NO_INQUIRY, type Inquiry } from './inquiry.js';
import { trimWorkload } from './trim-workload.js';

export interface DriverQuery {
  /** Default: any. */
  readonly kind?: string | undefined;
  /** The resource's name, or the name that its volumes carry. */
  readonly name: string;
  /** Of a namespaced kind. Default: any. */
  readonly namespace?: string | undefined;
}

/** What the caller's own credentials show of a cluster's drivers. It only reads. */
export class DriverState {
  readonly client: Client;
  readonly drivers: ReadonlyMap<DriverExplainer, Collection<DriverResource>>;
  readonly daemonSets: Collection<kinds.DaemonSet>;
  readonly deployments: Collection<kinds.Deployment>;
  readonly statefulSets: Collection<kinds.StatefulSet>;
  /** All but the nodes' heartbeats. */
  readonly leases: Collection<kinds.Lease>;
  readonly collections: readonly Pick<Collection<never>, 'follow' | 'gap' | 'isSettled'>[];
  #inquiry = NO_INQUIRY;

  /** It reads nothing until `read` or `follow` is called. */
  static async create(client: Client): Promise<DriverState> {
    const explainers = await Promise.all(
      features.flatMap((feature) => feature.explainer?.() ?? []),
    );
    return new DriverState(client, explainers);
  }

  private constructor(client: Client, explainers: readonly DriverExplainer[]) {
    this.client = client;
    this.drivers = new Map(explainers.map((it) => [it, new Collection(client, it.resource)]));
    const ownerKinds = explainers.map(({ resource }) => resource.kind);
    const trim = <T extends Workload>(workload: T): T => trimWorkload(workload, ownerKinds);
    this.collections = [
      ...this.drivers.values(),
      (this.daemonSets = new Collection(client, kinds.daemonSets, { trim })),
      (this.deployments = new Collection(client, kinds.deployments, { trim })),
      (this.statefulSets = new Collection(client, kinds.statefulSets, { trim })),
      (this.leases = new Collection(client, kinds.leases, {
        fieldSelector: 'metadata.namespace!=kube-node-lease',
      })),
    ];
  }

  /** What could not be read, beside the drivers' own kinds. */
  get gaps(): Gap[] {
    const { daemonSets, deployments, statefulSets, leases } = this;
    return [daemonSets, deployments, statefulSets, leases].flatMap(({ gap }) => gap ?? []);
  }

  async read(signal: AbortSignal): Promise<void> {
    await this.follow({ isLive: false, onChange: () => undefined, signal });
    signal.throwIfAborted();
  }

  async follow(following: Following): Promise<void> {
    await Promise.all(this.collections.map((it) => it.follow(following)));
  }

  /** As of the last `inquire`. */
  get inquiry(): Inquiry {
    return this.#inquiry;
  }

  /** Call it once the lists are in, for verdicts that agree with `explain`. */
  async inquire(signal: AbortSignal): Promise<void> {
    this.#inquiry = await inquire(this, signal);
  }

  has(query: DriverQuery): boolean {
    return matches(driverFactsOf(this), query).length > 0;
  }

  /**
   * The one driver resource that the query fits. Otherwise it throws a hint at what was meant.
   *
   * @param otherNames Of the other drivers that the caller would have taken.
   */
  require(query: DriverQuery, otherNames?: readonly string[]): DriverFacts {
    const { kind, name, namespace } = query;
    const all = driverFactsOf(this);
    const [found, ...others] = matches(all, query);
    if (found && others.length === 0) return found;
    if (found) {
      const titles = [found, ...others].map(titleOf).join(' or ');
      throw new UserError(`${name} may be ${titles}; give its kind, and -n for a Driver`);
    }
    const asked = [...this.drivers].filter(([{ resource }]) => !kind || resource.kind === kind);
    const [gap] = asked.flatMap(([, drivers]) => drivers.gap ?? []);
    if (gap) {
      throw new UserError(printable(`cannot tell whether ${name} exists: ${gap.what}: ${gap.why}`));
    }
    const names = all.map(({ object }) => object.metadata.name);
    const near = nearest(name, [...names, ...(otherNames ?? [])]);
    const hint =
      near && near !== name ? `did you mean driver/${near}?` : 'stowage status lists them';
    const where =
      namespace && asked.every(([{ resource }]) => resource.namespaced) ? ` in ${namespace}` : '';
    const noun = kind ?? (otherNames ? 'driver' : 'driver resource');
    throw new UserError(`there is no ${noun} ${name}${where}; ${hint}`);
  }
}

function matches(all: DriverFacts[], { kind, name, namespace }: DriverQuery): DriverFacts[] {
  const candidates = all
    .filter(({ explainer }) => !kind || explainer.resource.kind === kind)
    .filter(({ object }) => !namespace || (object.metadata.namespace ?? namespace) === namespace);
  const named = candidates.filter(({ object }) => object.metadata.name === name);
  return named.length > 0 ? named : candidates.filter((it) => driverNamesOf(it).includes(name));
}

export function titleOf({ explainer, object }: DriverFacts): string {
  return `${explainer.resource.kind} ${keyOf(object.metadata)}`;
}
