import { describe, expect, test } from 'vitest';
import { cephExplainer } from '../../ceph/explanation/explainer.js';
import { storageDriverExplainer } from '../../drivers/explanation.js';
import { PAUSED, RETRY, ROLLOUT, STAGED } from '../../drivers/rollout/marks.js';
import { refusalOf } from './requests.js';
import { rolloutSteps } from './staging.js';
import { standingOf } from './standing.js';

const holds = (type, reason = 'AsExpected') => ({ type, status: 'True', reason, message: reason });
const failure = { node: 'a', cause: 'it crashed' };
const batch = [{ node: 'a', step: 'Soaking' }];
const paused = { [PAUSED]: 'true' };
const moving = holds('Progressing');
const crashing = holds('Degraded', 'PodsCrashing');

const daemonSet = (status = {}, metadata = {}) => ({
  kind: 'DaemonSet',
  metadata: { name: 'node', generation: 1, annotations: { [STAGED]: 'true' }, ...metadata },
  status: {
    ...{ observedGeneration: 1, desiredNumberScheduled: 2 },
    ...{ updatedNumberScheduled: 2, numberAvailable: 2, ...status },
  },
});

/** A driver at generation 2. It is staged if it has a `rollout`. */
function facts({ rollout, conditions = [], annotations, spec, seen = 2, ...more }) {
  return {
    explainer: storageDriverExplainer,
    object: {
      metadata: { name: 'disk', generation: 2, annotations },
      spec: { rollout: rollout && { strategy: 'Staged' }, ...spec },
    },
    status: {
      observedGeneration: seen,
      conditions: [holds('Available'), ...conditions],
      rollout: rollout && { phase: 'Complete', observedGeneration: seen, ...rollout },
    },
    ...{ workloads: [daemonSet()], areWorkloadsRead: true, replicas: [], lacksOperator: false },
    ...more,
  };
}

const ceph = (generation, annotations = {}) => ({
  explainer: cephExplainer,
  object: { metadata: { name: 'rbd', generation, annotations } },
  status: {},
  workloads: ['rbd-nodeplugin', 'rbd-ctrlplugin'].map((name) => daemonSet({}, { name })),
});

describe('a rollout', () => {
  const one = (status) => ({ workloads: [daemonSet(status)] });
  test.each([
    ['Complete', 'staged', { rollout: {} }],
    ['Complete', 'not staged', {}],
    ['Complete', 'after a pod has gone', one({ numberAvailable: 1 })],
    [
      'Complete',
      'but for a node that is away',
      {
        ...{ rollout: { skippedNodes: 1 }, conditions: [moving] },
        ...one({ updatedNumberScheduled: 1, numberAvailable: 1 }),
      },
    ],
    ['Complete', 'of a Ceph Driver that was never edited', ceph(1)],
    ['Unknowable', 'of an edited Ceph Driver without a status', ceph(2)],
    ['Waiting', 'of an earlier generation', { rollout: {}, seen: 1 }],
    ['Waiting', 'of an earlier generation, not staged', { seen: 1 }],
    ['Waiting', 'that failed in an earlier generation', { rollout: { failure }, seen: 1 }],
    ['Waiting', 'before a retry is seen', { rollout: { failure }, annotations: { [RETRY]: '1' } }],
    ['Waiting', 'before a resume is seen', { rollout: { isPaused: true } }],
    ['Waiting', 'before staging is seen', ceph(1, { [ROLLOUT]: 'strategy: Staged' })],
    [
      'Waiting',
      'after kubectl rollout restart',
      { rollout: {}, ...one({ observedGeneration: 0 }) },
    ],
    ['Waiting', 'with old pods', { rollout: {}, ...one({ updatedNumberScheduled: 1 }) }],
    ['Waiting', 'of a first installation', { rollout: {}, conditions: [moving] }],
    [
      'Waiting',
      'that replaces crashing pods',
      { rollout: { phase: 'Canary', batch }, conditions: [crashing] },
    ],
    ['Troubled', 'without an operator', { rollout: {}, lacksOperator: true }],
    ['Troubled', 'of crashing pods', { conditions: [moving, crashing] }],
    ['Troubled', 'that is blocked', { rollout: { phase: 'Canary', blockage: 'no class' } }],
    [
      'Troubled',
      'whose manifests are missing',
      { rollout: { observedGeneration: 1 }, conditions: [holds('Degraded', 'SyncError')] },
    ],
    ['Failing', 'that is going back', { rollout: { phase: 'RollingBack', failure } }],
    ['Failed', 'that has halted', { rollout: { phase: 'Halted', failure } }],
    [
      'Failed',
      'past its deadline',
      { conditions: [holds('Degraded', 'ProgressDeadlineExceeded')] },
    ],
    ['Failed', 'of an Unmanaged driver', { spec: { managementState: 'Unmanaged' } }],
    ['Failed', 'with a mistake in its settings', ceph(1, { [ROLLOUT]: 'soak: 2' })],
  ])('is %s %s', (state, _, given) => {
    expect(standingOf(facts(given)).state).toBe(state);
  });
});

const failed = { rollout: { phase: 'RolledBack', failure } };

test.each([
  ['pause', undefined, { rollout: {} }],
  ['pause', 'is already paused', { rollout: {}, annotations: paused }],
  ['pause', 'set spec.rollout.strategy to Staged', {}],
  ['pause', `set the annotation ${ROLLOUT}`, ceph(1)],
  ['resume', undefined, { annotations: paused }],
  ['resume', 'is not paused', { rollout: {} }],
  ['retry', undefined, failed],
  ['retry', 'its rollout is Canary', { rollout: { phase: 'Canary' } }],
  ['retry', 'resume first', { ...failed, annotations: paused }],
  ['retry', 'no operator has seen', { ...failed, seen: 1 }],
  ['retry', 'is Unmanaged', { ...failed, spec: { managementState: 'Unmanaged' } }],
])('the refusal of %s is %s', (verb, refusal, given) => {
  expect(refusalOf(verb, facts(given))).toEqual(refusal && expect.stringContaining(refusal));
});

test.each([
  [[], { rollout: {} }],
  [['status'], { rollout: { phase: 'Batches' } }],
  [['status'], { ...failed, seen: 1 }],
  [['retry'], failed],
  [['resume'], { ...failed, annotations: paused }],
])('the next step is %j (%#)', (verbs, given) => {
  expect(rolloutSteps(facts(given)).map(({ command }) => command)).toEqual(
    verbs.map((verb) => `stowage rollout ${verb} storagedriver/disk`),
  );
});
