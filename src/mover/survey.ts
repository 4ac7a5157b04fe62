import { mkdirSync, type BigIntStats } from 'node:fs';
import type { TreeSize } from './contract.js';
import { Refusal } from './failure.js';
import { hasLinks, inodeOf } from './links.js';
import { inodeDifference } from './metadata.js';
import type { Progress } from './progress.js';
import { copyPaths, firstAttributeDifference, pathsWithXattr } from './rsync.js';
import { allocatedBytesOf, countsBlocksExactly, Tally, uncompressedBytesOf } from './space.js';
import { makeDirectory, remove, resize } from './target.js';
import { namesInTarget, parentOf, pathIn, quoted, statOf, walk } from './tree.js';
import type { SourceEntry, Volumes } from './tree.js';
import {
  cannotPreserve,
  checkPreservable,
  checkWritable,
  isRoot,
  mayChange,
  needsRoot,
} from './user.js';

/** The directory in which the target is tried out. A survey that is killed leaves it behind. */
const TRIAL = '/.stowage-survey';
const MAX_SAMPLES = 200;

/** Refuses unless the target is empty and keeps what the source has. It leaves the target empty. */
export async function survey(volumes: Volumes, progress: Progress): Promise<TreeSize | undefined> {
  const { source, target } = volumes;
  const stranger = namesInTarget(target).find((name) => `/${name}` !== TRIAL);
  if (stranger !== undefined) {
    const message = `The new volume is not empty: it holds ${quoted(`/${stranger}`)}.`;
    throw new Refusal('TargetNotEmpty', message);
  }
  checkWritable(target);
  if (statOf(target, TRIAL)) await remove(target, TRIAL);
  const hasSource = statOf(source, '') !== undefined;
  const wasInSource = statOf(source, TRIAL) !== undefined;
  mkdirSync(pathIn(target, TRIAL));
  try {
    if (!hasSource) return undefined;
    // Two mounts of one network share need not show the same device.
    if (!wasInSource && statOf(source, TRIAL)) throw sameDirectory();
    await checkRootAttributes(volumes);
    const { size, samples } = await measure(volumes, progress);
    await tryOut({ source, target: target + TRIAL }, [...samples, ...(await withXattrs(source))]);
    return size;
  } finally {
    await remove(target, TRIAL);
  }
}

export function sameDirectory(): Refusal {
  return new Refusal('TargetNotEmpty', 'The new volume is the same directory as the old one.');
}

/** Also picks one file of each kind that a target may treat differently. */
async function measure(
  volumes: Volumes,
  progress: Progress,
): Promise<{ size: TreeSize; samples: string[] }> {
  const tally = new Tally();
  const mayCompress = !countsBlocksExactly(volumes.source);
  const samples = new Map<string, SourceEntry>();
  const trial = statOf(volumes.target, TRIAL);
  let linked: SourceEntry | undefined;
  for await (const { path, source } of walk(volumes.source)) {
    if (!source) continue;
    // As when a class makes its directories in the share that the old volume is.
    if (path.endsWith(TRIAL) && source.ino === trial?.ino) {
      const message = `The new volume lies inside the old one, at ${quoted(parentOf(path))}.`;
      throw new Refusal('TargetNotEmpty', message);
    }
    checkPreservable(volumes, { path, source });
    const isUnsure = mayCompress && source.isFile();
    tally.add(source, isUnsure ? uncompressedBytesOf(pathIn(volumes.source, path), source) : 0);
    progress.advance(allocatedBytesOf(source));
    if (path === '') continue;
    if (hasLinks(source)) linked ??= { path, source };
    const isLink = linked && linked.path !== path && inodeOf(linked.source) === inodeOf(source);
    const kind = isLink ? 'link' : kindOf(source);
    const other = samples.get(kind);
    // The smallest, since rsync copies one that grows meanwhile.
    if (other ? source.size < other.source.size : samples.size < MAX_SAMPLES) {
      samples.set(kind, { path, source });
    }
  }
  const paths = [...samples.values(), ...(linked ? [linked] : [])].map(({ path }) => path);
  return { size: tally.size, samples: paths };
}

function kindOf({ mode, uid, gid, mtimeNs }: BigIntStats): string {
  return [mode, uid, gid, mtimeNs % 1000n === 0n].join();
}

async function checkRootAttributes(volumes: Volumes): Promise<void> {
  if (mayChange(volumes.target)) return;
  const found = await firstAttributeDifference(volumes, { onlyRoot: true });
  if (found) throw needsRoot('', `differs from its copy in its ${found.attribute}`);
}

async function withXattrs(source: string): Promise<string[]> {
  const paths = await pathsWithXattr(source, '*', MAX_SAMPLES);
  if (isRoot || paths.length === 0) return paths;
  const [capable] = await pathsWithXattr(source, 'security.capability', 1);
  if (capable !== undefined) throw needsRoot(capable, 'has file capabilities');
  return paths;
}

/** Copies the samples' metadata. A file's stand-in is one hole of its size, so no content is copied. */
async function tryOut(volumes: Volumes, paths: readonly string[]): Promise<void> {
  const samples = [...new Set(paths)].flatMap((path) => {
    const stats = statOf(volumes.source, path);
    return stats ? [{ path, stats }] : [];
  });
  for (const { path, stats } of samples) {
    if (stats.isFile()) resize(volumes.target, path, Number(stats.size));
    else makeDirectory(volumes.target, parentOf(path));
  }
  await copyPaths(
    volumes,
    samples.map(({ path }) => path || '/.'),
  );
  for (const { path, stats } of samples) {
    const copy = statOf(volumes.target, path);
    const hasChanged = statOf(volumes.source, path)?.ctimeNs !== stats.ctimeNs;
    const difference = copy && !hasChanged && inodeDifference(stats, copy);
    if (difference) throw cannotPreserve(path, difference);
  }
}
