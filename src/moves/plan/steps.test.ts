import { expect, test } from 'vitest';
import { moverPodOf } from '../mover-pod.js';
import { dismissMovers } from './steps.js';

const move = { metadata: { namespace: 'shop', name: 'move' }, spec: { claimName: 'data' } };
const done = { terminated: { exitCode: 0, message: '{"outcome":"Done"}' } };

test.for([
  { mover: 'that is done', state: done, grace: 0 },
  { mover: 'that still runs', state: { running: {} } },
  { mover: 'whose new volume is read-only', state: done, user: { runAsUser: 1, fsGroup: 1 } },
])('at the switch, a mover $mover has the grace period $grace', ({ state, user, grace }) => {
  const settings = { canCopyLive: true, user };
  const pod = moverPodOf(move, { task: 'verify', image: 'mover', settings, mountsSource: true });
  const steps = dismissMovers([
    { ...pod, status: { containerStatuses: [{ name: 'mover', state }] } },
  ]);
  expect(steps.map((it) => [it.type, it.gracePeriodSeconds])).toEqual([['delete', grace]]);
});
