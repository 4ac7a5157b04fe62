import { groupBy } from '../base/groups.js';
import type { Goal } from './plan.js';
import { hasFailed, type Phase, type Progress } from './progress.js';

/** Takes one line for the user. It may quote the cluster. */
export type Say = (line: string, tone?: 'success' | 'failure' | 'warning') => void;

/** Up to this many claims, each gets lines of its own. */
export const FEW_CLAIMS = 10;

const TALLY_WORDS: Record<Phase, string> = {
  Done: 'done',
  Growing: 'growing',
  Modifying: 'changing class',
  WaitingForNode: 'waiting for kubelet',
  WaitingForPod: 'waiting for a pod',
  WaitingForOwner: 'waiting for an operator',
  Requested: 'waiting for a resizer',
  NoResizer: 'without a resizer',
  Retrying: 'being retried',
  Refused: 'refused',
  NodeFailed: 'failed on the node',
  Abandoned: 'abandoned',
  Planned: 'planned',
};

/** The tally says all there is to say of these. */
const ORDINARY: readonly Phase[] = ['Requested', 'Growing', 'Modifying', 'WaitingForNode', 'Done'];

/** Tells what has changed: claim by claim, or for many claims as a tally with examples. */
export class Narrator {
  readonly #say: Say;
  readonly #isTallying: boolean;
  readonly #said = new Map<Goal | Phase | 'Tally', string>();

  constructor(say: Say, claimCount: number) {
    this.#say = say;
    this.#isTallying = claimCount > FEW_CLAIMS;
  }

  tell(latest: ReadonlyMap<Goal, Progress>): void {
    for (const [goal, progress] of latest) {
      const { phase, message } = progress;
      if (this.#isTallying && (ORDINARY.includes(phase) || this.#said.has(phase))) continue;
      const tone = phase === 'Done' ? 'success' : hasFailed(progress) ? 'failure' : undefined;
      const line = `pvc/${goal.claim.metadata.name}: ${message}`;
      this.#sayIfNew(this.#isTallying ? phase : goal, line, tone);
    }
    if (!this.#isTallying || latest.size === 0) return;
    const order = Object.keys(TALLY_WORDS);
    const counts = groupBy(latest.values(), ({ phase }) => phase)
      .sort(([a], [b]) => order.indexOf(a.phase) - order.indexOf(b.phase))
      .map((group) => `${group.length} ${TALLY_WORDS[group[0].phase]}`);
    const isDone = [...latest.values()].every(({ phase }) => phase === 'Done');
    const line = `${latest.size} claims: ${counts.join(', ')}`;
    this.#sayIfNew('Tally', line, isDone ? 'success' : undefined);
  }

  #sayIfNew(topic: Goal | Phase | 'Tally', ...[line, tone]: Parameters<Say>): void {
    if (this.#said.get(topic) !== line) this.#say(line, tone);
    this.#said.set(topic, line);
  }
}
