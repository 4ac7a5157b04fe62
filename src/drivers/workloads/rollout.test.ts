import { expect, it } from 'vitest';
import { assessDriver } from '../conditions.js';
import { daemonSetRollout, rolloutOf } from './rollout.js';

const rollout = ([generation, observedGeneration, desired, updated, available, uid = 'a']) =>
  daemonSetRollout({
    metadata: { namespace: 'n', name: 'node', uid, generation },
    status: {
      observedGeneration,
      desiredNumberScheduled: desired,
      updatedNumberScheduled: updated,
      numberAvailable: available,
    },
  });
const holding = ({ conditions }) =>
  conditions
    .filter(({ status }) => status === 'True')
    .map(({ type }) => type)
    .join(' ');

it('follows a DaemonSet through its life', () => {
  let records = [];
  // Generation, observed generation; nodes wanted, updated, available.
  for (const [step, state, expected] of [
    ['created', [1, 0, 0, 0, 0], 'Progressing'],
    ['pods start', [1, 1, 3, 3, 0], 'Progressing'],
    ['one is up', [1, 1, 3, 3, 1], 'Available Progressing'],
    ['all are up', [1, 1, 3, 3, 3], 'Available'],
    ['a node joins', [1, 1, 4, 3, 3], 'Available'],
    ['all pods fail', [1, 1, 4, 4, 0], ''],
    ['re-created', [1, 1, 4, 4, 1, 'b'], 'Available Progressing'],
    ['up again', [1, 1, 4, 4, 4, 'b'], 'Available'],
    ['edited', [2, 1, 4, 4, 4, 'b'], 'Available Progressing'],
    ['between two pods', [2, 2, 4, 2, 4, 'b'], 'Available Progressing'],
    ['the last pod starts', [2, 2, 4, 4, 3, 'b'], 'Available Progressing'],
    ['rolled', [2, 2, 4, 4, 4, 'b'], 'Available'],
  ]) {
    const result = assessDriver({ rollouts: [rollout(state)], records });
    expect(holding(result), step).toBe(expected);
    records = result.records;
  }
});

it('is not held back by a DaemonSet that matches no node', () => {
  const rollouts = [rollout([1, 1, 2, 2, 2]), rollout([1, 1, 0, 0, 0, 'windows'])];
  expect(holding(assessDriver({ rollouts, records: [] }))).toBe('Available');
});

it('gives the reasons, and the failure as the message', () => {
  const state = {
    prefix: 'Node',
    rollouts: [rollout([1, 0, 0, 0, 0])],
    records: [],
    troubles: [{ message: 'no' }],
  };
  expect(assessDriver(state).conditions).toMatchObject([
    { type: 'NodeAvailable', status: 'False', reason: 'Deploying' },
    { type: 'NodeProgressing', status: 'True', reason: 'Deploying' },
    { type: 'NodeDegraded', status: 'True', reason: 'SyncError', message: 'no' },
  ]);
});

const replicated = (kind, spec, status) =>
  rolloutOf({
    kind,
    metadata: { namespace: 'n', name: 'c', uid: 'a', generation: 2 },
    spec: { replicas: 2, ...spec },
    status: {
      observedGeneration: 2,
      replicas: 2,
      updatedReplicas: 2,
      availableReplicas: 2,
      ...status,
    },
  });
const onDelete = { updateStrategy: { type: 'OnDelete' } };
const partition = { updateStrategy: { rollingUpdate: { partition: 1 } } };

it.each([
  ['Deployment', {}, {}, /^nothing$/],
  ['Deployment', {}, { observedGeneration: 1 }, /controller to see/],
  ['Deployment', {}, { updatedReplicas: 1 }, /to be updated/],
  ['Deployment', {}, { replicas: 3 }, /old pods to be replaced/],
  ['Deployment', {}, { availableReplicas: 1 }, /become available/],
  ['Deployment', { paused: true }, { updatedReplicas: 0 }, /resume/],
  ['StatefulSet', {}, { updatedReplicas: 1 }, /to be updated/],
  ['StatefulSet', onDelete, { updatedReplicas: 1 }, /deleted by hand/],
  ['StatefulSet', onDelete, {}, /^nothing$/],
  ['StatefulSet', partition, { updatedReplicas: 1 }, /partition/],
  ['DaemonSet', onDelete, { desiredNumberScheduled: 1 }, /deleted by hand/],
])('says what a %s waits for: %j %j', (kind, spec, status, expected) => {
  expect(replicated(kind, spec, status).waitingFor ?? 'nothing').toMatch(expected);
});

it("is Degraded past the progress deadline, but not by an earlier generation's", () => {
  const conditions = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
  const assess = (observedGeneration) => {
    const status = { conditions, updatedReplicas: 1, observedGeneration };
    return assessDriver({
      rollouts: [replicated('Deployment', {}, status)],
      records: [],
    });
  };
  expect(holding(assess(2))).toBe('Available Progressing Degraded');
  expect(assess(2).conditions[2].reason).toBe('ProgressDeadlineExceeded');
  expect(holding(assess(1))).toBe('Available Progressing');
});
