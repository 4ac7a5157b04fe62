import { expect, test } from 'vitest';
import { boundPair, Gi } from '../../test/support/volumes.js';
import {
  failurePatch,
  finishPatch,
  handOverPatch,
  markPatch,
  tidyPatch,
  volumePatch,
} from './patches.js';

const NOW = '2026-01-01T00:00:00Z';
const size = (n) => ({ bytes: BigInt(n) * Gi, text: `${n}Gi` });
const answer = (nodeExpansionRequired) => ({ capacityBytes: 2n * Gi, nodeExpansionRequired });

test('every patch is guarded by UID and version', () => {
  const { claim, volume } = boundPair();
  for (const patch of [
    markPatch(claim, size(2), NOW),
    finishPatch(claim, size(2), 2n * Gi),
    handOverPatch(claim, size(2), NOW),
    failurePatch(claim, { kind: 'final', message: 'no' }, NOW),
  ]) {
    expect(patch.metadata).toMatchObject({ uid: 'claim-uid', resourceVersion: '7' });
  }
  for (const patch of [volumePatch(volume, answer(true), size(1)), tidyPatch(volume)]) {
    expect(patch.metadata).toMatchObject({ uid: 'volume-uid', resourceVersion: '3' });
  }
});

test('the mark replaces expansion conditions and names no other', () => {
  const { claim } = boundPair({ conditions: ['ModifyingVolume', 'ControllerResizeError'] });
  expect(markPatch(claim, size(2), NOW).status.conditions).toEqual([
    {
      type: 'Resizing',
      status: 'True',
      lastTransitionTime: NOW,
      reason: 'GrowingTo2Gi',
      message: 'Growing the volume to 2Gi.',
    },
    { type: 'ControllerResizeError', $patch: 'delete' },
  ]);
});

test.each([
  [{ volumeSize: '2Gi' }, false, 'skipped'],
  [{ volumeSize: '2Gi', preResize: '1Gi' }, true, 'skipped'],
  [{ volumeSize: '2Gi' }, true, '1Gi'],
  [{ preResize: '512Mi' }, true, '1Gi'],
  [{ preResize: '512Mi' }, false, null],
])('a volume with %j and node work %s: %s', (fields, nodeWork, expected) => {
  const patch = volumePatch(boundPair(fields).volume, answer(nodeWork), size(1));
  expect(patch ? Object.values(patch.metadata.annotations)[0] : 'skipped').toBe(expected);
});

test.each([
  ['ControllerResizeInProgress', 'uncertain', undefined],
  ['ControllerResizeInProgress', 'stalled', 'ControllerResizeInProgress'],
  ['ControllerResizeInProgress', 'final', 'ControllerResizeInProgress'],
  ['ControllerResizeInProgress', 'infeasible', 'ControllerResizeInfeasible'],
])('in %s, a failure that is %s writes %s', (state, kind, expected) => {
  const patch = failurePatch(boundPair({ state }).claim, { kind, message: 'no' }, NOW);
  expect(patch?.status.allocatedResourceStatuses.storage).toBe(expected);
});

test('a target from before an upgrade to 1.32 stays noted when the request is lowered', () => {
  const { claim } = boundPair();
  claim.status.conditions = markPatch(claim, size(10), NOW, false).status.conditions;
  expect(markPatch(claim, size(3), NOW).status.allocatedResources).toEqual({
    storage: '3Gi',
    'stowage.dev/abandoned-storage': '10Gi',
  });
});

test('the mark of a retry keeps the error visible', () => {
  const refused = { state: 'ControllerResizeInfeasible', conditions: ['ControllerResizeError'] };
  const { claim } = boundPair({ ...refused, allocated: '2Gi' });
  expect(markPatch(claim, size(2), NOW).status.conditions).toMatchObject([{ type: 'Resizing' }]);
});

test("a claim that is handed back points to kubelet's error", () => {
  const { claim } = boundPair({ conditions: ['NodeResizeError'] });
  expect(handOverPatch(claim, size(2), NOW).status.conditions).toMatchObject([
    { message: expect.stringContaining('NodeResizeError') },
  ]);
});

test('a failure that an earlier release recorded without a reason is given one', () => {
  const { claim } = boundPair({ state: 'ControllerResizeInProgress' });
  const condition = { type: 'ControllerResizeError', status: 'True', message: 'no' };
  claim.status.conditions = [condition];
  expect(
    failurePatch(claim, { kind: 'in-use', message: 'no' }, NOW).status.conditions,
  ).toMatchObject([{ reason: 'InUse' }]);
});

test('a failure is written once, and a new message keeps the transition time', () => {
  const { claim } = boundPair({ state: 'ControllerResizeInProgress' });
  claim.status.conditions = failurePatch(
    claim,
    { kind: 'final', message: 'no' },
    NOW,
  ).status.conditions;
  expect(failurePatch(claim, { kind: 'final', message: 'no' }, 'later')).toBeUndefined();
  expect(
    failurePatch(claim, { kind: 'final', message: 'never' }, 'later').status.conditions,
  ).toMatchObject([{ message: 'never', lastTransitionTime: NOW }]);
});
