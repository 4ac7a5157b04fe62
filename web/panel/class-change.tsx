import type { JSX } from 'preact';
import type { AttributesClassChangeView } from '../../src/inspect/views.js';
import { timeText, type Tone } from '../format.js';
import { Badge } from '../parts/marks.js';

const PHASES: Record<AttributesClassChangeView['phase'], [text: string, tone: Tone]> = {
  Requested: ['Not begun yet', 'busy'],
  Pending: ['No such class', 'warn'],
  Modifying: ['Not done yet', 'busy'],
  Failing: ['Being retried', 'warn'],
  Infeasible: ['Refused', 'bad'],
};

export function ClassChange({ change }: { change: AttributesClassChangeView }): JSX.Element {
  const { phase, from, to, since } = change;
  const [text, tone] = PHASES[phase];
  const notes = [from && `from ${from}`, since && timeText(Date.parse(since))];
  return (
    <section id="class-change">
      <h3>Change of attributes class</h3>
      <div class="heading">
        <span>
          <b>To {to}</b> <span class="quiet small">{notes.filter(Boolean).join(', ')}</span>
        </span>
        <Badge tone={tone}>{text}</Badge>
      </div>
    </section>
  );
}
