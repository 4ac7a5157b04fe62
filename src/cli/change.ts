// What the commands that change claims, and then wait, have in common.
import { printable } from '../base/text.js';
import type { Say } from '../grow/narration.js';
import type { Scope } from '../grow/scope.js';
import { programWords } from './invocation.js';
import { paint, printData, withCluster, type OutputFormat } from './laptop.js';
import { clusterWordsOf, type ClusterFlags } from './options.js';

export interface ChangeFlags extends ClusterFlags {
  readonly yes?: boolean;
  readonly dryRun: boolean;
  readonly timeout: number;
  readonly output?: OutputFormat;
}

const EXIT_CODES = { Done: 0, DryRun: 0, Failed: 2, TimedOut: 3, Interrupted: 130 };
const COLOURS = { success: 'green', failure: 'red' } as const;

/** Runs `work` in the chosen namespace, prints its report with `-o`, and sets the exit code. */
export async function runChange(
  flags: ChangeFlags,
  work: (scope: Scope) => Promise<{ readonly outcome: keyof typeof EXIT_CODES }>,
): Promise<void> {
  // It stands if Ctrl-C comes before there is an outcome.
  process.exitCode = EXIT_CODES.Interrupted;
  try {
    await withCluster(flags, async (client, signal) => {
      const namespace = flags.namespace ?? client.connection.namespace;
      const words = { clusterWords: clusterWordsOf(flags), programWords: programWords() };
      const report = await work({ client, signal, namespace, ...words });
      if (flags.output) await printData(report, flags.output);
      process.exitCode = EXIT_CODES[report.outcome];
    });
  } catch (error) {
    // An admission webhook's words may be in it.
    if (error instanceof Error) error.message = printable(error.message);
    throw error;
  }
}

/** With `-o`, the standard output is kept for the data. */
export function sayer({ output }: ChangeFlags): Say {
  return (line, tone) => {
    const text = printable(line);
    if (tone === 'warning') process.stderr.write(`Warning: ${text}\n`);
    else if (output) process.stderr.write(`${text}\n`);
    else process.stdout.write(`${tone ? paint(COLOURS[tone], text) : text}\n`);
  };
}
