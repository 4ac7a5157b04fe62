import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { hasSelection, isAiming, isAttended } from './attention.js';
import { isBehind, nextRows, type Hold, type Row, type Wanted } from './steady.js';

export interface SteadyList<T, E = HTMLElement> {
  /** For the element that holds the rows. */
  readonly ref: RefObject<E>;
  readonly rows: readonly Row<T>[];
  /** How many items have no row. */
  readonly rest: number;
  /** Whether it would look different if the user were not at it. */
  readonly isBehind: boolean;
  readonly catchUp: () => void;
  readonly showMore: () => void;
}

interface Options<T> extends Omit<Wanted<T>, 'limit'> {
  readonly first: number;
  /** How many rows `showMore` adds. */
  readonly step: number;
  /** The user's filters and order. When they change, the list starts afresh. */
  readonly choice?: string;
}

/** The rows of a live list, which keep their places while the user is at them. */
export function useSteadyList<T, E extends HTMLElement>(options: Options<T>): SteadyList<T, E> {
  const { items, all, first, step, choice } = options;
  const ref = useRef<E>(null);
  // Either button may go when it is pressed, so the keyboard moves on to the row that it brought.
  const [focus, focusRow] = useState<{ readonly at: number }>();
  useLayoutEffect(() => {
    const links = ref.current?.querySelectorAll<HTMLElement>('.row-link');
    if (focus) links?.[focus.at]?.focus({ preventScroll: true });
  }, [focus]);
  const last = useRef({ rows: [] as readonly Row<T>[], limit: first, choice }).current;
  if (last.choice !== choice) Object.assign(last, { rows: [], limit: first, choice });
  const wanted = { items, all, limit: last.limit };
  const rows = (last.rows = nextRows(last.rows, wanted, holdOf(ref.current)));
  return {
    ref,
    rows,
    rest: Math.max(0, items.length - last.limit),
    isBehind: isBehind(rows, wanted),
    catchUp: () => {
      last.rows = [];
      focusRow({ at: 0 });
    },
    showMore: () => {
      last.limit += step;
      last.rows = nextRows(rows, { items, all, limit: last.limit }, 'order');
      focusRow({ at: ref.current?.querySelectorAll('.row-link').length ?? 0 });
    },
  };
}

/** `value`, or what it was when the user selected some of the element's text. */
export function useKeptWhileSelected<T>(value: T, ref: RefObject<HTMLElement>): T {
  const last = useRef(value);
  if (!hasSelection(ref.current)) last.current = value;
  return last.current;
}

function holdOf(element: HTMLElement | null): Hold {
  if (hasSelection(element)) return 'text';
  if (isAiming()) return 'rows';
  return isAttended(element) ? 'order' : 'nothing';
}
