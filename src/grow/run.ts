import { withDeadline } from '../base/deadline.js';
import { UserError } from '../base/errors.js';
import { groupBy } from '../base/groups.js';
import { requestOf } from '../claims/claim.js';
import { formatQuantity } from '../kube/quantity.js';
import { checkWork } from './check.js';
import { CANNOT_LOWER, edit } from './edit.js';
import { findWork } from './find.js';
import { follow } from './follow.js';
import { progressTowards } from './goal-progress.js';
import { FEW_CLAIMS, type Say } from './narration.js';
import { needsClass, needsEdit, type Goal } from './plan.js';
import { hasFailed, type Progress } from './progress.js';
import type { GrowRequest } from './request.js';
import { stowageCommand, type EditScope, type Scope } from './scope.js';
import { nameClaims, warning, type Remark, type Work } from './work.js';

/** What `stowage grow -o json` prints. */
export interface GrowReport {
  readonly namespace: string;
  readonly outcome: 'DryRun' | 'Done' | 'Failed' | 'TimedOut' | 'Interrupted';
  readonly edits: readonly string[];
  readonly notes: readonly string[];
  readonly warnings: readonly string[];
  readonly claims: readonly (Progress & {
    readonly name: string;
    readonly size: string;
    readonly attributesClass?: string | undefined;
  })[];
}

export interface GrowOptions {
  readonly dryRun: boolean;
  readonly timeoutMs: number;
  readonly say: Say;
  /** Puts a question to the user. Without it, passing a limit is only warned of. */
  readonly confirm?: ((question: string) => Promise<boolean>) | undefined;
}

/** Checks the request, tries every edit as a dry run, and only then edits and waits. */
export async function runGrow(
  scope: Scope,
  request: GrowRequest,
  { dryRun, timeoutMs, say, confirm }: GrowOptions,
): Promise<GrowReport> {
  const work = await checkWork(scope, request, await findWork(scope, request));
  const planned: string[] = [];
  const tried = await editAll({ ...scope, dryRun: true }, work, (line) => planned.push(line));
  const remarks = [...work.remarks, ...remarkOnKept(tried.kept)];
  for (const { kind, text } of remarks) say(text, kind === 'note' ? undefined : 'warning');

  let edits = tried.lines;
  let latest = new Map<Goal, Progress>();
  let outcome: GrowReport['outcome'] = 'DryRun';
  if (dryRun) {
    for (const line of planned) say(`${line} (dry run)`);
    say(edits.length > 0 ? 'The checks passed. Nothing was changed.' : 'Nothing needs to change.');
  } else {
    const passesLimit = remarks.some(({ kind }) => kind === 'limit');
    if (passesLimit && confirm && !(await confirm('A volume cannot shrink again. Grow anyway?'))) {
      throw new UserError('nothing was changed, since the limit was not to be passed');
    }
    edits = (await editAll({ ...scope, dryRun: false }, work, say)).lines;
    const deadline = { clock: scope.client.clock, timeoutMs, signal: scope.signal };
    latest = await withDeadline(deadline, (signal) => follow({ ...scope, signal }, work, say));
    outcome = conclude(scope, work, latest, say);
  }
  const unfollowed = (goal: Goal): Progress =>
    needsEdit(goal) || needsClass(goal)
      ? { phase: dryRun ? 'Planned' : 'Requested', message: 'not followed' }
      : progressTowards(goal, goal.claim);
  const claims = work.goals.map((goal) => ({
    name: goal.claim.metadata.name,
    size: formatQuantity(goal.bytes || requestOf(goal.claim).bytes),
    attributesClass: goal.attributesClass,
    ...(latest.get(goal) ?? unfollowed(goal)),
  }));
  const notes = remarks.filter(({ kind }) => kind === 'note').map(({ text }) => text);
  const warnings = remarks.filter(({ kind }) => kind !== 'note').map(({ text }) => text);
  return { namespace: scope.namespace, outcome, edits, notes, warnings, claims };
}

/** Says the edits of the first few claims, and counts those of the rest. */
async function editAll(
  scope: EditScope,
  work: Work,
  say: Say,
): Promise<{ lines: string[]; kept: Goal[] }> {
  const lines: string[] = [];
  const kept: Goal[] = [];
  let claimCount = 0;
  const sayRest = (): void => {
    if (claimCount > FEW_CLAIMS) say(`... and ${claimCount - FEW_CLAIMS} more of the claims`);
    claimCount = 0;
  };
  try {
    for await (const made of edit(scope, work)) {
      if ('kept' in made) {
        kept.push(made.kept);
        continue;
      }
      lines.push(made.line);
      if (made.isOfClaim) claimCount++;
      else sayRest();
      if (claimCount <= FEW_CLAIMS) say(made.line);
    }
  } catch (error) {
    sayRest();
    if (lines.length > 0 || scope.signal.aborted) {
      say('What was edited stays, and its resize goes on. Run the command again for the rest.');
    }
    throw error;
  }
  sayRest();
  return { lines, kept };
}

function remarkOnKept(kept: readonly Goal[]): Remark[] {
  const requestIn = ({ claim }: Goal): string => formatQuantity(requestOf(claim).bytes);
  return groupBy(kept, requestIn).map((group) =>
    warning(
      `The request for ${requestIn(group[0])} stays on ${nameClaims(group)}, because ${CANNOT_LOWER}. To avoid that size, retain the volume and bind a new claim to it.`,
    ),
  );
}

function conclude(
  scope: Scope,
  { goals }: Work,
  latest: ReadonlyMap<Goal, Progress>,
  say: Say,
): GrowReport['outcome'] {
  const { aborted } = scope.signal;
  const failed = [...latest].find(([, progress]) => hasFailed(progress))?.[0];
  const open = failed ?? goals.find((goal) => latest.get(goal)?.phase !== 'Done');
  if (!open) {
    if (goals.length === 0) say('The set has no such claims yet.');
    return 'Done';
  }
  const explain = stowageCommand(scope, 'explain', `pvc/${open.claim.metadata.name}`);
  if (failed) {
    say(`The edits stay in place. For what to do next, run: ${explain}`);
    return 'Failed';
  }
  const ending = aborted ? 'Stopped watching' : 'Timed out';
  const change = open.bytes > 0n ? 'resize' : 'change';
  say(`${ending}, but the ${change} goes on. To see where it is, run: ${explain}`);
  return aborted ? 'Interrupted' : 'TimedOut';
}
