import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { onAbort } from '../base/signals.js';

/** How a program ended, and what it wrote. */
export interface ProgramResult {
  /** The exit code, or -1 if a signal ended the program. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunOptions {
  readonly input?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

export interface ProgramExit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunningProgram {
  readonly child: ChildProcess;
  /** What it has written so far, where that goes to a pipe. */
  stdout: string;
  stderr: string;
  /** Rejects only if it cannot start. */
  readonly exited: Promise<ProgramExit>;
  /** Sends a signal, by default SIGTERM, and waits for the end. */
  stop(signal?: NodeJS.Signals): Promise<ProgramExit>;
}

const living = new Set<ChildProcess>();

function killAll(): void {
  for (const child of living) child.kill('SIGKILL');
}

/** Starts a program. If it still runs when this process exits, it is killed. */
export function spawnProgram(
  path: string,
  args: readonly string[],
  { input, ...options }: SpawnOptions & Pick<RunOptions, 'input'> = {},
): RunningProgram {
  const child = spawn(path, args, options);
  if (living.size === 0) process.on('exit', killAll);
  living.add(child);
  const program: RunningProgram = {
    child,
    stdout: '',
    stderr: '',
    exited: new Promise((resolve, reject) => {
      child.once('error', reject).once('close', (code, signal) => {
        living.delete(child);
        if (living.size === 0) process.off('exit', killAll);
        resolve({ code, signal, stdout: program.stdout, stderr: program.stderr });
      });
    }),
    stop(signal) {
      child.kill(signal);
      return program.exited;
    },
  };
  child.stdout?.setEncoding('utf8').on('data', (text: string) => (program.stdout += text));
  child.stderr?.setEncoding('utf8').on('data', (text: string) => (program.stderr += text));
  // A program may end without reading its input; its exit code tells the rest.
  child.stdin?.on('error', () => undefined).end(input);
  return program;
}

/** Runs a program to its end. Rejects only if it cannot start, or once an abort has ended it. */
export async function runProgram(
  path: string,
  args: readonly string[],
  { input, env, signal }: RunOptions = {},
): Promise<ProgramResult> {
  signal?.throwIfAborted();
  const { child, exited } = spawnProgram(path, args, { input, env });
  const unlink = onAbort(signal, () => {
    child.kill('SIGKILL');
    // Its own children may hold the pipes open.
    child.stdout?.destroy();
    child.stderr?.destroy();
  });
  const { code, stdout, stderr } = await exited.finally(unlink);
  signal?.throwIfAborted();
  return { code: code ?? -1, stdout, stderr };
}

/** The last lines of `text` that are not blank. */
export function lastLines(text: string, count: number): string[] {
  const lines = text.split(/\r?\n/).map((line) => line.trim());
  return lines.filter(Boolean).slice(-count);
}
