import { expect, test } from 'vitest';
import { CEPH_LEASE } from '../ceph/settings.js';
import { hasResizerLeft } from './claim/resizer.js';
import { replicasOf } from './replicas.js';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const lease = (name, holderIdentity, labels = {}, ageSeconds = 0) => ({
  metadata: { namespace: 'n', name, labels },
  spec: {
    holderIdentity,
    leaseDurationSeconds: 30,
    renewTime: new Date(NOW - ageSeconds * 1000).toISOString(),
  },
});
// Spelt out, because replicas of earlier releases have written it.
const member = { 'stowage.dev/member': 'true' };

test.each([
  [-300, true],
  [35, true],
  [89, true],
  [90, false],
])('a Lease of 30 s, renewed %i s ago, is live for status and for explain: %s', (age, isLive) => {
  const leases = [lease('stowage-a', 'a', member, age)];
  expect(replicasOf(leases, NOW)).toMatchObject([{ isLive }]);
  expect(hasResizerLeft({ leases, nowMs: NOW })).toBe(!isLive);
});

test('an operator that uses the library’s membership is not counted as Stowage', () => {
  const leases = [
    lease('greeter', 'g'),
    lease('greeter-g', 'g', { 'stowage.dev/member-of': 'greeter' }),
    lease('stowage-a', 'a', member),
  ];
  expect(replicasOf(leases, NOW).map(({ identity }) => identity)).toEqual(['a']);
});

test('the leader of a feature’s own election is a replica without a member Lease', () => {
  expect(replicasOf([lease(CEPH_LEASE, 'c')], NOW)).toMatchObject([
    { identity: 'c', leads: [CEPH_LEASE] },
  ]);
});
