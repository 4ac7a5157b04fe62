import { expect, test } from 'vitest';
import { settingsOf } from '../../drivers/rollout/settings.js';
import { describeStages } from './text.js';

test.each([
  [
    { canaries: ['a', 'b'], batches: [4, 5, 5, 5, 3] },
    { drain: true, probe: { storageClassName: 'disk' }, soak: '30s' },
    'the canaries a, b, then the controller, then 22 nodes in batches of 4, 5 (3 times), 3; each node is drained, restarted, probed and watched for 30s',
  ],
  [
    { canaries: [], batches: [1] },
    {},
    'the controller, then 1 node; each node is restarted and watched for 2m; no node is healthy, so there is no canary',
  ],
  [{ canaries: [], batches: [] }, {}, 'the controller'],
])('%j', (stages, spec, text) => {
  const settings = settingsOf({ strategy: 'Staged', ...spec });
  expect(describeStages({ ...stages, skippedNodes: 0 }, settings, true)).toBe(text);
});
