import type { Selection } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { OptionalInformer } from './optional-informer.js';
import type { Runtime } from './runtime.js';

/** No watch tells of a new right. */
const RECHECK_MS = 30_000;

interface Watch<T extends KubeObject> {
  readonly informer: OptionalInformer<T>;
  readonly stop: () => Promise<void>;
}

interface Options<T> {
  readonly trim: (object: T) => T;
  readonly wake: () => void;
  /** How often to ask again for a missing right. */
  readonly recheckMs?: number;
}

/**
 * Watches selections of one kind for as long as one reader needs them. Readers with the same selection
 * and `trim` share a watch, and a missing right does not affect the process's health.
 */
export class SelectionWatches<T extends KubeObject> {
  readonly #runtime: Runtime;
  readonly #resource: Resource<T>;
  readonly #options: Options<T>;
  readonly #watches = new Map<string, Watch<T>>();

  constructor(runtime: Runtime, resource: Resource<T>, options: Options<T>) {
    this.#runtime = runtime;
    this.#resource = resource;
    this.#options = options;
  }

  /**
   * Makes these the selections that are watched, and resolves to the objects of each. `undefined` if
   * RBAC forbids one, which must not be taken for an empty list.
   */
  async follow(selections: readonly Selection[], signal: AbortSignal): Promise<T[][] | undefined> {
    const wanted = selections.map((selection) => this.#watchOf(selection));
    await this.#endAllBut(wanted);
    await Promise.all(wanted.map(({ informer }) => informer.whenSynced(signal)));
    signal.throwIfAborted();
    const lists = wanted.map(({ informer }) => informer.current?.list());
    return lists.every((it) => it !== undefined) ? lists : undefined;
  }

  /** The objects of a selection that is followed. `undefined` while they are not known. */
  peek(selection: Selection): T[] | undefined {
    return this.#watches.get(keyOf(selection))?.informer.current?.list();
  }

  close(): Promise<void> {
    return this.#endAllBut([]);
  }

  #watchOf(selection: Selection): Watch<T> {
    const key = keyOf(selection);
    const known = this.#watches.get(key);
    if (known) return known;
    const { trim, wake, recheckMs = RECHECK_MS } = this.#options;
    const options = { ...selection, trim, toleratesForbidden: true, recheckMs };
    const informer = new OptionalInformer(this.#runtime, this.#resource, options);
    const unsubscribe = informer.subscribe((change) => {
      if (change.type !== 'added' || !change.initial) wake();
    });
    informer.onToggle(wake);
    const stopping = new AbortController();
    const ended = informer.run(stopping.signal);
    const stop = (): Promise<void> => {
      unsubscribe();
      stopping.abort();
      return ended;
    };
    const watch = { informer, stop };
    this.#watches.set(key, watch);
    return watch;
  }

  async #endAllBut(wanted: readonly Watch<T>[]): Promise<void> {
    const ending = [...this.#watches].filter(([, watch]) => !wanted.includes(watch));
    for (const [key] of ending) this.#watches.delete(key);
    await Promise.all(ending.map(([, { stop }]) => stop()));
  }
}

function keyOf({ namespace, labelSelector }: Selection): string {
  return JSON.stringify([namespace, labelSelector]);
}
