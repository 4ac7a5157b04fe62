import { expect, it } from 'vitest';
import { jsonPieces } from '../pieces.js';
import { csvOf } from './csv.js';
import { withPrice } from './prices.js';

const rowOf = (fields) =>
  [...csvOf([{ reason: 'R', kind: 'K', bytes: 0, evidence: [], next: [], ...fields }])][1];

it.each(['0123', '1e5', '2024-01-02', '1.10', 'true', 'mar-1', 'sept2', '1-dec'])(
  'keeps the name %s text in a spreadsheet',
  (name) => {
    expect(rowOf({ namespace: name, name, storageClass: name })).toContain(
      `,'${name},'${name},'${name},`,
    );
  },
);

it.each(['data-0', 'marketing-1', 'truenas'])('leaves the name %s as it is', (name) => {
  expect(rowOf({ name })).toContain(`,${name},`);
});

it('lets no cell be a formula or span lines', () => {
  expect(rowOf({ storageClass: '=1+1', summary: 'a\r\n"b"' })).toMatch(
    /,'=1\+1,.*,"a ""b""",.*\n$/,
  );
});

it('writes an apostrophe that every encoding has', () => {
  expect(rowOf({ summary: 'The claim’s data.' })).toContain(",The claim's data.,");
});

it('collects prices', () => {
  const prices = ['gp3=0.08', 'free=0', '-=.5'].reduce((all, it) => withPrice(all, it), undefined);
  expect(Object.fromEntries(prices)).toEqual({ gp3: 0.08, free: 0, '-': 0.5 });
});

it.each([
  ['0.08', 'CLASS=PER_GIB_MONTH'],
  ['a=1,b=2', 'once for each class'],
  ['=1', 'names no class'],
  ['gp3=2', 'has a price already'],
  ...['', '-1', '0,08', '$1', 'NaN', '1e999'].map((it) => [`a=${it}`, 'is not a price']),
])('refuses the price %s', (text, cause) => {
  expect(() => withPrice(new Map([['gp3', 1]]), text)).toThrow(cause);
});

it.each([
  [{}],
  [[1, { a: 2 }]],
  [{ none: undefined, empty: [], text: 'a\nb', nested: { list: [1] } }],
  [{ many: Array.from({ length: 45 }, (_, at) => ({ at, list: [at] })), last: null }],
])('prints JSON in pieces as it would in one: %#', (value) => {
  expect([...jsonPieces(value)].join('')).toBe(`${JSON.stringify(value, undefined, 2)}\n`);
});
