import { beforeEach, describe, expect, test } from 'vitest';
import { background, skipBefore, uniqueName } from '../../../test/support/cluster.js';
import { diagnosisOf } from '../../../test/support/diagnosis.js';
import {
  classVersion,
  needsClasses,
  NEVER_MS,
  reaches,
  servedClasses,
  useExpansion,
} from '../../../test/support/expansion.js';
import { keepOldField } from '../../../test/support/webhook.js';
import { sectionsOf } from '../../cli/status/sections.js';
import { persistentVolumeClaims, persistentVolumes } from '../../kube/resources.js';
import { failWith, holdCalls } from '../../testing/csi-driver/script.js';
import { ExpandController, ModifyController } from '../index.js';

const { cluster, setUp: setUpExpansion } = useExpansion();
beforeEach(needsClasses);

const QUICK = { retryStartMs: 10, retryMaxMs: 20 };
const BOTH = ['ModifyVolumeError', 'ModifyingVolume'];
const done = (name) => ({ current: name, onVolume: name, state: undefined, conditions: [] });
const matching = (pattern) => expect.stringMatching(pattern);

/** Classes are cluster-wide, so each test's carry its namespace as a prefix, hidden from the test. */
async function setUp() {
  const base = await setUpExpansion({ modify: true });
  const { driver, namespace, claim } = base;
  const { client } = cluster;
  const short = (name) => name?.replace(`${namespace}-`, '');
  const createClass = (tier, driverName = driver.name) =>
    client.create(servedClasses(), {
      metadata: { name: `${namespace}-${tier}` },
      driverName,
      parameters: { tier },
    });
  const ask = (tier, { name } = claim) => {
    const spec = { volumeAttributesClassName: tier && `${namespace}-${tier}` };
    return client.patch(persistentVolumeClaims, { namespace, name }, { spec });
  };
  async function read({ name, volumeName } = claim) {
    const { status } = await client.get(persistentVolumeClaims, { namespace, name });
    const volume = await client.get(persistentVolumes, { name: volumeName });
    const conditions = status.conditions ?? [];
    return {
      state: status.modifyVolumeStatus?.status,
      target: short(status.modifyVolumeStatus?.targetVolumeAttributesClassName),
      current: short(status.currentVolumeAttributesClassName),
      onVolume: short(volume.spec.volumeAttributesClassName),
      conditions: conditions.map(({ type }) => type).sort(),
      error: conditions.find(({ type }) => type === 'ModifyVolumeError'),
    };
  }
  const shows = (fields, which = claim) => expect.poll(() => read(which)).toMatchObject(fields);
  await Promise.all([createClass('gold'), createClass('silver')]);

  return {
    ...base,
    createClass,
    ask,
    shows,
    calls: () =>
      driver
        .callsTo('ControllerModifyVolume', claim.volumeName)
        .map(({ request }) => request.mutableParameters.tier),
    scriptExpand: base.script,
    script: (handler, scope = {}) =>
      driver.script('ControllerModifyVolume', handler, { volumeId: claim.volumeName, ...scope }),
    /** Starts both controllers on one runtime. By default they never retry by themselves. */
    async start({ fence = undefined, ...settings } = {}) {
      const { runtime, plugin } = await base.connect({ fence });
      const timing = { retryStartMs: NEVER_MS, retryMaxMs: NEVER_MS };
      const options = { plugins: [plugin], classVersion: classVersion(), ...timing, ...settings };
      const running = [ModifyController, ExpandController].map((Kind) =>
        background(new Kind(runtime, options)),
      );
      return { runtime, stop: () => Promise.all(running.map(({ stop }) => stop())) };
    },
    /** Resolves once a later change has been handled, so earlier ones have been seen. */
    async sentinel() {
      const later = await base.createClaim(uniqueName('sentinel'));
      await ask('gold', later);
      await shows(done('gold'), later);
    },
  };
}

describe('a change of class', () => {
  test('costs one call, three writes and one Event; a restart adds none', async () => {
    const { ask, shows, calls, script, start, sentinel, events, requests, claim } = await setUp();
    const gate = holdCalls();
    script(gate.handler);
    const first = await start();
    await ask('gold');
    await expect.poll(calls).toEqual(['gold']);
    await shows({ state: 'InProgress', target: 'gold', conditions: ['ModifyingVolume'] });
    await shows({ current: undefined, onVolume: undefined });
    gate.release();
    await shows(done('gold'));
    await expect.poll(events).toEqual([matching(/^VolumeModifySuccessful/)]);
    await expect
      .poll(requests)
      .toEqual([
        'patch persistentvolumeclaims 200',
        'patch persistentvolumes 200',
        'patch persistentvolumeclaims 200',
        'create events 201',
      ]);
    await first.stop();
    await start();
    await sentinel();
    expect(calls()).toEqual(['gold']);
    expect(claim.calls()).toEqual([]);
  });

  test('follows a class that is named during the call', async () => {
    const { ask, shows, calls, script, start } = await setUp();
    script((_request, proceed) => ask('silver').then(proceed), { times: 1 });
    await start();
    await ask('gold');
    await shows(done('silver'));
    expect(calls()).toEqual(['gold', 'silver']);
  });

  test('waits for a missing class, and wakes when it is created', async () => {
    const { ask, shows, calls, start, createClass, events, sentinel } = await setUp();
    const first = await start();
    await ask('late');
    await shows({ state: 'Pending', target: undefined, conditions: [] });
    await expect.poll(events).toEqual([matching(/^VolumeModifyFailed.*not exist. Create it/)]);
    await first.stop();
    const { runtime } = await start();
    await sentinel();
    await runtime.events.flush();
    expect(await events()).toHaveLength(1);
    await createClass('late');
    await shows(done('late'));
    expect(calls()).toEqual(['late']);
  });

  test("never applies another driver's class, nor touches its volumes", async () => {
    const { ask, shows, calls, start, createClass, createClaim, events, sentinel } = await setUp();
    const foreign = await createClaim('foreign', { csi: { driver: 'other.example.com' } });
    await createClass('theirs', 'other.example.com');
    await Promise.all([ask('theirs'), ask('gold', foreign)]);
    await start();
    await expect.poll(events).toEqual([matching(/^VolumeModifyFailed.*driver other.example.com/)]);
    await sentinel();
    await shows({ state: 'Pending', conditions: [] });
    await shows(done(undefined), foreign);
    expect(calls()).toEqual([]);
  });
});

describe('a failure', () => {
  test('that is uncertain keeps its target until the driver answers', async () => {
    const { ask, shows, calls, script, start, events } = await setUp();
    const mend = script(failWith('Unavailable', 'no route'));
    await start(QUICK);
    await ask('gold');
    await shows({ state: 'InProgress', conditions: BOTH, error: { reason: 'Unavailable' } });
    await ask('silver');
    const before = calls().length;
    await expect.poll(() => calls().length).toBeGreaterThan(before + 2);
    expect(calls()).not.toContain('silver');
    mend();
    await shows(done('silver'));
    expect(calls().slice(-2)).toEqual(['gold', 'silver']);
    await expect.poll(events).toContainEqual(matching(/^VolumeModifyFailed.*no route.*may yet/));
  });

  test.each([
    ['Internal', 'InProgress'],
    ['NotFound', 'InProgress'],
    ['InvalidArgument', 'Infeasible'],
  ])('with %s is not repeated early, and gives way to a new class', async (reason, state) => {
    const { ask, shows, calls, script, start, sentinel, events, claim } = await setUp();
    script(failWith(reason, 'too many iops'), { times: 1 });
    // An infeasible class waits for the longest delay, however short the first one is.
    await start({ periodMs: 20, ...(state === 'Infeasible' && { retryStartMs: 1 }) });
    await ask('gold');
    const error = { reason, message: 'too many iops', lastProbeTime: expect.any(String) };
    await shows({ state, target: 'gold', conditions: BOTH, error, onVolume: undefined });
    await expect.poll(events).toEqual([matching(/^VolumeModifyFailed.*iops.*to another/)]);
    await claim.request('2Gi');
    await reaches(claim, { capacity: '2Gi', conditions: BOTH });
    await sentinel();
    expect(calls()).toEqual(['gold']);
    await ask('silver');
    await shows(done('silver'));
    expect(calls()).toEqual(['gold', 'silver']);
  });

  test.each(['Internal', 'InvalidArgument'])('with %s is retried without writes', async (code) => {
    const { ask, shows, calls, script, start, requests } = await setUp();
    script(failWith(code), { times: 3 });
    await start(QUICK);
    await ask('gold');
    await shows(done('gold'));
    expect(calls()).toHaveLength(4);
    const writes = async () => (await requests()).filter((it) => it.startsWith('patch persistent'));
    await expect.poll(writes).toHaveLength(4);
  });

  test('is undone by going back to the current class, with a call', async () => {
    const { ask, shows, calls, script, start } = await setUp();
    await start();
    await ask('silver');
    await shows(done('silver'));
    script(failWith('InvalidArgument'), { times: 1 });
    await ask('gold');
    await shows({ state: 'Infeasible', current: 'silver' });
    await ask('silver');
    await shows(done('silver'));
    expect(calls()).toEqual(['silver', 'gold', 'silver']);
  });

  test('does not land on a new claim of the same name', async () => {
    const { ask, shows, script, start, sentinel, claim, events } = await setUp();
    script(async () => {
      await claim.remove();
      await claim.bind('1Gi');
      failWith('InvalidArgument')();
    });
    await start();
    await ask('gold');
    await expect.poll(events).toEqual([matching(/^VolumeModifyFailed/)]);
    await sentinel();
    await shows(done(undefined));
  });
});

describe('under a webhook that undoes a write', () => {
  const pending = { status: 'Pending' };
  test.each([
    ['the mark', persistentVolumeClaims, 'status/modifyVolumeStatus', pending, []],
    ["the volume's class", persistentVolumes, 'spec/volumeAttributesClassName', 'x', ['gold']],
    ['the end', persistentVolumeClaims, 'status/currentVolumeAttributesClassName', 'x', ['gold']],
  ])('losing %s is a failure, and is no success', async (_, resource, field, probe, called) => {
    const { ask, shows, calls, start, events, claim } = await setUp();
    const target = resource === persistentVolumes ? { name: claim.volumeName } : claim;
    const webhook = await keepOldField(cluster.client, resource, target, field, probe);
    const first = await start();
    await ask('gold');
    await expect.poll(events).toEqual([matching(/^VolumeModifyFailed.*did not keep/)]);
    expect(calls()).toEqual(called);
    await first.stop();
    await webhook.remove();
    await start();
    await shows(done('gold'));
  });

  test('a mark that only names the class is no mark, so the driver is not called', async () => {
    const { ask, calls, start, events, claim, namespace } = await setUp();
    await ask('gold');
    const modifyVolumeStatus = { ...pending, targetVolumeAttributesClassName: `${namespace}-gold` };
    const { client } = cluster;
    const ref = { namespace, name: claim.name };
    const patch = { status: { modifyVolumeStatus } };
    await client.patch(persistentVolumeClaims, ref, patch, { subresource: 'status' });
    const probe = { status: 'Infeasible' };
    await keepOldField(client, persistentVolumeClaims, claim, 'status/modifyVolumeStatus', probe);
    await start();
    await expect.poll(events).toEqual([matching(/^VolumeModifyFailed.*did not keep/)]);
    expect(calls()).toEqual([]);
  });
});

describe('clearing the class', () => {
  beforeEach((context) => skipBefore(context, '1.34', 'clearing a claim’s class'));

  test('cancels a refused change', async () => {
    const { ask, shows, calls, script, start, events } = await setUp();
    script(failWith('InvalidArgument'));
    await start();
    await ask('gold');
    await shows({ state: 'Infeasible' });
    await ask(null);
    await shows({ state: 'Infeasible', target: 'gold', conditions: ['ModifyVolumeError'] });
    await expect.poll(events).toContainEqual(matching(/^VolumeModifyCanceled/));
    expect(calls()).toEqual(['gold']);
  });

  test('does not stop a change in progress', async () => {
    const { ask, shows, calls, script, start } = await setUp();
    script(failWith('Internal'), { times: 1 });
    await start();
    await ask('gold');
    await shows({ state: 'InProgress', conditions: BOTH });
    await ask(null);
    await shows(done('gold'));
    expect(calls()).toEqual(['gold', 'gold']);
  });
});

test('after an abrupt end during the call, the next process ends that change first', async () => {
  const { ask, shows, calls, script, start } = await setUp();
  script(holdCalls().handler, { times: 1 });
  const life = new AbortController();
  const fence = { signal: life.signal, check: () => life.signal.throwIfAborted() };
  const first = await start({ fence });
  await ask('gold');
  await expect.poll(calls).toEqual(['gold']);
  life.abort();
  await first.stop();
  await shows({ state: 'InProgress', target: 'gold', conditions: ['ModifyingVolume'] });
  await ask('silver');
  await start();
  await shows(done('silver'));
  expect(calls()).toEqual(['gold', 'gold', 'silver']);
});

describe('beside expansion', () => {
  test('a held expansion delays no change of class', async () => {
    const { ask, shows, scriptExpand, start, claim } = await setUp();
    const gate = holdCalls();
    scriptExpand(gate.handler);
    await start({ workers: 1 });
    await claim.request('2Gi');
    await expect.poll(claim.calls).toEqual([2]);
    await ask('gold');
    await shows({ ...done('gold'), conditions: ['Resizing'] });
    gate.release();
    await reaches(claim, { capacity: '2Gi', conditions: [] });
  });

  test('a held change of class delays no expansion', async () => {
    const { ask, shows, calls, script, start, claim } = await setUp();
    const gate = holdCalls();
    script(gate.handler);
    await start({ workers: 1 });
    await ask('gold');
    await expect.poll(calls).toEqual(['gold']);
    await claim.request('2Gi');
    await reaches(claim, { capacity: '2Gi', conditions: ['ModifyingVolume'] });
    gate.release();
    await shows(done('gold'));
  });

  test('both at once cost six writes, and no conflict', async () => {
    const { ask, shows, calls, script, scriptExpand, start, claim, requests } = await setUp();
    const gate = holdCalls();
    script(gate.handler);
    scriptExpand(gate.handler);
    await Promise.all([ask('gold'), claim.request('2Gi')]);
    await start();
    await expect.poll(() => [...calls(), ...claim.calls()]).toEqual(['gold', 2]);
    await shows({ conditions: ['ModifyingVolume', 'Resizing'] });
    gate.release();
    await shows(done('gold'));
    await reaches(claim, { capacity: '2Gi', volumeSize: '2Gi' });
    await expect
      .poll(async () => (await requests()).filter((it) => !it.includes('events')).sort())
      .toEqual([
        ...Array(4).fill('patch persistentvolumeclaims 200'),
        ...Array(2).fill('patch persistentvolumes 200'),
      ]);
  });
});

describe('explain, status and the gauge', () => {
  async function setUpWatched() {
    const base = await setUp();
    const { namespace } = base;
    const diagnosis = diagnosisOf(cluster.controlPlane, namespace);
    const twin = await base.createClaim('twin');
    await base.ask('gold', twin);
    const { runtime } = await base.start(QUICK);
    await base.shows(done('gold'), twin);
    async function gauge() {
      const { values } = await runtime.metrics.registry
        .getSingleMetric('stowage_modify_claims')
        .get();
      return values.filter(({ value }) => value).map(({ labels }) => labels.state);
    }
    async function expectShown(reason, phase, state, options = {}) {
      const explanation = await diagnosis.expectReason('pvc/data', reason, options);
      const sections = sectionsOf(await diagnosis.status({ namespace }), { namespace, top: 1 });
      const { rows } = sections.find(({ title }) => title.includes('VolumeAttributesClass'));
      expect(rows.map(({ cells }) => cells.slice(0, 2))).toEqual([[`${namespace}/data`, phase]]);
      await expect.poll(gauge).toEqual([state]);
      await diagnosis.expectQuiet('pvc/twin', 'AtRest');
      return explanation;
    }
    async function expectAtRest() {
      await diagnosis.expectQuiet('pvc/data', 'AtRest');
      await expect.poll(gauge).toEqual([]);
    }
    async function goBack({ next }) {
      const words = next.at(-1).command.replaceAll("'", '').split(' ');
      expect(await cluster.controlPlane.kubectl(words.slice(1))).toMatchObject({ code: 0 });
      await expectAtRest();
    }
    return { ...base, expectShown, expectAtRest, goBack };
  }

  test.each([
    ['AttributesClassMissing', 'Pending', 'pending', 'late', undefined],
    ['AttributesClassRefused', 'Infeasible', 'infeasible', 'silver', 'InvalidArgument'],
    ['AttributesClassFailing', 'Failing', 'error', 'silver', 'Internal'],
  ])('show %s, and the way back ends it', async (reason, phase, state, tier, code) => {
    const { ask, shows, script, expectShown, goBack } = await setUpWatched();
    await ask('gold');
    await shows(done('gold'));
    script((request, proceed) =>
      request.mutableParameters.tier === 'gold' ? proceed() : failWith(code, 'too many iops')(),
    );
    await ask(tier);
    const explanation = await expectShown(reason, phase, state);
    expect(explanation.details.join().includes('too many iops')).toBe(code !== undefined);
    await goBack(explanation);
  });

  test('are quiet about a refused change that was withdrawn', async (context) => {
    skipBefore(context, '1.34', 'clearing a claim’s class');
    const { ask, script, expectShown, goBack } = await setUpWatched();
    script(failWith('InvalidArgument'));
    await ask('gold');
    await goBack(await expectShown('AttributesClassRefused', 'Infeasible', 'infeasible'));
  });

  test('show a change that is under way, which needs no action', async () => {
    const { ask, script, expectShown, expectAtRest } = await setUpWatched();
    const gate = holdCalls();
    script(gate.handler);
    await ask('gold');
    await expectShown('AttributesClassChanging', 'Modifying', 'in-progress', {
      needsAction: false,
    });
    gate.release();
    await expectAtRest();
  });

  test('show a second class as failing when it fails just as the first did', async () => {
    const { ask, shows, script, claim, expectShown } = await setUpWatched();
    const lastProbeTime = '2020-01-01T00:00:00Z';
    const error = { reason: 'Internal', message: 'broken', lastProbeTime };
    await claim.patchStatus({
      conditions: [{ type: 'ModifyVolumeError', status: 'True', ...error }],
    });
    script(failWith('Internal', 'broken'));
    await ask('silver');
    await shows({ state: 'InProgress' });
    await expectShown('AttributesClassFailing', 'Failing', 'error');
  });

  test('show a change that no resizer picks up, after a while', async () => {
    const { ask, namespace } = await setUp();
    await ask('gold');
    const after = (afterMs) => diagnosisOf(cluster.controlPlane, namespace, { afterMs });
    await after(0).expectQuiet('pvc/data', 'AttributesClassRequested');
    const { broken } = await after(360_000).expectReason('pvc/data', 'AttributesClassNotPickedUp');
    expect(broken).toEqual(['PersistentVolumeClaim data']);
  });
});
