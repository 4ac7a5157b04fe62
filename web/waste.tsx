import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { WasteView } from '../src/inspect/waste/views.js';
import type { Head } from '../src/ui/protocol.js';
import { kindText, sizeText } from './format.js';
import { CatchUp, moveBetweenRows, ShowMore } from './list/controls.js';
import type { Row } from './list/steady.js';
import { useSteadyList } from './list/use-steady.js';
import { SubjectLink } from './parts/link.js';
import { Badge } from './parts/marks.js';
import { Steps } from './parts/steps.js';

interface Props {
  readonly waste: ReadonlyMap<string, WasteView>;
  readonly head: Head;
}

export function Waste({ waste: all, head: { uncheckedWaste, totals } }: Props): JSX.Element {
  const items = useMemo(
    () => [...all].sort(([aKey, a], [bKey, b]) => b.bytes - a.bytes || (aKey < bKey ? -1 : 1)),
    [all],
  );
  const list = useSteadyList<WasteView, HTMLUListElement>({ items, all, first: 50, step: 50 });
  const none = uncheckedWaste.length > 0 ? 'No waste in what could be checked.' : 'No waste found.';
  return (
    <section id="waste" class="card" aria-label="Waste">
      <div class="list-head">
        <span class="quiet">
          {all.size > 0 ? `Up to ${sizeText(totals.wasteBytes)} could be freed.` : none}
        </span>
        <CatchUp list={list} />
      </div>
      <ul ref={list.ref} class="rows" onKeyDown={moveBetweenRows}>
        {list.rows.map((row) => (
          <WasteRow key={row.key} row={row} />
        ))}
      </ul>
      <ShowMore list={list} />
      {uncheckedWaste.map(({ message }) => (
        <p key={message} class="caveat">
          {message}
        </p>
      ))}
    </section>
  );
}

function WasteRow({ row: { value: finding, isGone } }: { row: Row<WasteView> }): JSX.Element {
  const { kind, reason, bytes, summary } = finding;
  return (
    <li class={isGone ? 'finding gone' : 'finding'}>
      <b class="bytes">{bytes > 0 ? sizeText(bytes) : '–'}</b>
      <div class="concern-what">
        <span class="kind">{kindText(kind)}</span>{' '}
        <SubjectLink class="row-link" subject={finding} />
      </div>
      <Badge tone="plain">{isGone ? 'Over' : reason}</Badge>
      <details>
        <summary>{summary}</summary>
        <WasteEvidence finding={finding} />
      </details>
    </li>
  );
}

export function WasteEvidence({ finding }: { finding: WasteView }): JSX.Element {
  return (
    <>
      <ul class="facts">
        {finding.evidence.map((text, at) => (
          <li key={at}>{text}</li>
        ))}
      </ul>
      <Steps steps={finding.next} />
    </>
  );
}
