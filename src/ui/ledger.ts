import { jsonEqual } from '../base/json.js';
import type { Concern } from '../inspect/concerns.js';
import type { MoveView, Subject, VolumeView } from '../inspect/views.js';
import type { WasteView } from '../inspect/waste/views.js';
import { keyOf } from '../kube/object.js';
import type { Changes, Delta, Head } from './protocol.js';

/** A reader that has missed more removals than this gets everything afresh. */
const MOST_REMOVALS = 10_000;

export interface View {
  readonly head: Head;
  readonly volumes: readonly VolumeView[];
  readonly concerns: readonly Concern[];
  readonly waste: readonly WasteView[];
  readonly moves: readonly MoveView[];
}

/** The latest view, with the revision at which each item changed. It keeps nothing for a reader. */
export class Ledger {
  readonly #head = new Table<Head>(() => '');
  readonly #volumes = new Table<VolumeView>(keyOf);
  readonly #concerns = new Table<Concern>(
    ({ subject, reason }) => `${subject ? `${subject.kind} ${keyOf(subject)}` : ''} ${reason}`,
  );
  readonly #waste = new Table<WasteView>((it) => `${it.kind} ${keyOf(it)} ${it.reason}`);
  readonly #moves = new Table<MoveView>(keyOf);
  #revision = 0;

  get revision(): number {
    return this.#revision;
  }

  get head(): Head | undefined {
    return this.#head.get('');
  }

  volume(key: string): VolumeView | undefined {
    return this.#volumes.get(key);
  }

  /** All in the view that speaks of one object, to tell when its explanation has changed. */
  about(subject: Subject): unknown[] {
    const key = keyOf(subject);
    const isAbout = ({ subject: it, claims }: Concern): boolean =>
      it !== undefined &&
      it.namespace === subject.namespace &&
      (it.name === subject.name || claims.includes(subject.name));
    // The time until it is full moves at each measurement, and no explanation has it.
    const volume = { ...this.volume(key), secondsToFull: undefined };
    const drivers = this.head?.drivers.filter((it) => keyOf(it) === key || it.driverName === key);
    // A pod, a workload or a volume may have a part in any move that it shares a namespace with.
    const moves = this.#moves
      .values()
      .filter(({ namespace }) => namespace === (subject.namespace ?? namespace))
      .map(({ name, phase, reason, message }) => [name, phase, reason, message]);
    return [
      volume,
      drivers,
      moves,
      this.#concerns.values().filter(isAbout),
      this.head?.gaps.length,
    ];
  }

  record({ head, volumes, concerns, waste, moves }: View): void {
    const next = this.#revision + 1;
    const changes =
      this.#head.replace([head], next) +
      this.#volumes.replace(volumes, next) +
      this.#concerns.replace(concerns, next) +
      this.#waste.replace(waste, next) +
      this.#moves.replace(moves, next);
    if (changes > 0) this.#revision = next;
  }

  /** @param known The revision that the reader has. 0 is none. */
  since(known: number): Delta {
    const revision = this.#revision;
    const isKnown =
      known > 0 &&
      known <= revision &&
      [this.#volumes, this.#concerns, this.#waste, this.#moves].every((table) =>
        table.remembers(known),
      );
    const from = isKnown ? known : 0;
    return {
      revision,
      isWhole: !isKnown,
      head: this.#head.since(from).changed[0]?.[1],
      volumes: this.#volumes.since(from),
      concerns: this.#concerns.since(from),
      waste: this.#waste.since(from),
      moves: this.#moves.since(from),
    };
  }
}

class Table<T> {
  readonly #keyOf: (item: T) => string;
  readonly #removals = new Map<string, number>();
  #entries = new Map<string, { readonly value: T; readonly revision: number }>();
  #forgottenUntil = 0;

  constructor(keyOf: (item: T) => string) {
    this.#keyOf = keyOf;
  }

  get(key: string): T | undefined {
    return this.#entries.get(key)?.value;
  }

  values(): T[] {
    return Array.from(this.#entries.values(), ({ value }) => value);
  }

  remembers(revision: number): boolean {
    return revision >= this.#forgottenUntil;
  }

  /** Gives the number of changes. */
  replace(items: readonly T[], revision: number): number {
    if (this.#removals.size > MOST_REMOVALS) {
      this.#removals.clear();
      this.#forgottenUntil = revision - 1;
    }
    const before = this.#entries;
    this.#entries = new Map();
    let changes = 0;
    for (const value of items) {
      // One pod may have the same trouble with each of its claims.
      let key = this.#keyOf(value);
      while (this.#entries.has(key)) key += '+';
      const old = before.get(key);
      const isSame = old !== undefined && jsonEqual(old.value, value);
      this.#entries.set(key, isSame ? old : { value, revision });
      before.delete(key);
      this.#removals.delete(key);
      if (!isSame) changes++;
    }
    for (const key of before.keys()) this.#removals.set(key, revision);
    return changes + before.size;
  }

  since(known: number): Changes<T> {
    const changed: [string, T][] = [];
    for (const [key, { value, revision }] of this.#entries)
      if (revision > known) changed.push([key, value]);
    const removals = known > 0 ? [...this.#removals] : [];
    return { changed, removed: removals.filter(([, at]) => at > known).map(([key]) => key) };
  }
}
