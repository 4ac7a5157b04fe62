import type { Clock } from '../../base/clock.js';
import { compareVersions } from '../../kube/object.js';
import type { OwnerState } from '../owners/owner.js';
import type { GrowthCluster, OwnerQuestion } from './cluster.js';

/** Longer than any one plan takes to settle. */
const KEPT_MS = 600_000;

interface Answer {
  readonly state: OwnerState;
  readonly after: string;
  readonly askedAt: number;
}

/** Reads the owners that a plan turns out to need. Few claims need theirs, so none is watched. */
export class OwnerAnswers {
  readonly #clock: Clock;
  readonly #lifetimeMs: number;
  readonly #answers = new Map<string, Answer>();

  constructor(clock: Clock, lifetimeMs: number) {
    this.#clock = clock;
    this.#lifetimeMs = lifetimeMs;
  }

  /** Makes the plan again until it has asked about no owner that was not read. */
  async settle<T>(
    plan: (ownerStateOf: GrowthCluster['ownerStateOf']) => T,
    read: (question: OwnerQuestion) => Promise<OwnerState>,
  ): Promise<T> {
    const oldest = this.#clock.monotonic() - this.#lifetimeMs;
    for (;;) {
      const open = new Map<string, OwnerQuestion>();
      const result = plan((question) => {
        const key = questionKey(question);
        const answer = this.#answers.get(key);
        const isGood = answer && answer.askedAt >= oldest && !isLater(question, answer);
        if (!isGood && isLater(question, open.get(key))) open.set(key, question);
        return isGood ? answer.state : {};
      });
      if (open.size === 0) return result;
      for (const [key, question] of open) {
        const askedAt = this.#clock.monotonic();
        const state = await read(question);
        this.#answers.delete(key);
        this.#answers.set(key, { state, after: question.after, askedAt });
      }
      this.#forgetOld();
    }
  }

  /** What was last read, however long ago. For claims that are only ranked. */
  readonly lastKnown = (question: OwnerQuestion): OwnerState => {
    const answer = this.#answers.get(questionKey(question));
    return answer && !isLater(question, answer) ? answer.state : {};
  };

  forget(): void {
    this.#answers.clear();
  }

  #forgetOld(): void {
    const oldest = this.#clock.monotonic() - KEPT_MS;
    for (const [key, { askedAt }] of this.#answers) {
      if (askedAt >= oldest) return;
      this.#answers.delete(key);
    }
  }
}

export function questionKey({ ownership, purpose }: OwnerQuestion): string {
  return `${purpose} ${ownership.setKey}`;
}

function isLater({ after }: OwnerQuestion, other: { after: string } | undefined): boolean {
  return !other || compareVersions(after, other.after) > 0;
}
