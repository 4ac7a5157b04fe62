// How a claim, its volume and its file system relate. All of growth's judgement rests on this:
//
// 1. A volume has at least what its claim and its PersistentVolume state, and at least what its file
//    system holds. Backends round up and restores are larger, so any of the three may be the largest.
// 2. A file system of its own fills most of its volume, and is not many times larger than stated.
// 3. A resize buys the difference between the new request and that size. The file system gains most
//    of what was bought, and inodes in proportion if it has a real number of them.
//
// Nothing here knows a backend. Each resize is a trial of rule 3, and the next waits for its result.
import { capacityOf, volumeSizeOf } from '../../claims/claim.js';
import { larger, smaller } from '../policy/amount.js';
import type { Cause } from './record.js';
import type { RuleFacts } from '../policy/rules.js';
import type { Usage } from '../usage/usage.js';

const MEBIBYTE = 1n << 20n;
/** The log of XFS, which is most of its overhead on a small volume. */
const LEAST_OVERHEAD_BYTES = 64n * MEBIBYTE;
/** Up to here one resize is risked, to learn whether the file system is the volume's own. */
const MOST_TIMES_STATED = 3n;

/** A smaller resize may not show: CephFS counts in 4 MiB, and ext4 drops a short last group. */
export const SMALLEST_VISIBLE_BYTES = 16n * MEBIBYTE;
/** Ext4 adds inodes for each group of this size. */
export const INODE_GROUP_BYTES = 128n * MEBIBYTE;
/** Kubelet measures every one or two minutes, so an older measurement is nobody's latest. */
export const OLDEST_USAGE_MS = 15 * 60_000;
/** Long enough for every figure of a measurement to have been renewed. */
export const SETTLING_MS = 5 * 60_000;

/** A measurement from before a resize. pvc-autoresizer's has only the size. */
type Earlier = Partial<Cause> & Pick<Usage, 'capacityBytes'>;

/** One or more resizes, and what they started from. */
export interface Trial {
  readonly before: Earlier;
  readonly boughtBytes: bigint;
}

/** The most that Kubernetes says the volume has. */
export function statedBytes({ claim, volume }: Pick<RuleFacts, 'claim' | 'volume'>): bigint {
  return larger(capacityOf(claim).bytes, volume ? volumeSizeOf(volume).bytes : 0n);
}

/** Rule 1: the size that a request must pass to buy anything. Without `stated`, it errs upward. */
export function volumeBytesOf({ capacityBytes }: Earlier, stated = 0n): bigint {
  if (capacityBytes <= stated) return stated;
  return capacityBytes + larger(capacityBytes / 15n, LEAST_OVERHEAD_BYTES);
}

/** Rule 2, from above: it is a disk that others share, or a volume far larger than stated. */
export function isFarLarger(usage: Pick<Usage, 'capacityBytes'>, stated: bigint): boolean {
  return usage.capacityBytes > MOST_TIMES_STATED * stated;
}

/** Rule 2, from below: it lacks most of the claim's size, so the figure may be from before a resize. */
export function isFarSmaller(usage: Usage, claimBytes: bigint): boolean {
  return 2n * (usage.usedBytes ? writableBytes(usage) : usage.capacityBytes) < claimBytes;
}

/** The size, less what is reserved, or promised by a quota that a full disk cannot keep. */
export function writableBytes({ capacityBytes, availableBytes, usedBytes }: Earlier): bigint {
  if (availableBytes === undefined || usedBytes === undefined) return capacityBytes;
  return smaller(capacityBytes, availableBytes + usedBytes);
}

/** Rule 3: whether the file system has gained at least half of what was bought. */
export function showsRoom(usage: Usage, { before, boughtBytes }: Trial): boolean {
  if (boughtBytes <= 0n) return true;
  const hasSize = 2n * (usage.capacityBytes - before.capacityBytes) >= boughtBytes;
  if (!hasSize || mayPredate(usage, before)) return false;
  // Kubelet says 0 for a driver that leaves the used bytes out.
  if (before.usedBytes === undefined || !(before.usedBytes || usage.usedBytes)) {
    return usage.availableBytes === 0n || usage.availableBytes !== before.availableBytes;
  }
  // Root can write into the reserve, so a file system that was full overstated what it could hold.
  const times = before.availableBytes === 0n ? 4n : 2n;
  return times * (writableBytes(usage) - writableBytes(before)) >= boughtBytes;
}

/** Whether the size has risen by all that was bought, less a file system's overhead. */
export function showsWhole({ capacityBytes }: Usage, { before, boughtBytes }: Trial): boolean {
  return 16n * (capacityBytes - before.capacityBytes) >= 15n * boughtBytes;
}

/** The part of a trial that cannot have been there before, hidden by the file system's overhead. */
export function certainPartOf({ before, boughtBytes }: Trial): Trial {
  const hiddenBytes = volumeBytesOf(before) - (before.volumeBytes ?? volumeBytesOf(before));
  const certainBytes = larger(boughtBytes - larger(hiddenBytes, 0n), SMALLEST_VISIBLE_BYTES);
  return { before, boughtBytes: certainBytes };
}

/**
 * A source may renew the size before the free bytes. A writer can use up all new room, but hardly to
 * the same byte, unless none is left; then the used bytes tell, or else only time does.
 */
function mayPredate(usage: Usage, before: Earlier): boolean {
  const isRepeated =
    usage.availableBytes === before.availableBytes &&
    (usage.availableBytes > 0n || !usage.usedBytes);
  return isRepeated && usage.measuredAtMs - (before.measuredAtMs ?? -Infinity) < SETTLING_MS;
}

/** How the total of inodes has behaved. */
export interface InodeHistory {
  /** How often it rose with the files, since it last rose with the size or files were deleted. */
  readonly changes: number;
  readonly steadyForMs: number;
}

/** Whether the size rose with the total of inodes, by at least half as much in proportion. */
export function followsSize(usage: Usage, before: Usage): boolean {
  const inodeRise = Number(usage.inodes) / Number(before.inodes) - 1;
  const sizeRise = Number(usage.capacityBytes) / Number(before.capacityBytes) - 1;
  return inodeRise > 0 && 2 * sizeRise >= inodeRise;
}

/**
 * Rule 3 for inodes. Some drivers report the number of files as the total, which rises after a
 * resize just as a real total does. A real one changes with the size alone, and in proportion.
 */
export function bringsInodes(
  usage: Usage,
  trial: Trial | undefined,
  { changes, steadyForMs }: InodeHistory = { changes: 0, steadyForMs: 0 },
): 'Yes' | 'No' | 'NotYetKnown' | 'TooSmall' {
  // One change may be a figure that was renewed late.
  if (changes > 1) return 'No';
  if (!trial?.before.inodes) return 'Yes';
  const { before, boughtBytes } = trial;
  // A size that drifts misstates what the resize added, and a backend that rounds what it bought.
  const gains = [usage.capacityBytes - before.capacityBytes, boughtBytes].filter((it) => it > 0n);
  if (gains.length === 0) return 'Yes';
  const perByte = Number(before.inodes) / Number(before.capacityBytes);
  const expected = gains.map((bytes) => Number(bytes) * perByte);
  const [least, most] = [Math.min(...expected), Math.max(...expected)];
  const added = Number(usage.inodes ?? 0n) - Number(before.inodes);
  if (added === 0 && gains.every((it) => it < INODE_GROUP_BYTES)) return 'TooSmall';
  if (added < least / 2) return 'No';
  const [free, freeBefore] = [usage.inodesFree ?? 0n, before.inodesFree ?? 0n];
  if (free > freeBefore) return 'Yes';
  // With none ever free, only the total can tell a fast writer from a count of files.
  if (freeBefore === 0n && (added < 0.85 * least || added > 1.15 * most)) return 'No';
  return steadyForMs >= SETTLING_MS ? 'Yes' : 'NotYetKnown';
}
