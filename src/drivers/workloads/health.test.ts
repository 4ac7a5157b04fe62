import { describe, expect, test } from 'vitest';
import { containerStates } from '../../../test/support/container-states.js';
import { staged } from '../rollout/marks.js';
import { judgeWorkload } from './health.js';
import { trimPod } from './pods.js';

const NOW = Date.UTC(2026, 0, 1);
const { ago, ended, running, waiting, backingOff, betweenCrashes, justCrashed, statusOf } =
  containerStates(NOW);
const HOUR = 3600;

const daemonSet = ({ wanted = 2, updated = wanted, available = wanted, ...spec } = {}) => ({
  kind: 'DaemonSet',
  metadata: { namespace: 'csi', name: 'node', uid: 'ds', generation: 1 },
  spec,
  status: {
    ...{ observedGeneration: 1, desiredNumberScheduled: wanted },
    ...{ updatedNumberScheduled: updated, numberAvailable: available },
  },
});
const pod = (node, container, { sinceS = 0, metadata = {}, status = {} } = {}) =>
  trimPod({
    metadata: { namespace: 'csi', name: `p-${node}`, creationTimestamp: ago(HOUR), ...metadata },
    spec: { nodeName: node },
    status: { ...statusOf({ plugin: container }, sinceS), ...status },
  });
const node = (name, { status = 'True', sinceS = HOUR, metadata = {}, spec = {} } = {}) => ({
  metadata: { name, ...metadata },
  spec,
  status: { conditions: [{ type: 'Ready', status, lastTransitionTime: ago(sinceS) }] },
});
const sound = pod('a', running(HOUR));

/** Judges as one leader would. Each call gives the seconds since `NOW`, and what has changed. */
function judge(first = {}) {
  let facts = {
    ...{ workload: daemonSet(), pods: undefined, nodes: [node('a'), node('b')] },
    ...{ reported: { isAvailable: false, faults: '' }, ...first },
  };
  let memory;
  return (seconds = 0, change = {}) => {
    facts = { ...facts, ...change };
    const nodes = new Map(facts.nodes.map((it) => [it.metadata.name, it]));
    const judgement = judgeWorkload({ ...facts, nodes, memory, nowMs: NOW + seconds * 1000 });
    ({ memory } = judgement);
    return { ...judgement.health, recheckS: (judgement.recheckAtMs - NOW) / 1000 };
  };
}
const faultWith = (other, facts = {}) => judge({ pods: [sound, other], ...facts })().fault?.message;

describe('a pod', () => {
  test('has one message all through a crash loop, without a count or a time', () => {
    const loop = [backingOff(3), betweenCrashes(4), justCrashed(4), backingOff(90)];
    expect([...new Set(loop.map((it) => faultWith(pod('b', it))))]).toEqual([
      'DaemonSet csi/node: pod p-b on node b is in CrashLoopBackOff: container plugin (Error, exit code 2); run kubectl logs p-b -c plugin -n csi --previous',
    ]);
  });

  const after = (forS, lastState) => running(forS, { restartCount: 9, lastState });
  const unscheduled = {
    conditions: [
      { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/3' },
    ],
  };
  const neverStarted = {
    terminated: { ...ended(1).terminated, startedAt: '1970-01-01T00:00:00Z' },
  };
  test.for([
    ['waits for the socket', pod('b', backingOff(2))],
    ['has recovered', pod('b', after(61, ended(70)))],
    ['has ended after a long run', pod('b', after(1, ended(2, HOUR)))],
    ['is starting', pod('b', waiting('ContainerCreating'), { sinceS: 290 })],
    ['has failed to pull once', pod('b', waiting('ErrImagePull'), { sinceS: 30 })],
    ['is stopping', pod('b', backingOff(), { metadata: { deletionTimestamp: ago(10) } })],
    ['was evicted', pod('b', justCrashed(), { status: { phase: 'Failed' } })],
    [
      'is another’s',
      pod('b', backingOff(), { metadata: { ownerReferences: [{ controller: true, uid: 'x' }] } }),
    ],
    [
      'has finished its init container',
      pod('b', running(HOUR), {
        status: {
          initContainerStatuses: [{ restartCount: 5, state: ended(9, 1, { exitCode: 0 }) }],
        },
      }),
    ],
  ])('is no fault if it %s', ([, it]) => {
    expect(faultWith(it)).toBeUndefined();
  });

  test.for([
    ['CrashLoopBackOff', pod('b', after(200, ended(210, 150)))],
    [
      '(OOMKilled, exit code 137)',
      pod('b', after(1, ended(9, 1, { reason: 'OOMKilled', exitCode: 137 }))),
    ],
    [
      '(Completed, exit code 0)',
      pod('b', after(1, ended(9, 1, { reason: 'Completed', exitCode: 0 }))),
    ],
    [
      'CrashLoopBackOff',
      pod('b', waiting('RunContainerError', { restartCount: 3, lastState: neverStarted })),
    ],
    [
      'ImagePullBackOff: container plugin cannot pull disk:2',
      pod('b', waiting('ErrImagePull'), { sinceS: 120 }),
    ],
    [
      'ImagePullBackOff: container plugin cannot pull disk:2',
      pod('b', waiting('ImagePullBackOff'), { sinceS: 120 }),
    ],
    [
      'CreateContainerConfigError',
      pod('b', waiting('CreateContainerConfigError'), { sinceS: 120 }),
    ],
    ['ContainerCreating', pod('b', waiting('ContainerCreating'), { sinceS: 300 })],
    ['is not Ready: container plugin', pod('b', running(300, { ready: false }), { sinceS: 300 })],
    ['has no node: Unschedulable;', pod('b', waiting(), { status: unscheduled })],
    ['does not terminate', pod('b', running(HOUR), { metadata: { deletionTimestamp: ago(300) } })],
  ])('is a fault: %s', ([cause, it]) => {
    expect(faultWith(it)).toContain(cause);
  });

  test.for([
    ['is not Ready', [node('b', { status: 'Unknown' })]],
    ['is being deleted', [node('b', { metadata: { deletionTimestamp: ago(1) } })]],
    ['has just joined', [node('b', { sinceS: 60 })]],
    ['has gone', []],
  ])('is no fault on a node that %s', ([, others]) => {
    expect(faultWith(pod('b', backingOff()), { nodes: [node('a'), ...others] })).toBeUndefined();
  });

  test('is a fault on a cordoned node only if it crashes', () => {
    const nodes = [node('a'), node('b', { spec: { unschedulable: true } })];
    expect(faultWith(pod('b', backingOff()), { nodes })).toContain('CrashLoopBackOff');
    const starting = pod('b', waiting('ContainerCreating'), { sinceS: 300 });
    expect(faultWith(starting, { nodes })).toBeUndefined();
  });

  test('is a fault, but no outage, while it runs for minutes between crashes', () => {
    const pods = [pod('a', after(480, ended(490, 300)))];
    expect(judge({ workload: daemonSet({ wanted: 1 }), pods })()).toMatchObject({
      isUp: true,
      fault: { reason: 'PodsFailing' },
    });
  });

  test('is a fault on a new node once that has settled, or if it works nowhere', () => {
    const nodes = [node('a', { sinceS: 60 }), node('b', { sinceS: 60 })];
    const at = judge({ nodes, pods: [sound, pod('b', backingOff())] });
    expect(at(0).recheckS).toBe(120);
    expect(at(120).fault.reason).toBe('PodsFailing');
    const pods = [pod('b', backingOff()), pod('a', backingOff())];
    expect(judge({ nodes, pods })().fault.message).toContain('pod p-a on');
  });
});

describe('availability', () => {
  const workload = daemonSet({ wanted: 1 });

  test('comes once a pod has kept running, and never between crashes', () => {
    const at = judge({ workload, pods: [pod('a', running(0))] });
    expect(at(0)).toMatchObject({ isUp: false, isProven: false, recheckS: 10 });
    expect(at(10)).toMatchObject({ isUp: true, isProven: true, recheckS: Infinity });
    expect(at(11, { pods: [pod('a', betweenCrashes())] })).toMatchObject({ isUp: false });
  });

  test('does not make a rollout complete while another pod is between crashes', () => {
    const at = judge({ pods: [sound, pod('b', betweenCrashes())] });
    expect(at()).toMatchObject({ isUp: true, isProven: false });
  });

  test('comes of counts that have held, where pods may not be read', () => {
    const at = judge();
    const [up, dead] = [2, 0].map((available) => ({ workload: daemonSet({ available }) }));
    for (const second of [0, 12, 35]) {
      at(second, dead);
      expect(at(second + 10, up)).toMatchObject({ isUp: false, isProven: false });
    }
    expect(at(55)).toMatchObject({ isUp: true, isProven: true });
  });

  test('lasts while the only pod is replaced, also under a new leader', () => {
    const reported = { isAvailable: true, faults: '' };
    const at = judge({ workload, reported, pods: [pod('a', running(0))] });
    expect(at()).toMatchObject({ isUp: true, isProven: false });
  });
});

describe('counts', () => {
  const pods = [sound, pod('b', running(HOUR))];
  const reasonAfterAnHour = (facts) => {
    const at = judge(facts);
    expect(at(0).fault).toBeUndefined();
    return at(HOUR).fault?.reason;
  };
  const down = [node('a'), node('b', { status: 'False' })];
  const leftBehind = pod('b', running(HOUR, { ready: false }), { sinceS: HOUR });
  const onDelete = { updateStrategy: { type: 'OnDelete' } };

  test.for([
    ['no pod is created', { workload: daemonSet({ available: 0 }), pods: [] }, 'PodsUnavailable'],
    ['no pod is updated', { workload: daemonSet({ updated: 1 }), pods }, 'RolloutStuck'],
    ['the change is not seen', { workload: { ...daemonSet(), status: {} }, pods }, 'RolloutStuck'],
    [
      'a lost node holds up the rest',
      { workload: daemonSet({ updated: 0, available: 1 }), pods: [sound, leftBehind], nodes: down },
      'RolloutStuck',
    ],
    [
      'only a lost node is left',
      { workload: daemonSet({ updated: 1, available: 1 }), pods: [sound, leftBehind], nodes: down },
    ],
    ['the owner is awaited', { workload: daemonSet({ updated: 0, ...onDelete }), pods }],
    ['the rollout is staged', { workload: staged(daemonSet({ updated: 0 })), pods }],
    ['no node is selected', { workload: daemonSet({ wanted: 0 }), pods: [] }],
    ['an unseen pod is down', { workload: daemonSet({ available: 1 }) }, 'PodsUnavailable'],
    ['an unseen pod’s node is down', { workload: daemonSet({ available: 1 }), nodes: down }],
  ])('when %s', ([, facts, reason]) => {
    expect(reasonAfterAnHour(facts)).toBe(reason);
  });

  test('a staged DaemonSet’s crashing pod counts', () => {
    const workload = staged(daemonSet({ updated: 1 }));
    expect(faultWith(pod('b', backingOff()), { workload })).toContain('CrashLoopBackOff');
  });

  test('a long rollout is sound while it advances, and nodes that join are no advance', () => {
    const at = judge();
    const rolling = (wanted, updated) => ({
      workload: daemonSet({ wanted, updated, available: wanted - 1 }),
    });
    for (let step = 0; step < 10; step++)
      expect(at(step * 240, rolling(20, step)).fault).toBeUndefined();
    at(2300, rolling(21, 9));
    at(2400, rolling(21, 10));
    expect(at(2460).fault).toBeDefined();
  });

  test('an unseen crash loop is one lasting fault, for a new leader too, until it has ended', () => {
    const [up, dead] = [2, 0].map((available) => ({ workload: daemonSet({ available }) }));
    const at = judge();
    for (const second of [0, 100, 200]) {
      at(second, dead);
      at(second + 98, up);
    }
    const { fault } = at(300, dead);
    expect(fault.reason).toBe('PodsUnavailable');
    const successor = judge({ reported: { isAvailable: false, faults: fault.message } });
    for (const each of [at, successor]) {
      expect(each(400, up)).toMatchObject({ fault, isUp: false, recheckS: 460 });
      expect(each(460)).toMatchObject({ fault: undefined, isUp: true });
    }
  });
});
