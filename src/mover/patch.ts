import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import type { Chunk } from './content.js';
import { BLOCK } from './space.js';
import { makeWritable } from './target.js';
import { pathIn } from './tree.js';

/**
 * Writes only the blocks that differ, so a hole that both sides have stays one. rsync's own way to do
 * this reads one side after the other, and computes checksums that two local files do not need.
 */
export async function patch(targetRoot: string, chunk: Chunk): Promise<void> {
  const { path, position, source } = chunk;
  makeWritable(targetRoot, path);
  const file = await open(pathIn(targetRoot, path), constants.O_WRONLY | constants.O_NOFOLLOW);
  try {
    for (const [start, end] of differingRuns(chunk)) {
      for (let at = start; at < end;) {
        at += (await file.write(source, at, end - at, position + at)).bytesWritten;
      }
    }
  } finally {
    await file.close();
  }
}

function* differingRuns({ source, target }: Chunk): Generator<[start: number, end: number]> {
  let start: number | undefined;
  for (let at = 0; at < source.length; at += BLOCK) {
    const end = Math.min(at + BLOCK, source.length);
    if (end > target.length || source.compare(target, at, end, at, end) !== 0) {
      start ??= at;
    } else if (start !== undefined) {
      yield [start, at];
      start = undefined;
    }
  }
  if (start !== undefined) yield [start, source.length];
}
