import { expect, test } from 'vitest';
import { LAST_APPLIED } from '../kube/object.js';
import { specAfterApply } from './applied-spec.js';

const spec = { manifests: 'old', adopt: true, rollout: { strategy: 'Staged' } };
const given = { spec: { manifests: 'new' } };

test.for([
  [
    'keeps what was patched in',
    '{"spec":{"manifests":"old","adopt":true}}',
    { rollout: spec.rollout },
  ],
  ['drops what it had set', JSON.stringify({ spec }), {}],
  ['is taken to replace what kubectl never applied', undefined, {}],
  ['is taken to replace it after a damaged record', '{', {}],
])('an apply %s', ([, text, kept]) => {
  const live = { metadata: { annotations: { [LAST_APPLIED]: text } }, spec };
  expect(specAfterApply(given, live)).toEqual({ manifests: 'new', ...kept });
});
