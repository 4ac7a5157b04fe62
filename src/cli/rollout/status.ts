import { printable } from '../../base/text.js';
import { followRollout } from '../../inspect/rollout/follow.js';
import { parseDriverTarget } from '../explain/target.js';
import { nextLines, stepsForSameCluster } from '../explain/text.js';
import { paint, withCluster } from '../laptop.js';
import type { ClusterFlags } from '../options.js';

export interface RolloutStatusFlags extends ClusterFlags {
  readonly watch: boolean;
  /** In milliseconds. 0 is without end. */
  readonly timeout: number;
}

/** As those of `stowage grow`. */
const EXIT_CODES = { Complete: 0, Unknowable: 1, Failed: 2, Failing: 2, Troubled: 2, Waiting: 3 };
const INTERRUPTED = 130;

/** Prints each change, and sets the exit code. Whatever is no success ends on the standard error. */
export async function showRollout(
  first: string,
  second: string | undefined,
  flags: RolloutStatusFlags,
): Promise<void> {
  const query = { ...parseDriverTarget(first, second), namespace: flags.namespace };
  process.exitCode = INTERRUPTED;
  await withCluster(flags, async (client, signal) => {
    const { title, state, message, next } = await followRollout(client, query, {
      timeoutMs: flags.watch ? flags.timeout || Infinity : 0,
      onProgress: (line) => process.stdout.write(`${printable(line)}\n`),
      onWarning: (line) => process.stderr.write(`Warning: ${printable(line)}\n`),
      signal,
    });
    process.exitCode = EXIT_CODES[state];
    if (state === 'Complete') {
      process.stdout.write(`${paint('green', `${title} successfully rolled out`)}\n`);
      return;
    }
    const wait = flags.watch ? 'timed out' : 'not complete yet';
    const lines = [
      printable(`stowage: ${title}: ${state === 'Waiting' ? wait : message}`),
      ...nextLines(stepsForSameCluster(next, flags)),
    ];
    process.stderr.write(`${lines.join('\n')}\n`);
  });
}
