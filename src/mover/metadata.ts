import { readlinkSync, type BigIntStats } from 'node:fs';
import type { TreeSize } from './contract.js';
import { LinkPairs } from './links.js';
import { canCompareHoles, filledBytesOf, hasFilledHoles, Tally } from './space.js';
import { pathIn, permissionsOf, typeOf, walk, type Entry, type Volumes } from './tree.js';
import { mayChange } from './user.js';

/** How a copy's own inode differs, as the end of a sentence about the file. */
export function inodeDifference(
  source: BigIntStats,
  target: BigIntStats,
  { comparesTime = true } = {},
): string | undefined {
  if (typeOf(source) !== typeOf(target)) return 'is of another type in the new volume';
  const differs = (what: string, valueOf: (stats: BigIntStats) => string): string =>
    `has the ${what} ${valueOf(source)}, but ${valueOf(target)} in the new volume`;
  if (source.uid !== target.uid || source.gid !== target.gid) {
    return differs('owner', ({ uid, gid }) => `${uid}:${gid}`);
  }
  if (source.mode !== target.mode && !source.isSymbolicLink()) {
    return differs('mode', (it) => permissionsOf(it).toString(8));
  }
  if (source.isFile() && source.size !== target.size) return differs('size', (it) => `${it.size}`);
  if ((source.isBlockDevice() || source.isCharacterDevice()) && source.rdev !== target.rdev) {
    return differs('device number', (it) => `${it.rdev}`);
  }
  if (comparesTime && source.mtimeNs !== target.mtimeNs) {
    return differs('modification time', (it) => `${it.mtimeNs} ns`);
  }
  return undefined;
}

function linksElsewhere({ source, target }: Volumes, path: string): boolean {
  const [from, to] = [source, target].map((root) => readlinkSync(pathIn(root, path), 'latin1'));
  return from !== to;
}

export interface MetadataComparison {
  readonly size: TreeSize;
  /** The length of all regular files, with their holes. */
  readonly contentBytes: number;
}

/** Compares all that `lstat` shows, and throws what `errorOf` makes of the first difference. */
export async function compareMetadata(
  volumes: Volumes,
  errorOf: (entry: Entry, difference: string) => Error,
): Promise<MetadataComparison> {
  const [links, tally] = [new LinkPairs(), new Tally()];
  const comparesHoles = canCompareHoles(volumes);
  let contentBytes = 0;
  for await (const entry of walk(volumes.source, volumes.target)) {
    const { path, source, target } = entry;
    if (!source) throw errorOf(entry, 'is only in the new volume');
    if (!target) throw errorOf(entry, 'is missing from the new volume');
    const comparesTime = path !== '' || mayChange(volumes.target);
    const difference = inodeDifference(source, target, { comparesTime });
    if (difference) throw errorOf(entry, difference);
    const pairing = links.pair(source, target);
    if (pairing === 'Conflict') throw errorOf(entry, 'has other hard links in the new volume');
    if (source.isSymbolicLink() && linksElsewhere(volumes, path)) {
      throw errorOf(entry, 'points elsewhere in the new volume');
    }
    if (source.isFile() && comparesHoles && hasFilledHoles(source, target)) {
      throw errorOf(entry, 'has holes that are filled in the new volume');
    }
    if (source.isFile() && pairing === 'First') contentBytes += Number(source.size);
    tally.add(source, filledBytesOf(target));
  }
  return { size: tally.size, contentBytes };
}
