import { expect, test } from 'vitest';
import { planRebinding } from './rebind.js';

const done = { 'pv.kubernetes.io/bind-completed': 'yes' };

test.each([
  [
    'has bound only the volume',
    'Bound',
    {},
    { steps: [{ patch: { metadata: { annotations: done } } }] },
  ],
  ['is still at the volume', 'Available', {}, { wait: { reason: 'Binding' } }],
  ['has come to the claim', 'Bound', done, { wait: { reason: 'Binding' } }],
])('a pending claim, when the binder %s', (_, phase, annotations, plan) => {
  const claim = {
    metadata: { name: 'data', uid: 'claim', annotations },
    spec: { volumeName: 'new' },
    status: { phase: 'Pending' },
  };
  const volume = {
    metadata: { name: 'new' },
    spec: { claimRef: { name: 'data', uid: 'claim' } },
    status: { phase },
  };
  const situation = { nowMs: 0, status: {}, claims: new Map([['data', claim]]) };
  expect(planRebinding(situation, volume, claim)).toMatchObject(plan);
});
