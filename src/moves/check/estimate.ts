// Whether the data will fit, by the old volume's usage, before a new one exists to be measured.
import { readableBytes } from '../../claims/readable-size.js';
import { isFarLarger } from '../../growth/plan/model.js';
import type { Usage } from '../../growth/usage/usage.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import type { FillLimits, Finding } from '../kind.js';
import { finding } from './finding.js';
import { roundedSize, volumeBytesFor } from './fit.js';

/** The share of its size that a file system may count as used without holding a file. */
const MOST_OWN_USE = 0.07;

export interface UsageFacts {
  /** The old file system's. */
  readonly usage: Omit<Usage, 'measuredAtMs'>;
  /** The old claim's capacity. */
  readonly claimBytes: bigint;
  /** A verdict's `terms.limits`, or what `limitsFor` gives. */
  readonly limits: FillLimits;
}

export interface FitEstimate {
  readonly finding: Finding;
  /** If not, it is only a warning, and the mover's survey decides. */
  readonly isCertain: boolean;
}

/** The least size that a move should accept. `undefined` if the figures are those of a shared disk. */
export function proposeSize(facts: UsageFacts): bigint | undefined {
  const needed = neededBytes(facts);
  return needed === undefined ? undefined : roundedSize(needed);
}

/** `undefined` if the data should fit, or if the figures cannot tell. */
export function estimateFit(facts: UsageFacts, size: string): FitEstimate | undefined {
  const { usage, limits } = facts;
  const [needed, bytes] = [neededBytes(facts), Number(parseQuantity(size))];
  if (needed === undefined || needed <= bytes) return undefined;
  const used = usedBytesOf(usage);
  const leastData = Number(used) - MOST_OWN_USE * Number(usage.capacityBytes);
  const isCertain = leastData * 100 > bytes * limits.usedPercent;
  const outlook = isCertain ? 'does not fit' : 'may not fit, in bytes or in inodes,';
  const message = `The volume holds ${readableBytes(used)}, which ${outlook} into ${size} with room to spare: the new file system may be at most ${limits.usedPercent}% full.`;
  const advice = `Move to ${formatQuantity(roundedSize(needed))} or more, or delete data first.`;
  return { finding: finding(isCertain ? 'DoesNotFit' : 'MayNotFit', message, advice), isCertain };
}

function neededBytes({ usage, claimBytes, limits }: UsageFacts): number | undefined {
  if (usage.capacityBytes <= 0n || isFarLarger(usage, claimBytes)) return undefined;
  const { inodes = 0n, inodesFree = 0n } = usage;
  // A smaller file system of the same kind has fewer inodes in proportion.
  const inodeShare = inodes > 0n && inodesFree > 0n ? 1 - Number(inodesFree) / Number(inodes) : 0;
  const forInodes = (100 * inodeShare * Number(claimBytes)) / Math.max(limits.inodesUsedPercent, 1);
  return Math.max(volumeBytesFor(Number(usedBytesOf(usage)), limits), forInodes * 1.1);
}

/** Kubelet says 0 for a driver that leaves the used bytes out. */
export function usedBytesOf({
  usedBytes = 0n,
  capacityBytes,
  availableBytes,
}: UsageFacts['usage']): bigint {
  return usedBytes > 0n ? usedBytes : capacityBytes - availableBytes;
}
