import type { JSX } from 'preact';
import type { Explanation, VolumeView } from '../../src/inspect/views.js';
import { idOf } from '../address.js';
import { counted, kindText, severityTone, type Tone } from '../format.js';
import { GapList } from '../parts/gaps.js';
import { SubjectLink } from '../parts/link.js';
import { Badge } from '../parts/marks.js';
import { Steps } from '../parts/steps.js';
import { standingOf } from '../volumes/standing.js';
import { Chain } from './chain.js';

const OTHERS_SHOWN = 10;

interface Props {
  readonly explanation: Explanation;
  readonly volume?: VolumeView | undefined;
}

/** The verdict, and its cure if it needs one. */
export function Finding({ explanation, volume }: Props): JSX.Element {
  const { reason, summary, needsAction, next } = explanation;
  const tone = toneOf({ explanation, volume });
  return (
    <>
      <section class={`outcome ${tone}`}>
        <Badge tone={tone}>{reason}</Badge>
        <p>{summary}</p>
      </section>
      {needsAction && <Chains explanation={explanation} />}
      {needsAction && next.length > 0 && (
        <section>
          <h3>What to do</h3>
          <Steps steps={next} />
        </section>
      )}
    </>
  );
}

/** What the verdict rests on. */
export function Reasoning({ explanation }: Props): JSX.Element {
  const { details, needsAction, next, troubles = [], gaps } = explanation;
  const others = troubles.slice(1);
  return (
    <>
      {!needsAction && <Chains explanation={explanation} />}
      {others.length > 0 && (
        <section>
          <h3>Also needs action</h3>
          {others.slice(0, OTHERS_SHOWN).map((it) => (
            <p key={idOf(it) + it.summary} class={`remark ${severityTone(it.severity)}`}>
              {kindText(it.kind)} <SubjectLink subject={it} />: {it.summary}
            </p>
          ))}
          <Rest count={others.length - OTHERS_SHOWN} noun="more trouble" />
        </section>
      )}
      {details.length > 0 && (
        <section>
          <h3>Details</h3>
          <ul class="facts">
            {details.map((text, at) => (
              <li key={at}>{text}</li>
            ))}
          </ul>
        </section>
      )}
      {!needsAction && next.length > 0 && (
        <section>
          <h3>Commands</h3>
          <Steps steps={next} />
        </section>
      )}
      {gaps.length > 0 && (
        <section>
          <h3>Could not read</h3>
          <GapList gaps={gaps} />
        </section>
      )}
    </>
  );
}

function Chains({ explanation: { chains = [] } }: Props): JSX.Element | null {
  const [first, ...others] = chains;
  if (!first) return null;
  const broken = others.filter(({ links }) => links.some(({ state }) => state === 'Broken')).length;
  return (
    <section>
      <h3>Chain</h3>
      <Chain links={first.links} />
      {others.length > 0 && (
        <details class="other-chains">
          <summary>
            {counted(others.length, 'more chain')}
            {broken > 0 && `, ${broken} of them broken`}
          </summary>
          {others.slice(0, OTHERS_SHOWN).map(({ links }) => (
            <Chain key={links.slice(0, 2).map(idOf).join()} links={links} />
          ))}
          <Rest count={others.length - OTHERS_SHOWN} noun="more chain" />
        </details>
      )}
    </section>
  );
}

function Rest({ count, noun }: { count: number; noun: string }): JSX.Element | null {
  if (count <= 0) return null;
  return <p class="quiet">stowage explain -o json shows {counted(count, noun)}.</p>;
}

function toneOf({ explanation, volume }: Props): Tone {
  const { needsAction, troubles = [], chains = [], gaps } = explanation;
  if (needsAction) return severityTone(troubles[0]?.severity ?? 'Warning');
  const states = chains.flatMap(({ links }) => links.map(({ state }) => state));
  // The row may know of a trouble before the explanation does.
  if (gaps.length > 0 || states.includes('Unknown') || volume?.needsAction) return 'plain';
  if (states.includes('Waiting')) return 'busy';
  return volume ? standingOf(volume).tone : 'good';
}
