import { expect, it } from 'vitest';
import { finalizerOf, intentOf } from './intent.js';

const deleted = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const withWorkloads = { ...deleted, finalizers: [finalizerOf('node', 'Node')] };

it.each([
  ['node', false, undefined, {}, 'apply', 'drop'],
  ['node', true, { storageClassState: 'Removed' }, {}, 'apply', 'hold'],
  ['node', true, { managementState: 'Unmanaged' }, {}, 'leave', 'leave'],
  ['node', true, { managementState: 'Force' }, {}, 'leave', 'leave'],
  ['node', true, { managementState: 'Unmanaged' }, deleted, 'leave', 'drop'],
  ['node', false, { managementState: 'Removed' }, {}, 'leave', 'drop'],
  ['node', false, {}, deleted, 'leave', 'drop'],
  ['node', true, { managementState: 'Removed' }, {}, 'delete', 'drop'],
  ['controller', true, {}, withWorkloads, 'delete', 'drop'],
  ['static', true, {}, withWorkloads, 'leave', 'leave'],
  ['static', true, {}, deleted, 'delete', 'drop'],
  ['class', false, { storageClassState: 'Removed' }, {}, 'delete', 'drop'],
  ['class', true, { storageClassState: 'Unmanaged' }, {}, 'leave', 'hold'],
  ['class', true, { storageClassState: 'Unmanaged' }, deleted, 'leave', 'drop'],
  [
    'class',
    true,
    { managementState: 'Unmanaged', storageClassState: 'Removed' },
    {},
    'leave',
    'leave',
  ],
])('%s, removable: %s, %j, %j', (part, removable, spec, metadata, objects, finalizer) => {
  expect(intentOf({ metadata, spec }, { part, removable })).toEqual({ objects, finalizer });
});
