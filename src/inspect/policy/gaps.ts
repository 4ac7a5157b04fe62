import { payersOf } from '../../growth/policy/match.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import type { ClusterState } from '../cluster-state.js';
import { distinctGaps, type Gap } from '../collection.js';
import type { Survey } from './survey.js';

/** What could not be read, and may change what these policies do. */
export function gapsOf(
  state: ClusterState,
  survey: Survey,
  subjects: readonly GrowthPolicy[],
): Gap[] {
  const { claims, volumes, classes, policies, namespaces, statefulSets, planning } = state;
  const { forecast } = survey;
  const needsLabels = forecast.sight.policies.some(({ spec }) => spec.namespaceSelector);
  const lists = [
    claims,
    volumes,
    classes,
    policies,
    statefulSets,
    ...(needsLabels ? [namespaces] : []),
  ];
  const concerned =
    subjects.length > 0
      ? subjects.flatMap(({ metadata }) => survey.under(metadata.name))
      : [...survey.claims.values()];
  // A node that fails matters only if it may hold one of the claims.
  const lacksUsage = concerned.some(({ facts, ruler }) => ruler.kind !== 'Nothing' && !facts.usage);
  const rulers = new Set([...subjects, ...concerned.flatMap(({ facts }) => payersOf(facts))]);
  return distinctGaps([
    ...lists.flatMap(({ gap }) => gap ?? []),
    ...planning.gaps,
    ...planning.owners.gaps,
    ...[...rulers].flatMap((it) =>
      forecast.headroomOf(it) ? [] : (planning.headroom.gapOf(it) ?? []),
    ),
    ...(lacksUsage ? state.measurements.gaps : []),
  ]);
}
