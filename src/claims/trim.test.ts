import { expect, test } from 'vitest';
import { boundPair } from '../../test/support/volumes.js';
import { claimsUsedBy } from './pods.js';
import { trimClaim, trimPodToClaims, trimVolume, trimVolumeToSize } from './trim.js';

function bloat(object, spec) {
  const lastApplied = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
  const annotations = { ...object.metadata.annotations, ...lastApplied };
  const metadata = { ...object.metadata, annotations, managedFields: [{ manager: 'kubectl' }] };
  return { ...object, metadata, spec: { ...object.spec, ...spec } };
}

test('claims and volumes lose their bulk and nothing that expansion reads', () => {
  const { claim, volume } = boundPair({
    allocated: '2Gi',
    conditions: ['Resizing'],
    preResize: '1Gi',
  });
  claim.metadata.annotations = { owner: 'shop' };
  expect(trimClaim(bloat(claim, { selector: {} }))).toEqual(claim);
  expect(trimVolume(bloat(volume, {}))).toEqual(volume);
});

test.each([trimVolume, trimVolumeToSize])('volumes of one place share their affinity', (trim) => {
  const inZone = (zone) => {
    const matchExpressions = [{ key: 'zone', operator: 'In', values: [zone] }];
    return { required: { nodeSelectorTerms: [{ matchExpressions }] } };
  };
  const [first, other, second] = ['a', 'b', 'a'].map(
    (zone) => trim({ metadata: {}, spec: { nodeAffinity: inZone(zone) } }).spec.nodeAffinity,
  );
  expect([first, other]).toEqual([inZone('a'), inZone('b')]);
  expect(second).toBe(first);
});

test('a pod keeps its phase and its claims', () => {
  const data = { name: 'data', persistentVolumeClaim: { claimName: 'data' } };
  const pod = {
    metadata: { name: 'db', labels: { app: 'db' } },
    spec: { containers: [{ name: 'db' }], volumes: [{ name: 'tmp', emptyDir: {} }, data] },
    status: { phase: 'Running', podIP: '10.0.0.1' },
  };
  expect(trimPodToClaims(pod)).toEqual({
    metadata: { name: 'db' },
    spec: { containers: [], volumes: [data] },
    status: { phase: 'Running' },
  });
});

test('a pod still holds the claim of its ephemeral volume', () => {
  const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: {} } } }];
  const pod = { metadata: { name: 'db' }, spec: { containers: [], volumes } };
  expect(claimsUsedBy(trimPodToClaims(pod))).toEqual(['db-scratch']);
});
