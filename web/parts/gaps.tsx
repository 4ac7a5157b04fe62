import type { JSX } from 'preact';
import { groupBy } from '../../src/base/groups.js';
import type { Gap } from '../../src/inspect/collection.js';

/** One line for each cause. */
export function GapList({ gaps }: { gaps: readonly Gap[] }): JSX.Element {
  return (
    <ul class="gap-list">
      {groupBy(gaps, ({ why }) => why).map((group) => (
        <li key={group[0].what}>
          <b>{group.map(({ what }) => what).join(', ')}</b>: {group[0].why}
        </li>
      ))}
    </ul>
  );
}

/** Stands in for an empty list, which is only "none" if it could be read. */
export function Empty(props: { what: string; gaps: readonly Gap[]; none: string }): JSX.Element {
  return (
    <div class="empty">
      <p>{props.gaps.length > 0 ? `The ${props.what} could not be read.` : props.none}</p>
      <GapList gaps={props.gaps} />
    </div>
  );
}
