import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { refusalOf } from './failure.js';

export interface ProgramOptions {
  readonly input?: Buffer | undefined;
  /** Each character of a line is a byte. */
  readonly onOutput?: ((line: string) => void) | undefined;
  readonly onError: (line: string) => void;
  readonly signal?: AbortSignal | undefined;
}

/** Gives the exit code, or null if it was killed. Neither it nor its children outlive the mover. */
export async function runProgram(
  program: string,
  args: readonly string[],
  { input, onOutput = () => undefined, onError, signal }: ProgramOptions,
): Promise<number | null> {
  // Without the environment, whose RSYNC_* variables would change what rsync does.
  const env = { PATH: process.env.PATH, LC_ALL: 'C' };
  const child = spawn(program, args, { env, detached: true });
  const kill = (): void => {
    if (child.pid && child.exitCode === null && !child.signalCode) {
      process.kill(-child.pid, 'SIGKILL');
    }
  };
  process.on('exit', kill);
  signal?.addEventListener('abort', kill);
  // If it stops reading, its exit code says why.
  child.stdin.on('error', () => undefined).end(input);
  createInterface(child.stdout.setEncoding('latin1')).on('line', onOutput);
  createInterface(child.stderr).on('line', onError);
  try {
    const [code] = (await once(child, 'close')) as [number | null];
    return code;
  } finally {
    process.off('exit', kill);
    signal?.removeEventListener('abort', kill);
  }
}

/** Writes what is cached of this file system to its device. Node has no call for `syncfs`. */
export async function syncFileSystem(root: string): Promise<void> {
  let cause = `sync has failed for ${root}`;
  const code = await runProgram('sync', ['-f', root], { onError: (line) => (cause = line) });
  if (code === 0) return;
  const isFull = /No space left|quota exceeded/.test(cause);
  throw refusalOf(isFull ? constants.errno.ENOSPC : 0, cause) ?? new Error(cause);
}
