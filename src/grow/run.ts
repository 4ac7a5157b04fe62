import { withDeadline } from '../base/deadline.js';
import { formatQuantity } from '../kube/quantity.js';
import { findWork, type Scope, type Work } from './check.js';
import { edit } from './edit.js';
import { follow, type Say } from './follow.js';
import { needsEdit, type Goal } from './plan.js';
import { hasFailed, progressOf, type Progress } from './progress.js';
import type { GrowRequest } from './request.js';

/** What `stowage grow -o json` prints. */
export interface GrowReport {
  readonly namespace: string;
  readonly outcome: 'DryRun' | 'Done' | 'Failed' | 'TimedOut' | 'Interrupted';
  readonly edits: readonly string[];
  readonly claims: readonly (Progress & { readonly name: string; readonly size: string })[];
}

/** Checks the request, tries every edit as a dry run, and only then edits and waits. */
export async function runGrow(
  scope: Scope,
  request: GrowRequest,
  { dryRun, timeoutMs, say }: { dryRun: boolean; timeoutMs: number; say: Say },
): Promise<GrowReport> {
  const work = await findWork(scope, request);
  let edits: string[] = [];
  for await (const line of edit({ ...scope, dryRun: true }, work)) edits.push(line);

  let latest = new Map<Goal, Progress>();
  let outcome: GrowReport['outcome'] = 'DryRun';
  if (dryRun) {
    for (const line of edits) say(`${line} (dry run)`);
    say(edits.length > 0 ? 'The checks passed. Nothing was changed.' : 'Nothing needs to change.');
  } else {
    edits = await editAll(scope, work, say);
    const deadline = { clock: scope.client.clock, timeoutMs, signal: scope.signal };
    latest = await withDeadline(deadline, (signal) =>
      follow({ ...scope, signal }, work.goals, say),
    );
    outcome = conclude(scope, work, latest, say);
  }
  const unfollowed = (goal: Goal): Progress =>
    needsEdit(goal)
      ? { phase: dryRun ? 'Planned' : 'Requested', message: 'not followed' }
      : progressOf(goal.claim, goal.bytes);
  const claims = work.goals.map((goal) => ({
    name: goal.claim.metadata.name,
    size: formatQuantity(goal.bytes),
    ...(latest.get(goal) ?? unfollowed(goal)),
  }));
  return { namespace: scope.namespace, outcome, edits, claims };
}

async function editAll(scope: Scope, work: Work, say: Say): Promise<string[]> {
  const edits: string[] = [];
  try {
    for await (const line of edit({ ...scope, dryRun: false }, work)) {
      edits.push(line);
      say(line);
    }
  } catch (error) {
    if (edits.length > 0 || scope.signal.aborted) {
      say('What was edited stays, and its resize goes on. Run the command again for the rest.');
    }
    throw error;
  }
  return edits;
}

function conclude(
  { namespace, signal: { aborted } }: Scope,
  { goals }: Work,
  latest: ReadonlyMap<Goal, Progress>,
  say: Say,
): GrowReport['outcome'] {
  const failed = [...latest].find(([, progress]) => hasFailed(progress))?.[0];
  const open = failed ?? goals.find((goal) => latest.get(goal)?.phase !== 'Done');
  if (!open) {
    if (goals.length === 0) say('The set has no such claims yet.');
    return 'Done';
  }
  const explain = `stowage explain pvc/${open.claim.metadata.name} -n ${namespace}`;
  if (failed) {
    say(`The edits stay in place. For what to do next, run: ${explain}`);
    return 'Failed';
  }
  const ending = aborted ? 'Stopped watching' : 'Timed out';
  say(`${ending}, but the resize goes on. To see where it is, run: ${explain}`);
  return aborted ? 'Interrupted' : 'TimedOut';
}
