import { sleep } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { claimsUsedBy, isOnNode } from '../claims/pods.js';
import { isRefusal } from '../kube/api-error.js';
import {
  persistentVolumeClaims,
  pods,
  type PersistentVolumeClaim,
  type Pod,
} from '../kube/resources.js';
import { progressTowards } from './goal-progress.js';
import { FEW_CLAIMS, Narrator, type Say } from './narration.js';
import type { Goal } from './plan.js';
import { hasFailed, type Phase, type Progress } from './progress.js';
import { listIfAllowed, type Scope } from './scope.js';
import { CallersWaker } from './wake.js';
import type { Work } from './work.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
const RESIZER_PATIENCE_MS = 15_000;
const AT_WORK: readonly Phase[] = ['Growing', 'Modifying', 'Done'];

/**
 * Tells of the claims' progress until all are done, one fails, or the scope's signal aborts, and
 * gives the last. It polls, so it needs no right to watch, and it outlasts an outage. If the caller
 * may, it wakes kubelet for each node step.
 */
export async function follow(
  scope: Scope,
  { goals, selector }: Work,
  say: Say,
): Promise<Map<Goal, Progress>> {
  const { client, signal } = scope;
  const latest = new Map<Goal, Progress>();
  const narrator = new Narrator(say, goals.length);
  const waker = new CallersWaker(scope, say);
  let open = goals;
  let overdueAt = client.clock.monotonic() + RESIZER_PATIENCE_MS;
  let lastTrouble = '';
  let pauseMs = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    try {
      const claims = await readClaims(scope, open, selector);
      const round = await look(scope, claims, client.clock.monotonic() > overdueAt);
      for (const [goal, progress] of round.progress) latest.set(goal, progress);
      narrator.tell(latest);
      open = open.filter((goal) => latest.get(goal)?.phase !== 'Done');
      // The resizer has had no request yet, or has a queue of them.
      const isEarly = [...round.progress.values()].some(
        ({ phase }) =>
          phase === 'WaitingForOwner' || (goals.length > FEW_CLAIMS && AT_WORK.includes(phase)),
      );
      if (isEarly) overdueAt = client.clock.monotonic() + RESIZER_PATIENCE_MS;
      // Kubelet is about to finish, so look again soon, unless that means another long list.
      const hasWoken = await waker.wake(round.forNode, round.pods);
      if (hasWoken && open.length <= FEW_CLAIMS) pauseMs = FIRST_PAUSE_MS;
    } catch (error) {
      if (isRefusal(error)) throw error;
      const trouble = messageOf(error);
      if (error !== signal.reason && trouble !== lastTrouble) say(`Still trying: ${trouble}`);
      lastTrouble = trouble;
    }
    if (open.length === 0 || [...latest.values()].some(hasFailed)) break;
    await sleep(client.clock, pauseMs, signal);
    pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
  }
  return latest;
}

/** Many claims are read with one list, which is how they were found. A deleted one is undefined. */
async function readClaims(
  { client, namespace, signal }: Scope,
  goals: readonly Goal[],
  labelSelector: string | undefined,
): Promise<Map<Goal, PersistentVolumeClaim | undefined>> {
  const { items } =
    goals.length > FEW_CLAIMS
      ? await client.list(persistentVolumeClaims, { namespace, labelSelector, signal })
      : { items: [] };
  const listed = new Map(items.map((claim) => [claim.metadata.name, claim]));
  const claims = new Map<Goal, PersistentVolumeClaim | undefined>();
  for (const goal of goals) {
    const { metadata } = goal.claim;
    const claim =
      listed.get(metadata.name) ??
      (await client.find(persistentVolumeClaims, metadata, { signal }));
    claims.set(goal, claim?.metadata.uid === metadata.uid ? claim : undefined);
  }
  return claims;
}

interface Round {
  readonly progress: Map<Goal, Progress>;
  /** The claims that wait for kubelet. */
  readonly forNode: PersistentVolumeClaim[];
  /** Read only if a claim waits for a pod or a node. */
  readonly pods: readonly Pod[];
}

async function look(
  scope: Scope,
  claims: ReadonlyMap<Goal, PersistentVolumeClaim | undefined>,
  isOverdue: boolean,
): Promise<Round> {
  const judge = (used?: ReadonlySet<string>): Map<Goal, Progress> =>
    new Map(
      [...claims].map(([goal, claim]) => [
        goal,
        claim
          ? progressTowards(goal, claim, { isOverdue, isUsed: used?.has(claim.metadata.name) })
          : { phase: 'Abandoned', message: 'the claim was deleted' },
      ]),
    );
  const dependsOnPods = [...judge().values()].some(
    ({ phase }) => phase === 'WaitingForNode' || phase === 'WaitingForPod',
  );
  const listed = dependsOnPods ? await listIfAllowed(scope, pods) : undefined;
  const progress = judge(listed && new Set(listed.filter(isOnNode).flatMap(claimsUsedBy)));
  const forNode = [...claims].flatMap(([goal, claim]) =>
    claim && progress.get(goal)?.phase === 'WaitingForNode' ? claim : [],
  );
  return { progress, forNode, pods: listed ?? [] };
}
