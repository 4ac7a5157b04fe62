import { setTimeout as sleep } from 'node:timers/promises';
import { isRefusal } from '../kube/api-error.js';
import { claimsUsedBy, isOnNode } from '../claims/pods.js';
import { persistentVolumeClaims, pods } from '../kube/resources.js';
import { listIfAllowed, type Scope } from './check.js';
import type { Goal } from './plan.js';
import { hasFailed, progressOf, type Progress } from './progress.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
const RESIZER_PATIENCE_MS = 15_000;

/**
 * Reports each claim's progress until all are done, one fails, or the scope's signal aborts. It
 * polls, so it needs no right to list or watch, and it outlasts an outage of the API server.
 */
export async function follow(
  scope: Scope,
  goals: readonly Goal[],
  report: (goal: Goal, progress: Progress) => void,
  onTrouble: (error: unknown) => void,
): Promise<void> {
  const { client, signal } = scope;
  const overdueAt = client.clock.monotonic() + RESIZER_PATIENCE_MS;
  const open = new Set(goals);
  for (
    let pauseMs = FIRST_PAUSE_MS;
    !signal.aborted;
    pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)
  ) {
    let isFailed = false;
    let used: Promise<string[] | undefined> | undefined;
    const usedClaims = (): Promise<string[] | undefined> =>
      (used ??= listIfAllowed(scope, pods).then((all) =>
        all?.filter(isOnNode).flatMap(claimsUsedBy),
      ));
    try {
      for (const goal of open) {
        const progress = await look(scope, goal, client.clock.monotonic() > overdueAt, usedClaims);
        report(goal, progress);
        if (progress.phase === 'Done') open.delete(goal);
        isFailed ||= hasFailed(progress);
      }
    } catch (error) {
      if (isRefusal(error)) throw error;
      if (error !== signal.reason) onTrouble(error);
    }
    if (isFailed || open.size === 0) return;
    await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
  }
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
