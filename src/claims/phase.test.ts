import { expect, test } from 'vitest';
import { boundPair } from '../../test/support/volumes.js';
import { sizeOf } from './claim.js';
import { asksForMore, phaseOf } from './phase.js';

/** A claim of 1Gi that asks for 2Gi. `reasons` gives its conditions, whose messages all mislead. */
function claimOf({ reasons = {}, ...fields }) {
  const { claim } = boundPair({ request: '2Gi', ...fields });
  const message = 'Growing the volume to 7Gi. rpc error: code = FailedPrecondition desc = in use';
  claim.status.conditions = Object.entries(reasons).map(([type, reason]) => {
    return { type, status: 'True', reason, message };
  });
  return claim;
}

const inState = (state, reasons = {}) => ({ allocated: '2Gi', state, reasons });
const running = inState('ControllerResizeInProgress');
const failed = (reason) => ({ ...running, reasons: { ControllerResizeError: reason } });
/** As before Kubernetes 1.32, where a claim has neither an allocation nor a state. */
const byConditions = (reasons = {}) => ({ reasons: { Resizing: 'GrowingTo2Gi', ...reasons } });
const next = (size) => ({ nextTarget: sizeOf(size) });

// prettier-ignore
test.each([
  [{}, {}, 'Requested'],
  [{ allocated: '1Gi' }, next('2Gi'), 'Requested'],
  [{ allocated: '1Gi', state: 'NodeResizePending' }, {}, 'Requested'],
  [running, {}, 'Growing'],
  [running, next('2Gi'), 'Growing'],
  [running, { hasFailed: true }, 'Failing'],
  [failed(undefined), {}, 'Failing'],
  [failed('Failed'), {}, 'Failing'],
  [failed('Stalled'), {}, 'Failing'],
  [failed('Failed'), next('3Gi'), 'RequestChanged'],
  [failed('InUse'), {}, 'InUse'],
  [failed('InUse'), { isInUse: false }, 'Failing'],
  [failed('Infeasible'), {}, 'Infeasible'],
  [inState('ControllerResizeInfeasible'), {}, 'Infeasible'],
  [inState('NodeResizePending'), {}, 'NodePending'],
  [inState('NodeResizePending', { ControllerResizeError: undefined }), {}, 'NodePending'],
  [inState('NodeResizePending'), next('2Gi'), 'Growing'],
  [inState('NodeResizeInProgress'), {}, 'NodeGrowing'],
  [inState('NodeResizeInProgress', { NodeResizeError: undefined }), {}, 'NodeFailing'],
  [inState('NodeResizeInfeasible'), next('2Gi'), 'NodeInfeasible'],
  [byConditions(), next('2Gi'), 'Growing'],
  [byConditions(), next('3Gi'), 'Growing'],
  [byConditions({ ControllerResizeError: 'Failed' }), next('3Gi'), 'RequestChanged'],
  [byConditions({ Resizing: undefined }), next('3Gi'), 'Growing'],
  [byConditions({ ControllerResizeError: 'Failed' }), {}, 'Failing'],
  [byConditions({ ControllerResizeError: 'InUse' }), {}, 'InUse'],
  [byConditions({ ControllerResizeError: 'Infeasible' }), {}, 'Infeasible'],
  [byConditions({ FileSystemResizePending: undefined }), {}, 'NodePending'],
  [byConditions({ FileSystemResizePending: undefined }), { hasNodeFailed: true }, 'NodeFailing'],
])('%o with %o is %s', (fields, seen, phase) => {
  expect(phaseOf(claimOf(fields), seen)).toBe(phase);
});

test.each([
  ['1Gi', false],
  ['1024Mi', false],
  ['2Gi', true],
  ['1e999', true],
])('a claim of 1Gi that requests %s asks for more: %s', (request, expected) => {
  expect(asksForMore(claimOf({ request }))).toBe(expected);
});
