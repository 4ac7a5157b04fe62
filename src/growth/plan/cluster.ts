import type { PersistentVolumeClaim, ResourceQuota, StatefulSet } from '../../kube/resources.js';
import type { CapacityIndex } from '../backend/capacity.js';
import type { BackendFigure } from '../backend/figure.js';
import type { OwnerState, Ownership } from '../owners/owner.js';
import { payersOf } from '../policy/match.js';
import type { GrowthPolicy } from '../policy/policy.js';
import type { RuleFacts } from '../policy/rules.js';
import type { Observed } from '../usage/observations.js';

export interface OwnerQuestion {
  readonly ownership: Ownership;
  readonly purpose: 'Respect' | 'Update';
  /** The answer must have been read after the claims had reached this resourceVersion. */
  readonly after: string;
}

/** What the planner sees of a cluster. The operator's caches and the commands' lists both give it. */
export interface GrowthCluster {
  readonly nowMs: number;
  policies(): readonly GrowthPolicy[];
  claims(): readonly PersistentVolumeClaim[];
  claimsIn(namespace: string): readonly PersistentVolumeClaim[];
  claimsLabelled(namespace: string, key: string, value: string): readonly PersistentVolumeClaim[];
  /** Those whose claims have names of this stem. */
  statefulSetsOf(stem: string): readonly StatefulSet[];
  quotasIn(namespace: string): readonly ResourceQuota[];
  /** `undefined` while it is unknown which policies match. */
  factsOf(claim: PersistentVolumeClaim): RuleFacts | undefined;
  observedOf(claim: PersistentVolumeClaim): Observed;
  /** Those of its CSIStorageCapacity and of its policy's and ceilings' headroom. */
  figuresOf(facts: RuleFacts): readonly BackendFigure[];
  ownershipOf(claim: PersistentVolumeClaim): Ownership | undefined;
  /** Empty if the owner has not been read. `OwnerAnswers` then reads it for a second plan. */
  ownerStateOf(question: OwnerQuestion): OwnerState;
}

export function backendFigures(
  facts: RuleFacts,
  capacities: CapacityIndex,
  headroomOf: (policy: GrowthPolicy) => BackendFigure | undefined,
): BackendFigure[] {
  const figures = [capacities.figureOf(facts), ...payersOf(facts).map(headroomOf)]
    .filter((it) => it !== undefined)
    .sort((a, b) => Number(a.freeBytes - b.freeBytes));
  // Of two policies with one query, the one that keeps more free counts.
  return figures.filter(({ pool }, at) => figures.findIndex((it) => it.pool === pool) === at);
}
