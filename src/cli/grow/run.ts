import { parseRequest, type RequestFlags } from '../../grow/request.js';
import { runGrow } from '../../grow/run.js';
import { runChange, sayer, type ChangeFlags } from '../change.js';
import { confirm, isAtTerminal } from '../confirm.js';

export type GrowFlags = ChangeFlags & RequestFlags;

/** Prints the progress and the result, and sets the exit code. */
export async function grow(words: readonly string[], flags: GrowFlags): Promise<void> {
  const request = parseRequest(words, flags);
  const mayAsk = !flags.yes && isAtTerminal();
  await runChange(flags, (scope) =>
    runGrow(scope, request, {
      dryRun: flags.dryRun,
      timeoutMs: flags.timeout,
      say: sayer(flags),
      confirm: mayAsk ? (question) => confirm(question, scope.signal) : undefined,
    }),
  );
}
