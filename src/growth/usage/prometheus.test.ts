import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../../test/support/credentials.js';
import { serveOnLoopback, startPass } from '../../../test/support/kubelets.js';
import { gaugesOf, LOGIN, startPrometheus } from '../../../test/support/prometheus.js';
import { systemClock } from '../../base/clock.js';
import { createAuthority } from '../../base/certificates.js';
import { ManualClock } from '../../testing/manual-clock.js';
import { PrometheusUsageSource } from './prometheus.js';

const EMPTY = JSON.stringify({ status: 'success', data: { resultType: 'vector', result: [] } });

function sourceOf(options, clock = systemClock) {
  const source = new PrometheusUsageSource({ clock }, options);
  onTestFinished(() => source.close());
  return source;
}

test('a real Prometheus under a path gives each claim’s newest figures, with their own time', async (context) => {
  const sampledMs = Date.now() - 30_000;
  const series = (claim, node, atMs, figures) =>
    gaugesOf({ namespace: 'db', persistentvolumeclaim: claim, node }, figures, atMs);
  const lines = [
    series('moved', 'a', sampledMs - 130_000, {
      capacity_bytes: 500,
      available_bytes: 450,
      inodes: 7,
      inodes_free: 7,
    }),
    series('moved', 'b', sampledMs, { capacity_bytes: 1000, available_bytes: 400 }),
    series('whole', 'a', sampledMs, {
      capacity_bytes: 2 ** 60,
      available_bytes: 1,
      used_bytes: 2,
      inodes: 4,
      inodes_free: 3,
    }),
    series('partial', 'a', sampledMs, { capacity_bytes: 1000 }),
    series('broken', 'a', sampledMs, { capacity_bytes: 1000, available_bytes: 'NaN' }),
    series('theirs', 'a', sampledMs, { capacity_bytes: 1000, available_bytes: 1 }),
  ];
  const url = await startPrometheus(context, () => lines.join(''));

  const isMine = (key) => key !== 'db/theirs';
  const { usage } = await startPass(sourceOf({ url: `${url}/` }), { isMine }).done;
  expect(usage).toEqual({
    'db/moved': { capacityBytes: 1000n, availableBytes: 400n, measuredAtMs: sampledMs },
    'db/whole': {
      capacityBytes: 2n ** 60n,
      availableBytes: 1n,
      usedBytes: 2n,
      inodes: 4n,
      inodesFree: 3n,
      measuredAtMs: sampledMs,
    },
  });
  await expect(startPass(sourceOf({ url: new URL(url).origin })).done).rejects.toThrow(/404.*path/);
});

test('a selector picks one of the clusters in a real Prometheus, which asks for a login', async (context) => {
  const AWKWARD = 'a"} or vector(1) # \\ é';
  const metrics = Object.entries({ ours: 950, theirs: 30, [AWKWARD]: 500 }).map(([cluster, free]) =>
    gaugesOf(
      { cluster, namespace: 'db', persistentvolumeclaim: 'data' },
      { capacity_bytes: 1000, available_bytes: free },
    ),
  );
  const url = await startPrometheus(context, () => metrics.join(''), { needsLogin: true });
  const headersFile = scratchFolder().write('headers', LOGIN);
  const read = async (selector) =>
    (await startPass(sourceOf({ url, headersFile, selector })).done).usage['db/data'];

  expect((await read()).conflict).toMatch(/differ in cluster\).*--prometheus-selector/);
  expect((await read('cluster=~"ours|theirs"')).conflict).toBeDefined();
  for (const [selector, availableBytes] of [
    ['cluster="ours"', 950n],
    ['{ cluster !~ `theirs|a.*`, job=kubelet }', 950n],
    [`cluster=${JSON.stringify(AWKWARD)}`, 500n],
  ]) {
    const measuredAtMs = expect.any(Number);
    expect(await read(selector)).toEqual({ capacityBytes: 1000n, availableBytes, measuredAtMs });
  }
  await expect(read('cluster="mistyped"')).rejects.toThrow(/has no .*check --prometheus-selector/);
  await expect(read('cluster=~"("')).rejects.toThrow(/400 \(check --prometheus-selector/);
  await expect(startPass(sourceOf({ url })).done).rejects.toThrow(/401.*--prometheus-headers-file/);
});

test('the query has only exact metric names, as managed servers demand, and selects each', async () => {
  const { url, requests } = await serveOnLoopback(undefined, (_, response) => response.end(EMPTY));
  await expect(startPass(sourceOf({ url, selector: 'a=b' })).done).rejects.toThrow(/has no/);
  const query = new URL(requests[0].url, url).searchParams.get('query');
  expect(query).not.toMatch(/__name__|=~/);
  expect(query.match(/\(kubelet_volume_stats_\w+\{a="b"\}/g)).toHaveLength(
    query.split(' or ').length,
  );
});

test('headers are read for each pass, and the last good ones outlast a rotation', async () => {
  const seen = [];
  const { url } = await serveOnLoopback(undefined, ({ headers }, response) => {
    seen.push(`${headers['x-scope-orgid']}, ${headers.authorization}`);
    response.end(EMPTY);
  });
  const folder = scratchFolder();
  const headersFile = folder.write('headers', '');
  const source = sourceOf({ url, headersFile, tokenFile: folder.write('token', 't') });
  await expect(startPass(source).done).rejects.toThrow(/has no header/);
  folder.write('headers', LOGIN);
  await expect(startPass(source).done).rejects.toThrow(/sets one too; drop one/);
  for (const change of [
    () => folder.write('headers', 'X-Scope-OrgID: a'),
    () => folder.write('headers', 'X-Scope-OrgID: b'),
    () => folder.write('headers', 'X-Sco'),
    () => rmSync(headersFile),
  ]) {
    change();
    await expect(startPass(source).done).rejects.toThrow(/has no kubelet_volume_stats/);
  }
  expect(seen).toEqual(['a, Bearer t', 'b, Bearer t', 'b, Bearer t', 'b, Bearer t']);
});

test('the token is read for each pass, and goes only to a server that the CA signed', async () => {
  const authority = await createAuthority('monitoring');
  const identity = await authority.issue({ name: 'prometheus', server: true });
  const { url, requests } = await serveOnLoopback(identity, (_, response) => response.end(EMPTY));
  const tokenFile = join(scratchFolder().root, 'token');
  const source = sourceOf({ url, tokenFile, ca: authority.cert });
  for (const token of ['first\r\n', 'second']) {
    writeFileSync(tokenFile, token);
    await expect(startPass(source).done).rejects.toThrow(/has no kubelet_volume_stats/);
  }
  await expect(startPass(sourceOf({ url, tokenFile })).done).rejects.toThrow(/--prometheus-ca/);
  expect(requests.map((it) => it.authorization)).toEqual(['Bearer first', 'Bearer second']);
});

test('passes share a query that hangs, until its deadline', async () => {
  const { url, requests } = await serveOnLoopback(undefined, () => undefined);
  const clock = new ManualClock();
  const source = sourceOf({ url }, clock);
  const passes = Promise.allSettled([startPass(source).done, startPass(source).done]);
  await expect.poll(() => requests).toHaveLength(1);
  await clock.advance(30_000);
  expect((await passes).map(({ reason }) => reason.message)).toEqual(
    Array(2).fill('no whole answer within 30 s'),
  );
  expect(requests).toHaveLength(1);
});

test('a web page is no answer', async () => {
  const { url } = await serveOnLoopback(undefined, (_, response) => response.end('<html>'));
  await expect(startPass(sourceOf({ url })).done).rejects.toThrow(/check --prometheus-url/);
});
