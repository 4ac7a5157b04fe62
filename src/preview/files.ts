import { createReadStream } from 'node:fs';
import { opendir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode, messageOf, UserError } from '../base/errors.js';
import { documentLimits, fileLimits } from '../kube/yaml/errors.js';

const MOST_FILES = 1000;

export interface InputFile {
  readonly name: string;
  readonly content: Buffer;
}

const MANIFEST_NAME = /^[^.].*\.(ya?ml|json)$/i;

/** Reads files, the manifests that lie directly in folders, and `-`. Each is read once. */
export async function readFiles(paths: readonly string[]): Promise<InputFile[]> {
  const names = new Set<string>();
  for (const path of paths) {
    for (const name of await naming(path, expand(path))) names.add(name);
    if (names.size > MOST_FILES) {
      throw new UserError(`${path}: the limit is ${MOST_FILES} files in all; pass fewer`);
    }
  }
  const files: InputFile[] = [];
  let bytes = 0;
  for (const path of names) {
    const name = path === '-' ? 'standard input' : path;
    const content = await naming(name, readBounded(path));
    bytes += content.length;
    if (bytes > fileLimits.bytes) {
      const limit = `${fileLimits.bytes / 2 ** 20} MiB`;
      throw new UserError(`${name}: the limit is ${limit} for all files together; pass fewer`);
    }
    files.push({ name, content });
  }
  return files;
}

async function expand(path: string): Promise<string[]> {
  if (path === '-') return [path];
  if (!(await stat(path)).isDirectory()) return [join(path)];
  const found: string[] = [];
  for await (const entry of await opendir(path)) {
    if (!entry.isDirectory() && MANIFEST_NAME.test(entry.name)) found.push(join(path, entry.name));
    if (found.length > MOST_FILES) break;
  }
  if (found.length > 0) return found.sort();
  throw new Error('it holds no .yaml, .yml or .json file; name the folder that does');
}

/** Stops reading at the limit, since a pipe need not end. */
async function readBounded(path: string): Promise<Buffer> {
  const stream: AsyncIterable<Buffer> = path === '-' ? process.stdin : createReadStream(path);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > fileLimits.bytes) {
      throw new Error(`the limit is ${fileLimits.bytes / 2 ** 20} MiB; pass less`);
    }
    chunks.push(chunk);
  }
  const content = Buffer.concat(chunks);
  // A document is parsed whole, at many times its size in memory.
  for (let start = 0, end = 0; end >= 0; start = end + 1) {
    end = content.indexOf('\n---', start);
    if ((end < 0 ? bytes : end) - start > documentLimits.bytes) {
      const limit = `${documentLimits.bytes / 2 ** 20} MiB`;
      throw new Error(`the limit is ${limit} for one document; split it with lines of ---`);
    }
  }
  return content;
}

function naming<T>(name: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    const isAbsent = errorCode(error) === 'ENOENT';
    throw new UserError(
      `${name}: ${isAbsent ? 'no such file or folder; correct the path' : messageOf(error)}`,
    );
  });
}
