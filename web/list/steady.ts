export type Keyed<T> = readonly [key: string, value: T];

export interface Row<T> {
  readonly key: string;
  readonly value: T;
  /** It no longer exists, and only keeps its place. */
  readonly isGone: boolean;
}

/**
 * How much of a list must stay as it is. `order` lets new rows join at the end, `rows` does not,
 * and `text` keeps even the figures.
 */
export type Hold = 'nothing' | 'order' | 'rows' | 'text';

export interface Wanted<T> {
  /** Filtered and sorted. */
  readonly items: readonly Keyed<T>[];
  /** Also those that the filters leave out. */
  readonly all: ReadonlyMap<string, T>;
  readonly limit: number;
}

/** The rows to show after `shown`. */
export function nextRows<T>(
  shown: readonly Row<T>[],
  { items, all, limit }: Wanted<T>,
  hold: Hold,
): readonly Row<T>[] {
  const rowOf = ([key, value]: Keyed<T>): Row<T> => ({ key, value, isGone: false });
  if (hold === 'nothing' || shown.length === 0) return items.slice(0, limit).map(rowOf);
  if (hold === 'text') return shown;
  const kept = shown.map(({ key, value }) => ({
    key,
    value: all.get(key) ?? value,
    isGone: !all.has(key),
  }));
  if (hold === 'rows') return kept;
  const keys = new Set(kept.map(({ key }) => key));
  const joining = items.slice(0, limit).filter(([key]) => !keys.has(key));
  return [...kept, ...joining.map(rowOf)].slice(0, limit);
}

export function isBehind<T>(rows: readonly Row<T>[], { items, limit }: Wanted<T>): boolean {
  return (
    rows.length !== Math.min(items.length, limit) ||
    rows.some(({ key, value }, at) => items[at]?.[0] !== key || items[at][1] !== value)
  );
}
