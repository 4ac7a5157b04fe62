import { expect, test } from 'vitest';
import { ApiError } from '../kube/api-error.js';
import { ManualClock } from '../testing/manual-clock.js';
import { isLastingRefusal } from './refusal-text.js';
import { RefusalBackoff } from './refusals.js';

test.each([
  ['exceeded quota: storage, requested: requests.storage=2Gi', true],
  ['admission webhook "sizes.example.com" denied the request', true],
  ['User "stowage" cannot patch resource "persistentvolumeclaims" in API group ""', false],
  ['not yet ready to handle request', false],
])('whether "%s" is worth an hour’s wait: %s', (cause, isLasting) => {
  const message = `persistentvolumeclaims "data" is forbidden: ${cause}`;
  expect(isLastingRefusal(new ApiError({ code: 403, message }))).toBe(isLasting);
});

test('a refusal waits an hour, but gets one early try after its circumstances change', async () => {
  const clock = new ManualClock();
  const refusals = new RefusalBackoff(clock);
  refusals.note('data', 'tight');
  expect(refusals.waitMs('data', 'tight')).toBe(3_600_000);
  expect(refusals.waitMs('data', 'lifted')).toBe(0);
  refusals.note('data', 'lifted');
  expect(refusals.waitMs('data', 'lifted')).toBe(5000);
  await clock.advance(5000);
  expect(refusals.waitMs('data', 'lifted')).toBe(0);
  refusals.note('data', 'lifted');
  expect(refusals.waitMs('data', 'lifted')).toBe(3_600_000);
});
