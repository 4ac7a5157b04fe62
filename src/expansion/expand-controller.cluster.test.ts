import { describe, expect, test } from 'vitest';
import { background } from '../../test/support/cluster.js';
import {
  ifKept,
  needsRecovery,
  NEVER_MS,
  reaches,
  resizeGauge,
  runPod,
  useExpansion,
} from '../../test/support/expansion.js';
import { Gi } from '../../test/support/volumes.js';
import { keepOldField } from '../../test/support/webhook.js';
import {
  events as eventResource,
  persistentVolumeClaims,
  persistentVolumes,
  secrets,
} from '../kube/resources.js';
import { failAfterEffect, failWith, holdCalls } from '../testing/csi-driver/script.js';
import { ClaimPopulator, expansionSecretRules, PendingResizes, ResizeLoop } from './index.js';

const { cluster, setUp } = useExpansion({ rules: expansionSecretRules });

const RUNNING = 'ControllerResizeInProgress';
const REFUSED = 'ControllerResizeInfeasible';
const QUICK = { retryStartMs: 10, retryMaxMs: 20 };
const THREE_WRITES = [
  'patch persistentvolumeclaims 200',
  'patch persistentvolumes 200',
  'patch persistentvolumeclaims 200',
];
const done = (size) => ({ capacity: size, volumeSize: size, state: undefined, conditions: [] });
const mentioning = (text) => expect.stringContaining(text);
const finishOnNode = (claim, storage) =>
  claim.patchStatus({ capacity: { storage }, allocatedResourceStatuses: null, conditions: null });

function leadership() {
  const term = new AbortController();
  const fence = { signal: term.signal, check: () => term.signal.throwIfAborted() };
  return { fence, depose: () => term.abort() };
}

describe('the gauges', () => {
  test("count claims by state, kubelet's too, and return to zero", async () => {
    const { claim, createClaim, driver, start } = await setUp({
      nodeExpansionRequired: true,
      maxBytes: 8n * Gi,
    });
    const [huge, busy, lost] = await Promise.all(['b', 'c', 'd'].map((name) => createClaim(name)));
    await runPod(cluster, busy, 'db-0');
    const foreign = await createClaim('foreign', { csi: { driver: 'other.example.com' } });
    driver.script('ControllerExpandVolume', failWith('FailedPrecondition'), {
      volumeId: busy.volumeName,
    });
    driver.script('ControllerExpandVolume', failWith('Unavailable'), { volumeId: lost.volumeName });
    const { runtime } = await start();
    await huge.request('9Gi');
    for (const each of [foreign, claim, busy, lost]) await each.request('2Gi');
    const counts = () => resizeGauge(runtime, 'claims');
    await expect.poll(counts).toEqual({ 'node-pending': 1, infeasible: 1, 'in-use': 1, error: 1 });
    await finishOnNode(claim, '2Gi');
    for (const each of [huge, busy, lost]) await each.remove();
    await expect.poll(counts).toEqual({});
    expect(await runtime.metrics.render()).toContain(
      `stowage_resize_claims{driver="${driver.name}",state="infeasible"} 0`,
    );
  });

  test('count a volume as an error if the driver says in use and no pod uses it', async () => {
    const { claim, script, start } = await setUp();
    script(failWith('FailedPrecondition'));
    const { runtime } = await start();
    await claim.request('2Gi');
    await reaches(claim, { conditions: expect.arrayContaining(['ControllerResizeError']) });
    await expect.poll(() => resizeGauge(runtime, 'claims')).toEqual({ error: 1 });
    await runPod(cluster, claim, 'db-0');
    await expect.poll(() => resizeGauge(runtime, 'claims')).toEqual({ 'in-use': 1 });
  });

  test('give the age of a resize that began before this process', async () => {
    const { claim, start } = await setUp({ maxBytes: Gi });
    await claim.request('2Gi');
    const lastTransitionTime = new Date(Date.now() - 86_400_000).toISOString();
    await claim.patchStatus({
      conditions: [{ type: 'Resizing', status: 'True', lastTransitionTime }],
    });
    const { runtime } = await start();
    await reaches(claim, { stage: REFUSED });
    await expect
      .poll(async () => (await resizeGauge(runtime, 'oldest_seconds')).infeasible)
      .toBeGreaterThanOrEqual(86_400);
  });
});

describe('a resize', () => {
  test('with node work costs a fourth write, which removes pre-resize-capacity', async () => {
    const { claim, start, requests } = await setUp({ nodeExpansionRequired: true });
    await start({ periodMs: Infinity });
    await claim.request('2Gi');
    await reaches(claim, { stage: 'NodeResizePending', preResize: '1Gi' });
    await finishOnNode(claim, '2Gi');
    await reaches(claim, { preResize: undefined });
    await expect
      .poll(async () => (await requests()).filter((line) => !line.includes('events')))
      .toEqual([...THREE_WRITES, 'patch persistentvolumes 200']);
  });

  test('takes no step back when a full claim still says NodeResizePending', async (context) => {
    needsRecovery(context);
    const { claim, start, sentinel } = await setUp();
    await claim.patchStatus({
      allocatedResources: { storage: '1Gi' },
      allocatedResourceStatuses: { storage: 'NodeResizePending' },
    });
    await start({ periodMs: 5 });
    await sentinel();
    expect(claim.calls()).toEqual([]);
    expect(await claim.read()).toMatchObject({ capacity: '1Gi', state: 'NodeResizePending' });
  });

  test('starts although an old kubelet left NodeResizePending behind', async (context) => {
    needsRecovery(context);
    const { claim, start } = await setUp();
    await claim.patchStatus({
      allocatedResources: { storage: '1Gi' },
      allocatedResourceStatuses: { storage: 'NodeResizePending' },
    });
    await start();
    await claim.request('2Gi');
    await reaches(claim, { ...done('2Gi'), allocated: '2Gi' });
  });

  test('grows a volume that is both ReadWriteOnce and ReadOnlyMany', async () => {
    const { createClaim, start } = await setUp();
    const claim = await createClaim('both', {
      spec: { accessModes: ['ReadWriteOnce', 'ReadOnlyMany'] },
    });
    await start();
    await claim.request('2Gi');
    await reaches(claim, done('2Gi'));
  });

  test('reports readable sizes, under the given source and queue name', async () => {
    const { claim, namespace, start } = await setUp({ maxBytes: 2n * Gi });
    const { runtime } = await start({ name: 'disk-pvc', eventSource: 'external-resizer disk' });
    await claim.request('10.2Gi');
    await expect
      .poll(async () => (await cluster.client.list(eventResource, { namespace })).items)
      .toMatchObject([
        { source: { component: 'external-resizer disk' }, message: mentioning('to 10.2Gi:') },
      ]);
    expect(await runtime.metrics.render()).toContain('workqueue_depth{name="disk-pvc"}');
  });

  test('costs one call, three writes and one Event; a restart adds none', async () => {
    const { claim, driver, start, sentinel, events, requests } = await setUp();
    const first = await start();
    await claim.request('5Gi');
    await reaches(claim, {
      ...done('5Gi'),
      allocated: ifKept('5Gi'),
      noNodeWork: 'true',
      preResize: undefined,
    });
    await expect.poll(events).toEqual([mentioning('VolumeResizeSuccessful')]);
    await expect.poll(() => first.pending.get(claim.volumeName)).toBeUndefined();
    await expect.poll(requests).toEqual([...THREE_WRITES, 'create events 201']);
    expect(driver.sizeOf(claim.volumeName)).toBe(5n * Gi);
    expect(await first.runtime.metrics.render()).toMatch(/expand_calls_total.*"success"} 1\n/);

    await first.stop();
    await start();
    await sentinel();
    expect(claim.calls()).toEqual([5]);
  });

  test('keeps what belongs to others, and leaves other drivers alone', async () => {
    const { claim, createClaim, start } = await setUp({ roundTo: 4n * Gi });
    const foreign = await createClaim('foreign', { csi: { driver: 'other.example.com' } });
    await claim.patchStatus({ conditions: [{ type: 'ModifyingVolume', status: 'True' }] });
    await foreign.request('2Gi');
    await claim.request('2Gi');
    await start({ workers: 1 });
    await reaches(claim, {
      ...done('4Gi'),
      allocated: ifKept('2Gi'),
      conditions: ['ModifyingVolume'],
    });
    expect(await foreign.read()).toMatchObject({ ...done('1Gi'), allocated: undefined });
  });

  test('with node work stays with kubelet, also when the driver rounds up', async (context) => {
    needsRecovery(context);
    const { claim, start, sentinel } = await setUp({
      nodeExpansionRequired: true,
      roundTo: 4n * Gi,
    });
    await start();
    await claim.request('2Gi');
    const handedOver = {
      stage: 'NodeResizePending',
      conditions: ['FileSystemResizePending', 'Resizing'],
    };
    await reaches(claim, { ...handedOver, capacity: '1Gi', volumeSize: '4Gi', preResize: '1Gi' });
    await claim.request('3Gi');
    await sentinel();
    expect(claim.calls()).toEqual([2]);

    await finishOnNode(claim, '2Gi');
    await reaches(claim, { ...handedOver, allocated: '3Gi', preResize: '2Gi' });
    await finishOnNode(claim, '3Gi');
    await reaches(claim, { capacity: '3Gi', preResize: undefined });
    expect(claim.calls()).toEqual([2, 3]);
  });

  test('resumes for the next claim if the node step was still owed', async () => {
    const { claim, start } = await setUp({ nodeExpansionRequired: true });
    await start();
    await claim.request('2Gi');
    await reaches(claim, { stage: 'NodeResizePending' });
    const { preResize } = await claim.read();
    await claim.remove();
    await claim.bind(preResize, '2Gi');
    await reaches(claim, { stage: 'NodeResizePending', capacity: '1Gi', preResize: '1Gi' });
  });

  test('by a node-only driver makes no call, and may be lowered after the node refused', async (context) => {
    needsRecovery(context);
    const { claim, start } = await setUp({ controllerExpand: false });
    await start();
    await claim.request('9Gi');
    await reaches(claim, { stage: 'NodeResizePending', volumeSize: '9Gi' });
    await claim.request('3Gi');
    await claim.patchStatus({ allocatedResourceStatuses: { storage: 'NodeResizeInfeasible' } });
    await reaches(claim, { stage: 'NodeResizePending', allocated: '3Gi', volumeSize: '3Gi' });
    expect(claim.calls()).toEqual([]);
  });

  test('says so when it corrects a volume that was enlarged by hand', async () => {
    const { claim, start, events } = await setUp();
    await cluster.client.patch(
      persistentVolumes,
      { name: claim.volumeName },
      { spec: { capacity: { storage: '5Gi' } } },
    );
    await start();
    await claim.request('3Gi');
    await reaches(claim, done('3Gi'));
    await expect.poll(events).toContainEqual(expect.stringMatching(/Corrected.*5Gi.*3Gi/));
  });

  test('waits for its Secret, sends it, and keeps it out of errors', async () => {
    const { driver, createClaim, start } = await setUp();
    const ref = { namespace: 'stowage', name: 'login' };
    const claim = await createClaim('locked', { csi: { controllerExpandSecretRef: ref } });
    const mend = driver.script('ControllerExpandVolume', failWith('Internal', 'bad key sésame-42'));
    const { runtime } = await start(QUICK);
    const logged = () => JSON.stringify(runtime.logs);
    await claim.request('2Gi');
    await expect.poll(logged).toContain('cannot read the Secret stowage/login');
    expect(claim.calls()).toEqual([]);

    await cluster.client.create(secrets, { metadata: ref, stringData: { key: 'sésame-42' } });
    await reaches(claim, { error: mentioning('bad key [secret]') });
    mend();
    await reaches(claim, done('2Gi'));
    expect(driver.callsTo('ControllerExpandVolume')[0].request.secrets).toEqual({
      key: 'sésame-42',
    });
    expect(logged()).not.toContain('sésame');
  });
});

describe('during the call', () => {
  async function holdCall(options = {}) {
    const world = await setUp();
    const gate = holdCalls();
    world.script(gate.handler, { times: 1 });
    const running = await world.start(options);
    await world.claim.request('5Gi');
    await expect.poll(world.claim.calls).toEqual([5]);
    return { ...world, ...running, release: gate.release };
  }

  test('edits cause no overlap, no repeat and no Warning', async () => {
    const { claim, release, sentinel, events } = await holdCall();
    await cluster.client.patch(persistentVolumeClaims, claim, { metadata: { labels: { a: 'b' } } });
    await claim.request('7Gi');
    await sentinel();
    expect(claim.calls()).toEqual([5]);
    release();
    await reaches(claim, done('7Gi'));
    expect(claim.calls()).toEqual([5, 7]);
    await expect.poll(events).toEqual([mentioning('Successful'), mentioning('Successful')]);
  });

  test('a stop waits until the answer is recorded', async () => {
    const { claim, release, stop } = await holdCall();
    const stopped = stop();
    release();
    await stopped;
    expect(await claim.read()).toMatchObject(done('5Gi'));
  });

  test('lost leadership writes nothing, and the successor finishes the old target', async (context) => {
    needsRecovery(context);
    const { fence, depose } = leadership();
    const { claim, ended, start } = await holdCall({ fence });
    depose();
    await ended;
    expect(await claim.read()).toMatchObject({
      stage: RUNNING,
      volumeSize: '1Gi',
      error: undefined,
    });
    await claim.request('2Gi');
    await start();
    await reaches(claim, { ...done('5Gi'), allocated: '5Gi' });
  });

  test("a deleted claim's volume still gets its size", async () => {
    const { claim, release, pending } = await holdCall();
    await claim.remove();
    release();
    await expect.poll(() => pending.get(claim.volumeName)).toBeUndefined();
    const volume = await cluster.client.get(persistentVolumes, { name: claim.volumeName });
    expect(volume.spec.capacity.storage).toBe('5Gi');
  });

  test('a new claim of the same name does not get the error', async () => {
    const { claim, script, start, events } = await setUp();
    const gate = holdCalls();
    script((request) => gate.handler(request, failWith('OutOfRange')));
    await start();
    await claim.request('5Gi');
    await expect.poll(claim.calls).toEqual([5]);
    await claim.remove();
    await claim.bind('1Gi');
    gate.release();
    await expect.poll(events).toEqual([mentioning('OutOfRange')]);
    expect(await claim.read()).toMatchObject(done('1Gi'));
  });
});

describe('after a failure', () => {
  test('an infeasible size is not repeated, and a lower request is used at once', async (context) => {
    needsRecovery(context);
    const { claim, start, sentinel } = await setUp({ maxBytes: 2048n * Gi });
    await start({ retryStartMs: 1, periodMs: 5 });
    await claim.request('10Pi');
    await reaches(claim, { stage: REFUSED, error: mentioning('code = OutOfRange') });
    await sentinel();
    await claim.request('1Ti');
    await reaches(claim, { ...done('1Ti'), allocated: '1Ti' });
    expect(claim.calls()).toEqual([10 * 2 ** 20, 1024]);
  });

  test('only an edit of the request shortens the back-off', async () => {
    const { claim, script, start, sentinel } = await setUp();
    script(failWith('Internal'), { times: 1 });
    await start({ periodMs: 5 });
    await claim.request('10Gi');
    await reaches(claim, { stage: RUNNING, conditions: ['ControllerResizeError', 'Resizing'] });
    await cluster.client.patch(persistentVolumeClaims, claim, { metadata: { labels: { a: 'b' } } });
    await sentinel();
    const next = ifKept(3) ?? 11; // Older API servers let no request fall.
    await claim.request(`${next}Gi`);
    await reaches(claim, done(`${next}Gi`));
    expect(claim.calls()).toEqual([10, next]);
  });

  test('retries that end alike write nothing more', async () => {
    const { claim, script, start, requests } = await setUp();
    script(failWith('Internal'));
    await start(QUICK);
    await claim.request('2Gi');
    await expect.poll(() => claim.calls().length).toBeGreaterThan(3);
    expect((await requests()).filter((line) => line.startsWith('patch persistent'))).toHaveLength(
      2,
    );
  });

  test.for([
    ['a lost answer', failAfterEffect('DeadlineExceeded'), undefined],
    ['a full pool', failWith('ResourceExhausted'), mentioning('even if the request is lowered')],
    ['an answer without a size', () => ({}), mentioning('requires capacity_bytes')],
  ])('%s claims no success, and pins the target', async ([, handler, error], context) => {
    needsRecovery(context);
    const { claim, script, start, events } = await setUp();
    script(handler, { times: 1 });
    await start();
    await claim.request('10Gi');
    await expect.poll(events).toEqual([mentioning('VolumeResizeFailed')]);
    expect(await claim.read()).toMatchObject({
      stage: RUNNING,
      capacity: '1Gi',
      volumeSize: '1Gi',
      error,
    });
    await claim.request('3Gi');
    await reaches(claim, { ...done('10Gi'), allocated: '10Gi' });
  });

  test('a short answer changes no capacity', async () => {
    const { claim, script, start } = await setUp();
    script(() => ({ capacityBytes: Gi / 2n }));
    await start();
    await claim.request('2Gi');
    await reaches(claim, { capacity: '1Gi', volumeSize: '1Gi', error: mentioning('only 512Mi') });
  });

  test.for(['Internal', 'OutOfRange'])(
    '%s does not outlive a later uncertain call',
    async (code, context) => {
      needsRecovery(context);
      const { claim, script, start, events } = await setUp();
      const mend = script(failAfterEffect('Unavailable'));
      script(failWith(code), { times: 1 });
      await start(QUICK);
      await claim.request('10Gi');
      await expect.poll(events).toContainEqual(mentioning('Unavailable'));
      expect(await claim.read()).toMatchObject({ stage: RUNNING });
      await claim.request('3Gi');
      mend();
      await reaches(claim, { ...done('10Gi'), allocated: '10Gi' });
      expect(claim.calls()).not.toContain(3);
    },
  );

  test('a slow retry that takes effect as the process dies is still charged', async (context) => {
    needsRecovery(context);
    const { claim, script, start } = await setUp();
    const gate = holdCalls();
    script(gate.handler, { times: 1 });
    await claim.request('10Gi');
    await claim.patchStatus({
      allocatedResources: { storage: '10Gi' },
      allocatedResourceStatuses: { storage: REFUSED },
    });
    const { fence, depose } = leadership();
    const { ended } = await start({ fence });
    await expect.poll(claim.calls).toEqual([10]);
    depose();
    await ended;
    gate.release();
    await claim.request('3Gi');
    await start();
    await reaches(claim, { ...done('10Gi'), allocated: '10Gi' });
  });

  test('an abandoned size that took effect after all is charged, across a restart', async (context) => {
    needsRecovery(context);
    const { claim, script, start } = await setUp();
    script(failWith('Unavailable'), { times: 1 });
    script(failAfterEffect('Internal'), { times: 1 });
    const first = await start();
    await claim.request('10Gi');
    await reaches(claim, { error: mentioning('Internal') });
    await claim.request('3Gi');
    await expect.poll(claim.calls).toEqual([10, 3]);
    await first.stop();
    await start();
    await reaches(claim, { ...done('10Gi'), allocated: '10Gi' });
    const { status } = await cluster.client.get(persistentVolumeClaims, claim);
    expect(status.allocatedResources).toEqual({ storage: '10Gi' });
  });
});

describe('a volume in use', () => {
  test('grows while its pod runs though the driver does not declare ONLINE', async () => {
    const { claim, start, requests } = await setUp();
    await runPod(cluster, claim, 'db-0');
    await start();
    await claim.request('2Gi');
    await reaches(claim, done('2Gi'));
    expect(await requests()).not.toContainEqual(mentioning('pods'));
  });

  test('is retried like any failure, and no pod is read, without waitForPods', async () => {
    const { claim, script, start, requests } = await setUp();
    await runPod(cluster, claim, 'db-0');
    script(failWith('FailedPrecondition'), { times: 2 });
    await start({ ...QUICK, waitForPods: false });
    await claim.request('2Gi');
    await reaches(claim, done('2Gi'));
    expect(await requests()).not.toContainEqual(mentioning('pods'));
  });

  test('is not tried again while a pod runs; a finished one does not count', async () => {
    const { claim, script, start, events } = await setUp();
    const [job, database] = [
      await runPod(cluster, claim, 'a-job'),
      await runPod(cluster, claim, 'db-0'),
    ];
    await job.finish();
    script(failWith('FailedPrecondition'), { times: 1 });
    await start(QUICK);
    await claim.request('2Gi');
    await expect.poll(events).toContainEqual(mentioning('Stop pod db-0'));
    expect(claim.calls()).toEqual([2]);
    await database.remove();
    await reaches(claim, done('2Gi'));
  });

  test('grows once its pod is evicted, since a replacement without a node holds no volume', async () => {
    const { claim, script, start, events } = await setUp();
    const evicted = await runPod(cluster, claim, 'db-old');
    await runPod(cluster, claim, 'db-new', null);
    script(failWith('FailedPrecondition'), { times: 1 });
    await start(QUICK);
    await claim.request('2Gi');
    await expect.poll(events).toContainEqual(mentioning('Stop pod db-old'));
    await evicted.remove();
    await reaches(claim, done('2Gi'));
  });

  test('is tried as soon as its pod ends, and only its namespace is watched', async () => {
    const { claim, script, start, requests } = await setUp();
    const job = await runPod(cluster, claim, 'job');
    script(failWith('FailedPrecondition'), { times: 1 });
    await start();
    await claim.request('2Gi');
    await expect.poll(requests).toContain('watch pods 200');
    await job.finish();
    await reaches(claim, done('2Gi'));
    const all = await cluster.controlPlane.requests();
    expect(
      all.filter((r) => r.user.endsWith(':resizer') && r.resource === 'pods' && !r.namespace),
    ).toEqual([]);
  });
});

describe('under a webhook that undoes its writes', () => {
  test('a resize that cannot be finished is a failure, and is no success', async () => {
    const { claim, start, events, sentinel } = await setUp();
    await keepOldField(cluster.client, persistentVolumeClaims, claim, 'status/capacity', {
      storage: '9Gi',
    });
    await start();
    await claim.request('2Gi');
    await expect.poll(events).toEqual([expect.stringMatching(/^VolumeResizeFailed.*did not keep/)]);
    await sentinel();
    expect(claim.calls()).toEqual([2]);
  });

  test('a step that is planned again and again backs off, is logged, and ends later', async () => {
    const { claim, start } = await setUp({ nodeExpansionRequired: true });
    const volume = { name: claim.volumeName };
    const webhook = await keepOldField(cluster.client, persistentVolumes, volume, 'spec/capacity', {
      storage: '9Gi',
    });
    const { runtime } = await start();
    await claim.request('2Gi');
    const warnings = () => runtime.logs.filter(({ msg }) => msg.startsWith('backing off'));
    await expect.poll(() => warnings().length).toBeGreaterThan(2);
    expect(claim.calls().length).toBeLessThanOrEqual(warnings().length + 6);
    await webhook.remove();
    await reaches(claim, { stage: 'NodeResizePending', volumeSize: '2Gi' });
  });
});

describe('the parts', () => {
  test('the populator adds claims that ask for more, and again every period', async () => {
    const { claim, createClaim, connect } = await setUp();
    const idle = await createClaim('idle');
    await claim.request('2Gi');
    const pending = new PendingResizes();
    background(new ClaimPopulator((await connect()).runtime, { pending, periodMs: 10 }));
    const entry = () => pending.get(claim.volumeName);
    await expect.poll(entry).toMatchObject({ claim: { name: 'data' } });
    expect(pending.delete(entry())).toBe(true);
    await expect.poll(entry).toBeDefined();
    expect(pending.get(idle.volumeName)).toBeUndefined();
  });

  test('the loop gives a plugin what is in the map, fresh work first', async () => {
    const { claim, createClaim, connect } = await setUp();
    const [second, fresh, unlisted] = await Promise.all(['b', 'c', 'd'].map((n) => createClaim(n)));
    for (const each of [claim, second, fresh, unlisted]) await each.request('2Gi');
    const pending = new PendingResizes();
    const add = (each) => pending.add({ volumeName: each.volumeName, claim: each });
    const grown = [];
    const plugin = {
      name: 'cloud',
      supports: () => true,
      async expand({ volume, targetBytes }) {
        if (grown.push(volume.spec.claimRef.name) === 1) add(fresh);
        return { capacityBytes: targetBytes, nodeExpansionRequired: false };
      },
    };
    [claim, second].forEach(add);
    const { runtime } = await connect();
    background(
      new ResizeLoop(runtime, { pending, plugins: [plugin], workers: 1, periodMs: NEVER_MS }),
    );
    await expect.poll(() => pending.size).toBe(0);
    expect(grown).toEqual(['data', 'c', 'b']);
    expect(await second.read()).toMatchObject(done('2Gi'));
  });
});

test('a size that cannot be read is warned of once, also over a restart', async () => {
  const { claim, start, sentinel, events } = await setUp();
  await claim.request('1e900');
  for (let round = 0; round < 2; round++) {
    const { runtime, stop } = await start();
    await sentinel();
    await stop();
    await runtime.events.flush();
    expect(await events()).toEqual([mentioning('out of range')]);
  }
});
