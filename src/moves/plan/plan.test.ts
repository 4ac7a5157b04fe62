import { expect, test } from 'vitest';
import { CLAIM, MoveModel, NAMESPACE } from '../../../test/support/move-model.js';
import { HAS_HOLDS } from '../hold.js';
import { taskOf } from '../mover-state.js';
import { statusAfter } from '../report.js';
import { checkStageOf } from './facts.js';
import { planMove } from './plan.js';

const MINUTE = 60_000;

function factsOf(model) {
  const { move, namespace, nowMs, objects } = model;
  const source = { ...model.claim()?.spec, size: '10Gi' };
  const limits = { usedPercent: 70, inodesUsedPercent: 70 };
  const terms = { source, target: { storageClassName: 'fast', size: '1Gi' }, limits };
  const mover = { nodeName: 'n1', canCopyLive: true };
  const isRefused = model.enforced.includes(CLAIM);
  return structuredClone({
    ...{ move, namespace, nowMs, moverImage: 'mover', pods: model.all('pods') },
    ...{ volumes: objects.persistentvolumes, claims: objects.persistentvolumeclaims },
    verdict: checkStageOf(move) && { refusals: [], warnings: [], terms, mover },
    probe: { pod: isRefused, claim: isRefused },
  });
}

/** The facts of an untroubled move into a class that retains, when it first has this phase or waits for this reason. */
function reach(moment) {
  const model = new MoveModel({ oldPolicy: 'Delete', newPolicy: 'Retain' });
  while (model.events().length > 0) model.events()[0]();
  const metadata = { name: 'move', namespace: NAMESPACE, generation: 1 };
  model.create('volumemoves', { metadata, spec: { claimName: CLAIM, keepOldFor: '1h' } });
  for (let round = 0; round < 300; round++) {
    const facts = factsOf(model);
    const { steps = [], change, wait } = planMove(facts);
    const { status = {} } = facts.move;
    const names = [status.phase, `${status.phase}/${wait?.reason}`];
    if (names.includes(moment)) {
      const [old, next] = [status.source, status.target].map((it) =>
        facts.volumes.get(it.volumeName),
      );
      const claims = [...facts.claims.values()];
      const spare = claims.find((it) => it.metadata.name !== CLAIM);
      const pod = facts.pods.find((it) => it.metadata.name === 'db-0');
      const mover = facts.pods.find((it) => it !== pod);
      return { facts, status, old, next, claim: facts.claims.get(CLAIM), spare, pod, mover };
    }
    for (const { type, resource, object, patch } of steps) {
      if (type === 'evict') model.delete('pods', object);
      else if (type !== 'wake') model[type](resource.plural, object, patch);
    }
    if (wait) model.events()[0]?.();
    if (change) {
      const next = statusAfter(model.move, { change }, model.nowMs);
      model.replace('volumemoves', model.move, { status: next });
    }
  }
  throw new Error(`The move never came to ${moment}.`);
}

function summaryOf({ steps = [], change, wait }) {
  if (wait) return `${wait.isStalled ? 'stalls' : 'waits'}: ${wait.reason}`;
  const failure = change?.failure ?? change?.rollbackFailure;
  if (change) return [change.phase ?? 'stays', failure?.reason ?? []].flat().join(': ');
  return steps.map(({ type, resource }) => `${type} ${resource?.plural ?? ''}`).join();
}

function planAfter(moment, minutes, ...changes) {
  const scene = reach(moment);
  scene.facts.nowMs += minutes * MINUTE;
  for (const change of changes) change(scene);
  return planMove(scene.facts);
}

const refuseWrites = ({ status }) => (status.reason = 'WriteRefused');
const removeHold = ({ facts }) => (facts.namespace.metadata = { name: NAMESPACE });
const askRollback = ({ facts }) => (facts.move.spec.rollback = true);
const loseOld = ({ facts, old }) => facts.volumes.delete(old.metadata.name);
const loseSpare = ({ facts, spare }) => facts.claims.delete(spare.metadata.name);
const loseClaim = ({ facts }) => facts.claims.delete(CLAIM);
const beReverting = ({ status }) => (status.phase = 'Reverting');
const failProbe = ({ facts }) => (facts.probe = { error: 'failed calling webhook' });
const addPod = ({ facts }, claimName = CLAIM) =>
  facts.pods.push({
    metadata: { name: 'other' },
    spec: { volumes: [{ persistentVolumeClaim: { claimName } }] },
  });
function makeClaimAnew({ facts }) {
  const metadata = { name: CLAIM, uid: 'another' };
  facts.claims.set(CLAIM, { metadata, spec: { volumeName: 'other' }, status: { phase: 'Bound' } });
}

// prettier-ignore
test.each([
  ['Provisioning/MoverStarting', 1, 'waits: MoverStarting'],
  ['Provisioning/MoverStarting', 14, 'stalls: MoverStarting'],
  ['Provisioning/MoverStarting', 16, 'Abandoning: MoverNotStarted'],
  ['AwaitingCutover/MoverStarting', 0.2, 'waits: MoverStarting'],
  ['AwaitingCutover/MoverStarting', 0.5, 'Holding'],
  ['Finishing/MoverStarting', 0, 'waits: MoverStarting'],
  ['Finishing/MoverStarting', 0.2, 'delete pods'],
  ['Verifying/MoverStarting', 4, 'stalls: MoverStarting'],
  ['Verifying/MoverStarting', 6, 'Abandoning: MoverNotStarted'],
  ['Verifying/Comparing', 600, 'waits: Comparing'],
  ['Holding/HoldPending', 0.9, 'waits: HoldPending'],
  ['Holding/HoldPending', 1.1, 'Abandoning: HoldNotEnforced'],
  ['Evicting/PodsStopping', 2.4, 'waits: PodsStopping'],
  ['Evicting/PodsStopping', 2.6, 'Abandoning: PodNotStopping'],
  ['Switching/ClaimDeleting', 0.9, 'waits: ClaimDeleting'],
  ['Switching/ClaimDeleting', 600, 'stalls: ClaimDeleting'],
  ['Switching/Binding', 600, 'stalls: Binding'],
  ['Keeping/KeepingOldVolume', 59, 'waits: KeepingOldVolume'],
])('%s, after %d minutes, %s', (moment, minutes, expected) => {
  expect(summaryOf(planAfter(moment, minutes))).toBe(expected);
});

// prettier-ignore
test.each([
  ['a refused write', 'Provisioning/MoverStarting', 3, 'Abandoning: WriteRefused', refuseWrites],
  ['a refused write', 'Copying/CopyingLive', 600, 'waits: CopyingLive', refuseWrites],
  ['a refused write', 'Evicting/PodsStopping', 1, 'waits: PodsStopping', refuseWrites],
  ['a refused write', 'Evicting/PodsStopping', 2.1, 'Abandoning: WriteRefused', refuseWrites],
  ['a refused write', 'Switching', 0, 'Reverting: WriteRefused', refuseWrites],
  ['a stricter namespace', 'Provisioning/MoverStarting', 0, 'Abandoning: MoverRefused', ({ facts, pod }) => {
    facts.pods = [pod];
    facts.namespace.metadata.labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  }],
  ['a new volume on another node', 'Copying', 0, 'Abandoning: NoCommonNode', ({ facts, next }) => {
    const matchExpressions = [{ key: 'zone', operator: 'In', values: ['b'] }];
    next.spec.nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
    facts.node = { metadata: { name: 'n1', labels: { zone: 'a' } } };
  }],
  ['another request', 'Copying', 0, 'Abandoning: ClaimChanged', ({ claim }) => (claim.spec.resources.requests.storage = '11Gi')],
  ['another move', 'Copying', 0, 'Abandoning: AlreadyMoving', ({ old }) => (old.metadata.labels['stowage.dev/move-uid'] = 'other')],
  ['a deleted copy', 'Copying', 0, 'Abandoning: CopyDeleted', loseSpare],
  ['a deleted claim', 'Finishing', 0, 'Abandoning: ClaimDeleted', loseClaim],
  ['a silent mover', 'Verifying/Comparing', 0, 'Verifying', ({ status }) => (status.hungRun = status.run)],
  ['a mover that was silent before', 'Verifying/Comparing', 0, 'waits: Comparing', ({ status }) => (status.hungRun = status.run - 1)],
  ['a bare pod', 'Evicting', 0, 'Abandoning: PodWithoutController', addPod],
  ['a pod', 'Verifying', 0, 'Holding', addPod],
  ['a pod too many', 'Verifying', 0, 'Abandoning: PodAppeared', addPod, ({ status }) => (status.setbacks = 5)],
  ['a pod', 'Switching', 0, 'Reverting: PodAppeared', addPod],
  ['no hold', 'Verifying', 0, 'Abandoning: HoldRemoved', removeHold],
  ['no label', 'Switching', 0, 'Reverting: HoldRemoved', ({ facts }) => (facts.namespace.metadata.labels[HAS_HOLDS] = 'false')],
  ['a finalizer', 'Switching', 0, 'Reverting: ClaimHasFinalizer', ({ claim }) => claim.metadata.finalizers.push('example.com/snapshot')],
  ['a deleted namespace', 'Switching/Binding', 0, 'Abandoning: ClaimDeleted', ({ facts }) => (facts.namespace.metadata.deletionTimestamp = 'now')],
  ['a webhook that is down', 'Holding/HoldPending', 2, 'Abandoning: HoldNotEnforced', failProbe],
  ['a webhook that is down', 'Switching', 0, 'waits: HoldPending', failProbe],
  ['a webhook that is down', 'Switching', 2, 'Reverting: HoldNotEnforced', failProbe],
  ['someone else’s claim', 'Switching/Binding', 0, 'stalls: ClaimNameTaken', makeClaimAnew],
  ['no old volume to go back to', 'Switching/Binding', 0, 'stalls: VolumeLost', beReverting, loseOld],
  ['a claim put on the new volume by hand', 'Releasing', 0, 'Releasing', beReverting, removeHold],
  ['that, and no old volume', 'Releasing', 0, 'Releasing', beReverting, removeHold, loseOld],
  ['a claim restored from a backup', 'Switching/Binding', 0, 'Abandoning: ClaimDeleted', beReverting, removeHold, loseOld, makeClaimAnew],
  ['a mover that --cascade=orphan has left', 'Copying/CopyingLive', 0, 'delete pods', ({ status, mover }) => {
    status.phase = 'Abandoning';
    delete mover.metadata.ownerReferences;
  }],
  ['no pod', 'Keeping/KeepingOldVolume', 61, 'delete persistentvolumeclaims', ({ facts }) => (facts.pods = [])],
  ['no Ready pod', 'Keeping/KeepingOldVolume', 61, 'stalls: WorkloadNotReady', ({ facts }) => (facts.pods = []), addPod],
  ['a pod on the kept claim', 'Keeping/KeepingOldVolume', 61, 'stalls: KeptClaimInUse', (it) => addPod(it, it.spare.metadata.name)],
  ['no claim', 'Keeping/KeepingOldVolume', 61, 'stalls: OnlyCopy', loseClaim],
  ['a late rollback', 'Keeping/KeepingOldVolume', 0, 'stays: OldVolumeGone', askRollback, loseSpare],
  ['a rollback of another claim', 'Keeping/KeepingOldVolume', 0, 'stays: ClaimChanged', askRollback, makeClaimAnew],
])('with %s in %s, after %d minutes, %s', (_, moment, minutes, expected, ...changes) => {
  expect(summaryOf(planAfter(moment, minutes, ...changes))).toBe(expected);
});

test.each([
  [{ cutover: 'Automatic' }, 2, 'Holding'],
  [{ keepOldFor: '1s' }, 2, 'stays: DisruptionBudget'],
  // It was withdrawn in between.
  [{ keepOldFor: '1s' }, 3, 'Holding'],
])('after a failed rollback, %o in generation %d leads to %s', (edit, generation, expected) => {
  const plan = planAfter('Keeping/KeepingOldVolume', 0, askRollback, ({ facts, status }) => {
    status.rollbackFailure = { reason: 'DisruptionBudget', message: '', generation: 1 };
    Object.assign(facts.move.spec, edit);
    Object.assign(facts.move.metadata, { generation });
  });
  expect(summaryOf(plan)).toBe(expected);
});

// A class can put a new volume on a directory that exists, even on the old volume's.
test.each([
  ['was empty', 'Abandoned', true, 'Retain', 'Delete'],
  ['was never looked into', 'Abandoned', false, 'Retain', 'Retain'],
  ['was never looked into', 'Abandoned', false, 'Delete', 'Delete'],
  ['held files', 'TargetNotEmpty', false, 'Delete', 'Retain'],
  ['lies in the old one', 'TargetNotEmpty', true, 'Delete', 'Retain'],
])('a new volume that %s (%s, %s) goes from %s to %s', (_, reason, isSurveyed, own, expected) => {
  const { steps } = planAfter('Copying', 0, ({ facts, status, claim, old, next, pod }) => {
    Object.assign(status, { phase: 'Abandoning', failure: { reason, message: '' } });
    if (!isSurveyed) delete status.fileSystem;
    [claim.metadata.annotations, old.metadata.labels, facts.pods] = [{}, {}, [pod]];
    next.metadata.annotations['stowage.dev/reclaim-policy'] = own;
  });
  expect(steps).toMatchObject([{ patch: { spec: { persistentVolumeReclaimPolicy: expected } } }]);
});

test('the last copy starts beside the anchor, and the comparison beside no other pod', () => {
  const tasksAt = (moment) => reach(moment).facts.pods.map(taskOf);
  expect(tasksAt('Finishing/MoverStarting')).toEqual(['anchor', 'finish']);
  expect(tasksAt('Verifying/MoverStarting')).toEqual(['verify']);
});
