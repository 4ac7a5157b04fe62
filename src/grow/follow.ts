import { sleep } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { claimsUsedBy, isOnNode } from '../claims/pods.js';
import { isRefusal } from '../kube/api-error.js';
import { persistentVolumeClaims, pods } from '../kube/resources.js';
import { listIfAllowed, type Scope } from './check.js';
import type { Goal } from './plan.js';
import { hasFailed, progressOf, type Progress } from './progress.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
const RESIZER_PATIENCE_MS = 15_000;

/** Takes one line for the user. It may quote the cluster. */
export type Say = (line: string, tone?: 'success' | 'failure') => void;

/**
 * Tells of each claim's progress until all are done, one fails, or the scope's signal aborts, and
 * gives the last. It polls, so it needs no right to list or watch, and it outlasts an outage.
 */
export async function follow(
  scope: Scope,
  goals: readonly Goal[],
  say: Say,
): Promise<Map<Goal, Progress>> {
  const { client, signal } = scope;
  const overdueAt = client.clock.monotonic() + RESIZER_PATIENCE_MS;
  const latest = new Map<Goal, Progress>();
  const open = new Set(goals);
  let lastTrouble = '';
  let pauseMs = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    let used: Promise<string[] | undefined> | undefined;
    const usedClaims = (): Promise<string[] | undefined> =>
      (used ??= listIfAllowed(scope, pods).then((all) =>
        all?.filter(isOnNode).flatMap(claimsUsedBy),
      ));
    try {
      for (const goal of open) {
        const progress = await look(scope, goal, client.clock.monotonic() > overdueAt, usedClaims);
        if (latest.get(goal)?.message === progress.message) continue;
        latest.set(goal, progress);
        const isDone = progress.phase === 'Done';
        if (isDone) open.delete(goal);
        const tone = isDone ? 'success' : hasFailed(progress) ? 'failure' : undefined;
        say(`pvc/${goal.claim.metadata.name}: ${progress.message}`, tone);
      }
    } catch (error) {
      if (isRefusal(error)) throw error;
      const trouble = messageOf(error);
      if (error !== signal.reason && trouble !== lastTrouble) say(`Still trying: ${trouble}`);
      lastTrouble = trouble;
    }
    if (open.size === 0 || [...latest.values()].some(hasFailed)) break;
    await sleep(client.clock, pauseMs, signal);
    pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
  }
  return latest;
}

async function look(
  { client, signal }: Scope,
  { claim: { metadata }, bytes }: Goal,
  isOverdue: boolean,
  usedClaims: () => Promise<string[] | undefined>,
): Promise<Progress> {
  const claim = await client.find(persistentVolumeClaims, metadata, { signal });
  if (!claim || claim.metadata.uid !== metadata.uid)
    return { phase: 'Abandoned', message: 'the claim was deleted' };
  const progress = progressOf(claim, bytes, { isOverdue });
  if (progress.phase !== 'WaitingForNode' && progress.phase !== 'WaitingForPod') return progress;
  const isUsed = (await usedClaims())?.includes(metadata.name);
  return progressOf(claim, bytes, { isOverdue, isUsed });
}
