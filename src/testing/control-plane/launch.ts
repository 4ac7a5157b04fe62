import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { UserError } from '../../base/errors.js';
import { lastLines } from '../run-program.js';
import { poll } from '../poll.js';
import type { Program, Workspace } from './workspace.js';

const PORT_ATTEMPTS = 5;
const LOG_LINES_SHOWN = 12;

/** How to run one of the control plane's programs, and how to tell that it works. */
export interface Component {
  readonly path: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  isReady(): Promise<boolean>;
}

class PortTakenError extends UserError {}

/** Starts a component and waits until it is ready. If it never is, the error ends with its log. */
export async function launch(
  workspace: Workspace,
  component: Component,
  signal?: AbortSignal,
): Promise<Program> {
  signal?.throwIfAborted();
  const program = workspace.spawn(component.path, component.args, component.env);
  const settled = await poll(async () => program.ending() !== undefined || component.isReady(), {
    signal,
  });
  const ending = program.ending();
  if (settled && ending === undefined) return program;

  await program.kill();
  const log = await readFile(program.logFile, 'utf8').catch(() => '');
  const tail = lastLines(log, LOG_LINES_SHOWN);
  const outcome = ending ? `${ending} before it was ready` : 'did not become ready in time';
  const message = [
    `${basename(component.path)} ${outcome}. ${tail.length > 0 ? 'Its log ends:' : 'Its log is empty.'}`,
    ...tail,
  ].join('\n  ');
  throw log.includes('address already in use')
    ? new PortTakenError(message)
    : new UserError(message);
}

/** Runs `start` again when another process took a port between our choosing and binding it. */
export async function retryPortRace<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (!(error instanceof PortTakenError) || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}
