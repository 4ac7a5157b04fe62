// For rules.test.js: small histories of a move. An entry with a `type` belongs to the disks' journal.
const namespace = 'moving';
const MARKED = { 'stowage.dev/move': 'm' };
const at = (seconds) => new Date(seconds * 1000).toISOString();

const object = (kind, name, fields, metadata) => ({
  kind,
  metadata: { name, uid: `${kind} ${name}`, namespace, ...metadata },
  ...fields,
});
const gone = (it) => ({ ...it, isDeleted: true });

const claim = (volumeName, { gib = 1, name = 'data-db-0', ...metadata } = {}) =>
  object(
    'PersistentVolumeClaim',
    name,
    {
      spec: { volumeName, resources: { requests: { storage: `${gib}Gi` } } },
      status: { phase: 'Bound' },
    },
    { uid: `${name} on ${volumeName}`, creationTimestamp: at(100), ...metadata },
  );
const moved = (volumeName, metadata) => claim(volumeName, { annotations: MARKED, ...metadata });
const spare = (volumeName, gib) =>
  claim(volumeName, { gib, name: 'spare', annotations: { 'stowage.dev/copy-of': 'data-db-0' } });
const volume = (name, spec, metadata) =>
  object(
    'PersistentVolume',
    name,
    { spec: { claimRef: { namespace }, persistentVolumeReclaimPolicy: 'Delete', ...spec } },
    { namespace: undefined, ...metadata },
  );
const deleted = (name, seconds) => volume(name, {}, { deletionTimestamp: at(seconds) });
const move = (phase, spec, status, metadata) =>
  object(
    'VolumeMove',
    'm',
    { spec: { claimName: 'data-db-0', keepOldFor: '72h', ...spec }, status: { phase, ...status } },
    metadata,
  );
const brief = (phase) => move(phase, { keepOldFor: '2s' });
const statefulSet = (replicas) => object('StatefulSet', 'db', { spec: { replicas } });
const pod = (metadata) => object('Pod', 'db-0', { status: { phase: 'Running' } }, metadata);
const mover = pod({ ownerReferences: [{ kind: 'VolumeMove' }] });

const start = (volume) => ({ type: 'start', claim: 'data-db-0', volume });
const write = (volume, word) => ({ type: 'write', claim: 'data-db-0', volume, word });
const copy = (lacking) => ({ type: 'copy', source: 'old', volume: 'new', lacking });

const running = [claim('old'), start('old'), write('old', 1)];
const cutOver = [...running, copy(), moved('new')];
const resumed = [...cutOver, start('new'), write('new', 2)];
const rollback = move('Switching', { rollback: true });
const kept = [...cutOver, claim('new'), volume('new'), volume('old'), spare('old')];
const owned = {
  labels: { app: 'db' },
  annotations: { team: 'a' },
  ownerReferences: [{ uid: 'db' }],
};

// prettier-ignore
export const moveCases = {
  'a move loses no acknowledged write': [
    ['a whole copy', resumed, {}],
    ['a copy that lacks a write', [...running, write('old', 2), copy(1), moved('new')], {}, /went to new without 1 writes/],
    ['one that is made again', [...running, copy(1), copy(), moved('new')], {}],
    ['a claim from the template', [...running, copy(), claim(undefined), claim('fresh')], {}, /went to fresh without/],
    ['a rollback', [...resumed, rollback, moved('old')], {}],
    ['a way back that nobody asked for', [...resumed, move('Reverting'), moved('old')], {}, /went to old without 1/],
    ['a rollback to a volume that is gone', [...resumed, deleted('old', 200), rollback, moved('old')], {}, /went to old without 1/],
  ],
  'no pod runs on an empty or stale volume': [
    ['a first start, and one on the copy', resumed, {}],
    ['a start after a rollback', [...resumed, rollback, moved('old'), start('old')], {}],
    ['an empty volume', [...running, claim('fresh'), start('fresh')], {}, /the empty volume fresh/],
    ['an old copy', [...running, copy(), write('old', 2), moved('new'), start('new')], {}, /the stale volume new/],
    ['the volume that the claim has left', [...cutOver, start('old')], {}, /the stale volume old/],
  ],
  'nothing writes to the old volume after the last copy': [
    ['a write between two copies', [...running, copy(), write('old', 2), copy(), moved('new')], {}],
    ['a write after a copy that is abandoned', [...running, copy(), write('old', 2)], {}],
    ['a write before the cutover', [...running, copy(), write('old', 2), moved('new')], {}, /between its last copy and the cutover/],
    ['a write after it', [...cutOver, write('old', 2)], {}, /had left it/],
  ],
  'a volume is deleted only when it is spare, and has been kept': [
    ['the old volume, in time', [brief('Keeping'), ...resumed, deleted('old', 102), gone(deleted('old', 102))], {}],
    ['the copy of a move that is given up', [...running, copy(), deleted('new', 100)], {}],
    ['the old volume, too soon', [brief('Keeping'), ...resumed, deleted('old', 101)], {}, /kept for 1 s, and not for 2s/],
    ['the new volume, too soon after a rollback', [...resumed, rollback, moved('old'), deleted('new', 200)], {}, /not for 72h/],
    ['the volume that the claim is on', [...running, copy(), deleted('old', 200)], {}, /no other volume had the data/],
    ['the old volume, beside a bad copy', [brief('Keeping'), ...running, copy(1), moved('new'), deleted('old', 200)], {}, /no other volume had the data/],
  ],
  'no claimRef is cleared': [
    ['one that names another claim', [volume('old'), volume('old', { claimRef: { namespace, name: 'spare' } })], {}],
    ['one that is gone, even for a moment', [volume('old'), volume('old', { claimRef: undefined }), volume('old')], {}, /lost its claimRef at revision 2/],
  ],
  'a move leaves replicas alone': [
    ['a write that keeps them', [statefulSet(1), statefulSet(1)], {}],
    ['a scale-down and up', [statefulSet(1), statefulSet(0), statefulSet(1)], {}, /changed at revision 2/],
  ],
  'growth never raises a claim that is moving': [
    ['a rise before and after', [claim('old'), claim('old', { gib: 2 }), moved('old', { gib: 2 }), claim('old', { gib: 2 }), claim('old', { gib: 3 })], {}],
    ['a move to a larger volume', [moved('old'), gone(moved('old')), moved('new', { gib: 2 })], {}],
    ['a rise meanwhile', [moved('old'), moved('old', { gib: 2 })], {}, /data-db-0 was raised during a move/],
    ['a rise of the copy', [spare('new', 1), spare('new', 2)], {}, /spare was raised/],
  ],
  'a moved claim keeps its labels, annotations and owners': [
    ['all of them, without what was said of the volume', [claim('old', { ...owned, annotations: { team: 'a', 'pv.kubernetes.io/bind-completed': 'yes' } }), claim('new', owned)], {}],
    ['an edit of a claim that is being deleted', [claim('old', owned), claim('old', { deletionTimestamp: at(1) }), claim('new', owned)], {}],
    ['a lost label', [claim('old', owned), claim('new', { ...owned, labels: {} })], {}, /other labels/],
    ['an older annotation', [claim('old', owned), claim('old', { ...owned, annotations: { team: 'b' } }), claim('new', owned)], {}, /other annotations/],
    ['an owner that only its controller brings back', [claim('old', owned), claim('new', { ...owned, ownerReferences: undefined }), claim('new', owned)], {}, /other ownerReferences/],
  ],
  'every move ends or keeps its volume, and leaves nothing else': [
    ['a move that keeps its volume', [move('Keeping'), ...kept, statefulSet(1), pod()], {}],
    ['one that was deleted meanwhile', [gone(move('Keeping')), ...kept], {}],
    ['one that has ended with it', [move('Completed'), ...kept], {}, /spare is left behind/],
    ['one that hangs', [move('Switching')], {}, /is Switching/],
    ['one that keeps it for too long', [brief('Keeping')], {}, /is Keeping/],
    ['an ignored rollback', [move('Keeping', { rollback: true })], {}, /is Keeping/],
    ['a finalizer', [move('Failed', {}, {}, { finalizers: ['stowage.dev/move'] })], {}, /is Failed/],
    ['a workload that stays down', [statefulSet(1), claim('old')], {}, /does not run/],
    ['a claim under another name', [statefulSet(1), pod(), claim('new', { name: 'other' })], {}, /does not run/],
    ['a hold', [object('Namespace', namespace, {}, { annotations: { 'hold.stowage.dev/1': 'a' } })], {}, /still has hold/],
    ['a mark on a claim', [moved('old')], {}, /still has stowage.dev\/move/],
    ['a mark on a volume', [claim('old'), volume('old', {}, { labels: { 'stowage.dev/move-uid': '1' } })], {}, /still has stowage.dev\/move-uid/],
    ['a mover', [mover], {}, /Pod .* is left behind/],
    ['the claim of an abandoned copy', [...running, copy(), spare('new')], {}, /spare is left behind/],
    ['a volume without a claim', [volume('new')], {}, /PersistentVolume new is left behind/],
    ['a volume that stays retained', [claim('old'), volume('old', { persistentVolumeReclaimPolicy: 'Retain' })], {}, /reclaim policy/],
  ],
  'a move gets through': [
    ['a cutover', cutOver, { runsMoves: true }],
    ['only a copy', [...running, copy()], { runsMoves: true }, /no claim was cut over/],
    ['a Kubernetes that is too old for moves', [], { runsMoves: false }],
  ],
};
