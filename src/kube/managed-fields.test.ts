import { expect, it } from 'vitest';
import { withoutManagedFields } from './managed-fields.js';

const objectWith = (metadata) => ({ metadata: { name: 'a', ...metadata }, spec: { list: [1] } });
const entriesFor = (key) => [{ manager: 'm', fieldsV1: { [key]: {} } }, { manager: 'n' }];
const cut = (value) => JSON.parse(withoutManagedFields(JSON.stringify(value)));

it('cuts the managedFields of every item', () => {
  const item = objectWith({ managedFields: entriesFor('k:{"name":"a"}') });
  expect(cut({ items: [item, item] })).toEqual({ items: [objectWith(), objectWith()] });
});

it.each([
  ['a key with a bracket', objectWith({ managedFields: entriesFor('f:]},"spec":') })],
  [
    'an object without a spec',
    [{ metadata: { a: 1, managedFields: entriesFor('f') } }, objectWith()],
  ],
  [
    'an annotation that quotes them',
    objectWith({
      annotations: { a: JSON.stringify(objectWith({ managedFields: entriesFor('f') })) },
    }),
  ],
])('leaves alone %s', (_, value) => {
  expect(cut(value)).toEqual(value);
});
