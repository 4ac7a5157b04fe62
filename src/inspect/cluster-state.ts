import { sleep } from '../base/clock.js';
import { createLogger } from '../base/logger.js';
import type { GrowthPolicy } from '../growth/policy/policy.js';
import { growthPolicies } from '../growth/resources.js';
import type { PrometheusOptions } from '../growth/usage/prometheus-client.js';
import type { UsageSource } from '../growth/usage/usage.js';
import type { Client } from '../kube/client.js';
import * as kinds from '../kube/resources.js';
import type { VolumeMove } from '../moves/kind.js';
import { volumeMoves } from '../moves/resources.js';
import { createRuntime, type Runtime } from '../runtime/runtime.js';
import { ChainInputs } from './chain/inputs.js';
import { trimChainClaim, trimChainVolume } from './chain/trim.js';
import { Collection, type Following, type Gap } from './collection.js';
import { DriverState } from './driver/state.js';
import { Measurements, type ReportUse } from './measurements.js';
import { PlanningInputs } from './planning/inputs.js';
import { otherWorkloadsOf, type PodMaker } from './waste/workloads.js';

export interface ClusterStateOptions {
  /** Which claims to show. Default: all. Others are read too if a plan depends on them. */
  readonly claims?: {
    readonly namespace?: string;
    readonly labelSelector?: string;
    /** Reads no claims of other namespaces, and goes by what the operator recorded of them. */
    readonly isConfined?: boolean;
  };
  /** False leaves out pods, nodes and attachments. */
  readonly hasChains?: boolean;
  /** Also reads the CronJobs, Jobs and other workloads that may use a claim. */
  readonly hasWaste?: boolean;
  readonly sourceFor: (runtime: Runtime) => UsageSource;
  /** Default: never. */
  readonly reportUse?: ReportUse;
  /** For the policies' headroom. Without it, that is taken from what the operator recorded. */
  readonly prometheus?: PrometheusOptions | undefined;
}

export type Measuring = Omit<ClusterStateOptions, 'claims' | 'hasChains' | 'hasWaste'>;

/** What the caller's own credentials show of a cluster's storage. It only reads. */
export class ClusterState {
  readonly client: Client;
  /** Of the claims and pods. `undefined` is all. */
  readonly namespace: string | undefined;
  /** Whether a selector leaves out some of its claims. */
  readonly isSelected: boolean;
  readonly claims: Collection<kinds.PersistentVolumeClaim>;
  readonly volumes: Collection<kinds.PersistentVolume>;
  readonly classes: Collection<kinds.StorageClass>;
  readonly namespaces: Collection<kinds.Namespace>;
  readonly policies: Collection<GrowthPolicy>;
  readonly moves: Collection<VolumeMove>;
  readonly driverState: DriverState;
  readonly statefulSets: DriverState['statefulSets'];
  readonly leases: DriverState['leases'];
  readonly measurements: Measurements;
  readonly planning: PlanningInputs;
  readonly chain: ChainInputs;
  /** By kind. They are read only with `hasWaste`, and without them no claim is called unused. */
  readonly otherWorkloads: Readonly<Record<string, Collection<PodMaker>>>;
  readonly #shown: readonly Pick<Collection<never>, 'follow' | 'gap' | 'isSettled'>[];
  readonly #collections: readonly Pick<Collection<never>, 'follow' | 'isSettled'>[];

  /** It reads nothing until `read` or `follow` is called. */
  static async create(client: Client, options: ClusterStateOptions): Promise<ClusterState> {
    return new ClusterState(client, options, await DriverState.create(client));
  }

  private constructor(client: Client, options: ClusterStateOptions, driverState: DriverState) {
    const { claims, sourceFor, reportUse, hasChains = true } = options;
    const { namespace, labelSelector } = claims ?? {};
    this.namespace = namespace;
    this.isSelected = Boolean(labelSelector);
    this.client = client;
    // What a source fails to read is shown as a gap, so a log would only repeat it.
    const log = createLogger({ level: 'silent' });
    const source = sourceFor(createRuntime({ client, log }));
    this.measurements = new Measurements(client, source, reportUse);
    this.driverState = driverState;
    this.statefulSets = driverState.statefulSets;
    this.leases = driverState.leases;
    this.chain = new ChainInputs(this, namespace);
    this.otherWorkloads = otherWorkloadsOf(client, namespace);
    this.#shown = [
      (this.claims = new Collection(client, kinds.persistentVolumeClaims, {
        namespace,
        labelSelector,
        trim: trimChainClaim,
      })),
      (this.volumes = new Collection(client, kinds.persistentVolumes, { trim: trimChainVolume })),
      (this.classes = new Collection(client, kinds.storageClasses)),
      (this.namespaces = new Collection(client, kinds.namespaces)),
      (this.policies = new Collection(client, growthPolicies)),
      (this.moves = new Collection(client, volumeMoves, { namespace, isOptional: true })),
      ...driverState.collections,
      ...(hasChains ? this.chain.collections : []),
      ...(options.hasWaste ? Object.values(this.otherWorkloads) : []),
    ];
    this.planning = new PlanningInputs(this, options);
    const { quotas, capacities, claimOwners } = this.planning;
    this.#collections = [...this.#shown, quotas, capacities, claimOwners];
  }

  get gaps(): Gap[] {
    return [...this.#shown.flatMap(({ gap }) => gap ?? []), ...this.measurements.gaps];
  }

  /** Reads everything once. What cannot be read becomes a gap. */
  async read(signal: AbortSignal): Promise<void> {
    const following = { isLive: false, onChange: () => undefined, signal };
    const list = async (): Promise<void> => {
      await Promise.all(this.#collections.map((collection) => collection.follow(following)));
      await this.#followWhatIsNeeded(following);
    };
    await Promise.all([
      list(),
      this.measurements.whileOpen((stop) => this.measurements.measure(stop), signal),
    ]);
  }

  /** Reads the headroom, and the owners that the claims' plans ask about. */
  async readForPlans(signal: AbortSignal): Promise<void> {
    const { headroom, owners } = this.planning;
    await headroom.ask(this.policies.list(), signal);
    owners.forgetGaps();
    await owners.settle(
      (ownerOf) => this.planning.sight(ownerOf),
      () => undefined,
      signal,
    );
  }

  /**
   * Follows the cluster until `signal` aborts, and measures every `intervalMs`. Once every kind has
   * been tried, `onChange` is called for each change, which can be very often.
   */
  async follow(
    {
      intervalMs,
      onChange,
    }: { readonly intervalMs: number; readonly onChange: (what: 'objects' | 'usage') => void },
    signal: AbortSignal,
  ): Promise<void> {
    let onListed = (): void => undefined;
    const listed = new Promise<void>((resolve) => (onListed = resolve));
    const tell = (what: 'objects' | 'usage'): void => {
      if (!this.#collections.every(({ isSettled }) => isSettled)) return;
      void this.#followWhatIsNeeded(following);
      if (!this.planning.isSettled || !this.chain.claimWarnings.isSettled) return;
      onListed();
      onChange(what);
    };
    const measure = async (stop: AbortSignal): Promise<void> => {
      while (!stop.aborted) {
        await this.measurements.measure(stop);
        await Promise.race([listed, watches]);
        await Promise.all([this.readForPlans(stop), this.driverState.inquire(stop)]).catch(
          (error: unknown) => {
            if (!stop.aborted) throw error;
          },
        );
        tell('usage');
        await sleep(this.client.clock, intervalMs, stop);
      }
    };
    const following = { isLive: true, onChange: () => tell('objects'), signal };
    const watches = Promise.all(this.#collections.map((it) => it.follow(following)));
    await Promise.all([watches, this.measurements.whileOpen(measure, signal)]);
    await this.#followWhatIsNeeded(following);
  }

  async #followWhatIsNeeded(following: Following): Promise<void> {
    await Promise.all([this.planning, this.chain].map((it) => it.followWhatIsNeeded(following)));
  }
}
