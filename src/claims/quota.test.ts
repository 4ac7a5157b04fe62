import { expect, test } from 'vitest';
import { boundPair, Gi } from '../../test/support/volumes.js';
import { quotaShortfall, tightestRoom } from './quota.js';

const FAST = 'fast.storageclass.storage.k8s.io/requests.storage';
const quota = (name, hard, { resource = 'requests.storage', spec = {} } = {}) => ({
  metadata: { name },
  spec,
  status: { hard: { [resource]: hard }, used: { [resource]: '10Gi' } },
});
function claimOf(storageClassName, fields = {}) {
  const { claim } = boundPair(fields);
  return { ...claim, spec: { ...claim.spec, storageClassName } };
}
const to3Gi = (className, fields = {}) => ({ claim: claimOf(className, fields), bytes: 3n * Gi });

// prettier-ignore
test.each([
  ['the tighter of two', [quota('a', '20Gi'), quota('b', '12Gi', { resource: FAST })], 2n * Gi],
  ['none in a quota that is overdrawn', [quota('a', '5Gi')], 0n],
  ['unlimited by a quota on memory', [quota('a', '5Gi', { resource: 'requests.memory' })], undefined],
  ['unlimited by a scoped quota', [quota('a', '5Gi', { spec: { scopes: ['VolumeAttributesClass'] } })], undefined],
  ['unknown before the use is counted', [{ metadata: { name: 'a' }, status: { hard: { [FAST]: '5Gi' } } }], undefined],
])('the room is %s', (_, quotas, freeBytes) => {
  expect(tightestRoom(claimOf('fast'), quotas)?.freeBytes).toBe(freeBytes);
});

// prettier-ignore
test.each([
  ['one claim', [to3Gi('fast')], undefined],
  ['two claims that fit only one by one', [to3Gi('fast'), to3Gi('fast')], 4n * Gi],
  ['a second claim of another class', [to3Gi('fast'), to3Gi('slow')], undefined],
  ['a second claim whose allocation is charged already', [to3Gi('fast'), to3Gi('fast', { allocated: '3Gi' })], undefined],
  ['a lowered request, which frees nothing yet', [to3Gi('fast'), to3Gi('fast'), to3Gi('fast', { request: '9Gi' })], 4n * Gi],
])('the shortfall of a class with 2Gi left, for %s', (_, raises, neededBytes) => {
  const quotas = [quota('a', '12Gi', { resource: FAST })];
  expect(quotaShortfall(raises, quotas)?.neededBytes).toBe(neededBytes);
});
