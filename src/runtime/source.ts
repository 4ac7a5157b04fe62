import { jsonEqual } from '../base/json.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { Change } from './cache.js';
import type { AnyInformer, Informer } from './informer.js';
import type { AddOptions, Priority } from './queue.js';

/** Something that gives a controller keys. */
export interface Source {
  /** The controller runs these, and starts no worker before they are in. */
  readonly informers: readonly AnyInformer[];
  /** Adds keys until the returned function is called. */
  start(add: (key: string, options?: AddOptions) => void): () => void;
  /** The keys to look at again in a resync. */
  keys?(): Iterable<string>;
}

export interface WakeOptions<T> {
  /** Which keys an object concerns. Default: its own. */
  readonly keys?: (object: T) => Iterable<string>;
  /** Which modifications matter. Default: all. Additions and deletions always do. */
  readonly when?: (object: T, previous: T) => boolean;
}

/**
 * Wakes a controller when objects change. Without `keys`, a change of the status alone does not cut
 * a back-off short, since it is usually the controller's own report of the failure.
 *
 * @example
 * ```ts
 * import { keyOf, persistentVolumes, wakeOn, type Runtime, type Source } from 'stowage';
 *
 * // Wakes a claim whenever its volume changes.
 * const volumeChanges = ({ informers }: Runtime): Source =>
 *   wakeOn(informers.get(persistentVolumes), {
 *     keys: ({ spec }) => {
 *       const { namespace, name } = spec?.claimRef ?? {};
 *       return name ? [keyOf({ namespace, name })] : [];
 *     },
 *   });
 * ```
 */
export function wakeOn<T extends KubeObject>(
  informer: Informer<T>,
  { keys, when }: WakeOptions<T> = {},
): Source {
  const keysOf = keys ?? ((object: T) => [keyOf(object)]);
  // For objects that the listener has met already, when the informer logged any throw.
  const keysOfKnown = (object: T): string[] => {
    try {
      return [...keysOf(object)];
    } catch {
      return [];
    }
  };
  return {
    informers: [informer],
    keys: () => informer.list().flatMap(keysOfKnown),
    start: (add) =>
      informer.subscribe((change) => {
        if (change.type !== 'modified') {
          const priority = priorityOf(change);
          for (const key of keysOf(change.object)) add(key, { priority });
          return;
        }
        const { object, previous } = change;
        if (when && !when(object, previous)) return;
        const keepBackoff = !keys && differsOnlyInStatus(object, previous);
        for (const key of new Set([...keysOfKnown(previous), ...keysOf(object)])) {
          add(key, { keepBackoff });
        }
      }),
  };
}

/** What was there from the start waits behind news. */
export function priorityOf(change: Change<unknown>): Priority {
  return change.type === 'added' && change.initial ? 'background' : 'fresh';
}

/** Also true for two equal objects. */
export function differsOnlyInStatus(a: KubeObject, b: KubeObject): boolean {
  return jsonEqual(withoutStatus(a), withoutStatus(b));
}

function withoutStatus(object: KubeObject): object {
  const metadata = { ...object.metadata, resourceVersion: undefined, managedFields: undefined };
  return { ...object, metadata, status: undefined };
}
