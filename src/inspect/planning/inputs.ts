import { trimQuotaWithCounts } from '../../claims/quota.js';
import { trimCapacity } from '../../growth/backend/capacity.js';
import { csiStorageCapacities, type CSIStorageCapacity } from '../../growth/backend/resources.js';
import type { ClaimOwner } from '../../growth/owners/kind.js';
import { claimOwners } from '../../growth/owners/resources.js';
import { keyOf } from '../../kube/object.js';
import { resourceName, type Resource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { trimChainClaim } from '../chain/trim.js';
import type { ClusterState, ClusterStateOptions } from '../cluster-state.js';
import { Collection, type Following, type Gap } from '../collection.js';
import type { OwnerLookUp, Sight } from './forecast.js';
import { HeadroomAnswers } from './headroom.js';
import { OnDemand } from './on-demand.js';
import { OwnerReader } from './owner-reader.js';
import { disabledFeaturesIn } from './recorded.js';

type Claim = kinds.PersistentVolumeClaim;

/** What the planner needs beyond the claims that a command shows. It only reads. */
export class PlanningInputs {
  readonly quotas: Collection<kinds.ResourceQuota>;
  readonly capacities: Collection<CSIStorageCapacity>;
  readonly claimOwners: Collection<ClaimOwner>;
  readonly owners: OwnerReader;
  readonly headroom: HeadroomAnswers;
  readonly #state: ClusterState;
  readonly #namespace: string | undefined;
  readonly #isSelected: boolean;
  readonly #nodes: OnDemand<kinds.Node>;
  /** For groups and owners: the claims that a selector leaves out. */
  readonly #neighbours: OnDemand<Claim>;
  /** For totals and backends: the claims of the other namespaces. */
  readonly #rivals: OnDemand<Claim>;

  constructor(state: ClusterState, options: ClusterStateOptions) {
    const { claims = {}, prometheus, hasChains = true } = options;
    const { client } = state;
    const { namespace, isConfined } = claims;
    this.#state = state;
    this.#namespace = namespace;
    this.#isSelected = state.isSelected;
    this.quotas = new Collection(client, kinds.resourceQuotas, { trim: trimQuotaWithCounts });
    this.capacities = new Collection(client, csiStorageCapacities, { trim: trimCapacity });
    this.claimOwners = new Collection(client, claimOwners);
    this.owners = new OwnerReader(client);
    this.headroom = new HeadroomAnswers(client.clock, prometheus);
    const hasCapacities = (): boolean => this.capacities.isRead && this.capacities.size > 0;
    const needsRivals = (): boolean =>
      namespace !== undefined &&
      !isConfined &&
      (hasCapacities() ||
        state.policies.list().some(({ spec }) => spec.totalLimit ?? spec.headroom));
    const claimsIn = (namespace?: string): Collection<Claim> =>
      new Collection(client, kinds.persistentVolumeClaims, { namespace, trim: trimChainClaim });
    // With chains, the Nodes are read anyway.
    this.#nodes = new OnDemand(state.chain.nodes, () => !hasChains && hasCapacities());
    this.#rivals = new OnDemand(claimsIn(), needsRivals);
    this.#neighbours = new OnDemand(claimsIn(namespace), () => this.#isSelected && !needsRivals());
  }

  get isSettled(): boolean {
    return this.#nodes.isSettled && this.#neighbours.isSettled && this.#rivals.isSettled;
  }

  /** Of the lists. A right to the one namespace that is shown is enough for its quotas. */
  get gaps(): Gap[] {
    const hasQuotas = this.#namespace !== undefined && this.quotas.covers(this.#namespace);
    const lists = [this.capacities, this.#nodes.current, this.claimOwners, this.#widest];
    return [...lists, hasQuotas ? undefined : this.quotas].flatMap((it) => it?.gap ?? []);
  }

  /** Call it once the other collections have settled, and again after they change. */
  async followWhatIsNeeded(following: Following): Promise<void> {
    const all = [this.#nodes, this.#neighbours, this.#rivals];
    await Promise.all(all.flatMap((it) => it.followIfNeeded(following) ?? []));
  }

  /** Whether every claim of this namespace or, for `undefined`, of all, was listed. */
  hasClaimsOf(namespace: string | undefined): boolean {
    const peers = this.#widest ?? (this.#isSelected ? undefined : this.#state.claims);
    return peers?.covers(namespace) ?? false;
  }

  /** @param fresh Each stands in for the listed claim of its name. */
  sight(ownerOf: OwnerLookUp = this.owners.lastKnown, fresh: readonly Claim[] = []): Sight {
    const { client, policies, classes, volumes, namespaces, statefulSets, measurements } =
      this.#state;
    const [widest, nodes] = [this.#widest, this.#nodes.current];
    const claims = [...(widest?.list() ?? []), ...this.#state.claims.list(), ...fresh];
    const disabled = disabledFeaturesIn(policies.list());
    // What the operator may not read does not bind it.
    const isUsed = (resource: Resource): boolean => !disabled?.includes(resourceName(resource));
    // A part of the capacities, or of the places, would make a volume look as if none covered it.
    const hasCapacities =
      this.capacities.isRead &&
      (this.capacities.size === 0 || (volumes.isRead && nodes?.isRead === true));
    return {
      nowMs: client.clock.now(),
      policies: policies.list(),
      claims: [...new Map(claims.map((claim) => [keyOf(claim), claim])).values()],
      classes: classes.list(),
      volumes: volumes.list(),
      namespaces: namespaces.list(),
      statefulSets: statefulSets.list(),
      quotas: this.quotas.list(),
      capacities: hasCapacities && isUsed(csiStorageCapacities) ? this.capacities.list() : [],
      nodes: isUsed(kinds.nodes) ? (nodes?.list() ?? []) : [],
      claimOwners: isUsed(claimOwners) ? this.claimOwners.list() : [],
      headroomOf: this.headroom.answerTo,
      observedOf: (claim) => ({
        usage: measurements.usageOf(claim),
        bytesPerSecond: measurements.bytesPerSecondOf(claim),
      }),
      ownerOf,
      coverage: {
        policies: policies.isRead,
        classes: classes.isRead,
        claimOwners: this.claimOwners.isRead,
        capacities: hasCapacities,
        allClaims: this.hasClaimsOf(undefined),
        allUsage: measurements.gaps.length === 0,
        peersIn: (namespace) => this.hasClaimsOf(namespace) && statefulSets.covers(namespace),
        quotasIn: (namespace) => this.quotas.covers(namespace),
      },
    };
  }

  get #widest(): Collection<Claim> | undefined {
    return this.#rivals.current ?? this.#neighbours.current;
  }
}
