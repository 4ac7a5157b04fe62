import { expect, test } from 'vitest';
import { isBehind, reservationsWith } from './reservations.js';

const reserved = (resourceVersion, size = '12Gi') => ({
  namespace: 'shop',
  name: 'a',
  resourceVersion,
  size,
});
const policyWith = (reservations) => ({
  metadata: { name: 'p', uid: 'p' },
  status: { reservations: { policyUID: 'p', ...reservations } },
});
/** A cache at `version`, which has the claim at `resourceVersion`, or lacks it. */
const cache = (version, resourceVersion) => ({
  version,
  get: () => resourceVersion && { metadata: { resourceVersion } },
});

test.each([
  ['stays while its claim is unchanged', cache('99', '10'), { claims: [reserved('10')] }],
  ['stays while the cache has an older claim', cache('9', '9'), { claims: [reserved('10')] }],
  ['stays while the cache has yet to see its claim', cache('9'), { claims: [reserved('10')] }],
  ['ends when its claim changes', cache('99', '11'), { settledAt: '11' }],
  ['ends when its claim is deleted', cache('99'), { settledAt: '99' }],
])('a reservation %s', (_, claims, expected) => {
  const policy = policyWith({ claims: [reserved('10')] });
  expect(reservationsWith(policy, claims)).toEqual({ policyUID: 'p', ...expected });
});

test('of two reservations on one version, the larger stays', () => {
  const policy = policyWith({ settledAt: '7', claims: [reserved('10', '20Gi')] });
  expect(reservationsWith(policy, cache('99', '10'), [reserved('10')])).toEqual(
    policy.status.reservations,
  );
});

test.each([
  [{ settledAt: '100' }, cache('99', '10'), true],
  [{ settledAt: '99' }, cache('99', '10'), false],
  [{ settledAt: '100', policyUID: 'restored' }, cache('99', '10'), false],
  [{ claims: [reserved('100')] }, cache('99'), true],
  [{ claims: [reserved('100')] }, cache('99', '10'), false],
])('whether a cache is behind %j', (reservations, claims, expected) => {
  expect(isBehind(claims, policyWith(reservations))).toBe(expected);
});
