import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { worstFirst } from '../../src/inspect/chain/trouble.js';
import type { Concern } from '../../src/inspect/concerns.js';
import type { Head } from '../../src/ui/protocol.js';
import { kindText, severityTone } from '../format.js';
import { CatchUp, followRowLink, moveBetweenRows, ShowMore } from '../list/controls.js';
import type { Row } from '../list/steady.js';
import { useSteadyList } from '../list/use-steady.js';
import type { Model } from '../live/model.js';
import { GapList } from '../parts/gaps.js';
import { SubjectLink } from '../parts/link.js';
import { Badge, Sign } from '../parts/marks.js';
import { verdictOf } from './verdict.js';

/** The verdict, and whatever needs action, worst first. */
export function Concerns({ model }: { model: Model }): JSX.Element {
  const { concerns: all, head, outage } = model;
  const items = useMemo(
    () =>
      [...all].sort(
        ([aKey, a], [bKey, b]) =>
          worstFirst(a, b) || depthOf(a) - depthOf(b) || (aKey < bKey ? -1 : 1),
      ),
    [all],
  );
  const list = useSteadyList<Concern, HTMLUListElement>({ items, all, first: 5, step: 50 });
  const { tone, title, note } = verdictOf(model);
  return (
    <section id="concerns" class="card" aria-labelledby="verdict">
      <div class={`verdict ${tone}`}>
        <Sign tone={tone} />
        <div>
          <h2 id="verdict" aria-live="polite">
            {title}
          </h2>
          <p class="quiet">{note}</p>
        </div>
        <CatchUp list={list} />
      </div>
      <ul ref={list.ref} class="rows" onKeyDown={moveBetweenRows}>
        {list.rows.map((row) => (
          <ConcernRow key={row.key} row={row} />
        ))}
      </ul>
      <ShowMore list={list} />
      {head && !outage && <Caveats head={head} />}
    </section>
  );
}

/** The operator and the drivers come first, as they may be the cause of the rest. */
function depthOf({ subject }: Concern): number {
  if (!subject) return 0;
  return subject.kind.endsWith('Driver') ? 1 : 2;
}

function ConcernRow({ row: { value, isGone } }: { row: Row<Concern> }): JSX.Element {
  const { subject, reason, severity, summary } = value;
  const tone = isGone ? 'plain' : severityTone(severity);
  return (
    <li class={isGone ? 'concern gone' : 'concern'} onClick={followRowLink}>
      <Sign tone={tone} label={isGone ? 'Over' : severity} />
      <div class="concern-what">
        <span class="kind">{subject ? kindText(subject.kind) : 'Operator'}</span>{' '}
        {subject ? <SubjectLink class="row-link" subject={subject} /> : <b>Stowage</b>}
      </div>
      <Badge tone={tone}>{isGone ? 'Over' : reason}</Badge>
      <p>{summary}</p>
    </li>
  );
}

function Caveats({ head: { gaps, growth } }: { head: Head }): JSX.Element {
  const names = gaps.slice(0, 3).map(({ what }) => what);
  const more = gaps.length > names.length ? ` and ${gaps.length - names.length} more` : '';
  return (
    <>
      {growth?.warnings?.map(({ reason, message }) => (
        <p key={reason} class="caveat">
          {message}
        </p>
      ))}
      {gaps.length > 0 && (
        <details id="gaps" class="caveat">
          <summary>
            Could not read {names.join(', ')}
            {more}
          </summary>
          <GapList gaps={gaps} />
        </details>
      )}
    </>
  );
}
