import { closeSync, constants, openSync, read } from 'node:fs';
import { promisify } from 'node:util';
import { errorCode } from '../base/errors.js';
import { FirstNames } from './links.js';
import type { Progress } from './progress.js';
import { BLOCK, MEBIBYTE, wholeBlocks } from './space.js';
import { pathIn, walk, type Volumes } from './tree.js';

// Node has it, but its types come only with the DOM's.
declare const WebAssembly: { Memory: new (size: { initial: number }) => { buffer: ArrayBuffer } };

const WASM_PAGE = 65_536;
const CHUNK = 2 * MEBIBYTE;
/** Each has one read of either side in flight, which stands in for the kernel's read-ahead. */
const READERS = 8;
const { O_DIRECT, O_NOFOLLOW, O_NONBLOCK } = constants;
const readAt = promisify(read);

export interface FileToRead {
  readonly path: string;
  readonly size: number;
}

/** The same range of both files. A side is short if its file has shrunk. */
export interface Chunk {
  readonly path: string;
  readonly position: number;
  readonly source: Buffer;
  readonly target: Buffer;
}

export interface ContentOptions {
  readonly progress: Progress;
  /** The buffers are used again once this has ended. */
  readonly onDifference: (chunk: Chunk) => void | Promise<void>;
  /** Whether to go on with the next file after this error. */
  readonly mayIgnore?: (error: unknown) => boolean;
}

/** Each regular file that both volumes have, under one of its names. */
export async function* filesInBoth(volumes: Volumes): AsyncGenerator<FileToRead> {
  const names = new FirstNames();
  for await (const { path, source, target } of walk(volumes.source, volumes.target)) {
    if (source?.isFile() && target?.isFile() && names.isFirst(source)) {
      yield { path, size: Number(source.size) };
    }
  }
}

/** Reads both sides of these files at the same time, the target's from its device, and compares them. */
export async function compareContent(
  volumes: Volumes,
  files: AsyncIterable<FileToRead> | Iterable<FileToRead>,
  { progress, onDifference, mayIgnore }: ContentOptions,
): Promise<void> {
  const ranges = rangesOf(files);
  // O_DIRECT needs memory that is aligned to a page, and no other of Node's is.
  const { buffer } = new WebAssembly.Memory({ initial: (2 * READERS * CHUNK) / WASM_PAGE });
  const bufferAt = (index: number): Buffer => Buffer.from(buffer, index * CHUNK, CHUNK);

  async function compareRanges(reader: number): Promise<void> {
    const [ours, theirs] = [bufferAt(2 * reader), bufferAt(2 * reader + 1)];
    // A reader that fails ends the generator, and with it the other readers.
    for await (const range of ranges) {
      const { path, position, length, size } = range;
      try {
        const reads = [
          // A small file is likely to be cached. A large one would only push others out.
          readRange(pathIn(volumes.source, path), ours, range, size > CHUNK),
          readRange(pathIn(volumes.target, path), theirs, range, true),
        ] as const;
        await Promise.allSettled(reads);
        const [source, target] = await Promise.all(reads);
        if (source.length < length || !source.equals(target)) {
          await onDifference({ path, position, source, target });
        }
      } catch (error) {
        if (!mayIgnore?.(error)) throw error;
      }
      progress.advance(length);
    }
  }

  const readers = Array.from({ length: READERS }, (_, reader) => compareRanges(reader));
  await Promise.allSettled(readers);
  await Promise.all(readers);
}

interface Range extends FileToRead {
  readonly position: number;
  readonly length: number;
}

async function* rangesOf(
  files: AsyncIterable<FileToRead> | Iterable<FileToRead>,
): AsyncGenerator<Range> {
  for await (const { path, size } of files) {
    for (let position = 0; position < size; position += CHUNK) {
      yield { path, size, position, length: Math.min(CHUNK, size - position) };
    }
  }
}

async function readRange(
  path: Buffer,
  into: Buffer,
  range: Range,
  isDirect: boolean,
): Promise<Buffer> {
  const { position, length } = range;
  let file: number | undefined;
  try {
    // Without O_NONBLOCK, a fifo that has taken the file's place would block for good.
    file = openSync(path, O_NOFOLLOW | O_NONBLOCK | (isDirect ? O_DIRECT : 0));
    let filled = 0;
    while (filled < length) {
      const wanted = wholeBlocks(length) - filled;
      const { bytesRead } = await readAt(file, into, filled, wanted, position + filled);
      filled += bytesRead;
      if (bytesRead === 0 || (isDirect && filled % BLOCK !== 0)) break;
    }
    return into.subarray(0, Math.min(filled, length));
  } catch (error) {
    // The file system has no O_DIRECT.
    if (isDirect && errorCode(error) === 'EINVAL') return await readRange(path, into, range, false);
    throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
