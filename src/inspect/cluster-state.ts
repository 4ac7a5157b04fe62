import { sleep } from '../base/clock.js';
import { cephDrivers } from '../ceph/resources.js';
import type { Driver } from '../ceph/schema/driver.js';
import { storageDrivers, type StorageDriver } from '../drivers/storage-driver.js';
import { ebsDrivers, type EbsDriver } from '../ebs/ebs-driver.js';
import type { GrowthPolicy } from '../growth/policy/policy.js';
import { growthPolicies } from '../growth/resources.js';
import type { UsageSource } from '../growth/usage/usage.js';
import type { Client } from '../kube/client.js';
import * as kinds from '../kube/resources.js';
import { trimClaim, trimVolume } from '../claims/trim.js';
import { Collection, type Gap } from './collection.js';
import { Measurements } from './measurements.js';

export interface ClusterStateOptions {
  /** Which claims to read. Default: all. Drivers and Leases are read in every namespace. */
  readonly claims?: {
    readonly namespace?: string;
    readonly labelSelector?: string;
    readonly fieldSelector?: string;
  };
  readonly source: UsageSource;
}

/** What the caller's own credentials show of a cluster's storage. It only reads. */
export class ClusterState {
  readonly client: Client;
  readonly claims: Collection<kinds.PersistentVolumeClaim>;
  readonly volumes: Collection<kinds.PersistentVolume>;
  readonly classes: Collection<kinds.StorageClass>;
  readonly namespaces: Collection<kinds.Namespace>;
  readonly policies: Collection<GrowthPolicy>;
  readonly storageDrivers: Collection<StorageDriver>;
  readonly ebsDrivers: Collection<EbsDriver>;
  readonly cephDrivers: Collection<Driver>;
  readonly daemonSets: Collection<kinds.DaemonSet>;
  readonly deployments: Collection<kinds.Deployment>;
  readonly statefulSets: Collection<kinds.StatefulSet>;
  /** All but the nodes' heartbeats. */
  readonly leases: Collection<kinds.Lease>;
  readonly measurements: Measurements;
  readonly #collections: readonly Pick<Collection<never>, 'follow' | 'gap' | 'isSettled'>[];

  constructor(client: Client, { claims, source }: ClusterStateOptions) {
    this.client = client;
    this.measurements = new Measurements(source);
    this.#collections = [
      (this.claims = new Collection(client, kinds.persistentVolumeClaims, {
        ...claims,
        trim: trimClaim,
      })),
      (this.volumes = new Collection(client, kinds.persistentVolumes, { trim: trimVolume })),
      (this.classes = new Collection(client, kinds.storageClasses)),
      (this.namespaces = new Collection(client, kinds.namespaces)),
      (this.policies = new Collection(client, growthPolicies)),
      (this.storageDrivers = new Collection(client, storageDrivers)),
      (this.ebsDrivers = new Collection(client, ebsDrivers)),
      (this.cephDrivers = new Collection(client, cephDrivers)),
      (this.daemonSets = new Collection(client, kinds.daemonSets)),
      (this.deployments = new Collection(client, kinds.deployments)),
      (this.statefulSets = new Collection(client, kinds.statefulSets)),
      (this.leases = new Collection(client, kinds.leases, {
        fieldSelector: 'metadata.namespace!=kube-node-lease',
      })),
    ];
  }

  get gaps(): Gap[] {
    return [...this.#collections.flatMap(({ gap }) => gap ?? []), ...this.measurements.gaps];
  }

  /** Reads everything once. What cannot be read becomes a gap. */
  async read(signal: AbortSignal): Promise<void> {
    const following = { isLive: false, onChange: () => undefined, signal };
    await Promise.all([
      ...this.#collections.map((collection) => collection.follow(following)),
      this.measurements.whileOpen((stop) => this.measurements.measure(stop), signal),
    ]);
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
    const tell = (what: 'objects' | 'usage'): void => {
      if (this.#collections.every(({ isSettled }) => isSettled)) onChange(what);
    };
    const measure = async (stop: AbortSignal): Promise<void> => {
      while (!stop.aborted) {
        await this.measurements.measure(stop);
        tell('usage');
        await sleep(this.client.clock, intervalMs, stop);
      }
    };
    const following = { isLive: true, onChange: () => tell('objects'), signal };
    await Promise.all([
      ...this.#collections.map((collection) => collection.follow(following)),
      this.measurements.whileOpen(measure, signal),
    ]);
  }
}
