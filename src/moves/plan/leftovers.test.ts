import { expect, test } from 'vitest';
import { MOVE } from '../../claims/moving.js';
import { spareClaimNameOf } from '../names.js';
import { planMove } from './plan.js';

const MARKED = { [MOVE]: 'move' };

test.each([
  ['a copy that was created again, and waits', 'Completed', MARKED, undefined, true],
  ['one that has got a volume', 'Failed', MARKED, 'late', true],
  ['the claim that keeps the new volume', 'RolledBack', MARKED, 'new', false],
  ['a claim of that name that is someone else’s', 'Completed', {}, 'other', false],
])('after a move, %s', (_, phase, annotations, volumeName, isDeleted) => {
  const move = {
    metadata: { namespace: 'shop', name: 'move', uid: 'uid' },
    spec: { claimName: 'data' },
    status: { phase, source: { volumeName: 'old' }, target: { volumeName: 'new' } },
  };
  const name = spareClaimNameOf(move, 'target');
  const object = { metadata: { name, annotations }, spec: { volumeName } };
  const claims = new Map([[name, object]]);
  const facts = { move, claims, volumes: new Map(), namespace: { metadata: {} }, pods: [] };
  expect(planMove(facts)).toMatchObject(
    isDeleted ? { steps: [{ type: 'delete', object }] } : { type: 'rest' },
  );
});
