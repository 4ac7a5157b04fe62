import { classNameOf } from '../claims/claim.js';
import { storageQuotas } from '../claims/refusals.js';
import { trimClaim, trimVolumeToSize } from '../claims/trim.js';
import { namespaceIndex, type KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import * as kinds from '../kube/resources.js';
import type { AnyInformer, Informer } from '../runtime/informer.js';
import { trimNode } from '../runtime/nodes.js';
import { OptionalInformer } from '../runtime/optional-informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { CapacityIndex, trimCapacity } from './backend/capacity.js';
import { csiStorageCapacities, type CSIStorageCapacity } from './backend/resources.js';
import type { ClaimOwner } from './owners/kind.js';
import { claimOwners } from './owners/resources.js';
import { OwnerTable } from './owners/table.js';
import { PolicyIndex } from './policy/match.js';
import type { GrowthPolicy } from './policy/policy.js';
import type { RuleFacts } from './policy/rules.js';
import { growthPolicies } from './resources.js';
import { DeletedSets } from './stateful-sets/deleted.js';
import { stemsOfSet, trimStatefulSet } from './stateful-sets/plan.js';

/** Nothing tells of a new right or CRD. */
const RECHECK_MS = 60_000;

/** What growth reads of the cluster, from the runtime's shared caches. */
export class GrowthCaches {
  readonly claims: Informer<kinds.PersistentVolumeClaim>;
  readonly volumes: Informer<kinds.PersistentVolume>;
  readonly classes: Informer<kinds.StorageClass>;
  readonly namespaces: Informer<kinds.Namespace>;
  readonly policies: Informer<GrowthPolicy>;
  readonly sets: Informer<kinds.StatefulSet>;
  readonly deletedSets: DeletedSets;
  readonly quotas: Informer<kinds.ResourceQuota>;
  /** The roles of an earlier release lack these three. */
  readonly capacities: OptionalInformer<CSIStorageCapacity>;
  readonly nodes: OptionalInformer<kinds.Node>;
  readonly claimOwners: OptionalInformer<ClaimOwner>;
  /** Those without which no request is raised. */
  readonly all: readonly AnyInformer[];
  readonly capacityIndex: () => CapacityIndex;
  readonly ownerTable: () => OwnerTable;
  readonly #policyIndex: () => PolicyIndex;

  /** @param isForSizer A program that runs only that may lack policies, and the rights for them. */
  constructor(runtime: Runtime, { isForSizer = false } = {}) {
    const { informers } = runtime;
    const optional = <T extends KubeObject>(
      resource: Resource<T>,
      trim?: (object: T) => T,
    ): OptionalInformer<T> =>
      new OptionalInformer(runtime, resource, {
        trim,
        toleratesForbidden: true,
        recheckMs: RECHECK_MS,
      });
    this.claims = informers.get(kinds.persistentVolumeClaims, { trim: trimClaim });
    this.volumes = informers.getOptional(kinds.persistentVolumes, { trim: trimVolumeToSize });
    this.classes = informers.get(kinds.storageClasses);
    this.namespaces = informers.getOptional(kinds.namespaces, { trim: trimToLabels });
    this.policies = informers.getOptional(growthPolicies, {});
    this.sets = informers.get(kinds.statefulSets, { trim: trimStatefulSet });
    this.sets.addIndex('stem', stemsOfSet);
    this.deletedSets = DeletedSets.of(this.sets);
    this.quotas = storageQuotas(runtime);
    this.capacities = optional(csiStorageCapacities, trimCapacity);
    this.nodes = optional(kinds.nodes, trimNode);
    this.claimOwners = optional(claimOwners);
    const { claims, classes, sets, quotas, capacities, nodes } = this;
    const forPolicies = isForSizer
      ? [optional(growthPolicies), optional(kinds.namespaces, trimToLabels)]
      : [
          informers.get(growthPolicies),
          informers.get(kinds.namespaces, { trim: trimToLabels }),
          informers.get(kinds.persistentVolumes, { trim: trimVolumeToSize }),
        ];
    this.all = [claims, classes, ...forPolicies, sets, quotas, capacities, this.claimOwners];

    const specs = derived(
      () => this.policies.revision,
      () => this.policies.list().map(identityOfSpec).join(),
    );
    this.#policyIndex = derived(specs, () => new PolicyIndex(this.policies.list()));
    this.ownerTable = derived(
      () => this.claimOwners.current?.revision,
      () => new OwnerTable(this.claimOwners.current?.list() ?? []),
    );
    this.capacityIndex = derived(
      () => capacities.size && (capacities.current?.revision ?? 0) + (nodes.current?.revision ?? 0),
      () => new CapacityIndex(capacities.current?.list() ?? [], nodes.current?.list() ?? []),
    );
  }

  /** With a stale cache, a policy may have been tightened or withdrawn. */
  get isStale(): boolean {
    return [...this.all, this.policies, this.namespaces].some(({ failure }) => failure);
  }

  /**
   * `undefined` while the claim's namespace is unknown, since its labels choose the policy. The
   * policies have their latest specs, but perhaps not their latest statuses.
   */
  factsOf(claim: kinds.PersistentVolumeClaim): RuleFacts | undefined {
    const namespace = this.namespaces.get(claim.metadata.namespace ?? '');
    if (!namespace && this.policies.size > 0) return undefined;
    const { policy, ceilings } = this.#policyIndex().match(claim, namespace?.metadata.labels);
    const storageClass = this.classes.get(classNameOf(claim) ?? '');
    const volume = this.volumes.get(claim.spec?.volumeName ?? '');
    return { claim, storageClass, volume, policy, ceilings };
  }

  // An index costs memory for every claim, so these are made when they are first needed.

  claimsIn(namespace: string): kinds.PersistentVolumeClaim[] {
    this.claims.addIndex('namespace', namespaceIndex);
    return this.claims.byIndex('namespace', namespace);
  }

  claimsLabelled(namespace: string, key: string, value: string): kinds.PersistentVolumeClaim[] {
    this.claims.addIndex(`label ${key}`, ({ metadata: { labels = {}, namespace: own = '' } }) =>
      Object.hasOwn(labels, key) ? [`${own}/${labels[key] ?? ''}`] : [],
    );
    return this.claims.byIndex(`label ${key}`, `${namespace}/${value}`);
  }
}

/** Makes the value again only once its version differs. */
function derived<T>(versionOf: () => unknown, make: () => T): () => T {
  let last: { readonly version: unknown; readonly value: T } | undefined;
  return () => {
    const version = versionOf();
    if (!last || last.version !== version) last = { version, value: make() };
    return last.value;
  };
}

function identityOfSpec({
  metadata: { uid, generation, deletionTimestamp },
}: GrowthPolicy): string {
  return [uid, generation, deletionTimestamp].join(' ');
}

function trimToLabels({ metadata }: KubeObject): kinds.Namespace {
  const { name, uid, resourceVersion, labels } = metadata;
  return { metadata: { name, uid, resourceVersion, labels } };
}
