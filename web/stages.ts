import type { RolloutView } from '../src/inspect/views.js';
import { badge, bar, element, type Tone } from './dom.js';

/** Where a staged rollout stands, and what to run next. */
export function stages(view: RolloutView): HTMLElement {
  const { phase, isPaused, summary, progress, nodes, updatedNodes = 0, batch, next } = view;
  const tone = toneOf(view);
  const title = element('h4', '', 'Staged rollout');
  const share = nodes ? updatedNodes / nodes : 0;
  const steps = batch.map(({ node, step }) => element('li', 'heading', node, badge(step, 'busy')));
  return element(
    'section',
    'stages',
    element('div', 'heading', title, badge(isPaused ? `${phase}, paused` : phase, tone)),
    element('p', '', summary),
    ...(progress
      ? [element('div', 'meter', bar(share, tone), element('span', 'quiet', progress))]
      : []),
    element('ul', '', ...steps),
    ...remarksOn(view),
    ...next.flatMap(({ why, command }) => [
      element('p', 'quiet', why),
      element('code', '', command),
    ]),
  );
}

function toneOf({ phase, isPaused, failure, blockage }: RolloutView): Tone {
  if (failure ?? blockage) return 'bad';
  if (isPaused) return 'warn';
  return phase === 'Complete' ? 'good' : 'busy';
}

function remarksOn({ failure, blockage, warning, skippedNodes }: RolloutView): HTMLElement[] {
  const remark = (tone: Tone, text: string | undefined): HTMLElement[] =>
    text ? [element('p', `remark ${tone}`, text)] : [];
  const place = failure?.node ? ` on node ${failure.node}` : '';
  return [
    ...remark('bad', failure && `Failed${place}: ${failure.cause}`),
    ...remark('bad', blockage),
    ...remark('warn', warning),
    ...remark('warn', skippedNodes ? `Nodes left as they are until ready: ${skippedNodes}` : ''),
  ];
}
