import type { DriverView, WorkloadView } from '../src/inspect/views.js';
import { badge, bar, element, type Tone } from './dom.js';
import { stages } from './stages.js';

const TONES: Partial<Record<DriverView['health'], Tone>> = {
  Available: 'good',
  Progressing: 'busy',
  Degraded: 'bad',
  Unavailable: 'bad',
};

export function driverCards(drivers: readonly DriverView[]): HTMLElement[] {
  if (drivers.length === 0) return [element('p', 'quiet', 'No driver resources.')];
  return drivers.map((driver) => {
    const { driverName, kind, namespace, version, health, message, workloads, rollout } = driver;
    // The stages say the same, in more detail.
    const isTold = rollout?.next.length && /^Roll(ingOut|out)/.test(driver.reason);
    return element(
      'article',
      'card',
      element('div', 'heading', element('h3', '', driverName), badge(health, TONES[health] ?? '')),
      element('p', 'quiet', [kind, namespace, version].filter(Boolean).join(' · ')),
      ...workloads.map(meter),
      ...(message && health !== 'Available' && !isTold ? [element('p', '', message)] : []),
      ...(rollout ? [stages(rollout)] : []),
    );
  });
}

function meter({ name, desired, updated, available }: WorkloadView): HTMLElement {
  const done = Math.min(updated, available);
  const progress = bar(desired ? done / desired : 0, done >= desired ? 'good' : 'busy');
  const row = element(
    'div',
    'meter',
    element('span', '', name),
    progress,
    element('span', 'quiet', `${done}/${desired}`),
  );
  row.title = `${updated} of ${desired} pods updated, ${available} available`;
  return row;
}
