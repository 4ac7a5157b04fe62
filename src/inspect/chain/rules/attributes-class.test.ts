import { expect, test } from 'vitest';
import { snapshotOf } from '../../../../test/support/diagnosis.js';
import { boundPair } from '../../../../test/support/volumes.js';
import { resizerLeaseName } from '../../../expansion/lease-name.js';
import { attributesClassProblem } from './attributes-class.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const modifying = (minutes) => ({ type: 'ModifyingVolume', lastProbeTime: ago(minutes) });
const error = (reason, minutes) => {
  return { type: 'ModifyVolumeError', reason, message: 'no iops', lastProbeTime: ago(minutes) };
};

function problemOf({ wanted = 'gold', current = '', state = '', target = wanted, ...more }) {
  const { claim, volume } = boundPair({});
  const fieldsV1 = { 'f:spec': { 'f:volumeAttributesClassName': {} } };
  Object.assign(claim.metadata, { managedFields: [{ time: ago(more.asked ?? 0), fieldsV1 }] });
  Object.assign(claim.spec, { volumeAttributesClassName: wanted });
  Object.assign(claim.status, {
    currentVolumeAttributesClassName: current,
    modifyVolumeStatus: state && { status: state, targetVolumeAttributesClassName: target },
    conditions: more.conditions,
  });
  const lease = (minutes) => ({
    metadata: { namespace: 'ops', name: resizerLeaseName(volume.spec.csi.driver) },
    spec: { holderIdentity: 'a', renewTime: ago(minutes), leaseDurationSeconds: 15 },
  });
  const leases = more.renewed === undefined ? [] : [lease(more.renewed)];
  return attributesClassProblem(claim, snapshotOf({ volumes: [volume], leases }, NOW));
}

const running = (...conditions) => ({ state: 'InProgress', conditions });

test.each([
  ['no class', { wanted: '' }, undefined],
  ['the class that is asked for', { current: 'gold' }, undefined],
  ['a refusal that was withdrawn', { wanted: '', state: 'Infeasible', target: 'x' }, undefined],
  ['a missing class that was left again', { current: 'gold', state: 'Pending' }, undefined],
  ['a new request', { asked: 4 }, 'Info Requested'],
  ['an old request', { asked: 6, renewed: 0 }, 'Warning NotPickedUp'],
  ['a request whose resizer has gone', { asked: 1, renewed: 9 }, 'Warning NotPickedUp'],
  ['the refusal of another class', { state: 'Infeasible', target: 'x' }, 'Info Requested'],
  ['a missing class', { state: 'Pending', target: '' }, 'Warning Missing'],
  ['a refusal', { state: 'Infeasible' }, 'Warning Refused'],
  ['a call', running(modifying(59)), 'Info Changing'],
  ['a long call', running(modifying(61)), 'Warning Slow'],
  [
    'a call whose resizer has gone',
    { ...running(modifying(9)), renewed: 8 },
    'Warning NotPickedUp',
  ],
  ['a failure', running(modifying(1), error('Internal', 1)), 'Warning Failing'],
  ['an earlier change’s failure', running(modifying(1), error('Internal', 9)), 'Info Changing'],
  ['a slow backend', running(modifying(1), error('DeadlineExceeded', 1)), 'Info Changing'],
  [
    'external-resizer, which renews both times',
    { ...running(modifying(0), error('DeadlineExceeded', 0)), asked: 61 },
    'Warning Slow',
  ],
])('%s', (_name, fields, expected) => {
  const problem = problemOf(fields);
  const found = problem && `${problem.severity} ${problem.reason.replace('AttributesClass', '')}`;
  expect(found).toBe(expected);
});

test('quotes a refusal as external-resizer 1 records it', () => {
  const conditions = [{ type: 'ModifyingVolume', lastTransitionTime: ago(1), message: 'no iops' }];
  expect(problemOf({ state: 'Infeasible', conditions }).details[0]).toContain('no iops');
});

test('names the class that is still being tried, and offers no second way back', () => {
  const failing = running(modifying(1), error('Unavailable', 1));
  const { summary, details, next } = problemOf({ ...failing, wanted: 'silver', target: 'gold' });
  expect(summary).toContain('VolumeAttributesClass gold');
  expect(details.join()).toContain('now names silver');
  expect(next.map(({ command }) => command).join()).not.toContain('patch');
});
