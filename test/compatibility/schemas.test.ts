import { expect, test } from 'vitest';
import { narrowings } from './schemas.js';

const field = (schema) => ({ properties: { list: { items: { additionalProperties: schema } } } });

test.for([
  [{ properties: { a: {}, b: {} } }, { properties: { a: {} } }],
  [{ type: ['string', 'null'] }, { type: 'string' }],
  [{ enum: ['a', 'b'] }, { enum: ['a'] }],
  [{}, { enum: ['a'] }],
  [{ required: ['a'] }, { required: ['a', 'b'] }],
  [{}, { pattern: '^a' }],
  [{ maxLength: 9 }, { maxLength: 8 }],
  [{ minimum: 0 }, { minimum: 1 }],
  [{ nullable: true }, {}],
  [{}, { additionalProperties: false }],
  [{}, { 'x-kubernetes-validations': ['self > 0'] }],
])('%j may not become %j, but the reverse is allowed', ([wide, narrow]) => {
  expect(narrowings(field(wide), field(narrow), 'spec')).toEqual([
    expect.stringContaining('spec.list[].*'),
  ]);
  expect(narrowings(field(narrow), field(wide), 'spec')).toEqual([]);
});

test('a default may neither come nor go', () => {
  expect(narrowings({}, { default: 1 }, 'a')).toEqual(['a: default was unset, and is 1']);
  expect(narrowings({ default: 1 }, {}, 'a')).toEqual(['a: default was 1, and is unset']);
});
