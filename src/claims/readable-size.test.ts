import { expect, test } from 'vitest';
import { parseQuantity } from '../kube/quantity.js';
import { readableSize } from './readable-size.js';

test.each([
  ['5Gi', '5Gi'],
  ['1500M', '1500M'],
  ['10952166604800m', '10.2Gi'],
  ['9765625Ki', '9.31Gi'],
  ['1073741824', '1Gi'],
  ['512', '512 bytes'],
])('%s reads %s', (text, expected) => {
  expect(readableSize({ bytes: parseQuantity(text), text })).toBe(expected);
});
