// Whether the data fits the new volume, by what a mover has measured.
import { readableBytes } from '../../claims/readable-size.js';
import { isFarLarger, volumeBytesOf } from '../../growth/plan/model.js';
import { GIBIBYTE, roundUp } from '../../growth/policy/amount.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import type { FileSystemSize, TreeSize } from '../../mover/contract.js';
import type { FillLimits, Finding } from '../kind.js';
import { finding } from './finding.js';

/** An empty XFS counts 2% as used, and ext4 may keep 5% for root. */
const EMPTY_SHARE = 0.05;
/** What an empty XFS of the least size counts as used, and a little more. */
const EMPTY_BYTES = 32 * 2 ** 20;
/** For what is written between this advice and the next try. */
const MARGIN = 1.05;
const SMALL_STEP_BYTES = GIBIBYTE / 16n;
/** Below 300 MiB, mkfs.xfs refuses. */
const LEAST_BYTES = 5 * Number(SMALL_STEP_BYTES);

export interface FitFacts {
  readonly data: TreeSize;
  /** The new volume's, while it is empty. */
  readonly fileSystem: FileSystemSize;
  /** The new claim's request. */
  readonly size: string;
  readonly limits: FillLimits;
}

export function whyNoRoom(facts: FitFacts): Finding | undefined {
  const { data, fileSystem, size, limits } = facts;
  const { capacityBytes, availableBytes } = fileSystem;
  const request = parseQuantity(size);
  const isShared = isFarLarger({ capacityBytes: BigInt(Math.ceil(capacityBytes)) }, request);
  const amount = `The data takes ${readable(data.bytes)}`;
  const inodes = inodeUseOf(facts);
  const inodeShortage = inodes ? inodes.percent / Math.max(limits.inodesUsedPercent, 1) : 0;
  const emptyBytes = isShared ? 0 : capacityBytes - availableBytes;
  const enough = roundedSize(
    Math.max(
      volumeBytesFor(data.bytes, limits, emptyBytes),
      isShared ? 0 : Number(request) * inodeShortage * MARGIN,
    ),
    request,
  );
  const advice = isShared
    ? "Free room on the file system that the class's volumes share, or choose another class."
    : `Move to ${formatQuantity(enough)} or more, or delete data first.`;

  // What others keep on a shared file system is not this claim's use, and growth does not act on it.
  const [usedBytes, roomBytes] = [
    emptyBytes + data.bytes,
    isShared ? availableBytes : capacityBytes,
  ];
  if (usedBytes * 100 > roomBytes * limits.usedPercent) {
    const message = `${amount}, and the new volume of ${size} has room for ${readable(availableBytes)}, which it may fill only to ${limits.usedPercent}%.`;
    return finding('DoesNotFit', message, advice);
  }
  if (data.bytes > request) {
    const message = `${amount}, which is more than the request of ${size}, although the new file system does not enforce that size.`;
    return finding('DoesNotFit', message, `Move to ${formatQuantity(enough)} or more.`);
  }
  if (!inodes || inodeShortage <= 1) return undefined;
  const message = `The data has ${data.inodes} files and directories, and the new volume of ${size} has ${inodes.free} free inodes, which it may use only to ${limits.inodesUsedPercent}%.`;
  return finding('TooFewInodes', message, advice);
}

/** `undefined` for a file system that has no fixed number of inodes. */
function inodeUseOf({ data, fileSystem }: FitFacts): { percent: number; free: number } | undefined {
  const { inodes = 0, inodesFree: free = 0 } = fileSystem;
  if (inodes <= 0 || free <= 0) return undefined;
  return { percent: (100 * (inodes - free + data.inodes)) / inodes, free };
}

/** A volume whose file system, be it XFS or ext4, holds that much within the limit. */
export function volumeBytesFor(dataBytes: number, limits: FillLimits, emptyBytes = 0): number {
  const share = Math.max(limits.usedPercent, 1) / 100;
  const wanted = dataBytes * MARGIN;
  const capacity = Math.max(
    (wanted + Math.max(emptyBytes, EMPTY_BYTES)) / share,
    wanted / Math.max(share - EMPTY_SHARE, share / 2),
  );
  return Number(volumeBytesOf({ capacityBytes: BigInt(Math.ceil(capacity)) }));
}

/** In steps that people write, and above a size that was too small. */
export function roundedSize(bytes: number, tooSmall = 0n): bigint {
  const least = BigInt(Math.ceil(Math.max(bytes, LEAST_BYTES, Number(tooSmall) * MARGIN)));
  return roundUp(least, least > GIBIBYTE ? GIBIBYTE : SMALL_STEP_BYTES);
}

function readable(bytes: number): string {
  return readableBytes(BigInt(Math.ceil(bytes)));
}
