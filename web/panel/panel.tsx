import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Subject } from '../../src/inspect/views.js';
import { keyOf } from '../../src/kube/object.js';
import { CLAIM, idOf } from '../address.js';
import { kindText, sizeText } from '../format.js';
import { useKeptWhileSelected } from '../list/use-steady.js';
import type { Model } from '../live/model.js';
import { useDetail } from '../live/use-detail.js';
import { useNavigation } from '../navigation.js';
import { Name } from '../parts/link.js';
import { Move } from '../parts/move.js';
import { WasteEvidence } from '../waste.js';
import { ClassChange } from './class-change.js';
import { Finding, Reasoning } from './explanation.js';
import { Resizes } from './resizes.js';
import { Usage } from './usage.js';

/** All about one object. It keeps itself current while it is open. */
export function Panel({ subject, model }: { subject: Subject; model: Model }): JSX.Element {
  const { go } = useNavigation();
  const ref = useRef<HTMLElement>(null);
  const row = subject.kind === CLAIM ? model.volumes.get(keyOf(subject)) : undefined;
  const current = {
    volume: row,
    moves: model.moves,
    detail: useDetail(subject, row, model.outage !== undefined),
    waste: useMemo(
      () => [...model.waste.values()].find((it) => idOf(it) === idOf(subject)),
      [model.waste],
    ),
  };
  const { volume, detail, waste, moves } = useKeptWhileSelected(current, ref);
  useLayoutEffect(() => ref.current?.focus({ preventScroll: true }), []);

  const { explanation: answer } = detail;
  const explanation = answer.state === 'Found' ? answer.value : undefined;
  const isGone = answer.state === 'Found' && !explanation;
  // The explanation says which moves these are, and the model has their latest figures.
  const ownMoves = explanation?.moves?.map((it) => moves.get(keyOf(it)) ?? it) ?? [];
  const noun = kindText(subject.kind);
  return (
    <aside ref={ref} id="panel" tabIndex={-1} aria-labelledby="panel-title">
      <div class="panel-head">
        <h2 id="panel-title">
          <span class="kind">{noun}</span> <Name {...subject} />
        </h2>
        <button type="button" onClick={() => go({ open: undefined })}>
          Close
        </button>
      </div>
      {answer.state === 'Loading' && <p class="panel-note quiet">Loading…</p>}
      {answer.state === 'Failed' && (
        <p class="panel-note remark warn">This could not be loaded: {answer.why}</p>
      )}
      {isGone && <p class="panel-note">It does not exist. It may have been deleted.</p>}
      {explanation && <Finding explanation={explanation} volume={volume} />}
      {ownMoves.length > 0 && (
        <section id="panel-moves">
          <h3>{ownMoves.length > 1 ? 'Moves' : 'Move'}</h3>
          {ownMoves.map((it) => (
            <Move key={it.name} move={it} />
          ))}
        </section>
      )}
      {volume && !isGone && answer.state !== 'Loading' && (
        <Usage volume={volume} record={detail.volume} />
      )}
      {explanation && <Reasoning explanation={explanation} />}
      {explanation && waste && (
        <section>
          <h3>Waste{waste.bytes > 0 && `: ${sizeText(waste.bytes)}`}</h3>
          <p>{waste.summary}</p>
          <WasteEvidence finding={waste} />
        </section>
      )}
      {explanation && volume?.attributesClassChange && (
        <ClassChange change={volume.attributesClassChange} />
      )}
      {explanation && detail.volume && <Resizes resizes={detail.volume.resizes} />}
    </aside>
  );
}
