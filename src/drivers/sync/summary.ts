import { isWorkload } from '../manifests/kinds.js';
import type { Workload } from '../workloads/pod-changes.js';
import { titleOf, type OwnedObject, type Step } from './steps.js';

/** In a fixed order, so that a status made from them is the same each time. */
export function workloadsAmong(owned: readonly OwnedObject[]): Workload[] {
  return owned
    .filter(({ kind }) => isWorkload(kind))
    .sort((a, b) => (titleOf(a) < titleOf(b) ? -1 : 1))
    .map(({ kind, object }) => ({ ...object, kind: kind.resource.kind }) as Workload);
}

/** The kinds that were not applied because the cluster lacks them. */
export function skippedKindsIn(steps: readonly Step[]): string[] {
  const skipped = steps.filter((it) => it.action === 'skip' && it.reason === 'KindMissing');
  return [...new Set(skipped.map(({ kind }) => kind.resource.kind))];
}
