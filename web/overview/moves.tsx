import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { byUrgency } from '../../src/inspect/move/figures.js';
import type { MoveView } from '../../src/inspect/views.js';
import { CatchUp, ShowMore } from '../list/controls.js';
import { useSteadyList } from '../list/use-steady.js';
import type { Model } from '../live/model.js';
import { Move } from '../parts/move.js';

/** The moves that have not ended, or need action. The others show in their claim's panel. */
export function Moves({ moves: all }: Pick<Model, 'moves'>): JSX.Element | null {
  const items = useMemo(
    () =>
      [...all]
        .filter(([, { needsAction, isOver }]) => needsAction || !isOver)
        .sort(([, a], [, b]) => byUrgency(a, b)),
    [all],
  );
  const list = useSteadyList<MoveView, HTMLUListElement>({ items, all, first: 3, step: 50 });
  if (list.rows.length === 0) return null;
  return (
    <section id="moves" class="card" aria-labelledby="moves-title">
      <div class="heading">
        <h2 id="moves-title">Moves</h2>
        <CatchUp list={list} />
      </div>
      <ul ref={list.ref}>
        {list.rows.map(({ key, value, isGone }) => (
          <li key={key} class={isGone ? 'gone' : undefined}>
            <Move move={value} />
          </li>
        ))}
      </ul>
      <ShowMore list={list} />
    </section>
  );
}
