// A series names its claim only by namespace and name, which another cluster may use too. Series of
// one volume also come from several places: from each node that mounts it, and from each scraper.
import { larger } from '../policy/amount.js';
import { OLDEST_USAGE_MS } from '../plan/model.js';
import type { Usage } from './usage.js';
import { newestOf } from './figures.js';

/** The nodes of a shared volume measure it up to two minutes apart, so their figures differ a little. */
const TOLERANCE = 0.1;
/** A series this far behind another has ended, as when its pod has moved. */
const ENDED_AFTER_MS = 2 * 60_000;
const MOST_LABELS_NAMED = 3;

/** One place's figures for a claim. */
export interface PlacedUsage {
  readonly usage: Usage;
  readonly labels: ReadonlyMap<string, string>;
}

/**
 * The newest figures, if all fresh ones can be of one volume. Otherwise the fullest, with a
 * `conflict`, so that a claim that may be short of room is reported as blocked.
 */
export function reconcilePlaces(places: readonly PlacedUsage[], nowMs: number): Usage {
  const newest = newestOf(places.map(({ usage }) => usage));
  if (places.length === 1) return newest;
  const since = (ms: number): PlacedUsage[] =>
    places.filter(({ usage }) => usage.measuredAtMs >= ms);
  const recent = since(nowMs - OLDEST_USAGE_MS);
  // Two clusters never share a volume, and one's series may arrive minutes after the other's.
  const spansClusters = differingLabels(recent).some(namesCluster);
  const fresh = spansClusters ? recent : since(newest.measuredAtMs - ENDED_AFTER_MS);
  const usages = fresh.map(({ usage }) => usage);
  if (disagreement(usages) <= (spansClusters ? 0 : TOLERANCE)) return newest;
  const fullest = usages.reduce((a, b) => (fullness(b) > fullness(a) ? b : a));
  return { ...fullest, measuredAtMs: newest.measuredAtMs, conflict: describe(fresh) };
}

const namesCluster = (label: string): boolean => /cluster(.?(name|id))?$/i.test(label);

function differingLabels(places: readonly PlacedUsage[]): string[] {
  const names = new Set(places.flatMap(({ labels }) => [...labels.keys()]));
  const first = places[0]?.labels;
  return [...names].filter((name) =>
    places.some(({ labels }) => labels.get(name) !== first?.get(name)),
  );
}

const shareOf = (part: bigint, whole: bigint): number => (whole ? Number(part) / Number(whole) : 0);
const bytesUsed = (usage: Usage): number => 1 - shareOf(usage.availableBytes, usage.capacityBytes);
const inodesUsed = ({ inodes, inodesFree = 0n }: Usage): number | undefined =>
  inodes ? 1 - shareOf(inodesFree, inodes) : undefined;
const fullness = (usage: Usage): number => Math.max(bytesUsed(usage), inodesUsed(usage) ?? 0);

/** The widest gap in size, in bytes used or in inodes used, as a share of the whole. */
function disagreement(usages: readonly Usage[]): number {
  const largest = usages.reduce((most, it) => larger(most, it.capacityBytes), 0n);
  return Math.max(
    spread(usages.map(({ capacityBytes }) => shareOf(capacityBytes, largest))),
    spread(usages.map(bytesUsed)),
    spread(usages.flatMap((usage) => inodesUsed(usage) ?? [])),
  );
}

function spread(shares: readonly number[]): number {
  const sorted = shares.toSorted((a, b) => a - b);
  return (sorted.at(-1) ?? 0) - (sorted[0] ?? 0);
}

/** It names labels but not their values, which change as pods move and may be another team's. */
function describe(places: readonly PlacedUsage[]): string {
  const labels = differingLabels(places)
    .filter((name) => /^[\w.-]{1,100}$/.test(name))
    .sort((a, b) => Number(namesCluster(b)) - Number(namesCluster(a)) || a.localeCompare(b))
    .slice(0, MOST_LABELS_NAMED);
  const which = labels.length > 0 ? ` (they differ in ${labels.join(', ')})` : '';
  return `Prometheus has series for a claim of this name from several places${which}, and their figures disagree. If it holds several clusters, pick this one with --prometheus-selector. If the volume is shared or has just moved, this ends when the figures agree.`;
}
