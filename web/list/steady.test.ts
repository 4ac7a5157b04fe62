import { expect, test } from 'vitest';
import { isBehind, nextRows } from './steady.js';

const shown = ['a', 'b', 'c'].map((key) => ({ key, value: 1, isGone: false }));
const items = [
  ['d', 2],
  ['c', 2],
  ['a', 2],
];
const wanted = { items, all: new Map(items), limit: 9 };

test.for([
  ['nothing', 'd2 c2 a2'],
  ['order', 'a2 b-gone c2 d2'],
  ['rows', 'a2 b-gone c2'],
  ['text', 'a1 b1 c1'],
])('holding %s', ([hold, expected]) => {
  const rows = nextRows(shown, wanted, hold);
  expect(rows.map((it) => it.key + (it.isGone ? '-gone' : it.value)).join(' ')).toBe(expected);
  expect(isBehind(rows, wanted)).toBe(hold !== 'nothing');
});
