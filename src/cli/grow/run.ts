import { printable } from '../../base/text.js';
import { parseRequest, type RequestFlags } from '../../grow/request.js';
import { runGrow } from '../../grow/run.js';
import type { Say } from '../../grow/narration.js';
import { programWords } from '../invocation.js';
import { paint, printData, withCluster, type OutputFormat } from '../laptop.js';
import { clusterWordsOf, type ClusterFlags } from '../options.js';
import { confirm, isAtTerminal } from './confirm.js';

export interface GrowFlags extends ClusterFlags, RequestFlags {
  readonly yes?: boolean;
  readonly dryRun: boolean;
  readonly timeout: number;
  readonly output?: OutputFormat;
}

const EXIT_CODES = { Done: 0, DryRun: 0, Failed: 2, TimedOut: 3, Interrupted: 130 };
const COLOURS = { success: 'green', failure: 'red' } as const;

/** Prints the progress and the result, and sets the exit code. */
export async function grow(words: readonly string[], flags: GrowFlags): Promise<void> {
  try {
    const request = parseRequest(words, flags);
    // It stands if Ctrl-C comes before there is an outcome.
    process.exitCode = EXIT_CODES.Interrupted;
    await withCluster(flags, async (client, signal) => {
      const namespace = flags.namespace ?? client.connection.namespace;
      const clusterWords = clusterWordsOf(flags);
      const scope = { client, signal, namespace, clusterWords, programWords: programWords() };
      const report = await runGrow(scope, request, {
        dryRun: flags.dryRun,
        timeoutMs: flags.timeout,
        say: sayer(flags),
        confirm: !flags.yes && isAtTerminal() ? (question) => confirm(question, signal) : undefined,
      });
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
function sayer({ output }: GrowFlags): Say {
  return (line, tone) => {
    const text = printable(line);
    if (tone === 'warning') process.stderr.write(`Warning: ${text}\n`);
    else if (output) process.stderr.write(`${text}\n`);
    else process.stdout.write(`${tone ? paint(COLOURS[tone], text) : text}\n`);
  };
}
