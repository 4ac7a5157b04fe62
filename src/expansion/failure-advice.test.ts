import { expect, test } from 'vitest';
import { driverErrors } from '../../test/support/driver-errors.js';
import { boundPair } from '../../test/support/volumes.js';
import { CsiError } from '../csi/errors.js';
import { sizeOf } from '../claims/claim.js';
import { expandFailure } from './csi-failures.js';
import { causeOf, describeFailure } from './failure-advice.js';

const { volume } = boundPair();
volume.spec.csi['controllerExpandSecretRef'] = { namespace: 'ceph', name: 'key' };
const failureOf = ([code, text]) => expandFailure(new CsiError(code, text));
const described = (answer) => describeFailure('disk', volume, sizeOf('2Gi'), failureOf(answer));

test.each([
  [driverErrors.cephfsWrongKey, 'credentials'],
  [['InvalidArgument', 'provided secret is empty'], 'credentials'],
  [['Unauthenticated', 'no'], 'credentials'],
  [['Internal', 'api error UnauthorizedOperation: You are not authorized'], 'credentials'],
  [['InvalidArgument', 'failed to fetch monitor list using clusterID (a)'], 'unknown'],
  [['InvalidArgument', 'volume [secret] is malformed'], 'unknown'],
  [['NotFound', 'no such image'], 'unknown'],
  [['InvalidArgument', 'the size must be a multiple of 4Gi'], 'size'],
  [['OutOfRange', 'no'], 'size'],
  [driverErrors.ebsTooLarge, 'size'],
  [['Internal', 'requested size 9000 exceeds the maximum'], 'size'],
  [['Internal', 'requested size: 9000 exceeds the maximum'], 'size'],
  [['Internal', 'unexpected status 413 Request Entity Too Large'], 'unknown'],
  [['Internal', 'failed to read the size: response time exceeds the limit'], 'unknown'],
  [['Internal', 'Code="AuthorizationFailed"'], 'credentials'],
  [driverErrors.ebsOptimizing, 'earlier-change'],
  [driverErrors.ebsTooOften, 'earlier-change'],
  [['Internal', 'Could not resize volume: RequestLimitExceeded'], 'unknown'],
  [['ResourceExhausted', 'the size is too large for what the pool has left'], 'unknown'],
])('the cause of %j is %s, also with the advice after it', (answer: [string, string], cause) => {
  const failure = failureOf(answer);
  expect(causeOf(failure)).toBe(cause);
  expect(causeOf({ kind: failure.kind, message: described(answer) })).toBe(cause);
});

test('a wrong key is quoted, and points at the Secret and not at the size', () => {
  expect(described(driverErrors.cephfsWrongKey)).toMatch(
    /Permission denied\. .* Secret ceph\/key\.$/,
  );
  expect(described(driverErrors.cephfsWrongKey)).not.toMatch(/size|lower/);
  expect(described(driverErrors.ebsTooLarge)).toMatch(/lower the claim's request\.$/);
});

test('a plugin that has no codes calls only a size infeasible', () => {
  expect(causeOf({ kind: 'infeasible', message: 'disks end at 16Ti' })).toBe('size');
});
