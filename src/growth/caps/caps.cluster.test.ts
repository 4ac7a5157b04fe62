import { describe, expect, onTestFinished, test } from 'vitest';
import { background, eventually, testRuntime } from '../../../test/support/cluster.js';
import {
  filled,
  jumpingClock,
  PATCHED,
  twoMembers,
  useGrowth,
} from '../../../test/support/growth-cluster.js';
import { claimMetadata, exampleOf } from '../../../test/support/owners.js';
import { parseQuantity } from '../../kube/quantity.js';
import { persistentVolumeClaims, statefulSets, storageClasses } from '../../kube/resources.js';
import { startFaultProxy } from '../../testing/fault-proxy.js';
import { growthRules } from '../rbac.js';
import { growthPolicies } from '../resources.js';
import { StatefulSetSizer } from '../stateful-sets/sizer.js';

const { cluster, setUp, filling } = useGrowth();
const inGroup = { labels: { db: 'a' } };
const isClaimWrite = ({ method, path, query }) =>
  method === 'PATCH' && path.includes('/persistentvolumeclaims/') && !query.dryRun;
const requestsOf = (claims) => Promise.all(claims.map((it) => it.request()));
const edit = (name, spec) => cluster.client.patch(growthPolicies, { name }, { spec });
const conditionOf = async (status, type) =>
  (await status())?.conditions?.find((it) => it.type === type);

async function proxyFor({ connection }) {
  const proxy = await startFaultProxy({ connection });
  onTestFinished(() => proxy.stop());
  return proxy;
}

function createSet(namespace, replicas, sizes) {
  const labels = { app: 'db' };
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } };
  return cluster.client.create(statefulSets, {
    metadata: { namespace, name: 'db', annotations: sizes && { 'stowage.dev/claim-sizes': sizes } },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db' }] } },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
    },
  });
}

test('a full claim takes what its quota has left', async () => {
  const { data, quota, start, settle, writes } = await filling({ increase: '10Gi' });
  await quota('18Gi', '10Gi');
  start();
  await data.reaches('18Gi');
  await settle();
  expect(await writes()).toEqual([PATCHED]);
});

describe('a total', () => {
  test('goes to the fullest claims, whichever replica measures them, and then says so', async () => {
    const world = await setUp();
    const { namespace, policy, claim, start, settle, status, events, writes } = world;
    const replicas = await twoMembers(world);
    await policy({ totalLimit: '65Gi' });
    const claims = [];
    for (const [at, percent] of [85, 86, 87, 97, 98, 99].entries()) {
      claims.push(await claim(`data-${at}`));
      claims[at].report(filled('10Gi', percent), replicas[at % 2].node);
    }
    const running = replicas.map(({ members }, at) => start({ members, leads: at === 0 }));
    await expect.poll(status).toMatchObject({ requested: '65Gi', blocked: 3, growing: 3 });
    expect(await requestsOf(claims)).toEqual(['10Gi', '10Gi', '10Gi', '11Gi', '12Gi', '12Gi']);
    expect(await claims[0].blockage()).toMatch(
      `TotalReached: The claim needs to grow, and the totalLimit of 65Gi of the GrowthPolicy ${namespace}`,
    );
    await expect
      .poll(events)
      .toEqual([...Array(3).fill('GrowthTotalReached'), ...Array(3).fill('Resized')]);
    expect(await running[0].runtime.metrics.render()).toContain(
      `stowage_growth_requested_bytes{policy="${namespace}"} ${parseQuantity('65Gi')}`,
    );

    await expect.poll(async () => (await status()).reservations.claims).toBeUndefined();
    await Promise.all(running.map((it) => it.stop()));
    const before = await writes();
    start({ leads: true });
    await settle();
    expect(await writes()).toEqual(before);
    await edit(namespace, { totalLimit: '67Gi' });
    await claims[2].reaches('12Gi');
    await settle();
    expect(await requestsOf(claims.slice(0, 2))).toEqual(['10Gi', '10Gi']);
  });

  test("holds against a replica whose cache of claims has not seen another's raise", async () => {
    const world = await filling({ totalLimit: '22Gi' });
    const { data, account, claim, start, status } = world;
    const [own, other] = await twoMembers(world);
    data.report(undefined);
    const rival = await claim('rival');
    const proxy = await proxyFor(account);
    const behind = start({ members: other.members, connection: proxy.connection });
    await eventually(() => behind.passes() > 0);
    const catchUp = proxy.stall({
      match: ({ isWatch, path }) => isWatch && path.endsWith('/persistentvolumeclaims'),
    });

    start({ members: own.members, leads: true });
    data.report(filled('10Gi', 90), own.node);
    await data.reaches('12Gi');
    await expect
      .poll(async () => (await status()).reservations)
      .toEqual({ policyUID: expect.any(String), settledAt: expect.any(String) });
    rival.report(filled('10Gi', 99), other.node);
    await eventually(() =>
      behind.runtime.logs.some((it) =>
        /has not reached status.reservations/.test(JSON.stringify(it)),
      ),
    );
    catchUp();
    await expect.poll(rival.blockage).toMatch(/^TotalReached/);
    expect(await rival.request()).toBe('10Gi');
  });

  test('holds against a raise that arrives late, and gets back the room of one that never does', async () => {
    const world = await filling({ totalLimit: '22Gi' });
    const { data, account, claim, start, status } = world;
    const rival = await claim('rival');
    const [own, other] = await twoMembers(world);
    data.report(undefined);
    data.report(filled('10Gi', 90), own.node);
    const proxy = await proxyFor(account);
    const deliver = proxy.stall({ match: isClaimWrite });
    start({ members: own.members, connection: proxy.connection });
    await eventually(() => proxy.requests.some(isClaimWrite));

    const clock = jumpingClock();
    rival.report(filled('10Gi', 99), other.node);
    start({ members: other.members, leads: true, clock });
    await expect.poll(rival.blockage).toMatch(/^TotalReached/);
    await expect
      .poll(status)
      .toMatchObject({ blocked: 1, reservations: { claims: [{ name: 'data', size: '12Gi' }] } });
    // The count that sees the time pass needs a change to wake it.
    clock.jump(46_000);
    await claim('wake', { className: 'other' });
    await rival.reaches('12Gi');
    deliver();
    await expect.poll(data.blockage).toMatch(/^TotalReached/);
    expect(await data.request()).toBe('10Gi');
  });
});

describe('a group', () => {
  test('grows as one, takes in a new member once it is bound, and leaves out what a scale-down left', async () => {
    const { namespace, policy, claim, start, settle, writes } = await setUp();
    await policy({ groupBy: 'db' });
    const set = await createSet(namespace, 3);
    const [first, second] = [await claim('data-db-0', inGroup), await claim('data-db-1', inGroup)];
    const joining = await claim('data-db-2', { ...inGroup, bound: false });
    const left = await claim('data-db-3', inGroup);
    await claim('data-db-4', { ...inGroup, size: '50Gi' });
    first.report(filled('10Gi', 90));
    start();
    await second.reaches('12Gi');
    await settle();
    expect(await requestsOf([first, joining, left])).toEqual(['12Gi', '10Gi', '10Gi']);
    // Each is tried as a dry run first.
    expect(await writes()).toEqual(Array(4).fill(PATCHED));

    await cluster.client.delete(statefulSets, set.metadata);
    await settle();
    expect(await requestsOf([first, left])).toEqual(['12Gi', '10Gi']);
    await createSet(namespace, 3);

    await joining.finish('10Gi');
    await joining.reaches('12Gi');
    await cluster.client.patch(statefulSets, { namespace, name: 'db' }, { spec: { replicas: 4 } });
    await left.reaches('12Gi');
  });

  test('follows a resize by hand once that is done, and a policy that is edited to make it', async () => {
    const { namespace, policy, claim, start, settle } = await setUp();
    await policy();
    const [first, second] = [
      await claim('a', { ...inGroup, size: '15Gi' }),
      await claim('b', inGroup),
    ];
    start();
    await settle();
    await edit(namespace, { groupBy: 'db' });
    await second.reaches('15Gi');
    await second.finish('15Gi');
    await first.ask('20Gi');
    await settle();
    expect(await second.request()).toBe('15Gi');
    await first.finish('20Gi');
    await second.reaches('20Gi');
  });

  test('gets nothing while its quota has room for only some, and is quiet on two replicas', async () => {
    const world = await setUp();
    const { policy, claim, quota, recount, start, settle, writes } = world;
    await policy({ groupBy: 'db' });
    const claims = [
      await claim('a', inGroup),
      await claim('b', inGroup),
      await claim('c', inGroup),
    ];
    await quota('32Gi', '30Gi');
    claims[0].report(filled('10Gi', 90));
    for (const { members } of await twoMembers(world)) start({ members });
    await expect.poll(claims[0].blockage).toMatch(/^Refused: .*ResourceQuota storage/);
    await settle();
    expect(await writes()).toEqual([PATCHED]);
    await quota('36Gi');
    // Admission also charges the replica whose write then loses to the other's.
    await expect
      .poll(() => recount().then(() => requestsOf(claims)))
      .toEqual(['12Gi', '12Gi', '12Gi']);
  });

  test('evens out once its quota no longer counts a write that failed', async () => {
    const { policy, claim, quota, recount, start } = await setUp();
    await policy({ groupBy: 'db' });
    await claim('a', { ...inGroup, size: '12Gi' });
    const behind = await claim('b', inGroup);
    await quota('24Gi', '24Gi');
    start();
    await expect.poll(behind.blockage).toMatch(/^Refused: .*exceeded quota/);
    await recount();
    await behind.reaches('12Gi');
  });

  test('gets nothing, and reserves nothing, while admission refuses one member', async () => {
    const { namespace, account, policy, claim, start, status } = await setUp();
    await policy({ groupBy: 'db', totalLimit: '1Ti' });
    const claims = [await claim('a', inGroup), await claim('b', inGroup)];
    const proxy = await proxyFor(account);
    proxy.answer({
      status: 403,
      match: ({ method, path }) =>
        method === 'PATCH' && path.endsWith(`/${namespace}/persistentvolumeclaims/b`),
    });
    claims[0].report(filled('10Gi', 90));
    start({ leads: true, connection: proxy.connection });
    await expect
      .poll(claims[0].blockage)
      .toMatch(/^GroupBlocked: .* with b, .*Cannot raise the request to 12Gi/);
    await expect.poll(status).toMatchObject({ blocked: 1 });
    expect(await requestsOf(claims)).toEqual(['10Gi', '10Gi']);
    expect((await status()).reservations).toBeUndefined();
  });

  test('on a backend that gives no room is resized once', async () => {
    const { policy, claim, start, settle } = await setUp();
    await policy({ groupBy: 'db' });
    const claims = [await claim('a', inGroup), await claim('b', inGroup)];
    for (const it of claims) it.report(filled('10Gi', 95));
    const first = start();
    await expect.poll(() => requestsOf(claims)).toEqual(['12Gi', '12Gi']);
    await first.stop();
    for (const it of claims) await it.finish('12Gi');
    const clock = jumpingClock();
    start({ clock });
    await settle();
    clock.jump(16 * 60_000);
    for (const it of claims) await expect.poll(it.blockage).toMatch(/^UsageInDoubt/);
    expect(await requestsOf(claims)).toEqual(['12Gi', '12Gi']);
  });

  test("pvc-autoresizer's annotation raises a new claim, up to its limit", async () => {
    const { claim, start } = await setUp();
    await claim('old', { ...inGroup, size: '50Gi' });
    start();
    const annotations = {
      'resize.topolvm.io/initial-resize-group-by': 'db',
      'resize.topolvm.io/storage_limit': '30Gi',
    };
    await (await claim('new', { ...inGroup, annotations })).reaches('30Gi');
  });
});

describe("a StatefulSet's annotation", () => {
  test("is held to a ceiling's limit, total and budget", async () => {
    const { namespace, policy, claim, start, settle } = await setUp();
    const claims = [await claim('data-db-0'), await claim('data-db-1')];
    const said = async () => {
      const { stdout } = await cluster.controlPlane.kubectl(['get', 'events', '-n', namespace]);
      return stdout;
    };
    async function stopsAt(size, reason) {
      await expect.poll(() => requestsOf(claims)).toEqual([size, size]);
      for (const it of claims) await it.finish(size);
      await expect.poll(said).toContain(`Cannot raise the claims of data to 2Ti. ${reason}:`);
      await settle();
      expect(await requestsOf(claims)).toEqual([size, size]);
    }
    await policy({
      ceiling: true,
      limit: '20Gi',
      totalLimit: '60Gi',
      budget: { resizes: 2, per: '24h' },
    });
    await createSet(namespace, 2, 'data=2Ti');
    start({ leads: true });
    await stopsAt('20Gi', 'AtLimit');
    await edit(namespace, { limit: '1Ti', budget: { resizes: 3, per: '24h' } });
    await stopsAt('30Gi', 'TotalReached');
    await edit(namespace, { totalLimit: '1Ti', budget: { resizes: 2, per: '24h' } });
    await stopsAt('30Gi', 'BudgetSpent');
  });

  test('is followed by a sizer that runs alone, with only the rights that it used to need', async () => {
    const { namespace, claim } = await setUp();
    const data = await claim('data-db-0');
    await createSet(namespace, 1, 'data=20Gi');
    const needed = [
      'persistentvolumeclaims',
      'resourcequotas',
      'events',
      'statefulsets',
      'storageclasses',
    ];
    const clusterRules = growthRules
      .map((rule) => ({ ...rule, resources: rule.resources.filter((it) => needed.includes(it)) }))
      .filter(({ resources }) => resources.length > 0);
    const { connection } = await cluster.controlPlane.createAccount({
      namespace,
      name: 'sizer',
      clusterRules,
    });
    background(new StatefulSetSizer(testRuntime(connection)));
    await data.reaches('20Gi');
  });

  test('does not raise claims whose operator would break', async () => {
    const { namespace, claim, start, settle, events, writes } = await setUp();
    const { labels } = claimMetadata(exampleOf('percona-xtradb'));
    await claim('data-db-0', { labels });
    await createSet(namespace, 1, 'data=20Gi');
    start({ leads: true });
    await expect.poll(events).toEqual(['ClaimResizeRefused']);
    await settle();
    expect(await writes()).not.toContain(PATCHED);
  });
});

describe("a policy's status", () => {
  test('lists what Recommend would grow, on any replica, within bounds', async () => {
    const world = await setUp();
    const { namespace, policy, claim, start, status } = world;
    const replicas = await twoMembers(world);
    await policy({ mode: 'Recommend', totalLimit: '274Gi' });
    for (let at = 10; at < 33; at++)
      (await claim(`data-${at}`)).report(
        filled('10Gi', at < 13 ? 71 + at : 95),
        replicas[at % 2].node,
      );
    replicas.forEach(({ members }, at) => start({ members, leads: at === 0 }));
    await expect.poll(status).toMatchObject({ requested: '230Gi', recommended: 22 });
    const { recommendations, reservations } = await status();
    expect(recommendations).toHaveLength(20);
    expect(recommendations[0]).toEqual({ namespace, name: 'data-13', from: '10Gi', to: '12Gi' });
    expect(reservations).toBeUndefined();
    await edit(namespace, { mode: 'Grow', limit: '10Gi' });
    await expect.poll(async () => Object.keys(await status()).join()).not.toMatch('recommend');
    const { items } = await cluster.client.list(persistentVolumeClaims, { namespace });
    expect(new Set(items.map(({ spec }) => spec.resources.requests.storage))).toEqual(
      new Set(['10Gi']),
    );
  });

  test('names a class that does not exist, until it does', async () => {
    const { namespace, policy, start, status } = await setUp();
    const name = `${namespace}-typo`;
    await policy({ storageClassNames: [namespace, name] });
    const { runtime } = start({ leads: true });
    const ready = () => conditionOf(status, 'Ready');
    await expect.poll(ready).toMatchObject({
      status: 'False',
      reason: 'ClassNotFound',
      message: expect.stringContaining(name),
    });
    expect(await runtime.metrics.render()).toContain(
      `stowage_growth_flawed_policy{policy="${namespace}",reason="ClassNotFound"} 1`,
    );
    await cluster.client.create(storageClasses, {
      metadata: { name },
      provisioner: 'none.example.com',
    });
    await expect.poll(ready).toMatchObject({ status: 'True' });
  });

  test('says what the roles of an earlier release lack, while growth goes on', async () => {
    const { namespace, data, claim, start, status, events } = await filling();
    const owned = await claim('owned', { labels: exampleOf('crunchy-postgres').labels });
    owned.report(filled('10Gi', 90));
    const clusterRules = growthRules.map((rule) => ({
      ...rule,
      resources: rule.resources.map((it) =>
        ['csistoragecapacities', 'nodes', 'postgresclusters'].includes(it) ? 'none' : it,
      ),
    }));
    const { connection } = await cluster.controlPlane.createAccount({
      namespace,
      name: 'older',
      clusterRules,
    });
    const older = start({ leads: true, connection });
    await data.reaches('12Gi');
    await expect.poll(events).toEqual(['OwnerUnread', 'Resized', 'Resized']);
    const disabled = () => conditionOf(status, 'FeaturesDisabled');
    await expect
      .poll(disabled)
      .toMatchObject({ message: expect.stringContaining('csistoragecapacities') });
    await older.stop();
    start({ leads: true });
    await expect.poll(disabled).toBeUndefined();
  });
});
