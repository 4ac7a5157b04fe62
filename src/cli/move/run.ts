import { UserError } from '../../base/errors.js';
import { createLogger } from '../../base/logger.js';
import { printable } from '../../base/text.js';
import type { Scope } from '../../grow/scope.js';
import type { UsageSettings } from '../../growth/usage/source.js';
import type { Measuring } from '../../inspect/cluster-state.js';
import { Measurements, type ReportUse } from '../../inspect/measurements.js';
import { Refused } from '../../move/check.js';
import { planMoves } from '../../move/plan.js';
import { parseMoveRequest, type RequestFlags } from '../../move/request.js';
import { dryRunReport, runMoves } from '../../move/run.js';
import { createRuntime } from '../../runtime/runtime.js';
import { runChange, sayer, type ChangeFlags } from '../change.js';
import { confirm, isAtTerminal } from '../confirm.js';
import { prepareMeasuring } from '../usage-flags.js';
import { displayOn } from './display.js';
import { questionOf, tellPlan } from './plan-text.js';

export type MoveFlags = ChangeFlags &
  RequestFlags &
  UsageSettings & { readonly readyTimeout: number };

/** Shows the plan, asks, prints the progress and the result, and sets the exit code. */
export async function move(
  words: readonly string[],
  flags: MoveFlags,
  reportUse: ReportUse,
): Promise<void> {
  const request = parseMoveRequest(words, flags);
  const measuring = await prepareMeasuring(flags, reportUse);
  const say = sayer(flags);
  await runChange(flags, async (scope) => {
    const { clock } = scope.client;
    const plan = await planMoves(scope, request, () => measure(scope, measuring)).catch(
      tellRefusals,
    );
    tellPlan(plan, say, clock.now());
    if (flags.dryRun) {
      say('The checks passed. Nothing was changed.');
      return dryRunReport(scope, plan);
    }
    const question = questionOf(plan);
    if (question && !flags.yes) {
      if (!isAtTerminal()) {
        throw new UserError(
          'nothing was changed, since there is no terminal to ask on: give --yes',
        );
      }
      if (!(await confirm(question, scope.signal))) throw new UserError('nothing was changed');
    }
    return runMoves(scope, plan, {
      timeoutMs: flags.timeout,
      readyTimeoutMs: flags.readyTimeout,
      display: displayOn(flags.output ? process.stderr : process.stdout, say, clock),
    });
  });
}

function tellRefusals(error: unknown): never {
  const reasons = error instanceof Refused ? error.reasons : [];
  for (const reason of reasons) process.stderr.write(`Refused: ${printable(reason)}\n`);
  throw error;
}

async function measure({ client, signal }: Scope, measuring: Measuring): Promise<Measurements> {
  const source = measuring.sourceFor(
    createRuntime({ client, log: createLogger({ level: 'silent' }) }),
  );
  const measurements = new Measurements(client, source, measuring.reportUse);
  await measurements.whileOpen((stop) => measurements.measure(stop), signal);
  signal.throwIfAborted();
  return measurements;
}
