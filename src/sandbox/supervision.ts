import { sleep, systemClock } from '../base/clock.js';
import { UserError } from '../base/errors.js';
import type { Program } from '../testing/control-plane/workspace.js';
import { showLogEnd } from './output.js';

const CHECK_INTERVAL_MS = 100;

/** A program that has to run for as long as the sandbox does. */
export type VitalProgram = Omit<Program, 'kill'>;

/** Resolves when `signal` aborts. If a program ends first, shows its log and rejects. */
export async function supervise(
  programs: readonly VitalProgram[],
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    // Sleeping first makes for a last look, in case a death is why the work has ended.
    await sleep(systemClock, CHECK_INTERVAL_MS, signal);
    for (const program of programs) {
      const ending = program.ending();
      if (ending === undefined) continue;
      await showLogEnd(program.name, program.logFile);
      throw new UserError(
        `${program.name} ${ending}, so the sandbox has stopped; see its log above, and start again.`,
      );
    }
  }
}
