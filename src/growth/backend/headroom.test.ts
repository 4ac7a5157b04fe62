import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../../test/support/credentials.js';
import { serveOnLoopback } from '../../../test/support/kubelets.js';
import { gaugesOf, LOGIN, startPrometheus } from '../../../test/support/prometheus.js';
import { systemClock } from '../../base/clock.js';
import { ManualClock } from '../../testing/manual-clock.js';
import { textOf } from '../plan/blockage.js';
import { HeadroomReader } from './headroom-reader.js';
import { headroomFigure } from './headroom.js';

const Gi = 1n << 30n;
const MINUTE_MS = 60_000;
const { signal } = new AbortController();
const policy = { metadata: { name: 'db' }, spec: { headroom: { query: 'q', keepFree: '5Gi' } } };
const scalar = (atMs, text) =>
  JSON.stringify({
    status: 'success',
    data: { resultType: 'scalar', result: [atMs / 1000, text] },
  });

function readerOf(prometheus, { clock = systemClock, maxAgeMs = 0 } = {}) {
  const reader = new HeadroomReader({ clock }, prometheus, { maxAgeMs });
  onTestFinished(() => reader.close());
  return reader;
}

function saidOf(answer, nowMs = Date.now()) {
  const { freeBytes, blockage } = headroomFigure(policy, answer, nowMs);
  return `${freeBytes} ${blockage.reason}: ${textOf(blockage)}`;
}

test('growth gets what is beyond keepFree, as of five minutes before the answer', () => {
  const [roomy, short] = [8n, 4n].map((gib) =>
    headroomFigure(policy, { atMs: 10 * MINUTE_MS, freeBytes: gib * Gi + 1n }, 15 * MINUTE_MS),
  );
  expect(roomy).toMatchObject({ pool: 'q', freeBytes: 3n * Gi + 1n, takenAtMs: 5 * MINUTE_MS });
  expect(short).toMatchObject({ freeBytes: 0n, blockage: { reason: 'LowHeadroom' } });
  expect(short.blockage.message).toBe(roomy.blockage.message);
  expect(short.blockage.detail).toContain('gives 4Gi');
});

test('an answer that is missing or old leaves no room, unless the policy asks for none', () => {
  const answer = { atMs: 0, freeBytes: 8n * Gi };
  expect(saidOf(answer, 5 * MINUTE_MS + 1)).toMatch(/^0 HeadroomUnknown: .*from the last 5m/);
  expect(saidOf(undefined)).toMatch(/^0 HeadroomUnknown: .*not been answered/);
  expect(headroomFigure({ ...policy, spec: {} }, undefined, 0)).toBeUndefined();
});

test('without an address, the cure is the flag', async () => {
  const reader = readerOf(undefined);
  for (const answer of [reader.last('q'), await reader.ask('q', signal)]) {
    expect(saidOf(answer)).toMatch(/^0 HeadroomUnknown: .*no --prometheus-url/);
  }
});

test('a real Prometheus gives a figure or a cause, also once a series is stale', async (context) => {
  const AWKWARD = 'a&query=b+c#%41 é';
  const pools = { fast: 7e12, slow: 9e12, [AWKWARD]: 12.9, broken: 'NaN' };
  const metrics = () =>
    gaugesOf({}, { capacity_bytes: 1 }) +
    Object.entries(pools)
      .map(([pool, bytes]) => `free{pool="${pool}"} ${bytes}\n`)
      .join('');
  const url = await startPrometheus(context, metrics, { needsLogin: true });
  const reader = readerOf({ url, headersFile: scratchFolder().write('headers', LOGIN) });
  const ask = (query) => reader.ask(query, signal);

  for (const [query, freeBytes] of [
    ['free{pool=~"fast|slow"}', 7_000_000_000_000n],
    ['scalar(free{pool="slow"}) # a comment', 9_000_000_000_000n],
    [`free{pool="${AWKWARD}"}\n+ 1`, 13n],
    ['2^70', 1n << 70n],
    ['-5', 0n],
  ]) {
    expect(await ask(query), query).toEqual({ atMs: expect.any(Number), freeBytes });
  }
  for (const [query, cause] of [
    ['absent_metric', /gives no series/],
    ['free', /gives NaN/],
    ['1 / 0', /infinity/],
    ['free[1m]', /gives a range/],
    ['"text"', /or a string/],
    ['min(', /400 \(check that the query is PromQL/],
    ['free + on () free', /422 \(Prometheus could not evaluate/],
  ]) {
    const said = saidOf(await ask(query));
    expect(said, query).toMatch(/^0 HeadroomUnknown/);
    expect(said, query).toMatch(cause);
  }
  const headersFile = scratchFolder().write('headers', 'Authorization: Basic mistyped');
  expect(saidOf(await readerOf({ url, headersFile }).ask('1', signal))).toMatch(
    /^(?!.*mistyped).*401.*--prometheus-headers-file/,
  );

  delete pools.fast;
  await expect.poll(() => ask('free{pool="fast"}')).toMatchObject({ problem: 'Empty' });
});

test('an answer is shared and reused, for at most half of the time that it counts', async () => {
  const clock = new ManualClock();
  const { url, requests } = await serveOnLoopback(undefined, (_, response) =>
    response.end(scalar(clock.now(), String(requests.length))),
  );
  const reader = readerOf({ url }, { clock, maxAgeMs: 60 * MINUTE_MS });
  const ask = async () => (await reader.ask('q', signal)).freeBytes;
  expect(reader.last('q')).toBeUndefined();
  expect([...(await Promise.all([ask(), ask()])), await ask()]).toEqual([1n, 1n, 1n]);
  await clock.advance(2.5 * MINUTE_MS);
  expect([reader.last('q').freeBytes, await ask()]).toEqual([1n, 2n]);

  await clock.advance(11 * MINUTE_MS);
  await reader.ask('edited', signal);
  expect(reader.last('q')).toBeUndefined();
});

test('a caller that gives up leaves a hanging query to the others, until its deadline', async () => {
  const { url, requests } = await serveOnLoopback(undefined, () => undefined);
  const clock = new ManualClock();
  const reader = readerOf({ url }, { clock });
  const impatient = new AbortController();
  const [first, second] = [reader.ask('q', impatient.signal), reader.ask('q', signal)];
  await expect.poll(() => requests).toHaveLength(1);
  impatient.abort();
  expect(await first).toMatchObject({ problem: 'NotAsked' });
  await clock.advance(10_000);
  expect(await second).toMatchObject({ problem: 'Failed', error: 'no whole answer within 10 s' });
  expect(requests).toHaveLength(1);
});

test.each([
  ['a web page', () => '<html>', /not that of a Prometheus query/],
  ['a cached answer', () => scalar(Date.now() - 6 * MINUTE_MS, '1e15'), /from the last 5m/],
  ['an empty figure', () => scalar(Date.now(), ''), /gives NaN/],
])('%s is no figure', async (_, body, cause) => {
  const { url } = await serveOnLoopback(undefined, (_, response) => response.end(body()));
  expect(saidOf(await readerOf({ url }).ask('q', signal))).toMatch(cause);
});
