import type { BigIntStats } from 'node:fs';
import type { FileToRead } from './content.js';
import { FirstNames, hasLinks, inodeOf, LinkPairs } from './links.js';
import { canCompareHoles, hasFilledHoles, isSparse, MEBIBYTE } from './space.js';
import { markOutOfDate, remove, removeLostAndFound, resize } from './target.js';
import { LOST_AND_FOUND, statOf, typeOf, walk, type Volumes } from './tree.js';
import { checkPreservable } from './user.js';

export interface Work {
  /** Files of the right size whose content is to be compared, and mended where it differs. */
  readonly toPatch: FileToRead[];
  /** The length of the files that seem up to date. */
  readonly unchangedBytes: number;
  /** The length of the files that are left to rsync. */
  readonly missingBytes: number;
  /** Whether a large file that the target has needs another name. */
  readonly hasNewLinks: boolean;
}

/**
 * Frees all the room that can be freed before anything is written. Afterwards each file of the target
 * has the right type and size and no wrong hard link, and is either up to date or in `toPatch`.
 */
export async function prepareTarget(volumes: Volumes): Promise<Work> {
  const [links, missingNames] = [new LinkPairs(), new FirstNames()];
  const comparesHoles = canCompareHoles(volumes);
  const toPatch: FileToRead[] = [];
  const sparse: (FileToRead & { inode: bigint })[] = [];
  const largeWithLinks: bigint[] = [];
  let [unchangedBytes, missingBytes] = [0, 0];

  for await (const { path, source, target } of walk(volumes.source, volumes.target)) {
    if (source) checkPreservable(volumes, { path, source });
    const size = source?.isFile() ? Number(source.size) : 0;
    if (source && target && typeOf(source) === typeOf(target)) {
      const pairing = links.pair(source, target);
      if (pairing === 'Again' || (pairing === 'First' && !source.isFile())) continue;
      const isFilled = comparesHoles && hasFilledHoles(source, target);
      if (pairing === 'First' && !isFilled && isUpToDate(source, target)) {
        unchangedBytes += size;
        continue;
      }
      // It is quicker to copy a small file anew, unless other names lead to it.
      if (pairing === 'First' && (size >= MEBIBYTE || hasLinks(source) || hasLinks(target))) {
        if (isFilled) resize(volumes.target, path, 0);
        resize(volumes.target, path, size);
        markOutOfDate(volumes.target, path);
        toPatch.push({ path, size });
        continue;
      }
    }
    if (target) await remove(volumes.target, path);
    if (!source?.isFile() || !missingNames.isFirst(source)) continue;
    if (size >= MEBIBYTE && hasLinks(source)) largeWithLinks.push(inodeOf(source));
    if (isSparse(source)) sparse.push({ path, size, inode: inodeOf(source) });
    else missingBytes += size;
  }

  // A workload that has never met this directory may not start beside it, as Kafka does not.
  if (!statOf(volumes.source, LOST_AND_FOUND)) removeLostAndFound(volumes.target);

  // rsync writes at a file's end, where XFS reserves room ahead, and that room would fill the holes.
  for (const { path, size } of sparse.filter(({ inode }) => !links.hasCopy(inode))) {
    resize(volumes.target, path, size);
    toPatch.push({ path, size });
  }
  const created = new Set(sparse.map(({ inode }) => inode));
  const hasNewLinks = largeWithLinks.some((inode) => links.hasCopy(inode) || created.has(inode));
  return { toPatch, unchangedBytes, missingBytes, hasNewLinks };
}

/** The change time gives away a writer that has put the modification time back. */
function isUpToDate(source: BigIntStats, target: BigIntStats): boolean {
  const { size, mtimeNs, ctimeNs } = source;
  return size === target.size && mtimeNs === target.mtimeNs && ctimeNs <= target.ctimeNs;
}
