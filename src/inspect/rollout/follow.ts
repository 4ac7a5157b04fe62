import { sleep } from '../../base/clock.js';
import { UserError } from '../../base/errors.js';
import { linkSignals } from '../../base/signals.js';
import type { Client } from '../../kube/client.js';
import type { Step } from '../claim/finding.js';
import { explainDriver } from '../driver/explain.js';
import { driverFactsOf, type DriverFacts } from '../driver/facts.js';
import { DriverState, titleOf, type DriverQuery } from '../driver/state.js';
import { standingOf, type Standing } from './standing.js';

/** The caches are judged this often, which also notices a Lease that has lapsed. */
const LOOK_MS = 100;
/** A trouble that stands unchanged for longer than a change of leader takes will not pass by itself. */
const PATIENCE_MS = 30_000;

export interface FollowOptions {
  /** With 0, the cluster is read once. */
  readonly timeoutMs: number;
  readonly onProgress: (line: string) => void;
  readonly onWarning: (line: string) => void;
  readonly signal: AbortSignal;
}

export interface Ending extends Pick<Standing, 'state' | 'message'> {
  readonly title: string;
  readonly next: readonly Step[];
}

/** Tells each change of one driver's rollout, until it has ended or the time is up. It only reads. */
export async function followRollout(
  client: Client,
  query: DriverQuery,
  options: FollowOptions,
): Promise<Ending> {
  const { signal } = options;
  const state = await DriverState.create(client);
  const watching = linkSignals(signal);
  const isLive = options.timeoutMs > 0;
  const watches = state.follow({ isLive, onChange: () => undefined, signal: watching.signal });
  try {
    while (!state.collections.every(({ isSettled }) => isSettled)) {
      await Promise.race([watches, sleep(client.clock, LOOK_MS, signal)]);
      signal.throwIfAborted();
    }
    const { facts, standing } = await untilEnd(state, state.require(query), options);
    const isDone = standing.state === 'Complete';
    const next = isDone ? [] : (await explainDriver(state, facts, signal)).next;
    return { ...standing, title: titleOf(facts), next };
  } finally {
    watching.abort();
    watching.release();
    await watches;
  }
}

async function untilEnd(
  state: DriverState,
  first: DriverFacts,
  { timeoutMs, onProgress, onWarning, signal }: FollowOptions,
): Promise<{ facts: DriverFacts; standing: Standing }> {
  const { clock } = state.client;
  const deadlineMs = clock.monotonic() + timeoutMs;
  const [progress, warnings] = [onlyNews(onProgress), onlyNews(onWarning)];
  let changedAtMs = clock.monotonic();
  for (;;) {
    const { uid } = first.object.metadata;
    const facts = driverFactsOf(state).find(({ object }) => object.metadata.uid === uid);
    if (!facts) throw new UserError(`${titleOf(first)} was deleted`);
    const standing = standingOf(facts);
    const isOver = ['Complete', 'Failed', 'Unknowable'].includes(standing.state);
    const nowMs = clock.monotonic();
    const isLast = isOver || nowMs >= deadlineMs;
    const cause = standing.message && !isLast ? [standing.message] : [];
    if (progress([...standing.progress, ...cause])) changedAtMs = nowMs;
    const gaps = [state.drivers.get(facts.explainer)?.gap ?? [], state.gaps].flat();
    const unread = gaps.map(({ what, why }) => `Could not read ${what}: ${why}`);
    warnings([...standing.warnings, ...unread]);
    const isStuck = standing.state === 'Troubled' && nowMs - changedAtMs >= PATIENCE_MS;
    if (isLast || isStuck) return { facts, standing };
    await sleep(clock, LOOK_MS, signal);
    signal.throwIfAborted();
  }
}

/** Tells the lines that the call before lacked, and says whether there were any. */
function onlyNews(tell: (line: string) => void): (lines: readonly string[]) => boolean {
  let told: readonly string[] = [];
  return (lines) => {
    const news = lines.filter((line) => !told.includes(line));
    told = lines;
    for (const line of news) tell(line);
    return news.length > 0;
  };
}
