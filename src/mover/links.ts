import type { BigIntStats } from 'node:fs';

export function hasLinks(stats: BigIntStats): boolean {
  return stats.nlink > 1n && !stats.isDirectory();
}

/** With the device, since btrfs numbers each subvolume's inodes anew. */
export function inodeOf({ dev, ino }: BigIntStats): bigint {
  return (dev << 64n) | ino;
}

/** Tells a file's first name from its later ones. Only files with several names take memory. */
export class FirstNames {
  readonly #namesLeft = new Map<bigint, number>();

  isFirst(stats: BigIntStats): boolean {
    if (!hasLinks(stats)) return true;
    const inode = inodeOf(stats);
    const left = this.#namesLeft.get(inode);
    if (left === 1) this.#namesLeft.delete(inode);
    else this.#namesLeft.set(inode, (left ?? Number(stats.nlink)) - 1);
    return left === undefined;
  }
}

/** Pairs each of the source's inodes with one of the target's, as their names come by. */
export class LinkPairs {
  readonly #copies = new Map<bigint, bigint>();
  readonly #taken = new Set<bigint>();

  /** `Conflict` if this name shares its inode with other names in the target than in the source. */
  pair(source: BigIntStats, target: BigIntStats): 'First' | 'Again' | 'Conflict' {
    if (source.isDirectory()) return 'First';
    const [from, to] = [inodeOf(source), inodeOf(target)];
    const copy = this.#copies.get(from);
    if (copy !== undefined) return copy === to ? 'Again' : 'Conflict';
    if (this.#taken.has(to)) return 'Conflict';
    if (hasLinks(source)) this.#copies.set(from, to);
    if (hasLinks(target)) this.#taken.add(to);
    return 'First';
  }

  hasCopy(sourceInode: bigint): boolean {
    return this.#copies.has(sourceInode);
  }
}
