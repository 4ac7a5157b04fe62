import { expect, test } from 'vitest';
import { claimsUsedBy } from './pods.js';
import { trimPodToClaims } from './trim.js';

const volumes = [
  { name: 'data', persistentVolumeClaim: { claimName: 'orders' } },
  { name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: {} } } },
  { name: 'settings', configMap: { name: 'settings' } },
];

test.each([
  ['Pending', ['orders', 'db-scratch']],
  ['Running', ['orders', 'db-scratch']],
  ['Succeeded', []],
  ['Failed', []],
])('a pod that is %s holds the claims %j', (phase, names) => {
  const pod = { metadata: { name: 'db' }, spec: { containers: [], volumes }, status: { phase } };
  expect(claimsUsedBy(pod)).toEqual(names);
  expect(claimsUsedBy(trimPodToClaims(pod))).toEqual(names);
});
