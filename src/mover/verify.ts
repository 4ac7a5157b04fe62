import { compareContent, filesInBoth } from './content.js';
import type { TreeSize } from './contract.js';
import { Difference } from './failure.js';
import { compareMetadata, type MetadataComparison } from './metadata.js';
import type { Progress } from './progress.js';
import { firstAttributeDifference } from './rsync.js';
import { quoted, type Volumes } from './tree.js';

/** Throws the first difference that it finds, and writes nothing. */
export async function verify(volumes: Volumes, progress: Progress): Promise<TreeSize> {
  const stop = new AbortController();
  try {
    const [size] = await Promise.all([
      verifyFiles(volumes, progress),
      verifyAttributes(volumes, stop.signal),
    ]);
    return size;
  } finally {
    stop.abort();
  }
}

async function verifyFiles(volumes: Volumes, progress: Progress): Promise<TreeSize> {
  const compareInodes = (): Promise<MetadataComparison> =>
    compareMetadata(volumes, ({ path }, how) => differenceIn(path, how));
  progress.expect((await compareInodes()).contentBytes);
  await compareContent(volumes, filesInBoth(volumes), {
    progress,
    onDifference({ path }) {
      throw differenceIn(path, 'has other content in the new volume');
    },
  });
  // A pod that was deleted by force may still write. And NFS shows what another node has written only
  // once the file has been opened.
  return (await compareInodes()).size;
}

async function verifyAttributes(volumes: Volumes, signal: AbortSignal): Promise<void> {
  const found = await firstAttributeDifference(volumes, { signal });
  if (found) throw differenceIn(found.path, `differs from its copy in its ${found.attribute}`);
}

function differenceIn(path: string, how: string): Difference {
  return new Difference(`The file ${quoted(path)} ${how}.`);
}
