import { formatQuantity } from '../kube/quantity.js';
import { findWork, type Scope, type Work } from './check.js';
import { edit } from './edit.js';
import { needsEdit, type Goal } from './plan.js';
import { progressOf, type Progress } from './progress.js';
import type { GrowRequest } from './request.js';
import { wait, type Outcome, type Say } from './wait.js';

/** What `stowage grow -o json` prints. */
export interface GrowReport {
  readonly namespace: string;
  readonly outcome: Outcome | 'DryRun';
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

  const latest = new Map<Goal, Progress>();
  let outcome: GrowReport['outcome'] = 'DryRun';
  if (dryRun) {
    for (const line of edits) say(`${line} (dry run)`);
    say(edits.length > 0 ? 'The checks passed. Nothing was changed.' : 'Nothing needs to change.');
  } else {
    edits = await editAll(scope, work, say);
    outcome = await wait(scope, work.goals, timeoutMs, latest, say);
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
