import { compareContent, filesInBoth, type Chunk } from './content.js';
import type { TreeSize } from './contract.js';
import { isGone } from './failure.js';
import { compareMetadata } from './metadata.js';
import { patch } from './patch.js';
import { prepareTarget } from './prepare.js';
import { syncFileSystem } from './programs.js';
import type { Progress } from './progress.js';
import { copyTree, firstAttributeDifference } from './rsync.js';
import { canCompareHoles, filledBytesOf, hasFilledHoles, Tally } from './space.js';
import { markOutOfDate, resize } from './target.js';
import { quoted, statOf, walk, type Volumes } from './tree.js';
import { cannotPreserve, isRoot, needsRoot } from './user.js';

const SHORT_PASS_MS = 2000;
const MAX_PASSES = 8;
/** A file's times come from a coarse clock, and some file systems keep only whole seconds. */
const CLOCK_SLACK_MS = 1100;

/** Copies while the workload writes. */
export async function copyLive(volumes: Volumes, progress: Progress): Promise<TreeSize> {
  const durations: number[] = [];
  for (;;) {
    const start = Date.now();
    // A write through mmap moves a file's times only if its page is clean. After this all pages are,
    // so a file that is written to from here on has a later change time than `start`.
    await syncFileSystem(volumes.source);
    await runPass(volumes, progress, { isLive: true, readsAll: false });
    const size = await markChangedSince(volumes, start - CLOCK_SLACK_MS);
    await syncFileSystem(volumes.target);
    durations.push(Date.now() - start);
    if (!isWorthAnotherPass(durations)) return size;
  }
}

export function isWorthAnotherPass(durationsMs: readonly number[]): boolean {
  const [last = 0, before = Infinity] = durationsMs.toReversed();
  return last > SHORT_PASS_MS && last < 0.8 * before && durationsMs.length < MAX_PASSES;
}

/** Copies the rest from a source that nothing writes to. */
export async function copyRest(
  volumes: Volumes,
  progress: Progress,
  { readsAll }: { readonly readsAll: boolean },
): Promise<TreeSize> {
  const start = Date.now();
  await runPass(volumes, progress, { isLive: false, readsAll });
  await syncFileSystem(volumes.target);
  // Only as root does rsync report each attribute that it could not set.
  const lost = isRoot ? undefined : await firstAttributeDifference(volumes, {});
  if (lost) throw needsRoot(lost.path, `differs from its copy in its ${lost.attribute}`);
  // Some file systems accept an owner or a mode, and then do not keep it.
  const { size } = await compareMetadata(volumes, ({ path, source, target }, difference) =>
    source && target && source.ctimeMs < start
      ? cannotPreserve(path, difference)
      : new Error(`The source has changed during the last copy: ${quoted(path)} ${difference}.`),
  );
  return size;
}

interface PassOptions {
  readonly isLive: boolean;
  /** Also compares the files that seem up to date. */
  readonly readsAll: boolean;
}

async function runPass(volumes: Volumes, progress: Progress, options: PassOptions): Promise<void> {
  const { isLive, readsAll } = options;
  const { toPatch, unchangedBytes, missingBytes, hasNewLinks } = await prepareTarget(volumes);
  const patchBytes = toPatch.reduce((sum, { size }) => sum + size, 0);
  progress.expect(missingBytes + patchBytes + (readsAll ? unchangedBytes : 0));

  const patching = {
    progress,
    onDifference: (chunk: Chunk) => patch(volumes.target, chunk),
    mayIgnore: (error: unknown) => isLive && isGone(error),
  };
  await compareContent(volumes, readsAll ? filesInBoth(volumes) : toPatch, patching);
  // Node cannot punch a hole, so a file whose holes have moved is written anew.
  const filled = toPatch.filter(({ path }) => {
    const [source, target] = [statOf(volumes.source, path), statOf(volumes.target, path)];
    return source && target && hasFilledHoles(source, target) && canCompareHoles(volumes);
  });
  for (const { path, size } of filled) {
    resize(volumes.target, path, 0);
    resize(volumes.target, path, size);
    progress.expect(size);
  }
  await compareContent(volumes, filled, patching);

  let reported = 0;
  await copyTree(volumes, {
    isLive,
    listsFirst: hasNewLinks,
    onBytes(total) {
      progress.advance(Math.max(total - reported, 0));
      reported = Math.max(total, reported);
    },
  });
  progress.settle();
}

/** Such a file may have been written to after it was read, and yet have the same times as its copy. */
async function markChangedSince(volumes: Volumes, sinceMs: number): Promise<TreeSize> {
  const tally = new Tally();
  for await (const { path, source, target } of walk(volumes.source, volumes.target)) {
    if (!source) continue;
    tally.add(source, target ? filledBytesOf(target) : 0);
    if (target?.isFile() && source.ctimeMs >= sinceMs) markOutOfDate(volumes.target, path);
  }
  return tally.size;
}
