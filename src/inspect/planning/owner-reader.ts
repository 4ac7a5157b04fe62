import { messageOf } from '../../base/errors.js';
import type { OwnerState } from '../../growth/owners/owner.js';
import { readOwner } from '../../growth/owners/read.js';
import type { OwnerQuestion } from '../../growth/plan/cluster.js';
import { OwnerAnswers, questionKey } from '../../growth/plan/owner-answers.js';
import type { Client } from '../../kube/client.js';
import { resourceName } from '../../kube/resource.js';
import type { Gap } from '../collection.js';
import { Forecast, type OwnerLookUp, type Sight } from './forecast.js';

const READS_AT_ONCE = 8;

/**
 * Reads owners with the caller's credentials. A right that the caller lacks is a gap, and no
 * obstacle: the operator may well have it.
 */
export class OwnerReader {
  readonly #client: Client;
  readonly #answers: OwnerAnswers;
  readonly #whole = new WeakSet<OwnerState>();
  readonly #gaps = new Map<string, Gap>();

  constructor(client: Client) {
    this.#client = client;
    this.#answers = new OwnerAnswers(client.clock, 0);
  }

  /** One for each kind. */
  get gaps(): Gap[] {
    return [...this.#gaps.values()];
  }

  readonly lastKnown: OwnerLookUp = (question) => this.#judged(this.#answers.lastKnown(question));

  /** Reads afresh each owner that the plans ask about, and gives what `use` then makes of them. */
  async settle<T>(
    sightOf: (ownerOf: OwnerLookUp) => Sight,
    use: (forecast: Forecast) => T,
    signal: AbortSignal,
  ): Promise<T> {
    const asked = new Map<string, OwnerQuestion>();
    const reads = new Map<string, Promise<OwnerState>>();
    const lanes: Promise<unknown>[] = [];
    // `OwnerAnswers` reads one owner after the other, and a command asks about all at once.
    const readAhead = (): void => {
      for (const [key, question] of asked) {
        if (reads.has(key)) continue;
        const lane = reads.size % READS_AT_ONCE;
        const read = Promise.resolve(lanes[lane]).then(() => this.#read(question, signal));
        lanes[lane] = read.catch(() => undefined);
        reads.set(key, read);
      }
      asked.clear();
    };
    const { forecast, used } = await this.#answers.settle(
      (stateOf) => {
        const forecast = new Forecast(
          sightOf((question) => {
            asked.set(questionKey(question), question);
            return this.#judged(stateOf(question));
          }),
        );
        // That finds nearly all questions, at a fraction of the cost of a plan for every claim.
        forecast.askAboutOwners();
        const isOpen = [...asked.keys()].some((key) => !reads.has(key));
        return { forecast, used: isOpen ? undefined : { value: use(forecast) } };
      },
      (question) => {
        readAhead();
        return reads.get(questionKey(question)) ?? this.#read(question, signal);
      },
    );
    return used ? used.value : use(forecast);
  }

  #judged(state: OwnerState): ReturnType<OwnerLookUp> {
    return { state, isWhole: this.#whole.has(state) };
  }

  async #read({ ownership, purpose }: OwnerQuestion, signal: AbortSignal): Promise<OwnerState> {
    const { resource, namespace, name, lookup } = ownership;
    const what = resourceName(resource);
    let state: OwnerState = {};
    try {
      state = await readOwner(this.#client, ownership, { purpose, signal });
      // An owner that is forbidden and one that is gone both come as an obstacle.
      if (lookup && state.obstacle && !state.object)
        await this.#client.find(resource, { namespace, name }, { signal });
    } catch (error) {
      signal.throwIfAborted();
      this.#gaps.set(what, { what, why: messageOf(error) });
      return { doubt: state.doubt };
    }
    if (state.doubt) this.#gaps.set(what, { what, why: state.doubt });
    else this.#whole.add(state);
    return state;
  }

  /** Before a round that reads them all again. */
  forgetGaps(): void {
    this.#gaps.clear();
  }
}
