import { expect, test } from 'vitest';
import { tolerates } from './taints.js';

const taint = { key: 'pool', value: 'db', effect: 'NoSchedule' };

test.for([
  [{ operator: 'Exists' }, true],
  [{ operator: 'Exists', effect: 'NoExecute' }, false],
  [{ key: 'pool', operator: 'Exists' }, true],
  [{ key: 'pool', value: 'db', effect: 'NoSchedule' }, true],
  [{ key: 'pool' }, false],
  [{ key: 'zone', value: 'db' }, false],
])('%j tolerates pool=db:NoSchedule: %s', ([toleration, expected]) => {
  expect(tolerates([toleration], taint)).toBe(expected);
});
