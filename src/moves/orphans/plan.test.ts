import { expect, test } from 'vitest';
import { MOVE } from '../../claims/moving.js';
import { HAS_HOLDS, HOLD_PREFIX } from '../hold.js';
import { planOrphans } from './plan.js';

const claim = (name, phase = 'Bound', metadata = {}) => ({
  metadata: { name, ...metadata },
  status: { phase },
});
const marked = claim('data', 'Bound', { annotations: { [MOVE]: 'move' } });
const move = (uid) => ({ metadata: { name: 'move', uid } });

const keep = (...causes) => ({
  type: 'keep',
  holds: causes.map((cause) => ({ moveUid: 'a', claimName: 'data', cause })),
});
const release = (label) => ({
  type: 'release',
  hold: { moveUid: 'a', claimName: 'data' },
  patch: {
    metadata: { labels: { [HAS_HOLDS]: label }, annotations: { [`${HOLD_PREFIX}a`]: null } },
  },
});

test.for([
  ['a move that exists', { moves: [move('a')], claims: [claim('data')] }, keep()],
  ['a Bound claim', { claims: [claim('data')] }, release(null)],
  ['no claim', {}, keep('does not exist')],
  ['only the copy', { claims: [claim('copy')] }, keep('does not exist')],
  ['a Pending claim', { claims: [claim('data', 'Pending')] }, keep('is not Bound')],
  ['a Lost claim', { claims: [claim('data', 'Lost')] }, keep('is not Bound')],
  [
    'a claim that is being deleted',
    { claims: [claim('data', 'Bound', { deletionTimestamp: '2030-01-01T00:00:00Z' })] },
    keep('is being deleted'),
  ],
  [
    'a claim that the lost move has marked',
    { claims: [marked] },
    { type: 'unmark', claim: marked, patch: { metadata: { annotations: { [MOVE]: null } } } },
  ],
  ['a claim that a new move has marked', { moves: [move('b')], claims: [marked] }, release(null)],
  [
    'another hold that must stay',
    { holds: { b: 'other', a: 'data' }, claims: [claim('data')] },
    release('true'),
  ],
  [
    'a label without a hold',
    { holds: {} },
    { type: 'unlabel', patch: { metadata: { labels: { [HAS_HOLDS]: null } } } },
  ],
  ['neither a label nor a hold', { holds: {}, labels: {} }, keep()],
])('plans for %s', ([, facts, expected]) => {
  const { holds = { a: 'data,copy' }, labels = { [HAS_HOLDS]: 'true' } } = facts;
  const { moves = [], claims = [] } = facts;
  const annotations = Object.fromEntries(
    Object.entries(holds).map(([uid, names]) => [HOLD_PREFIX + uid, names]),
  );
  const plan = planOrphans({
    namespace: { metadata: { name: 'shop', labels, annotations } },
    moves,
    claims: new Map(claims.map((it) => [it.metadata.name, it])),
  });
  expect(plan).toEqual(expected);
});
