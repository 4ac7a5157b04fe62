import { expect, test } from 'vitest';
import { GI } from '../../test/support/page-views.js';
import { boundPair } from '../../test/support/volumes.js';
import { GROWTH_RECORD } from '../growth/plan/record.js';
import { resizesOf } from './resizes.js';

const REFUSED = { state: 'ControllerResizeInfeasible', allocated: '20Gi' };
const seenRefused = { atMs: 0, fromBytes: 10 * GI, toBytes: 20 * GI, isRefused: true };

test.for([
  ['done', { capacity: 20, request: 20, record: [[10, 20]] }, ['20 Done']],
  ['under way', { capacity: 10, request: 20, record: [[10, 20]] }, ['20 Open']],
  ['refused', { capacity: 10, request: 20, record: [[10, 20]], ...REFUSED }, ['20 Refused']],
  ['taken back', { capacity: 10, request: 10, record: [[10, 20]] }, ['20 Dropped']],
  [
    'twice not reached, though a later one went beyond',
    {
      capacity: 30,
      request: 30,
      record: [
        [10, 20],
        [10, 15],
        [10, 30],
      ],
    },
    ['20 Dropped', '15 Dropped', '30 Done'],
  ],
  [
    'seen refused, then lowered by hand',
    { capacity: 12, request: 12, record: [[10, 20]], seen: [seenRefused] },
    ['20 Refused', '12 Done by hand'],
  ],
  [
    'raised by hand between and after',
    {
      capacity: 50,
      request: 50,
      record: [
        [10, 12],
        [15, 20],
      ],
    },
    ['12 Done', '15 Done by hand', '20 Done', '50 Done by hand'],
  ],
])('%s', ([, { capacity, request, record, seen = [], ...status }, expected]) => {
  const { claim } = boundPair({ capacity: `${capacity}Gi`, request: `${request}Gi`, ...status });
  const resizes = record.map(([from, to], at) => ({
    at: `2025-01-0${at + 1}T00:00:00Z`,
    from: `${from}Gi`,
    to: `${to}Gi`,
  }));
  claim.metadata.annotations = { [GROWTH_RECORD]: JSON.stringify({ resizes }) };
  const found = resizesOf(
    claim,
    { capacityBytes: capacity * GI, requestBytes: request * GI },
    seen,
  );
  expect(
    found.map((it) => `${it.toBytes / GI} ${it.outcome}${it.isAutomatic ? '' : ' by hand'}`),
  ).toEqual(expected);
});
