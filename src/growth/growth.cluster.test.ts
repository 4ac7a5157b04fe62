import { describe, expect, test, vi } from 'vitest';
import { filled, jumpingClock, PATCHED, REFUSED } from '../../test/support/growth-cluster.js';
import { twoMembers, useGrowth } from '../../test/support/growth-cluster.js';
import { keepOldRequests } from '../../test/support/webhook.js';
import { systemClock } from '../base/clock.js';
import { ApiError } from '../kube/api-error.js';
import { leases, persistentVolumeClaims, statefulSets, storageClasses } from '../kube/resources.js';
import { growthPolicies } from './resources.js';

const { cluster, setUp, filling } = useGrowth();
const DAY_MS = 86_400_000;
const daysLater = (days) => ({ ...systemClock, now: () => Date.now() + days * DAY_MS });

describe('growth', () => {
  test('size and bookkeeping are one patch, and the request does not climb while the backend refuses', async () => {
    const { data, start, settle, writes, events } = await filling();
    start();
    await data.reaches('12Gi');
    data.report(filled('10Gi', 100));
    await settle();
    const { resizes } = JSON.parse((await data.read()).metadata.annotations['stowage.dev/growth']);
    expect(resizes).toMatchObject([{ to: '12Gi' }]);
    expect(await writes()).toEqual([PATCHED]);
    expect(await events()).toEqual(['Resized']);
  });

  test("pvc-autoresizer's annotations work without a policy", async () => {
    const { claim, start, settle } = await setUp();
    const annotations = {
      'resize.topolvm.io/storage_limit': '100Gi',
      'resize.topolvm.io/threshold': '30%',
      'resize.topolvm.io/increase': '5Gi',
    };
    const [data, plain] = [await claim('data', { annotations }), await claim('plain')];
    data.report(filled('10Gi', 75));
    plain.report(filled('10Gi', 100));
    start();
    await data.reaches('15Gi');
    await settle();
    expect(await plain.request()).toBe('10Gi');
  });

  test('Recommend says so once and writes nothing, also after a restart', async () => {
    const { claim, start, settle, writes, events, eventWrites } = await filling({
      mode: 'Recommend',
    });
    (await claim('largest', { size: '100Gi' })).report(filled('100Gi', 95));
    for (let round = 0; round < 2; round++) {
      const { runtime, stop } = start();
      await settle();
      await expect.poll(events).toEqual(['GrowthAtLimit', 'GrowthRecommended']);
      expect(await runtime.metrics.render()).toContain('stowage_growth_recommended_claims 1');
      await stop();
    }
    await expect.poll(eventWrites).toBe(2);
    expect(await writes()).toEqual([]);
  });

  test('a lookahead grows a volume that fills steadily, and by enough', async () => {
    const { claim, policy, start, settle } = await setUp();
    await policy({ lookahead: '6h' });
    const [steady, burst] = [await claim('steady'), await claim('burst')];
    const replica = start();
    const startMs = Date.now();
    // 1% of 9.8Gi every 100 s is 21.2Gi in 6 h, where 7.5Gi are free.
    for (const step of [0, 1, 2, 3]) {
      const measuredAtMs = startMs + step * 100_000;
      steady.report(filled('10Gi', 20 + step, { measuredAtMs }));
      burst.report(filled('10Gi', step < 3 ? 20 : 60, { measuredAtMs }));
      const before = replica.passes();
      await expect.poll(replica.passes).toBeGreaterThan(before);
    }
    await steady.reaches('26Gi');
    await settle();
    expect(await burst.request()).toBe('10Gi');
  });

  test('replicas split the nodes, and one takes over those of another that leaves', async () => {
    const world = await setUp();
    await world.policy();
    const [a, b] = await twoMembers(world);
    const [ours, theirs] = [await world.claim(a.node), await world.claim(b.node)];
    for (const each of [ours, theirs]) each.report(filled('10Gi', 90));
    const [first, second] = [world.start(a), world.start(b)];
    for (const each of [ours, theirs]) await each.reaches('12Gi');
    expect([[...first.read], [...second.read]]).toEqual([[a.node], [b.node]]);

    await second.stop();
    await theirs.finish('12Gi');
    theirs.report(filled('12Gi', 85));
    await cluster.client.delete(leases, { namespace: world.namespace, name: 'b' });
    await theirs.reaches('15Gi');
  });

  test('a claim that no replica can measure gets one Event, in the end', async () => {
    const world = await setUp();
    await world.policy();
    const pair = await twoMembers(world);
    for (const { node } of pair) (await world.claim(node)).report(filled('10Gi', 10));
    await world.claim('unmounted');
    await world.claim('opted-out', { annotations: { 'resize.topolvm.io/storage_limit': '0' } });
    const clock = jumpingClock();
    for (const { members } of pair) world.start({ members, clock });
    await world.settle();
    for (const expected of [[], [], ['GrowthNoUsage'], ['GrowthNoUsage']]) {
      clock.jump(300_000);
      await world.settle();
      await expect.poll(world.events).toEqual(expected);
    }
  });

  test.each(['Stowage', 'a user'])(
    'an old or mixed sample after a resize by %s grows nothing',
    async (who) => {
      const { data, start, settle } = await filling();
      const old = filled('10Gi', 90);
      if (who === 'a user') await data.ask('12Gi');
      start();
      await settle();
      await data.finish('12Gi');
      for (const usage of [old, { ...old, capacityBytes: filled('12Gi', 0).capacityBytes }]) {
        data.report(usage);
        await settle();
        expect(await data.request()).toBe('12Gi');
      }
      data.report(filled('12Gi', 85));
      await data.reaches('15Gi');
    },
  );

  test('a replica that starts as a resize ends does not take the new size for the old', async () => {
    const { data, start, settle } = await filling();
    await data.ask('12Gi');
    data.report(filled('12Gi', 90));
    start();
    await settle();
    await data.finish('12Gi');
    await data.reaches('15Gi');
  });

  test('a Pending claim is skipped until it is bound, and zero inodes are not full', async () => {
    const { claim, policy, start, settle, writes } = await setUp();
    await policy();
    const [pending, roomy] = [await claim('pending', { bound: false }), await claim('roomy')];
    pending.report(filled('10Gi', 99));
    roomy.report(filled('10Gi', 10, { inodes: 0n, inodesFree: 0n }));
    start();
    await settle();
    expect(await writes()).toEqual([]);
    await pending.finish('10Gi');
    await pending.reaches('12Gi');
  });

  test('a 50Mi volume with a step of 20Mi need not jump to 1Gi', async () => {
    const { claim, policy, start } = await setUp();
    await policy({ increase: '20Mi', roundTo: '1Mi' });
    const small = await claim('small', { size: '50Mi' });
    small.report(filled('50Mi', 90));
    start();
    await small.reaches('70Mi');
  });

  test('a resize that is stuck for days gets an Event and a metric', async () => {
    const { data, start, settle, events } = await filling();
    const first = start();
    await data.reaches('12Gi');
    await first.stop();
    const { runtime, stop } = start({ leads: true, clock: daysLater(3) });
    await expect.poll(events).toContain('ResizeStuck');
    const [, seconds] = /^stowage_growth_oldest_resize_seconds (.+)$/m.exec(
      await runtime.metrics.render(),
    );
    expect(Number(seconds)).toBeGreaterThanOrEqual((3 * DAY_MS) / 1000);
    await stop();
    start({ leads: true, clock: daysLater(3) });
    await settle();
    expect((await events()).filter((reason) => reason === 'ResizeStuck')).toHaveLength(1);
  });

  test('the budget and the limit hold across restarts', async () => {
    const { data, start, settle } = await filling({
      limit: '13Gi',
      budget: { resizes: 1, per: '24h' },
    });
    const first = start();
    await data.reaches('12Gi');
    await first.stop();
    await data.finish('12Gi');
    data.report(filled('12Gi', 95));
    const second = start();
    await expect.poll(data.blockage).toMatch(/^BudgetSpent/);
    expect(await data.request()).toBe('12Gi');
    await second.stop();
    const third = start({ clock: daysLater(2) });
    await data.reaches('13Gi');
    await third.stop();
    await data.finish('13Gi');
    data.report(filled('13Gi', 99));
    start({ clock: daysLater(4) });
    await settle();
    expect(await data.blockage()).toMatch(/^AtLimit/);
    expect(await data.request()).toBe('13Gi');
  });

  test('two replicas at once raise once', async () => {
    const { data, start, settle, writes, events } = await filling();
    data.report(filled('10Gi', 10));
    start();
    start();
    await settle();
    data.report(filled('10Gi', 90));
    await settle();
    expect(await data.request()).toBe('12Gi');
    expect((await writes()).filter((write) => !write.endsWith('409'))).toEqual([PATCHED]);
    expect(await events()).toEqual(['Resized']);
  });

  test('a refusal by quota is reported once, and growth resumes when it is lifted', async () => {
    const { data, quota, start, settle, writes, events } = await filling();
    await quota('10Gi', '10Gi');
    const first = start();
    await expect.poll(data.blockage).toMatch(/^Refused: .*exceeded quota/);
    await settle();
    expect(await writes()).toEqual([REFUSED, PATCHED]);
    await first.stop();
    start();
    await settle();
    expect(await writes()).toEqual([REFUSED, PATCHED, REFUSED]);
    expect(await events()).toEqual(['GrowthRefused']);
    await quota('50Gi');
    await data.reaches('12Gi');
    expect(await data.blockage()).toBeUndefined();
  });

  test('a refusal by the class is reported once, and growth resumes when it is lifted', async () => {
    const world = await filling({}, { allowVolumeExpansion: false });
    const clock = jumpingClock();
    const { runtime } = world.start({ clock });
    await world.settle();
    expect(await world.events()).toEqual(['GrowthClassForbids']);
    expect(await world.writes()).toEqual([PATCHED]);

    // As when admission's cache of classes is behind the operator's.
    vi.spyOn(runtime.client, 'patch').mockRejectedValueOnce(new ApiError({ code: 403 }));
    await cluster.client.patch(
      storageClasses,
      { name: world.namespace },
      { allowVolumeExpansion: true },
    );
    await expect.poll(world.data.blockage).toMatch(/^Refused/);
    await world.settle();
    clock.jump(5000);
    await world.data.reaches('12Gi');
  });

  test('a refusal by a class that allows expansion is tried again at once', async () => {
    const fixed = await filling({}, { allowVolumeExpansion: false });
    const patch = { spec: { resources: { requests: { storage: '12Gi' } } } };
    const refusal = await cluster.client
      .patch(persistentVolumeClaims, (await fixed.data.read()).metadata, patch)
      .catch((error) => error);
    expect(refusal.code).toBe(403);

    const world = await filling();
    const { runtime } = world.start();
    const send = runtime.client.patch.bind(runtime.client);
    const refusals = [refusal];
    // As from an API server that has just started, and has not read the classes yet.
    vi.spyOn(runtime.client, 'patch').mockImplementation((resource, name, body, options) =>
      name.namespace === world.namespace && refusals.length > 0
        ? Promise.reject(refusals.pop())
        : send(resource, name, body, options),
    );
    await world.data.reaches('12Gi');
    expect(refusals).toEqual([]);
  });

  test('a corrected annotation ends its blockage, also on a claim that nothing mounts', async () => {
    const { claim, start } = await setUp();
    const limitOf = (size) => ({ annotations: { 'resize.topolvm.io/storage_limit': size } });
    const idle = await claim('idle', limitOf('plenty'));
    start();
    await expect.poll(idle.blockage).toMatch(/^BadSetting/);
    const { metadata } = await idle.read();
    await cluster.client.patch(persistentVolumeClaims, metadata, { metadata: limitOf('1Ti') });
    await expect.poll(idle.blockage).toBeUndefined();
  });

  test('the status counts claims, and a settled cluster gets no writes, also after a restart', async () => {
    const { claim, start, settle, status, writes } = await filling();
    (await claim('roomy')).report(filled('10Gi', 10));
    (await claim('largest', { size: '100Gi' })).report(filled('100Gi', 95));
    (await claim('shared')).report(filled('1Ti', 95));
    const first = start({ leads: true });
    await expect.poll(status).toMatchObject({ matched: 4, growing: 1, atLimit: 1, blocked: 1 });
    await settle();
    await first.stop();
    const before = await writes();
    start({ leads: true });
    await settle();
    expect(await writes()).toEqual(before);
  });
});

describe('the GrowthPolicy CRD', () => {
  const example = {
    storageClassNames: ['gp3-csi'],
    namespaceSelector: {},
    selector: { matchLabels: { app: 'postgres' } },
    limit: '1Ti',
    mode: 'Grow',
    usedAbove: '80%',
    inodesUsedAbove: '90%',
    increase: '20%',
    roundTo: '1Gi',
    lookahead: '6h',
    budget: { resizes: 4, per: '24h' },
  };
  const create = (name, spec) =>
    cluster.client.create(growthPolicies, { metadata: { name }, spec });

  test('accepts a policy with every field', async () => {
    expect((await create('databases', example)).spec).toEqual(example);
  });

  test.each([
    ['limit', undefined],
    ['limit', '1TB'],
    ['mode', 'Shrink'],
    ['usedAbove', '120%'],
    ['increase', '0%'],
    ['roundTo', '500m'],
    ['lookahead', 'soon'],
    ['budget', { resizes: 0, per: '24h' }],
  ])('refuses %s: %j', async (field, value) => {
    await expect(create('bad', { ...example, [field]: value })).rejects.toThrow(`spec.${field}`);
  });
});

describe('claim sizes of a StatefulSet', () => {
  function createSet(namespace, sizes, replicas) {
    const labels = { app: 'db' };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } };
    return cluster.client.create(statefulSets, {
      metadata: { namespace, name: 'db', annotations: { 'stowage.dev/claim-sizes': sizes } },
      spec: {
        replicas,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db' }] } },
        volumeClaimTemplates: ['data', 'wal'].map((name) => ({ metadata: { name }, spec })),
      },
    });
  }

  test('its claims grow once bound and at rest, and nothing else is written', async () => {
    const { namespace, claim, start, settle, writes } = await setUp();
    const first = await claim('data-db-0');
    const later = await claim('data-db-1', { bound: false });
    const busy = await claim('data-db-2');
    await busy.ask('11Gi');
    await claim('wal-db-0');
    await claim('data-db-1-0');
    await createSet(namespace, 'data=20Gi,wal=5Gi', 3);
    start({ leads: true });
    await first.reaches('20Gi');
    await settle();
    expect(await writes()).toEqual([PATCHED]);
    await later.finish('10Gi');
    await busy.finish('11Gi');
    await later.reaches('20Gi');
    await busy.reaches('20Gi');
    await expect.poll(writes).toEqual([PATCHED, PATCHED, PATCHED]);
  });

  test('a claim that is being moved waits, and the others do not', async () => {
    const { namespace, claim, start, settle, writes, events } = await setUp();
    const [moved, other] = [await claim('data-db-0'), await claim('data-db-1')];
    const mark = (name) =>
      cluster.client.patch(
        persistentVolumeClaims,
        { namespace, name: 'data-db-0' },
        { metadata: { annotations: { 'stowage.dev/move': name } } },
      );
    await mark('shrink');
    await createSet(namespace, 'data=20Gi', 2);
    start({ leads: true });
    await other.reaches('20Gi');
    await settle();
    expect(await writes()).toEqual([PATCHED]);
    expect(await events()).toContain('ClaimResizeRefused');
    await mark(null);
    await moved.reaches('20Gi');
  });

  test('a bad annotation and a refusal are one Event each, and it resumes', async () => {
    const { namespace, claim, quota, start, settle, writes, events } = await setUp();
    const data = await claim('data-db-0');
    await quota('11Gi', '10Gi');
    const { metadata } = await createSet(namespace, 'data=20GB', 1);
    const first = start({ leads: true });
    await expect.poll(events).toEqual(['BadClaimSizes']);
    await first.stop();
    start({ leads: true });
    await claim('data-db-7', { size: '1Mi' });
    await settle();
    const annotations = { 'stowage.dev/claim-sizes': 'data=20Gi' };
    await cluster.client.patch(statefulSets, metadata, { metadata: { annotations } });
    await expect.poll(events).toContain('ClaimResizeRefused');
    await cluster.client.patch(statefulSets, metadata, { spec: { replicas: 2 } });
    await settle();
    expect(await events()).toEqual(['BadClaimSizes', 'ClaimResizeRefused']);
    expect(await writes()).toEqual([REFUSED]);
    await quota('50Gi');
    await data.reaches('20Gi');
  });

  test('a webhook that keeps the old request is named, and the claim grows once it has gone', async () => {
    const { namespace, claim, start, settle, events } = await setUp();
    const data = await claim('data-db-0');
    const webhook = await keepOldRequests(cluster.client, (await data.read()).metadata);
    await createSet(namespace, 'data=20Gi', 1);
    const { stop } = start({ leads: true });
    await expect.poll(events).toEqual(['ClaimResizeRefused']);
    await settle();
    await stop();
    await webhook.remove();
    start({ leads: true });
    await data.reaches('20Gi');
    await expect.poll(events).toEqual(['ClaimResizeRefused', 'ClaimResized'].sort());
  });
});
