import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Gap } from '../../src/inspect/collection.js';
import type { VolumeView } from '../../src/inspect/views.js';
import { hashOf, NO_FILTERS } from '../address.js';
import { counted, countText } from '../format.js';
import { CatchUp, moveBetweenRows, ShowMore } from '../list/controls.js';
import { useSteadyList } from '../list/use-steady.js';
import { useNavigation } from '../navigation.js';
import { Empty } from '../parts/gaps.js';
import { Link } from '../parts/link.js';
import { Filters } from './filters.js';
import { sortOf, volumesFor } from './query.js';
import { VolumeRow } from './row.js';

/** Only so many rows are added at a time, however many claims there are. */
const ROWS = 100;

/** Each with the order that a first click gives. */
const COLUMNS = [
  ['claim', 'Claim'],
  ['class', 'Class'],
  ['-used', 'Used'],
  ['-capacity', 'Capacity'],
  ['full', 'Full in'],
  ['state', 'State'],
] as const;

interface Props {
  readonly volumes: ReadonlyMap<string, VolumeView>;
  readonly gaps: readonly Gap[];
}

export function Volumes({ volumes: all, gaps }: Props): JSX.Element {
  const { address } = useNavigation();
  const choice = hashOf({ ...address, open: undefined });
  const items = useMemo(() => volumesFor(all, address), [all, choice]);
  const options = { items, all, first: ROWS, step: ROWS, choice };
  const list = useSteadyList<VolumeView, HTMLTableSectionElement>(options);
  const total = counted(all.size, 'claim');
  return (
    <section class="card" aria-label="Volumes">
      <Filters volumes={all} />
      <div class="list-head">
        <span id="count" class="quiet">
          {items.length < all.size ? `${countText(items.length)} of ${total}` : total}
        </span>
        <CatchUp list={list} />
      </div>
      <table hidden={list.rows.length === 0}>
        <thead>
          <tr>
            {COLUMNS.map(([first, title]) => (
              <ColumnHead key={first} first={first} title={title} />
            ))}
          </tr>
        </thead>
        <tbody id="volumes" ref={list.ref} onKeyDown={moveBetweenRows}>
          {list.rows.map((row) => (
            <VolumeRow key={row.key} row={row} />
          ))}
        </tbody>
      </table>
      {list.rows.length === 0 &&
        (all.size === 0 ? (
          <Empty what="claims" gaps={gaps} none="There are no claims." />
        ) : (
          <p class="empty">
            No claim matches. <Link to={NO_FILTERS}>Clear the search and the filters</Link>
          </p>
        ))}
      <ShowMore list={list} />
    </section>
  );
}

function ColumnHead({ first, title }: { first: string; title: string }): JSX.Element {
  const { address, go } = useNavigation();
  const { column } = sortOf(first);
  const now = sortOf(address.sort);
  const isSorted = now.column === column;
  const next = isSorted ? `${now.isDescending ? '' : '-'}${column}` : first;
  const direction = now.isDescending ? 'descending' : 'ascending';
  return (
    <th scope="col" class={`col-${column}`} aria-sort={isSorted ? direction : undefined}>
      <button type="button" onClick={() => go({ sort: next === 'state' ? '' : next })}>
        {title}
      </button>
    </th>
  );
}
