import { expect, test } from 'vitest';
import { hashOf, parseAddress } from './address.js';

test.for([
  ['#volume=shop/data', { kind: 'PersistentVolumeClaim', namespace: 'shop', name: 'data' }],
  ['#volume=shop%2Fdata', { kind: 'PersistentVolumeClaim', namespace: 'shop', name: 'data' }],
  ['#open=StorageClass/fast', { kind: 'StorageClass', name: 'fast' }],
  ['#open=Pod&tab=nonsense&volume=', undefined],
  ['#%E0%A4%A', undefined],
])('%s', ([hash, open]) => {
  expect(parseAddress(hash)).toMatchObject({ tab: 'volumes', open });
});

test('any choice survives the address', () => {
  const open = { kind: 'Pod', namespace: 'shop', name: 'web' };
  const address = {
    ...parseAddress(''),
    tab: 'waste',
    search: 'a&b=#/ %2F+é',
    sort: '-used',
    open,
  };
  expect(parseAddress(hashOf(address))).toEqual(address);
});
