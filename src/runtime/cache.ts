import { compareVersions, keyOf, type KubeObject } from '../kube/object.js';
import { Store } from './store.js';

/** One change, as the watch saw it. `initial` marks objects that were there from the start. */
export type Change<T> =
  | { readonly type: 'added'; readonly object: T; readonly initial: boolean }
  | { readonly type: 'modified'; readonly object: T; readonly previous: T }
  | { readonly type: 'deleted'; readonly object: T };

/**
 * What a watch has shown, overlaid with the answers to writes that it has not reached yet.
 * Reads give the newest of the two. Changes follow the watch alone, so each is told once.
 */
export class Cache<T extends KubeObject> {
  readonly store = new Store<T>();
  /** For each key whose stored object is ahead of the watch: what the watch last showed. */
  readonly #behind = new Map<string, T | undefined>();
  /** Keys whose answers came before the next list starts, which must therefore include them. */
  #dueInList = new Set<string>();
  #version: string | undefined;

  /** Every change up to this version has been seen. */
  get version(): string | undefined {
    return this.#version;
  }

  /** Says that the next list has not started yet. */
  expectList(): void {
    this.#dueInList = new Set(this.#behind.keys());
  }

  /** Takes a whole list. It overrules answers that a restore of etcd has undone. */
  replace(objects: readonly T[], version: string): Change<T>[] {
    const initial = this.#version === undefined;
    const wentBack = compareVersions(version, this.#version) < 0;
    const listed = new Map<string, T | undefined>(objects.map((it) => [keyOf(it), it]));
    for (const key of this.store.keys()) if (!listed.has(key)) listed.set(key, undefined);
    const changes: Change<T>[] = [];
    for (const [key, object] of listed) {
      const stored = this.store.get(key);
      if (this.#behind.has(key) && (wentBack || this.#dueInList.has(key))) {
        this.store.set(key, this.#behind.get(key));
        this.#behind.delete(key);
      }
      const seen = this.#observe(key, object, version, initial);
      // A write that was undone while the watch was down: its writer still believes in it.
      changes.push(
        ...(seen.length > 0 ? seen : changesBetween(stored, this.store.get(key), false)),
      );
    }
    this.#dueInList.clear();
    this.#version = version;
    return changes;
  }

  put(object: T): Change<T>[] {
    this.#version = object.metadata.resourceVersion ?? '';
    return this.#observe(keyOf(object), object, this.#version);
  }

  remove(object: T): Change<T>[] {
    this.#version = object.metadata.resourceVersion ?? '';
    this.#observe(keyOf(object), undefined, this.#version);
    return [{ type: 'deleted', object }];
  }

  /** The watch has passed `version`, so an answer that it never showed is outside its selection. */
  advance(version: string): void {
    this.#version = version;
    for (const [key, seen] of this.#behind) this.#observe(key, seen, version);
  }

  remember(object: T): void {
    const key = keyOf(object);
    const stored = this.store.get(key);
    // Once the watch has passed this version it knows better: the object may be gone already.
    if (this.#version === undefined || !isNewer(object, this.#version)) return;
    if (stored && !isNewer(object, stored.metadata.resourceVersion)) return;
    if (!this.#behind.has(key)) this.#behind.set(key, stored);
    this.#dueInList.delete(key);
    this.store.set(key, object);
  }

  clear(): void {
    this.store.clear();
    this.#behind.clear();
    this.#dueInList.clear();
    this.#version = undefined;
  }

  /** The watch says that at `version` the key held `object`. */
  #observe(key: string, object: T | undefined, version: string, initial = false): Change<T>[] {
    const stored = this.store.get(key);
    const isAhead = this.#behind.has(key);
    const previous = isAhead ? this.#behind.get(key) : stored;
    if (isAhead && stored && isNewer(stored, version)) {
      this.#behind.set(key, object);
    } else {
      this.#behind.delete(key);
      this.store.set(key, object);
    }
    return changesBetween(previous, object, initial);
  }
}

function isNewer(object: KubeObject, version: string | undefined): boolean {
  return compareVersions(object.metadata.resourceVersion, version) > 0;
}

function changesBetween<T extends KubeObject>(
  previous: T | undefined,
  object: T | undefined,
  initial: boolean,
): Change<T>[] {
  if (previous && object && previous.metadata.uid === object.metadata.uid) {
    const isSame = previous.metadata.resourceVersion === object.metadata.resourceVersion;
    return isSame ? [] : [{ type: 'modified', object, previous }];
  }
  return [
    ...(previous ? [{ type: 'deleted', object: previous } as const] : []),
    ...(object ? [{ type: 'added', object, initial } as const] : []),
  ];
}
