import { expect, test } from 'vitest';
import { Gi } from '../../../test/support/volumes.js';
import { parseClaimSizes, templateOfClaim, trimStatefulSet } from './plan.js';

const parse = (text) => Object.fromEntries(parseClaimSizes(text, ['data', 'wal']));

test.each(['data=20Gi,wal=5Gi', ' data = 20Gi ,\r\n wal=5120Mi,\n'])('reads %j', (text) => {
  expect(parse(text)).toEqual({ data: 20n * Gi, wal: 5n * Gi });
});

test.each([
  ['data=20GB', '"20GB" is not a size with a valid unit: write it like 20Gi'],
  ['data=20gi', 'write it like 20Gi'],
  ['data=20 Gi', 'write it like 20Gi'],
  ['data=20', 'write it like 20Gi'],
  ['data=20m', '"20m" is in thousandths of a byte: write it like 20Mi'],
  ['data=-1Gi', 'is not a size'],
  ['data=0Gi', 'out of range'],
  ['data=8Ei', 'out of range'],
  ['logs=1Gi', 'there is no claim template "logs": the set has data, wal'],
  ['data=1Gi,data=2Gi', 'given twice'],
  ['20Gi', 'is not TEMPLATE=SIZE'],
])('refuses %s', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

const setOf = (name, template, spec = {}) =>
  trimStatefulSet({
    metadata: { namespace: 'shop', name },
    spec: {
      replicas: 2,
      selector: { matchLabels: { app: name } },
      volumeClaimTemplates: [{ metadata: { name: template } }],
      ...spec,
    },
  });
const claimOf = (name, more = {}) => ({ metadata: { namespace: 'shop', name, ...more } });

test.each([
  ['data-db-0', 0, 'data'],
  ['data-db-1', 0, 'data'],
  ['data-db-2', 0, undefined],
  ['data-db-01', 0, undefined],
  ['data-db-1-0', 0, undefined],
  ['data-db2-0', 0, undefined],
  ['data-db-4', 5, undefined],
  ['data-db-6', 5, 'data'],
  ['data-db-7', 5, undefined],
])('%s, with ordinals from %i, is of the template %s', (name, start, template) => {
  expect(templateOfClaim(setOf('db', 'data', { ordinals: { start } }), claimOf(name))).toBe(
    template,
  );
});

test("another namespace's claim is not the set's", () => {
  const claim = claimOf('data-db-0', { namespace: 'bank' });
  expect(templateOfClaim(setOf('db', 'data'), claim)).toBeUndefined();
});

test('labels decide between sets that give the same name', () => {
  const sets = [setOf('a-b', 'data'), setOf('b', 'data-a')];
  const owners = (labels) =>
    sets.map((set) => templateOfClaim(set, claimOf('data-a-b-0', { labels }), sets));
  expect(owners({ app: 'b' })).toEqual([undefined, 'data-a']);
  expect(owners({})).toEqual([undefined, undefined]);
});
