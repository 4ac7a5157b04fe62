import { expect, test } from 'vitest';
import { driverErrors } from '../../test/support/driver-errors.js';
import { boundPair, Gi } from '../../test/support/volumes.js';
import { progressTowards } from './goal-progress.js';
import { needsEdit } from './plan.js';
import { progressOf } from './progress.js';
import { parseRequest } from './request.js';

test.each([
  ['pvc/a 2Gi', { kind: 'claim', name: 'a', bytes: 2n * Gi }],
  ['PersistentVolumeClaim a 2Gi', { kind: 'claim', name: 'a', bytes: 2n * Gi }],
  ['statefulsets.apps/a x=2Gi y=3Gi', { kind: 'set', name: 'a', sizes: 'x=2Gi,y=3Gi' }],
])('reads %s', (line, request) => expect(parseRequest(line.split(' '))).toEqual(request));

test.each([
  ...['20GB', '20gi', '20', '20 Gi'].map((size) => [`pvc/a ${size}`, 'write it like 20Gi']),
  ['pvc/a 20m', 'write it like 20Mi'],
  ['sts/a', 'the size is missing'],
  ['pv/a 2Gi', 'not a kind'],
  ['pvc/ 2Gi', 'not a name'],
])('refuses %s', (line, text) => expect(() => parseRequest(line.split(' '))).toThrow(text));

test.each([
  [['2Gi'], { selector: 'app = db' }, { kind: 'selector', selector: 'app=db', bytes: 2n * Gi }],
  [['pvc', '2Gi'], { selector: 'a' }, { kind: 'selector', selector: 'a', bytes: 2n * Gi }],
  [[], { selector: 'a', attributesClass: 'fast' }, { kind: 'selector', bytes: undefined }],
  [['sts/a'], { attributesClass: 'fast' }, { sizes: undefined, attributesClass: 'fast' }],
])('reads %j with %j', (words, flags, request) =>
  expect(parseRequest(words, flags)).toMatchObject(request),
);

test.each([
  [[], {}, 'name what shall grow'],
  [['2Gi'], { selector: ' ' }, 'the selector is empty'],
  [['2Gi'], { selector: ',' }, 'an empty term'],
  [['pvc'], { selector: 'a' }, 'the size is missing'],
  [['pvc/a', '2Gi'], { selector: 'a' }, 'takes only a size'],
  [['sts', 'data=2Gi'], { selector: 'a' }, 'takes only a size'],
  [['pvc/a', ''], { attributesClass: 'fast' }, 'the size is missing'],
  [['pvc/a', '2Gi'], { attributesClass: '' }, 'not the name of a VolumeAttributesClass'],
  [['pvc/a'], { attributesClass: 'fast', updateOwner: true }, 'raises only a size'],
])('refuses %j with %j', (words, flags, text) =>
  expect(() => parseRequest(words, flags)).toThrow(text),
);

const REFUSED = { request: '9Gi', allocated: '9Gi', state: 'ControllerResizeInfeasible' };

test.each([
  [{}, false, true],
  [{ request: '2Gi' }, false, false],
  [{ request: '9Gi' }, false, true],
  [{ request: '9Gi' }, true, false],
  [REFUSED, true, true],
  [
    { ...REFUSED, state: 'ControllerResizeInProgress', conditions: ['ControllerResizeError'] },
    true,
    false,
  ],
  [{ capacity: '3Gi' }, true, false],
  [{ capacity: '3Gi', request: '2Gi' }, false, false],
])('%j, for 2Gi (a floor: %s), needs an edit: %s', (fields, isFloor, expected) => {
  expect(needsEdit({ claim: boundPair(fields).claim, bytes: 2n * Gi, isFloor })).toBe(expected);
});

test.each([
  [{}, {}, 'Requested'],
  [{}, { isOverdue: true }, 'NoResizer'],
  [{ state: 'ControllerResizeInProgress' }, { isOverdue: true }, 'Growing'],
  [REFUSED, {}, 'Refused'],
  [{ ...REFUSED, request: '2Gi' }, {}, 'Requested'],
  [{ state: 'NodeResizePending' }, { isUsed: false }, 'WaitingForPod'],
  [{ conditions: ['FileSystemResizePending'] }, { isUsed: true }, 'WaitingForNode'],
  [{ state: 'NodeResizeInfeasible' }, {}, 'NodeFailed'],
  [{ request: '1500Mi' }, {}, 'Abandoned'],
  [{ capacity: '3Gi' }, {}, 'Done'],
])('%j with %j is %s', (fields, circumstances, phase) => {
  const { claim } = boundPair({ request: '2Gi', ...fields });
  expect(progressOf(claim, 2n * Gi, circumstances).phase).toBe(phase);
});

function answered(fields, [code, text]: readonly string[]) {
  const { claim } = boundPair(fields);
  const message = `rpc error: code = ${code} desc = ${text}`;
  const conditions = [{ type: 'ControllerResizeError', status: 'True', message }];
  return { ...claim, status: { ...claim.status, conditions } };
}

test.each([
  ['ebsTooLarge', 'ControllerResizeInProgress', 'Refused', true],
  ['ebsOptimizing', 'ControllerResizeInProgress', 'Retrying', false],
  ['cephfsWrongKey', 'ControllerResizeInfeasible', 'Refused', false],
])('%s in %s is %s; a set’s lower size replaces the request: %s', (error, state, phase, lowers) => {
  const claim = answered({ ...REFUSED, state }, driverErrors[error]);
  expect(progressOf(claim, 9n * Gi).phase).toBe(phase);
  expect(needsEdit({ claim, bytes: 2n * Gi, isFloor: true })).toBe(lowers);
});

test('a refusal stands again when no resizer takes up the wish to retry', () => {
  const { claim } = boundPair(REFUSED);
  claim.metadata['annotations'] = { 'stowage.dev/retry-resize': '7' };
  expect(progressOf(claim, 9n * Gi).phase).toBe('Requested');
  expect(progressOf(claim, 9n * Gi, { isOverdue: true }).phase).toBe('Refused');
});

test.each([
  [{}, 'Requested'],
  [{ wanted: 'slow' }, 'Abandoned'],
  [{ state: 'Pending' }, 'Requested'],
  [{ state: 'InProgress' }, 'Modifying'],
  [{ state: 'InProgress', failedAt: '12:00:01' }, 'Retrying'],
  [{ state: 'InProgress', failedAt: '11:00:00' }, 'Modifying'],
  [{ state: 'InProgress', target: 'slow', current: 'fast' }, 'Modifying'],
  [{ state: 'Infeasible' }, 'Refused'],
  [{ state: 'Infeasible', target: 'slow' }, 'Requested'],
  [{ state: 'Infeasible', target: 'slow', current: 'fast' }, 'Done'],
  [{ current: 'fast' }, 'Done'],
  [{ current: 'fast', bytes: 2n * Gi }, 'Requested'],
  [{ state: 'Infeasible', bytes: 2n * Gi }, 'Refused'],
])('a change to the class fast, begun at 12:00 and showing %o, is %s', (fields, phase) => {
  const { wanted = 'fast', target = 'fast', current, state, failedAt, bytes = 0n } = fields;
  const at = (type, time) => ({ type, lastProbeTime: `2026-01-01T${time}Z`, message: 'busy' });
  const { claim } = boundPair({ request: '2Gi' });
  Object.assign(claim.spec, { volumeAttributesClassName: wanted });
  Object.assign(claim.status, {
    currentVolumeAttributesClassName: current,
    modifyVolumeStatus: state && { status: state, targetVolumeAttributesClassName: target },
    conditions: [
      at('ModifyingVolume', '12:00:00'),
      ...(failedAt ? [at('ModifyVolumeError', failedAt)] : []),
    ],
  });
  const goal = { claim, bytes, isFloor: true, attributesClass: 'fast' };
  expect(progressTowards(goal, claim).phase).toBe(phase);
});
