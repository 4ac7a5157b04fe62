/** The items under each of their keys, in the order given. Node 20 lacks `Map.groupBy`. */
export function indexBy<T, K>(
  items: Iterable<T>,
  keysOf: (item: T) => readonly K[],
): Map<K, [T, ...T[]]> {
  const index = new Map<K, [T, ...T[]]>();
  for (const item of items)
    for (const key of keysOf(item)) if (!index.get(key)?.push(item)) index.set(key, [item]);
  return index;
}

/** The items that share a key. One without a key is left out. */
export function groupBy<T>(
  items: Iterable<T>,
  keyOf: (item: T) => string | undefined,
): [T, ...T[]][] {
  const index = indexBy(items, (item) => [keyOf(item)]);
  index.delete(undefined);
  return [...index.values()];
}
