import { indexBy } from '../../base/groups.js';
import { classNameOf } from '../../claims/claim.js';
import { namespaceIndex, type KubeObject } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';
import { CapacityIndex } from '../backend/capacity.js';
import type { BackendFigure } from '../backend/figure.js';
import type { CSIStorageCapacity } from '../backend/resources.js';
import type { ClaimOwner } from '../owners/kind.js';
import { OwnerTable } from '../owners/table.js';
import { PolicyIndex } from '../policy/match.js';
import type { GrowthPolicy } from '../policy/policy.js';
import { stemsOfSet } from '../stateful-sets/plan.js';
import { backendFigures, type GrowthCluster } from './cluster.js';

export interface Listed extends Pick<GrowthCluster, 'nowMs' | 'observedOf'> {
  readonly policies: readonly GrowthPolicy[];
  readonly claims: readonly kinds.PersistentVolumeClaim[];
  readonly classes: readonly kinds.StorageClass[];
  readonly volumes?: readonly kinds.PersistentVolume[];
  /** One that is missing has no labels. */
  readonly namespaces?: readonly kinds.Namespace[];
  readonly statefulSets?: readonly kinds.StatefulSet[];
  readonly quotas?: readonly kinds.ResourceQuota[];
  readonly capacities?: readonly CSIStorageCapacity[];
  readonly nodes?: readonly kinds.Node[];
  readonly claimOwners?: readonly ClaimOwner[];
  readonly headroomOf?: (policy: GrowthPolicy) => BackendFigure | undefined;
}

/** The cluster as a command has listed it, with no owner read. Replace `ownerStateOf` to add them. */
export function listedCluster(listed: Listed): GrowthCluster {
  const { nowMs, policies, claims, observedOf, headroomOf = () => undefined } = listed;
  const index = new PolicyIndex(policies);
  const capacities = new CapacityIndex(listed.capacities ?? [], listed.nodes ?? []);
  const owners = new OwnerTable(listed.claimOwners ?? []);
  const [classes, volumes] = [byName(listed.classes), byName(listed.volumes)];
  const namespaces = byName(listed.namespaces);
  const byLabel = new Map<string, (value: string) => readonly kinds.PersistentVolumeClaim[]>();
  return {
    nowMs,
    policies: () => policies,
    claims: () => claims,
    claimsIn: indexed(claims),
    claimsLabelled(namespace, key, value) {
      const lookUp =
        byLabel.get(key) ??
        indexed(claims, ({ metadata }) => [
          `${metadata.namespace ?? ''}/${metadata.labels?.[key] ?? ''}`,
        ]);
      byLabel.set(key, lookUp);
      return lookUp(`${namespace}/${value}`);
    },
    statefulSetsOf: indexed(listed.statefulSets, stemsOfSet),
    quotasIn: indexed(listed.quotas),
    factsOf: (claim) => ({
      claim,
      storageClass: classes.get(classNameOf(claim)),
      volume: volumes.get(claim.spec?.volumeName),
      ...index.match(claim, namespaces.get(claim.metadata.namespace)?.metadata.labels),
    }),
    observedOf,
    figuresOf: (facts) => backendFigures(facts, capacities, headroomOf),
    ownershipOf: (claim) => owners.ownershipOf(claim),
    ownerStateOf: () => ({}),
  };
}

function byName<T extends KubeObject>(objects: readonly T[] = []): Map<string | undefined, T> {
  return new Map(objects.map((it) => [it.metadata.name, it]));
}

function indexed<T extends KubeObject>(
  objects: readonly T[] = [],
  valuesOf: (object: T) => string[] = namespaceIndex,
): (value: string) => readonly T[] {
  const index = indexBy(objects, valuesOf);
  return (value) => index.get(value) ?? [];
}
