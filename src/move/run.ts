import { withDeadline } from '../base/deadline.js';
import { messageOf, toError, UserError } from '../base/errors.js';
import { counted } from '../base/text.js';
import type { Scope } from '../grow/scope.js';
import { findingText } from '../moves/check/finding.js';
import { carryOut, commandFor, type JobOptions, type Result } from './carry-out.js';
import { changesSomething, sharesWorkload, type Job } from './job.js';
import type { Plan } from './plan.js';
import { runInTurn } from './schedule.js';
import { enablingAdvice, Unanswered } from './start.js';

/** What `stowage move -o json` prints. */
export interface MoveReport {
  readonly namespace: string;
  readonly outcome: 'DryRun' | 'Done' | 'Failed' | 'TimedOut' | 'Interrupted';
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
  readonly claims: readonly (Result & {
    readonly name: string;
    readonly move: string;
    readonly expectedDowntimeSeconds?: number | undefined;
    readonly warnings: readonly string[];
  })[];
}

export interface RunOptions extends Pick<JobOptions, 'readyTimeoutMs' | 'display'> {
  readonly timeoutMs: number;
}

export function dryRunReport(scope: Scope, plan: Plan): MoveReport {
  return reportOf(scope, plan, 'DryRun', new Map());
}

/** Carries out the plan, and starts nothing more after a failure. */
export async function runMoves(scope: Scope, plan: Plan, options: RunOptions): Promise<MoveReport> {
  const { display, timeoutMs } = options;
  const results = new Map<Job, Result>();
  const errors: Error[] = [];
  const run = async (job: Job, signal: AbortSignal): Promise<boolean> => {
    const onStart = (): void => void results.set(job, { state: 'UnderWay' });
    const comesAfterSibling = [...results.keys()].some((it) => sharesWorkload(it, job));
    const jobOptions = { ...options, waits: plan.waits, comesAfterSibling, onStart };
    try {
      const result = await carryOut({ ...scope, signal }, job, jobOptions);
      results.set(job, result);
      return !hasFailed(result);
    } catch (error) {
      if (error === signal.reason) return false;
      if (results.has(job) && error instanceof UserError) {
        results.set(job, { state: 'Failed', message: error.message });
        display.say(`pvc/${job.claimName}: ${error.message}.`, 'failure');
      } else if (error instanceof Unanswered && scope.signal.aborted) {
        display.say(`pvc/${job.claimName}: So far, ${error.message}`);
      } else errors.push(toError(error));
      return false;
    }
  };
  const isCutShort = await withDeadline(
    { ...scope, clock: scope.client.clock, timeoutMs },
    async (signal) => {
      await runInTurn(plan.jobs, plan.parallel, (job) => run(job, signal));
      return signal.aborted;
    },
  );

  if (isCutShort) display.say(scope.signal.aborted ? 'Stopped watching.' : 'Timed out.');
  if (isCutShort || errors.length > 0) tellWhatGoesOn(scope, results, options);
  const left = plan.jobs.filter((job) => changesSomething(job) && !results.has(job));
  if (left.length > 0 && plan.jobs.length > 1) {
    display.say(
      `Not started: ${counted(left.length, 'claim')}. The same command goes on from here.`,
    );
  }
  const [error] = errors;
  if (error instanceof Unanswered)
    throw new UserError(
      `${messageOf(error)} Check that the operator runs. ${enablingAdvice(scope)}`,
    );
  if (error) throw error;
  const stopped = scope.signal.aborted ? 'Interrupted' : 'TimedOut';
  const outcome = [...results.values()].some(hasFailed) ? 'Failed' : isCutShort ? stopped : 'Done';
  return reportOf(scope, plan, outcome, results);
}

function hasFailed({ state }: Result): boolean {
  return state === 'Failed' || state === 'NotReady';
}

function tellWhatGoesOn(
  scope: Scope,
  results: ReadonlyMap<Job, Result>,
  { display }: RunOptions,
): void {
  for (const [{ claimName, action, move }, { state }] of results) {
    if (state !== 'UnderWay' || action === 'Settle') continue;
    const goesBack = action === 'Rollback' || move.spec.rollback;
    display.say(
      `pvc/${claimName}: The ${goesBack ? 'rollback' : 'move'} goes on without this command.`,
    );
    display.say(`  To follow it: ${commandFor(scope, move)}`);
    if (!goesBack)
      display.say(
        `  To abandon it, or to go back after its cutover: ${commandFor(scope, move, '--rollback')}`,
      );
  }
}

function reportOf(
  { namespace }: Scope,
  { jobs, remarks }: Plan,
  outcome: MoveReport['outcome'],
  results: ReadonlyMap<Job, Result>,
): MoveReport {
  const claims = jobs.map((job) => ({
    name: job.claimName,
    move: job.move.metadata.name,
    ...(results.get(job) ?? { state: 'NotStarted' as const }),
    expectedDowntimeSeconds: job.downtime && Math.round(job.downtime.totalMs / 1000),
    warnings: (job.warnings ?? []).map(findingText),
  }));
  const notes = remarks.filter(({ kind }) => kind === 'note').map(({ text }) => text);
  const warnings = remarks.filter(({ kind }) => kind !== 'note').map(({ text }) => text);
  return { namespace, outcome, notes, warnings, claims };
}
