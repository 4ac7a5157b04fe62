import { setFlagsFromString } from 'node:v8';
import { errorCode, messageOf } from '../base/errors.js';
import type { Client } from '../kube/client.js';
import { listenForStop } from '../operator/stop-signal.js';

const FIRST_CONTACT_MS = 10_000;

/** Runs a program's body. An error becomes one line and exit code 1. */
export async function runMain(program: string, body: () => Promise<unknown>): Promise<void> {
  // V8 trades memory for speed, but these programs mostly wait, under limits such as 128Mi.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
  process.stdout.on('error', (error) => {
    // The reader has seen enough, as with `| head`.
    if (errorCode(error) === 'EPIPE') return;
    throw error;
  });
  try {
    await body();
  } catch (error) {
    const isBug = error instanceof TypeError || error instanceof ReferenceError;
    process.stderr.write(`${program}: ${(isBug && error.stack) || messageOf(error)}\n`);
    process.exitCode = 1;
    // Work that failed to stop must not keep the process, and a replica's place, alive.
    setTimeout(() => process.exit(), 1000).unref();
  }
}

/**
 * For a command that lists a whole cluster and ends. The young heap grows until a page of a list can
 * die in it, and one thread collects it, since several spend more CPU than they save time.
 */
export function tuneForLists(): void {
  setFlagsFromString('--semi-space-growth-factor=2');
  setFlagsFromString('--no-parallel-scavenge');
  // Nearly all of the old heap stays in use, so collecting it often frees little.
  setFlagsFromString('--heap-growing-percent=55');
  // So short a run does not earn back the time that inlining takes to compile.
  setFlagsFromString('--no-turbo-inlining');
}

/** Runs `work` until SIGTERM or Ctrl-C. A stop during its start-up is as clean as any other. */
export async function untilStopped(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const { signal } = listenForStop();
  try {
    await work(signal);
  } catch (error) {
    if (error !== signal.reason) throw error;
  }
}

/** Fails early, and in one line, if the server cannot be reached or refuses the credentials. */
export async function checkServer(client: Client, signal: AbortSignal): Promise<void> {
  await client.request({ path: '/version', timeoutMs: FIRST_CONTACT_MS, signal });
}
