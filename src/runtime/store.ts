export type Indexer<T> = (object: T) => readonly string[];

interface Index<T> {
  readonly valuesOf: Indexer<T>;
  readonly keysByValue: Map<string, Set<string>>;
}

/** Objects by key, with secondary indexes. */
export class Store<T> {
  readonly #objects = new Map<string, T>();
  readonly #indexes = new Map<string, Index<T>>();
  /** Rises with every change, so that what is derived from the objects can be kept until then. */
  revision = 0;

  get size(): number {
    return this.#objects.size;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  keys(): string[] {
    return [...this.#objects.keys()];
  }

  values(): T[] {
    return [...this.#objects.values()];
  }

  /** `undefined` removes the key. */
  set(key: string, object: T | undefined): void {
    const previous = this.#objects.get(key);
    this.revision++;
    if (object) this.#objects.set(key, object);
    else this.#objects.delete(key);
    for (const index of this.#indexes.values()) {
      if (previous) unlist(index, key, previous);
      if (object) enlist(index, key, object);
    }
  }

  clear(): void {
    this.revision++;
    this.#objects.clear();
    for (const index of this.#indexes.values()) index.keysByValue.clear();
  }

  addIndex(name: string, valuesOf: Indexer<T>): void {
    if (this.#indexes.has(name)) return;
    const index: Index<T> = { valuesOf, keysByValue: new Map() };
    for (const [key, object] of this.#objects) enlist(index, key, object);
    this.#indexes.set(name, index);
  }

  byIndex(name: string, value: string): T[] {
    const index = this.#indexes.get(name);
    if (!index) throw new Error(`there is no index "${name}"; call addIndex first`);
    return [...(index.keysByValue.get(value) ?? [])].flatMap((key) => this.#objects.get(key) ?? []);
  }
}

function enlist<T>({ valuesOf, keysByValue }: Index<T>, key: string, object: T): void {
  for (const value of valuesOf(object)) {
    keysByValue.set(value, (keysByValue.get(value) ?? new Set<string>()).add(key));
  }
}

function unlist<T>({ valuesOf, keysByValue }: Index<T>, key: string, object: T): void {
  for (const value of valuesOf(object)) {
    const keys = keysByValue.get(value);
    keys?.delete(key);
    if (keys?.size === 0) keysByValue.delete(value);
  }
}
