import { messageOf } from '../base/errors.js';
import { linkSignals } from '../base/signals.js';
import type { Scope } from './check.js';
import { follow } from './follow.js';
import type { Goal } from './plan.js';
import { hasFailed, type Progress } from './progress.js';

export type Outcome = 'Done' | 'Failed' | 'TimedOut' | 'Interrupted';

/** Takes one line for the user. It may quote the cluster. */
export type Say = (line: string, tone?: 'success' | 'failure') => void;

/** Follows the claims and tells of each change. `latest` is given each claim's last progress. */
export async function wait(
  scope: Scope,
  goals: readonly Goal[],
  timeoutMs: number,
  latest: Map<Goal, Progress>,
  say: Say,
): Promise<Outcome> {
  const report = (goal: Goal, progress: Progress): void => {
    if (latest.get(goal)?.message === progress.message) return;
    latest.set(goal, progress);
    const tone =
      progress.phase === 'Done' ? 'success' : hasFailed(progress) ? 'failure' : undefined;
    say(`pvc/${goal.claim.metadata.name}: ${progress.message}`, tone);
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
