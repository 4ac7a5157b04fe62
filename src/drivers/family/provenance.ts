import { findCondition } from '../../runtime/conditions.js';
import { isWorkload, kindOf } from '../manifests/kinds.js';
import type { OwnedObject } from '../sync/steps.js';
import type { DriverPlan } from './family.js';
import type { DriverObject } from './spec.js';

export interface Evidence {
  readonly instance: DriverObject;
  readonly home: string;
  /** Whether the driver runs in its operator's namespace, having named none. */
  readonly runsAtHome: boolean;
  readonly owned: readonly OwnedObject[];
  /** What this operator makes of the manifests, or why it cannot. */
  readonly plan: DriverPlan | string;
}

export type Provenance =
  | { readonly is: 'Ours' | 'Unknown' }
  | { readonly is: 'Theirs'; readonly namespace?: string | undefined };

/** Whose a driver without the annotation is, as far as its objects and its status tell. Pure. */
export function provenanceOf({ instance, home, runsAtHome, owned, plan }: Evidence): Provenance {
  if (owned.length === 0) return { is: 'Unknown' };
  const running = owned.filter(({ kind }) => isWorkload(kind)).map(({ object }) => object.metadata);
  if (runsAtHome && running.some(({ namespace }) => namespace === home)) return { is: 'Ours' };
  // Each operator reads the manifests in its own namespace.
  if (typeof plan === 'string') return { is: isReported(instance, plan) ? 'Ours' : 'Theirs' };

  const isEdited = instance.status?.observedGeneration !== instance.metadata.generation;
  const planned = plan.documents
    .filter((it) => isWorkload(kindOf(it)) && it.object.metadata.namespace === home)
    .map(({ object }) => object.metadata.name);
  const twin = running.find(({ name }) => planned.includes(name));
  return runsAtHome && !isEdited && twin
    ? { is: 'Theirs', namespace: twin.namespace }
    : { is: 'Unknown' };
}

export function isReported({ status }: DriverObject, mistake: string): boolean {
  return findCondition(status?.conditions, 'Degraded')?.message.includes(mistake) ?? false;
}
