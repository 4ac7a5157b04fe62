import { formatDuration } from '../../base/duration.js';
import { counted } from '../../base/text.js';
import type { RolloutSettings } from '../../drivers/rollout/settings.js';
import type { Stages } from './forecast.js';

const NAMES_SHOWN = 10;

/** The stages in order, in one line. */
export function describeStages(
  { canaries, batches, skippedNodes }: Stages,
  { soakMs, probe, drain }: RolloutSettings,
  hasController: boolean,
): string {
  const more = canaries.length > NAMES_SHOWN ? ` and ${canaries.length - NAMES_SHOWN} more` : '';
  const names = canaries.slice(0, NAMES_SHOWN).join(', ') + more;
  const nodes = batches.reduce((sum, size) => sum + size, 0);
  const order = [
    canaries.length > 0 && `the ${canaries.length > 1 ? 'canaries' : 'canary'} ${names}`,
    hasController && 'the controller',
    nodes > 0 &&
      counted(nodes, 'node') + (batches.length > 1 ? ` in batches of ${sizesOf(batches)}` : ''),
  ];
  const steps = [drain && 'drained', 'restarted', probe && 'probed'].filter(Boolean).join(', ');
  return [
    order.filter(Boolean).join(', then '),
    canaries.length + nodes > 0 &&
      `each node is ${steps} and watched for ${formatDuration(soakMs)}`,
    canaries.length === 0 && nodes > 0 && 'no node is healthy, so there is no canary',
    skippedNodes > 0 && `left as they are until they are ready: ${counted(skippedNodes, 'node')}`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** Such as `2, 4, 5 (9 times), 3`. */
function sizesOf(batches: readonly number[]): string {
  const runs: { size: number; times: number }[] = [];
  for (const size of batches) {
    const last = runs.at(-1);
    if (last?.size === size) last.times++;
    else runs.push({ size, times: 1 });
  }
  return runs.map(({ size, times }) => `${size}${times > 1 ? ` (${times} times)` : ''}`).join(', ');
}
