// The planner and its actions, against a model of the DaemonSet controller and of kubelets.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CRASHING, running } from '../../../test/support/pod-statuses.js';
import { nodeNameOf } from '../workloads/pods.js';
import { actionsFor } from './actions.js';
import { beginRollout } from './begin.js';
import { CORDONED_BY } from './marks.js';
import { driverNodesOf } from './nodes.js';
import { planNode } from './plan-node.js';
import { planRollout } from './plan.js';
import { rolloutRecord } from './record.js';
import { largestBatch, settingsOf } from './settings.js';
import { isBackward } from './view.js';

const ID = 'disk';
const daemonSet = { metadata: { name: 'node', uid: 'node' }, spec: { template: { spec: {} } } };
const isAtRest = ({ phase }) => ['Complete', 'RolledBack', 'Halted'].includes(phase);

/** A node is `sound`, `away`, `cordoned` by its owner, or `broken`, where every version crashes. */
function simulate({ kinds, spec, version, pauses }) {
  const settings = settingsOf({ strategy: 'Staged', ...spec });
  let serial = 0;
  const start = (nodeName, revision) => ({
    metadata: {
      ...{ name: `pod-${serial}`, uid: String(serial++) },
      labels: { 'controller-revision-hash': revision },
      ownerReferences: [{ uid: 'node', controller: true }],
    },
    spec: { nodeName },
    status:
      revision === 'crash' || kinds[nodeName] === 'broken'
        ? CRASHING
        : running(revision !== 'hang'),
  });
  const nodes = kinds.map((kind, index) => ({
    metadata: { name: String(index), labels: {} },
    spec: { unschedulable: kind === 'cordoned' },
    status: { conditions: [{ type: 'Ready', status: kind === 'away' ? 'Unknown' : 'True' }] },
  }));
  const plugins = kinds.map((_, index) => start(String(index), 'old'));
  const users = kinds.map((_, index) => [{ metadata: { uid: `user-${index}` }, index }]);
  const probes = new Map();
  const revisionOn = (name) => plugins[name].metadata.labels['controller-revision-hash'];
  const restarts = kinds.map(() => []);
  const batches = [];

  const outset = { version, nowMs: 0, driverNames: [ID], nodes, controllers: [] };
  const daemonSets = [{ live: daemonSet, desired: daemonSet, pods: plugins }];
  let record = beginRollout(undefined, { ...outset, daemonSets });
  for (let pass = 0, nowMs = 0; !isAtRest(record); pass++, nowMs += 60_000) {
    expect(pass, 'the rollout ends').toBeLessThan(2000);
    const template = isBackward(record.phase) ? 'old' : version;
    const csiNodes = nodes.map(({ metadata }) => ({
      metadata,
      spec: { drivers: revisionOn(metadata.name) === 'unregistered' ? [] : [{ name: ID }] },
    }));
    const sources = { driverNames: [ID], daemonSets: [daemonSet], pods: plugins, nodes, csiNodes };
    const facts = {
      ...{ id: ID, settings, nowMs, watchedSinceMs: 0, isPaused: pauses.includes(pass) },
      ...{ daemonSets: [daemonSet], revisions: template, controllers: [], probes: new Map(probes) },
      nodes: driverNodesOf({ ...sources, revisions: new Map([['node', template]]) }),
      users: new Map(
        nodes.flatMap(({ spec }, at) => (spec.unschedulable ? [[String(at), users[at]]] : [])),
      ),
    };
    const before = record;
    // Each pass is a new leader's, which has only what was stored.
    record = rolloutRecord.parse(JSON.parse(JSON.stringify(planRollout(before, facts).record)));
    if (namesOf(record).some((it) => !namesOf(before).includes(it)))
      batches.push({ phase: record.phase, nodes: namesOf(record) });
    if (record.phase !== before.phase) continue;

    const { cordon, uncordon, evict, remove, create } = actionsFor(record, facts);
    for (const { metadata, spec } of [...cordon, ...uncordon]) {
      spec.unschedulable = !spec.unschedulable;
      metadata.labels = spec.unschedulable ? { [CORDONED_BY]: ID } : {};
    }
    for (const { index } of evict) users[index] = [];
    for (const { metadata, spec } of remove.filter((it) => !probes.delete(it.metadata.name))) {
      expect(plugins[spec.nodeName].metadata.uid).toBe(metadata.uid);
      if (settings.drain) expect(users[spec.nodeName], 'a drain comes first').toEqual([]);
      plugins[spec.nodeName] = start(spec.nodeName, template);
      restarts[spec.nodeName].push(template);
    }
    for (const probe of create) {
      const mounts = ['old', 'good'].includes(revisionOn(nodeNameOf(probe)));
      probes.set(probe.metadata.name, {
        ...probe,
        status: { phase: mounts ? 'Succeeded' : 'Pending' },
      });
    }
  }
  return { settings, record, restarts, batches, nodes, probes };
}

const namesOf = ({ batch }) => batch.map(({ node }) => node);

const scenario = (versions) =>
  fc.record({
    kinds: fc
      .array(fc.constantFrom('sound', 'sound', 'away', 'cordoned', 'broken'), { maxLength: 14 })
      .map((kinds) => [...kinds, 'sound']),
    spec: fc.record({
      canaryNodes: fc.integer({ min: 1, max: 3 }),
      maxUnavailable: fc.constantFrom(1, 3, '10%', '50%', '100%'),
      soak: fc.constantFrom('0s', '2m'),
      drain: fc.boolean(),
      probe: fc.constantFrom(undefined, { storageClassName: 'disk' }),
    }),
    version: fc.constantFrom(...versions),
    pauses: fc.array(fc.nat(40), { maxLength: 10 }),
  });
const holds = (arbitrary, check) =>
  fc.assert(fc.property(arbitrary, check), { seed: 17, numRuns: 150 });

function expectTidy({ kinds }, { nodes, probes }) {
  expect(nodes.map(({ spec }) => spec.unschedulable)).toEqual(kinds.map((it) => it === 'cordoned'));
  expect([...probes.keys()]).toEqual([]);
}

describe('whatever the nodes, the settings and the pauses', () => {
  test('a good version restarts each ready node once, within the size of a batch', () => {
    holds(scenario(['good']), (given) => {
      const result = simulate(given);
      const { settings, record, restarts, batches } = result;
      expect(record.phase).toBe('Complete');
      expect(restarts).toEqual(given.kinds.map((it) => (it === 'away' ? [] : ['good'])));
      for (const { phase, nodes } of batches) {
        const most =
          phase === 'Canary' ? settings.canaryNodes : largestBatch(settings, restarts.length);
        expect(nodes.length).toBeLessThanOrEqual(most);
      }
      expectTidy(given, result);
    });
  });

  test('a bad version reaches only healthy canaries, and leaves them again', () => {
    const isNoticed = ({ version, spec }) => version !== 'idle' || spec.probe;
    holds(scenario(['crash', 'hang', 'unregistered', 'idle']).filter(isNoticed), (given) => {
      const result = simulate(given);
      const { settings, record, restarts } = result;
      const changed = [...restarts.keys()].filter((at) => restarts[at].length > 0);
      expect(record.phase).toBe('RolledBack');
      expect(changed).toContain(Number(record.failure.node));
      expect(changed.length).toBeLessThanOrEqual(settings.canaryNodes);
      for (const at of changed) {
        expect(['sound', 'cordoned']).toContain(given.kinds[at]);
        expect(restarts[at]).toEqual([given.version, 'old']);
      }
      expectTidy(given, result);
    });
  });
});

test.for([
  [20, { maxUnavailable: '25%' }, [1, 2, 4, 5, 5, 3]],
  [9, { canaryNodes: 2, maxUnavailable: 100 }, [2, 4, 3]],
  [3, {}, [1, 1, 1]],
  [2, { canaryNodes: 5 }, [2]],
])('%i nodes under %j change in batches of %j', ([count, spec, sizes]) => {
  const kinds = Array(count).fill('sound');
  const { batches } = simulate({ kinds, spec, version: 'good', pauses: [] });
  expect(batches.map(({ nodes }) => nodes.length)).toEqual(sizes);
});

test.for([
  [true, 1, 'Draining'],
  [false, 1, 'Draining'],
  [true, -1, 'Restarting'],
])(
  'an overdue drain of a node (healthy: %s), whose last user has %i s of grace left, is at %s',
  ([wasHealthy, seconds, step]) => {
    const nowMs = 3_600_000;
    const deletionTimestamp = new Date(nowMs + 1000 * seconds).toISOString();
    const entry = { node: 'a', step: 'Draining', sinceMs: 0, daemonSets: ['node'], wasHealthy };
    const facts = {
      ...{ nowMs, watchedSinceMs: 0, daemonSets: [daemonSet], probes: new Map() },
      settings: settingsOf({ strategy: 'Staged', drain: true }),
      nodes: new Map([['a', { isReady: true, node: { metadata: {} }, pods: [] }]]),
      users: new Map([['a', [{ metadata: { uid: 'db', deletionTimestamp } }]]]),
    };
    expect(planNode(entry, { phase: 'Canary' }, facts).step).toBe(step);
  },
);

test.for([
  ['RolledBack', 1],
  ['Complete', null],
])(
  'after %s, a controller that is still starting is judged against the generation %s',
  ([phase, expected]) => {
    const workload = {
      kind: 'Deployment',
      metadata: { uid: 'c', generation: 3 },
      status: { observedGeneration: 3 },
    };
    const outset = {
      version: '',
      nowMs: 0,
      nodes: [],
      daemonSets: [],
      controllers: [{ workload, pods: [] }],
    };
    const earlier = { phase, batch: [], controllers: { c: 1 } };
    expect(beginRollout(earlier, outset).controllers).toEqual({ c: expected });
  },
);
