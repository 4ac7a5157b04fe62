import { getEventListeners } from 'node:events';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { background, recordingLogger, testClient, useCluster } from '../../test/support/cluster.js';
import { configMaps } from '../kube/resources.js';
import { startFaultProxy } from '../testing/fault-proxy.js';
import { ManualClock } from '../testing/manual-clock.js';
import { Informer } from './informer.js';
import { watch } from './watch.js';

// Without the server's watch cache, a compaction of etcd expires versions at once.
const cluster = useCluster({ apiServerArgs: ['--watch-cache=false'] });

const isWatch = (request) => request.isWatch;
const isList = ({ method, isWatch, query }) => method === 'GET' && !isWatch && query.limit !== '1';
const frame = (type, object) => `${JSON.stringify({ type, object })}\n`;
const errorFrame = (code) => ({ status: 200, body: frame('ERROR', { code }), match: isWatch });
const handles = () =>
  process.getActiveResourcesInfo().filter((type) => type === 'TCPSocketWrap').length;

/** Time moves only by hand. `waits` has every delay that was asked for. */
class RecordingClock extends ManualClock {
  waits = [];
  after(delayMs, callback) {
    this.waits.push(delayMs);
    return super.after(delayMs, callback);
  }
}

async function setUp(names = [], options = {}) {
  const namespace = await cluster.createNamespace();
  const create = (name, data = {}) =>
    cluster.client.create(configMaps, { metadata: { namespace, name }, data });
  for (const name of names) await create(name);
  const proxy = await startFaultProxy({ connection: cluster.controlPlane.connection });
  onTestFinished(() => proxy.stop());
  const clock = new RecordingClock();
  const client = testClient(proxy.connection, { clock });
  const { lines, log } = recordingLogger();
  const informer = new Informer(client, configMaps, { namespace, log, ...options });
  const heard = [];
  informer.subscribe(({ type, object }) => heard.push(`${type} ${object.metadata.name}`));
  return {
    ...{ namespace, proxy, clock, client, informer, heard, create, logs: lines },
    remove: (name) => cluster.client.delete(configMaps, { namespace, name }),
    lists: () => proxy.requests.filter(isList),
    async start() {
      const running = background(informer);
      await expect.poll(() => informer.synced).toBe(true);
      return running;
    },
    /** Waits for a failure after `previous`, by when its back-off has begun. */
    async nextFailure(previous = undefined) {
      await expect.poll(() => informer.failure && informer.failure !== previous).toBe(true);
      return informer.failure;
    },
    async recover() {
      const failure = async () => {
        await clock.advance(100);
        return informer.failure;
      };
      await expect.poll(failure).toBeUndefined();
    },
  };
}

describe('a watch', () => {
  test('notices a silent proxy within 45 s, reconnects and misses nothing', async () => {
    const { proxy, clock, informer, heard, create, lists, start, recover } = await setUp();
    await start();
    proxy.drop();
    await create('unheard');
    await clock.advance(39_000);
    expect([informer.failure, heard]).toEqual([undefined, []]);
    await clock.advance(1000);
    await expect.poll(() => informer.failure?.error.message).toMatch(/no answer for 40 s/);
    proxy.heal();
    await recover();
    await expect.poll(() => heard).toEqual(['added unheard']);
    expect(lists()).toHaveLength(1);
    await expect.poll(() => proxy.openWatches).toBe(1);
  });

  test('takes a quiet stream for a healthy one', async () => {
    const { namespace, proxy, clock, client } = await setUp();
    const options = { namespace, silenceMs: 3000, signal: new AbortController().signal };
    const askedMs = () => proxy.requests.find(isWatch).query.timeoutSeconds * 1000;
    const types = [];
    for await (const { type } of watch(client, configMaps, options)) {
      if (type !== 'bookmark' && types.push(type) === 3) break;
      // The server ends the stream by its own clock, after as long as it was asked to.
      if (type === 'connected') await clock.advance(askedMs());
    }
    expect(askedMs()).toBeLessThan(options.silenceMs);
    expect(types).toEqual(['listed', 'connected', 'connected']);
    await expect.poll(() => proxy.openWatches).toBe(0);
  });

  test('resumes before an event that was cut in the middle', async () => {
    const { proxy, heard, create, lists, start, nextFailure, recover } = await setUp();
    proxy.truncate(2000, { match: isWatch, times: 1 });
    await start();
    await create('small');
    await create('large', { text: 'é'.repeat(100_000) });
    await nextFailure();
    expect(heard).toEqual(['added small']);
    await recover();
    await expect.poll(() => heard).toEqual(['added small', 'added large']);
    expect(lists()).toHaveLength(1);
  });

  test('tells of deletions while it was disconnected', async () => {
    const { proxy, informer, heard, remove, start, nextFailure, recover } = await setUp(['a', 'b']);
    await start();
    proxy.refuse();
    await nextFailure();
    await remove('a');
    proxy.heal();
    await recover();
    await expect.poll(() => heard.slice(2)).toEqual(['deleted a']);
    expect(informer.size).toBe(1);
  });

  test('lists once after a compaction, and tells what was deleted or re-created', async () => {
    const it = await setUp(['gone', 'kept', 'reborn']);
    await it.start();
    it.proxy.refuse();
    await it.nextFailure();
    await it.remove('gone');
    await it.remove('reborn');
    await it.create('reborn');
    await cluster.controlPlane.compact();
    it.proxy.heal();
    await it.recover();
    await it.create('sentinel');
    await expect
      .poll(() => it.heard.slice(3))
      .toEqual(['deleted reborn', 'added reborn', 'deleted gone', 'added sentinel']);
    expect(it.lists()).toHaveLength(2);
  });

  test('starts again when a list expires between two pages', async () => {
    const { namespace, proxy, client, informer, create, remove, lists, recover } = await setUp();
    for (let batch = 0; batch < 17; batch++) {
      await Promise.all(Array.from({ length: 30 }, (_, index) => create(`n${batch}-${index}`)));
    }
    const isLaterPage = ({ query }) => 'continue' in query;
    const release = proxy.stall({ match: isLaterPage });
    background(informer);
    const listing = client.list(configMaps, { namespace });
    await expect.poll(() => lists().filter(isLaterPage)).toHaveLength(2);
    await remove('n0-0');
    await cluster.controlPlane.compact();
    release();
    expect((await listing).items).toHaveLength(509);
    await expect.poll(() => informer.size).toBe(509);
    await recover();
    // Two broken lists of two pages, one in one piece, and one of two pages.
    expect(lists()).toHaveLength(7);

    proxy.answer({ status: 410, match: isLaterPage });
    const options = { namespace, backoff: { initialMs: 1, maxMs: 1 } };
    const { signal } = new AbortController();
    const events = watch(testClient(proxy.connection), configMaps, { ...options, signal });
    const types = [];
    for await (const { type } of events) if (types.push(type) === 3) break;
    expect(types).toEqual(['failed', 'failed', 'listed']);
  });

  test.each([410, 500])(
    'backs off, and stays failed since the first, while each stream carries a %i',
    async (code) => {
      const { proxy, clock, informer, lists, nextFailure, recover } = await setUp();
      proxy.answer(errorFrame(code));
      background(informer);
      if (code === 410) await expect.poll(() => clock.waits.at(-1) <= 200).toBe(true);
      let failure = await nextFailure();
      for (let round = 0; round < 4; round++) {
        const waitMs = clock.waits.at(-1);
        expect(waitMs).toBeGreaterThanOrEqual(100 * 2 ** round);
        await clock.advance(waitMs);
        failure = await nextFailure(failure);
        expect(failure.since).toBe(0);
      }
      expect(lists()).toHaveLength(code === 410 ? 6 : 1);
      proxy.heal();
      await recover();
    },
  );

  test('waits as a 429 asks, keeps its cache, and is failed until it follows again', async () => {
    const { proxy, clock, informer, heard, create, lists, start, recover } = await setUp(['a']);
    const release = proxy.stall({ match: isWatch });
    proxy.answer({ ...errorFrame(410), times: 1 });
    const started = start();
    await expect.poll(() => proxy.openWatches).toBe(1);
    proxy.answer({ status: 429, headers: { 'retry-after': '7' }, match: isList, times: 1 });
    proxy.stall({ match: (request) => request.isWatch && lists().length > 1 });
    release();
    await started;
    await expect.poll(() => clock.waits.at(-1)).toBe(7000);
    await create('b');
    await clock.advance(6999);
    expect([lists().length, informer.size, informer.failure?.since]).toEqual([2, 1, 0]);
    await clock.advance(1);
    await expect.poll(() => heard).toEqual(['added a', 'added b']);
    expect(informer.failure?.since).toBe(0);
    proxy.heal();
    await recover();
  });

  test('lists again when the cluster is behind it, as after a restore of etcd', async () => {
    const { proxy, informer, create, start, nextFailure, recover } = await setUp();
    const ahead = { metadata: { resourceVersion: '999999999' } };
    proxy.answer({ status: 200, body: frame('BOOKMARK', ahead), match: isWatch, times: 1 });
    await start();
    await expect.poll(() => proxy.requests.at(-1).query.resourceVersion).toBe('999999999');
    await create('a');
    proxy.cut();
    await nextFailure();
    await recover();
    await expect.poll(() => informer.size).toBe(1);
  });

  test('gets past a line that stays unreadable by listing again', async () => {
    const { proxy, informer, heard, create, lists, start, nextFailure, recover } = await setUp();
    const match = (request) => request.isWatch && lists().length < 2;
    proxy.answer({ status: 200, body: frame('ADDED', { metadata: {} }), match });
    await start();
    await nextFailure();
    await create('a');
    await recover();
    await expect.poll(() => [heard, informer.size, lists().length]).toEqual([['added a'], 1, 2]);
  });

  test('keeps whole an object that trim cannot handle, and goes on', async () => {
    const trim = ({ metadata, data }) => ({ metadata, colour: data.colour });
    const { namespace, informer, heard, logs, create, start } = await setUp(['listed'], { trim });
    await start();
    await create('watched');
    await create('good', { colour: 'red' });
    await expect.poll(() => heard).toEqual(['added listed', 'added watched', 'added good']);
    expect(informer.list().map((it) => it.colour ?? it.kind)).toEqual([
      'ConfigMap',
      'ConfigMap',
      'red',
    ]);
    expect(logs.map(({ key }) => key)).toEqual([`${namespace}/listed`, `${namespace}/watched`]);
  });

  test(
    'keeps sockets, listeners, timers and memory flat over 1,000 reconnects',
    { tags: ['long'] },
    async () => {
      setFlagsFromString('--expose-gc');
      const collectGarbage = runInNewContext('gc');
      const { namespace, proxy } = await setUp();
      const clock = new ManualClock();
      const { signal } = new AbortController();
      const client = testClient(proxy.connection, { clock });
      // Neither back-off nor probation takes real time.
      const after = clock.after.bind(clock);
      clock.after = (delayMs, callback) => {
        if (delayMs > 500) return after(delayMs, callback);
        const immediate = setImmediate(callback);
        return () => clearImmediate(immediate);
      };
      const samples = [];
      let connections = 0;
      for await (const { type } of watch(client, configMaps, { namespace, signal })) {
        if (type !== 'connected') continue;
        if ([200, 1000].includes(++connections)) {
          await expect.poll(() => [proxy.openConnections, proxy.openWatches]).toEqual([1, 1]);
          proxy.requests.length = 0;
          collectGarbage();
          const listeners = [signal, client.closed].flatMap((it) => getEventListeners(it, 'abort'));
          // Compiled code grows by up to half the limit, as the compiler pleases.
          const heapUsed = getHeapSpaceStatistics()
            .filter(({ space_name }) => !space_name.startsWith('code'))
            .reduce((sum, space) => sum + space.space_used_size, 0);
          samples.push({ heapUsed, sockets: handles(), listeners, timers: clock.pendingTimers });
        }
        if (connections === 1000) break;
        proxy.cut();
      }
      const [early, late] = samples;
      expect([late.listeners, late.timers]).toEqual([early.listeners, early.timers]);
      expect(late.sockets).toBeLessThanOrEqual(early.sockets + 2);
      expect(late.heapUsed - early.heapUsed).toBeLessThan(2 ** 20);
      expect(clock.pendingTimers).toBe(0);
    },
    300_000,
  );
});

describe('the client', () => {
  test.each([false, true])(
    'does not repeat a write whose reply is lost (reset: %s)',
    async (reset) => {
      const { namespace, proxy, clock, client } = await setUp();
      const ref = { namespace, name: 'a' };
      // On a used connection, where a reset most looks like a harmless one.
      await client.list(configMaps, { namespace });
      proxy.loseReply({ reset, times: 1 });
      const outcome = client.create(configMaps, { metadata: ref }).catch((error) => error);
      await expect.poll(() => cluster.client.find(configMaps, ref)).toBeDefined();
      await clock.advance(30_000);
      expect(await outcome).toMatchObject({ name: 'ConnectionError' });
      expect(proxy.requests.map(({ method }) => method)).toEqual(['GET', 'POST']);
    },
  );

  test('does not blame the server for slow credentials', async () => {
    const { namespace, proxy, clock } = await setUp();
    const source = proxy.connection.credentials;
    const login = new Promise((resolve) => clock.after(50_000, resolve));
    const credentials = { ...source, get: () => login.then(() => source.get()) };
    const client = testClient({ ...proxy.connection, credentials }, { clock });
    const patient = client.list(configMaps, { namespace });
    const hurried = client.list(configMaps, { timeoutMs: 2000 }).catch((error) => error.message);
    await clock.advance(50_000);
    expect(await hurried).toMatch(/^no credentials after 2 s: run the kubeconfig's exec plugin/);
    expect((await patient).items).toEqual([]);
  });

  test('leaves no socket or timer once closed, whatever was under way', async () => {
    const { namespace, proxy, clock, client, start } = await setUp(['a']);
    const { ended } = await start();
    const get = (name) =>
      client.get(configMaps, { namespace, name }).catch((error) => error.message);
    const named = (name) => (request) => request.path.endsWith(`/${name}`);
    proxy.answer({ status: 429, headers: { 'retry-after': '60' }, match: named('throttled') });
    proxy.stall({ match: named('stalled') });
    const outcomes = [get('throttled'), get('stalled')];
    await expect.poll(() => clock.waits.includes(60_000) && proxy.requests.length).toBe(4);
    await get('a');
    client.close();
    expect(await Promise.all([...outcomes, get('a')])).toEqual(
      Array(3).fill('the client was closed'),
    );
    await ended;
    await expect.poll(() => [proxy.openConnections, clock.pendingTimers]).toEqual([0, 0]);
  });
});

test('after a restart of the API server a cache has one watch, found with jittered back-off', async () => {
  const { proxy, clock, informer, heard, create, start, nextFailure, recover } = await setUp();
  await start();
  background(informer);
  await cluster.controlPlane.stopApiServer();
  let failure = await nextFailure();
  const shares = [];
  for (const longestMs of [200, 400, 800, 1600, 3200, 6400, 10_000, 10_000]) {
    const waitMs = clock.waits.at(-1);
    shares.push(waitMs / longestMs);
    await clock.advance(waitMs);
    // A reset connection is tried again at once, a few times.
    const next = async () => (await clock.advance(0), informer.failure);
    await expect.poll(next).not.toBe(failure);
    failure = informer.failure;
  }
  expect(shares.filter((share) => share < 0.5 || share > 1)).toEqual([]);
  expect(new Set(shares).size).toBe(shares.length);

  await cluster.controlPlane.startApiServer();
  await create('a');
  await clock.advance(clock.waits.at(-1));
  await recover();
  await expect.poll(() => heard).toEqual(['added a']);
  expect(proxy.openWatches).toBe(1);
});
