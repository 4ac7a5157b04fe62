// Which nodes can reach a volume, as the scheduler sees it.
import type { NodeSelector, NodeSelectorRequirement } from 'kubernetes-types/core/v1.js';
import type { PersistentVolume, StorageClass } from '../kube/resources.js';
import { inTreeDrivers } from './in-tree.js';

const CURRENT_KEYS = new Map([
  ['failure-domain.beta.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['failure-domain.beta.kubernetes.io/region', 'topology.kubernetes.io/region'],
]);
const ZONE_KEYS = [...CURRENT_KEYS].flat();

/** A node must meet all of them. */
export function selectorsOfVolume(volume: PersistentVolume): NodeSelector[] {
  return [affinityOf(volume), zoneLabelsOf(volume)].filter((it) => it !== undefined);
}

/** Where the class makes volumes, unless that is anywhere. */
export function selectorOfClass({
  allowedTopologies = [],
}: StorageClass): NodeSelector | undefined {
  const nodeSelectorTerms = allowedTopologies.map(({ matchLabelExpressions = [] }) => ({
    matchExpressions: matchLabelExpressions.map((it) => ({ ...it, operator: 'In' })),
  }));
  return nodeSelectorTerms.length > 0 ? { nodeSelectorTerms } : undefined;
}

function affinityOf(volume: PersistentVolume): NodeSelector | undefined {
  const affinity = volume.spec?.nodeAffinity?.required;
  const isMigrated = Object.keys(inTreeDrivers).some((field) => field in (volume.spec ?? {}));
  return affinity && isMigrated ? withCurrentKeys(affinity) : affinity;
}

/** The scheduler holds only nodes that have a zone or a region to a volume's labels. */
function zoneLabelsOf({ metadata: { labels } }: PersistentVolume): NodeSelector | undefined {
  const matchExpressions = ZONE_KEYS.flatMap((key) =>
    labels?.[key] ? [{ key, operator: 'In', values: labels[key].split('__') }] : [],
  );
  if (matchExpressions.length === 0) return undefined;
  const { nodeSelectorTerms } = withCurrentKeys({ nodeSelectorTerms: [{ matchExpressions }] });
  const unzoned = { matchExpressions: ZONE_KEYS.map((key) => ({ key, operator: 'DoesNotExist' })) };
  return { nodeSelectorTerms: [...nodeSelectorTerms, unzoned] };
}

/** An old volume has the beta labels, which the scheduler also matches with those of today's nodes. */
function withCurrentKeys({ nodeSelectorTerms }: NodeSelector): NodeSelector {
  const current = nodeSelectorTerms.map((term) => ({
    ...term,
    matchExpressions: term.matchExpressions?.map((it) => ({ ...it, key: currentKeyOf(it) })),
  }));
  return { nodeSelectorTerms: [...current, ...nodeSelectorTerms] };
}

export function currentKeyOf({ key }: NodeSelectorRequirement): string {
  return CURRENT_KEYS.get(key) ?? key;
}
