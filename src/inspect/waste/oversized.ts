import { unlessMalformed } from '../../base/errors.js';
import { counted } from '../../base/text.js';
import { capacityOf, classNameOf } from '../../claims/claim.js';
import { asksForMore } from '../../claims/phase.js';
import { readableBytes } from '../../claims/readable-size.js';
import { describeOwner } from '../../growth/owners/advice.js';
import { isFarSmaller } from '../../growth/plan/model.js';
import { GIBIBYTE } from '../../growth/policy/amount.js';
import { rulesFor } from '../../growth/policy/rules.js';
import type { Usage } from '../../growth/usage/usage.js';
import { keyOf } from '../../kube/object.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { ClaimFacts } from '../claim/facts.js';
import { step, type Step } from '../claim/finding.js';
import { moveStep } from '../move/steps.js';
import { twinsOf } from './disks.js';
import type { WasteOptions } from './find.js';
import type { Peak, Peaks } from './peaks.js';
import { setsNaming } from './stateful-sets.js';
import { sizeForMove, suggestedSize } from './suggested-size.js';
import type { WasteView } from './views.js';
import { isMachineDisk } from './virtual-machines.js';

/** Less is not worth copying the data for. */
const LEAST_SAVING_BYTES = 4n * GIBIBYTE;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const NOT_INSTALLED =
  'The controller moves is not installed in this cluster, and stowage move needs it. See docs/moving.md.';

/** Whether the claim has a file system of its own, so that its use says what size it needs. */
export function isSizable({ claim, volume }: ClaimFacts, snapshot: StorageSnapshot): boolean {
  const { volumeMode, accessModes = [] } = claim.spec ?? {};
  const { nfs, hostPath, local } = volume?.spec ?? {};
  const isShared =
    accessModes.some((mode) => mode.endsWith('Many')) ||
    (nfs ?? hostPath ?? local) !== undefined ||
    (volume !== undefined && twinsOf(volume, snapshot).length > 0);
  const hasFiles = volumeMode !== 'Block' && !isMachineDisk(claim, snapshot);
  return claim.status?.phase === 'Bound' && hasFiles && !isShared;
}

/** A sizable claim that would do with half its size, or less. */
export function oversizedVolume(
  facts: ClaimFacts,
  snapshot: StorageSnapshot,
  { peaks, lacksMoves }: Pick<WasteOptions, 'peaks' | 'lacksMoves'>,
): WasteView | undefined {
  const { claim, usage } = facts;
  const bytes = unlessMalformed(() => capacityOf(claim).bytes);
  if (!usage || !bytes || asksForMore(claim) || !isOwnFileSystem(usage, bytes)) return undefined;
  const peak = peaks?.byClaim.get(keyOf(claim));
  const usedBytes = mostUsed(usage, peak);
  const rules = unlessMalformed(() => rulesFor(facts));
  const thresholds = typeof rules === 'object' ? rules : undefined;
  const wanted = suggestedSize(bytes, usedBytes, usage, thresholds);
  const suggested = wanted && 2n * wanted <= bytes && sizeForMove(facts, usage, bytes, wanted);
  if (!suggested || 2n * suggested > bytes || bytes - suggested < LEAST_SAVING_BYTES)
    return undefined;

  const [size, used] = [`${suggested / GIBIBYTE}Gi`, readableBytes(BigInt(usedBytes))];
  return {
    kind: 'PersistentVolumeClaim',
    namespace: claim.metadata.namespace,
    name: claim.metadata.name,
    reason: 'OversizedVolume',
    storageClass: classNameOf(claim),
    bytes: Number(bytes - suggested),
    summary: `The claim ${claim.metadata.name} has ${readableBytes(bytes)} and ${peak ? `used at most ${used}` : `uses ${used} now`}, so ${size} may do.`,
    evidence: [
      ...basisOf(facts, peaks, peak),
      thresholds
        ? 'At that size, a quarter more use stays under its growth threshold.'
        : 'At that size, a quarter more use stays under the default growth threshold.',
      ...sizeSetters(facts, snapshot),
      ...(lacksMoves ? [NOT_INSTALLED] : []),
    ],
    sizing: {
      capacityBytes: Number(bytes),
      usedBytes,
      suggestedBytes: Number(suggested),
      basis: peak ? 'Peak' : 'OneSample',
      historySeconds: peak && peak.historyMs / 1000,
    },
    next: [...(peaks ? [] : [peakStep(facts)]), ...moveSteps(facts, size)],
  };
}

/** A file system that is larger than its claim is a disk that others share. */
function isOwnFileSystem(usage: Usage, claimBytes: bigint): boolean {
  const isLarger = 10n * usage.capacityBytes > 11n * claimBytes;
  return !usage.conflict && !isLarger && !isFarSmaller(usage, claimBytes);
}

/** Growth counts reserved blocks as used, and kubelet's gauge of used bytes does not. */
function mostUsed({ capacityBytes, availableBytes, usedBytes }: Usage, peak?: Peak): number {
  const now = Math.max(0, Number(capacityBytes - availableBytes));
  const reserved = Math.max(0, now - Number(usedBytes ?? now));
  return Math.max(now, peak ? Math.ceil(peak.usedBytes) + reserved : 0);
}

function basisOf({ claim, nowMs }: ClaimFacts, peaks?: Peaks, peak?: Peak): string[] {
  if (!peaks) return ['This rests on one sample, which is no peak.'];
  const asked = spanOf(peaks.windowMs);
  if (!peak)
    return [
      `This rests on one sample, which is no peak: Prometheus has none of the last ${asked}.`,
    ];
  const { historyMs } = peak;
  const ageMs = nowMs - Date.parse(claim.metadata.creationTimestamp ?? '');
  return [
    historyMs > 0
      ? `This rests on the peak in Prometheus, which has figures for ${spanOf(historyMs)} of the last ${asked}.`
      : `This rests on the peak in Prometheus, which has hardly any figures of the last ${asked}.`,
    historyMs < DAY_MS && 'So short a history misses even a nightly peak.',
    historyMs > ageMs && 'Some of the figures are of an earlier claim of this name.',
  ].filter((it) => typeof it === 'string');
}

function spanOf(ms: number): string {
  const [unitMs, unit] =
    ms >= 2 * DAY_MS ? [DAY_MS, 'day'] : ms >= HOUR_MS ? [HOUR_MS, 'hour'] : [60_000, 'minute'];
  return counted(Number((ms / unitMs).toFixed(1)), unit);
}

function sizeSetters({ claim, owner }: ClaimFacts, snapshot: StorageSnapshot): string[] {
  if (owner) {
    return [
      `Its size comes from ${owner.field} of ${describeOwner(owner)}, so ${owner.operator} may grow it back. The move’s check says what to change.`,
    ];
  }
  return setsNaming(claim, snapshot).map(
    ({ metadata }) =>
      `The StatefulSet ${metadata.name} gives a new replica the size in its claim template, which a move does not change.`,
  );
}

function peakStep({ claim }: ClaimFacts): Step {
  const flags = ['-n', claim.metadata.namespace ?? '', '--prometheus-url', 'URL'];
  return step('Check the peak over days first', 'stowage', 'waste', ...flags);
}

function moveSteps({ claim: { metadata } }: ClaimFacts, size: string): Step[] {
  const why =
    'Move the data to a smaller volume, under the same claim name. The workload is down for the last copy, and the old volume is kept for a while.';
  return [
    moveStep('See whether it can move, and the downtime', metadata, '--size', size, '--dry-run'),
    moveStep(why, metadata, '--size', size),
  ];
}
