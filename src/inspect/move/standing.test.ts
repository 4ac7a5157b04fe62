import { expect, test } from 'vitest';
import { snapshotOf } from '../../../test/support/diagnosis.js';
import { MOVES_LEASE } from '../../moves/election.js';
import { statusAfter } from '../../moves/report.js';
import { Moves } from './moves.js';

const NOW_MS = Date.parse('2030-01-10T00:00:00Z');
const ago = (minutes) => new Date(NOW_MS - minutes * 60_000).toISOString();
const leaseAt = (minutes, holderIdentity = 'a') => ({
  metadata: MOVES_LEASE,
  spec: { holderIdentity, renewTime: ago(minutes), leaseDurationSeconds: 15 },
});
const editedAt = (minutes) => ({
  managedFields: [{ time: ago(minutes), fieldsV1: { 'f:spec': {} } }],
});
const waits = (reason, isStalled = false) => ({ reason, message: 'It waits.', isStalled });
const NO_ROOM = { reason: 'DoesNotFit', message: 'It does not fit.' };

/** A move that has been in its phase for so many minutes. */
function moveIn(phase, minutes, { metadata = {}, spec = {}, wait = undefined, ...status } = {}) {
  const creationTimestamp = ago(minutes);
  const move = {
    metadata: { namespace: 'shop', name: 'm', uid: 'u', generation: 1, creationTimestamp },
    spec: { claimName: 'data', ...spec },
  };
  const change = { phase, since: ago(minutes), ...status };
  return {
    ...move,
    metadata: { ...move.metadata, ...metadata },
    status: phase && statusAfter(move, { change, wait }, Date.parse(ago(minutes))),
  };
}

function troubleOf(moves, leases = [leaseAt(0)]) {
  const { all } = snapshotOf({ moves, leases }, NOW_MS).index(Moves.of);
  return all.find(({ move }) => move === moves[0]).trouble;
}

const copying = { wait: waits('CopyingLive') };
const comparing = { wait: waits('Comparing'), heldAt: ago(40) };
const keeping = (minutes, reason = 'KeepingOldVolume') => ({
  keepUntil: ago(minutes),
  wait: waits(reason),
});
const behind = (more) => ({ ...copying, metadata: { generation: 2, ...more } });

test.each([
  ['new', moveIn(undefined, 0.5), 'Moving Info'],
  ['without a status for long', moveIn(undefined, 2), 'MoveUnserved Warning'],
  ['copying for hours', moveIn('Copying', 600, copying), 'Moving Info'],
  ['just changed', moveIn('Copying', 600, behind(editedAt(0.5))), 'Moving Info'],
  ['changed long ago', moveIn('Copying', 600, behind(editedAt(2))), 'MoveUnserved Warning'],
  ['just deleted', moveIn('Copying', 600, behind({ deletionTimestamp: ago(0) })), 'Moving Info'],
  ['that never starts its mover', moveIn('Copying', 6), 'MoveUnserved Warning'],
  ['switching', moveIn('Switching', 1), 'Moving Info'],
  [
    'switching for long',
    moveIn('Switching', 6, { wait: waits('Binding') }),
    'MoveUnserved Critical',
  ],
  [
    'stalled for long',
    moveIn('Switching', 6, { wait: waits('Binding', true) }),
    'MoveStalled Critical',
  ],
  [
    'waiting to be asked',
    moveIn('AwaitingCutover', 600, { spec: { cutover: 'Manual' } }),
    'MoveAwaitsCutover Info',
  ],
  ['just asked', moveIn('AwaitingCutover', 600, { metadata: editedAt(0.5) }), 'Moving Info'],
  ['asked long ago', moveIn('AwaitingCutover', 600), 'MoveUnserved Warning'],
  [
    'held long for little data',
    moveIn('Verifying', 30, { ...comparing, data: { bytes: 2 ** 30 } }),
    'MoveHeldTooLong Critical',
  ],
  [
    'held long for much data',
    moveIn('Verifying', 30, { ...comparing, data: { bytes: 2 ** 37 } }),
    'Moving Info',
  ],
  ['keeping', moveIn('Keeping', 600, keeping(-60)), 'Moved Info'],
  ['keeping beyond its time', moveIn('Keeping', 600, keeping(2)), 'MoveUnserved Warning'],
  [
    'whose time was just cut',
    moveIn('Keeping', 600, { ...keeping(60), metadata: editedAt(0) }),
    'Moved Info',
  ],
  ['disposing', moveIn('Keeping', 600, keeping(6, 'Disposing')), 'Moved Info'],
  [
    'changed after its end',
    moveIn('Completed', 600, { metadata: { generation: 2 } }),
    'Moved Info',
  ],
  ['refused', moveIn('Refused', 1, { failure: NO_ROOM }), 'MoveRefused Warning'],
  ['failed', moveIn('Failed', 1, { failure: NO_ROOM }), 'MoveFailed Warning'],
  [
    'called off',
    moveIn('Failed', 1, { failure: { ...NO_ROOM, reason: 'Abandoned' } }),
    'MoveCalledOff Info',
  ],
])('a move: %s', (_, move, expected) => {
  const { reason, severity } = troubleOf([move]);
  expect(`${reason} ${severity}`).toBe(expected);
});

test.each([
  ['silent', [leaseAt(5)], 'MoveUnserved'],
  ['changing', [leaseAt(0.1, '')], 'Moving'],
  ['stopped', [leaseAt(2, '')], 'MoveUnserved'],
  ['gone', [], 'MoveUnserved'],
  ['unread', null, 'Moving'],
])('the replicas are %s', (_, leases, reason) => {
  expect(troubleOf([moveIn('Copying', 10, copying)], leases).reason).toBe(reason);
});

test.each([
  ['a later one', 1, 'data', 'MoveSuperseded'],
  ['one of the same second', 2, 'data', 'MoveSuperseded'],
  ['an earlier one', 3, 'data', 'MoveFailed'],
  ['a later one of another claim', 1, 'logs', 'MoveFailed'],
])('a failed move beside %s', (_, minutes, claimName, reason) => {
  const other = moveIn('Copying', minutes, {
    metadata: { name: 'n', uid: 'v' },
    spec: { claimName },
  });
  expect(troubleOf([moveIn('Failed', 2, { failure: NO_ROOM }), other]).reason).toBe(reason);
});

test('a rollback names its move, since the claim may have a later one', () => {
  const { next } = troubleOf([moveIn('Keeping', 600, keeping(-60))]);
  expect(next.at(-1).command).toBe('stowage move volumemove/m --rollback -n shop');
});

test.each([
  ['a new, empty volume', {}, {}],
  [
    'the move’s volume, but is being deleted',
    { deletionTimestamp: ago(0) },
    { 'stowage.dev/move-uid': 'u' },
  ],
])('a hold that is left is not to be removed if the claim is on %s', (_, metadata, labels) => {
  const objects = {
    namespaces: [{ metadata: { name: 'shop', annotations: { 'hold.stowage.dev/u': 'data,a,b' } } }],
    claims: [
      {
        metadata: { namespace: 'shop', name: 'data', uid: 'c', ...metadata },
        spec: { volumeName: 'pv' },
        status: { phase: 'Bound' },
      },
    ],
    volumes: [{ metadata: { name: 'pv', labels }, spec: { claimRef: { uid: 'c' } } }],
  };
  expect(snapshotOf(objects, NOW_MS).index(Moves.of).leftHolds).toMatchObject([
    { next: [{ command: 'kubectl get pv -l stowage.dev/move-uid=u' }] },
  ]);
});
