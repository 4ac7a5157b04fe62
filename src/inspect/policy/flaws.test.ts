import { expect, test } from 'vitest';
import { policyOf } from '../../../test/support/growth-facts.js';
import { coverageOf, sightOf } from '../../../test/support/growth-sight.js';
import { Forecast } from '../planning/forecast.js';
import { withFlaws } from './flaws.js';

const viewOf = (parts) => withFlaws(undefined, new Forecast(sightOf(parts)));
const saying = (policy, type, status, reason, more = {}) => ({
  ...policy,
  status: { conditions: [{ type, status, reason, message: 'As recorded.', ...more }] },
});
const ofClass = policyOf({ storageClassNames: ['fast'] });
const notFound = saying(ofClass, 'Ready', 'False', 'ClassNotFound');
const blind = { coverage: coverageOf({ classes: false }) };
const asking = policyOf({ headroom: { query: 'free', keepFree: '1Gi' } });
const unanswered = (more) => saying(asking, 'Ready', 'False', 'HeadroomUnknown', more);

// prettier-ignore
test.each([
  ['a class that does not exist', { policies: [ofClass] }, 'ClassNotFound'],
  ['classes that cannot be read', { policies: [ofClass], ...blind }, undefined],
  ['the same, with the operator’s word', { policies: [notFound], ...blind }, 'ClassNotFound'],
  ['a class that has just been made', { policies: [notFound], classes: [{ metadata: { name: 'fast' } }] }, undefined],
  ['a query that only the command cannot ask', { policies: [asking] }, undefined],
  ['a query that the operator cannot ask', { policies: [unanswered({})] }, 'HeadroomUnknown'],
  ['the same, of an earlier spec', { policies: [unanswered({ observedGeneration: 1 })] }, undefined],
  ['a limit that cannot be read', { policies: [policyOf({ limit: 'lots' })] }, 'BadSetting'],
  ['a ClaimOwner that cannot be used', { claimOwners: [{ metadata: { name: 'odd' }, spec: {} }] }, 'ClaimOwnerIgnored'],
])('%s', (_, parts, reason) => {
  expect(viewOf(parts)).toEqual(
    reason && { needsAction: true, problems: [expect.objectContaining({ reason })], notes: [] },
  );
});

test('features that the operator does without are shown, and need no action', () => {
  const policies = [saying(policyOf(), 'FeaturesDisabled', 'True', 'Forbidden')];
  expect(viewOf({ policies })).toMatchObject({
    needsAction: false,
    warnings: [{ reason: 'FeaturesDisabled', message: 'As recorded.' }],
  });
});
