import { closeSync, constants, openSync, readSync, statfsSync, type BigIntStats } from 'node:fs';
import type { FileSystemSize, TreeSize } from './contract.js';
import { isGone } from './failure.js';
import { FirstNames } from './links.js';
import type { Volumes } from './tree.js';

export const BLOCK = 4096;
export const MEBIBYTE = 1024 * 1024;
const ZEROS = Buffer.alloc(BLOCK);
const SAMPLES = 256;
/** ext4, XFS, btrfs and tmpfs, whose count of a file's blocks falls short only by its holes. */
const EXACT_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994];

export function fileSystemSizeOf(root: string): FileSystemSize {
  const { bsize, blocks, bavail, files, ffree } = statfsSync(root);
  const countsInodes = files > 0 && Number.isSafeInteger(files) && ffree <= files;
  return {
    capacityBytes: blocks * bsize,
    availableBytes: bavail * bsize,
    ...(countsInodes && { inodes: files, inodesFree: ffree }),
  };
}

export function hasRoom(root: string): boolean {
  return fileSystemSizeOf(root).availableBytes > MEBIBYTE;
}

/** Others may compress, as ZFS does, or count holes too, as CephFS does. */
export function countsBlocksExactly(root: string): boolean {
  return EXACT_FILE_SYSTEMS.includes(statfsSync(root).type);
}

export function canCompareHoles({ source, target }: Volumes): boolean {
  return countsBlocksExactly(source) && countsBlocksExactly(target);
}

export function allocatedBytesOf({ blocks }: BigIntStats): number {
  return Number(blocks) * 512;
}

/** Without what is reserved beyond the file's end. */
export function filledBytesOf(stats: BigIntStats): number {
  return Math.min(allocatedBytesOf(stats), wholeBlocks(Number(stats.size)));
}

export function wholeBlocks(bytes: number): number {
  return Math.ceil(bytes / BLOCK) * BLOCK;
}

export function isSparse(stats: BigIntStats): boolean {
  return stats.isFile() && allocatedBytesOf(stats) + MEBIBYTE <= Number(stats.size);
}

/** With some slack, since file systems differ in their blocks and in what they keep about them. */
export function hasFilledHoles(source: BigIntStats, target: BigIntStats): boolean {
  return filledBytesOf(target) > allocatedBytesOf(source) * 1.03 + MEBIBYTE;
}

export function isZero(block: Buffer): boolean {
  return ZEROS.compare(block, 0, block.length, 0, block.length) === 0;
}

/** What a file takes without compression. Samples tell a large file's holes from what is compressed. */
export function uncompressedBytesOf(path: Buffer, stats: BigIntStats): number {
  const size = Number(stats.size);
  if (!isSparse(stats)) return wholeBlocks(size);
  const block = Buffer.alloc(BLOCK);
  let withData = 0;
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_NOFOLLOW | constants.O_NONBLOCK);
    for (let sample = 0.5; sample < SAMPLES; sample++) {
      const length = readSync(file, block, 0, BLOCK, Math.floor((size * sample) / SAMPLES));
      if (!isZero(block.subarray(0, length))) withData++;
    }
  } catch (error) {
    if (!isGone(error)) throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
  return wholeBlocks((size * withData) / SAMPLES);
}

/** Adds up a tree, and counts a file with several names once. */
export class Tally {
  readonly #names = new FirstNames();
  #bytes = 0;
  #inodes = 0;

  /** `copyBytes` is what its copy takes, which is more where the source compresses. */
  add(source: BigIntStats, copyBytes: number): void {
    if (!this.#names.isFirst(source)) return;
    this.#bytes += Math.max(allocatedBytesOf(source), copyBytes);
    this.#inodes++;
  }

  get size(): TreeSize {
    return { bytes: this.#bytes, inodes: this.#inodes };
  }
}
