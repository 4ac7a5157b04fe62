import { printable } from '../../base/text.js';
import { messageOf } from '../../base/errors.js';
import { linkSignals } from '../../base/signals.js';
import { formatQuantity } from '../../kube/quantity.js';
import { paint, printData, withCluster, type OutputFormat } from '../laptop.js';
import type { ClusterFlags } from '../options.js';
import { findWork, type Scope, type Work } from '../../grow/check.js';
import { edit } from '../../grow/edit.js';
import { follow } from '../../grow/follow.js';
import { needsEdit, type Goal } from '../../grow/plan.js';
import { hasFailed, progressOf, type Progress } from '../../grow/progress.js';
import { parseRequest } from '../../grow/request.js';

export interface GrowFlags extends ClusterFlags {
  readonly dryRun: boolean;
  readonly timeout: number;
  readonly output?: OutputFormat;
}

const EXIT_CODES = { Done: 0, DryRun: 0, Failed: 2, TimedOut: 3, Interrupted: 130 };

type Outcome = keyof typeof EXIT_CODES;

/** Checks, edits and follows, and sets the exit code. */
export async function grow(words: readonly string[], flags: GrowFlags): Promise<void> {
  try {
    const request = parseRequest(words);
    // It stands if Ctrl-C comes before there is an outcome.
    process.exitCode = EXIT_CODES.Interrupted;
    await withCluster(flags, async (client, signal) => {
      const scope = { client, signal, namespace: flags.namespace ?? client.connection.namespace };
      process.exitCode = EXIT_CODES[await carryOut(scope, await findWork(scope, request), flags)];
    });
  } catch (error) {
    // An admission webhook's words may be in it.
    if (error instanceof Error) error.message = printable(error.message);
    throw error;
  }
}

async function carryOut(scope: Scope, work: Work, flags: GrowFlags): Promise<Outcome> {
  const { dryRun, output } = flags;
  const say = (line: string, colour?: 'red' | 'green'): void => {
    if (output) process.stderr.write(`${printable(line)}\n`);
    else process.stdout.write(`${colour ? paint(colour, printable(line)) : printable(line)}\n`);
  };
  const planned: string[] = [];
  for await (const line of edit({ ...scope, dryRun: true }, work)) planned.push(line);

  const latest = new Map<Goal, Progress>();
  const edits = dryRun ? planned : [];
  let outcome: Outcome = 'DryRun';
  if (dryRun) {
    for (const line of planned) say(`${line} (dry run)`);
    say(
      planned.length > 0 ? 'The checks passed. Nothing was changed.' : 'Nothing needs to change.',
    );
  } else {
    try {
      for await (const line of edit({ ...scope, dryRun }, work)) {
        edits.push(line);
        say(line);
      }
    } catch (error) {
      const advice =
        'What was edited stays, and its resize goes on. Run the command again for the rest.';
      if (edits.length > 0 || scope.signal.aborted) say(advice);
      throw error;
    }
    outcome = await wait(scope, work.goals, flags.timeout, latest, say);
  }
  if (output) {
    const claims = work.goals.map((goal) => ({
      name: goal.claim.metadata.name,
      size: formatQuantity(goal.bytes),
      ...(latest.get(goal) ??
        (needsEdit(goal)
          ? { phase: dryRun ? 'Planned' : 'Requested', message: 'not followed' }
          : progressOf(goal.claim, goal.bytes))),
    }));
    await printData({ namespace: scope.namespace, outcome, edits, claims }, output);
  }
  return outcome;
}

async function wait(
  scope: Scope,
  goals: readonly Goal[],
  timeoutMs: number,
  latest: Map<Goal, Progress>,
  say: (line: string, colour?: 'red' | 'green') => void,
): Promise<Outcome> {
  const report = (goal: Goal, progress: Progress): void => {
    if (latest.get(goal)?.message === progress.message) return;
    latest.set(goal, progress);
    const colour = progress.phase === 'Done' ? 'green' : hasFailed(progress) ? 'red' : undefined;
    say(`pvc/${goal.claim.metadata.name}: ${progress.message}`, colour);
  };
  let lastTrouble = '';
  const onTrouble = (error: unknown): void => {
    if (messageOf(error) !== lastTrouble) say(`Still trying: ${messageOf(error)}`);
    lastTrouble = messageOf(error);
  };
  const deadline = linkSignals(scope.signal);
  const disarm = scope.client.clock.after(timeoutMs, () => deadline.abort());
  try {
    await follow({ ...scope, signal: deadline.signal }, goals, report, onTrouble);
  } finally {
    disarm();
    deadline.release();
  }

  const failed = [...latest].find(([, progress]) => hasFailed(progress))?.[0];
  const open = failed ?? goals.find((goal) => latest.get(goal)?.phase !== 'Done');
  if (!open) {
    if (goals.length === 0) say('The set has no such claims yet.');
    return 'Done';
  }
  const explain = `stowage explain pvc/${open.claim.metadata.name} -n ${scope.namespace}`;
  if (failed) {
    say(`The edits stay in place. For what to do next, run: ${explain}`);
    return 'Failed';
  }
  const { aborted } = scope.signal;
  say(
    `${aborted ? 'Stopped watching' : 'Timed out'}, but the resize goes on. To see where it is, run: ${explain}`,
  );
  return aborted ? 'Interrupted' : 'TimedOut';
}
