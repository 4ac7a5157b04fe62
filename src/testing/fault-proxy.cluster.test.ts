import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { testClient, useCluster } from '../../test/support/cluster.js';
import { fixedCredentials } from '../kube/auth/credentials.js';
import { configMaps } from '../kube/resources.js';
import { startFaultProxy } from './fault-proxy.js';
import { ManualClock } from './manual-clock.js';

const cluster = useCluster();
const isWrite = ({ method }) => method !== 'GET';

async function setUp() {
  const namespace = await cluster.createNamespace();
  const proxy = await startFaultProxy({ connection: cluster.controlPlane.connection });
  onTestFinished(() => proxy.stop());
  const clock = new ManualClock();
  const client = testClient(proxy.connection, { clock });
  const create = (name) => client.create(configMaps, { metadata: { namespace, name } });
  const stored = async () =>
    (await cluster.client.list(configMaps, { namespace })).items.map((it) => it.metadata.name);
  return { namespace, proxy, clock, client, create, stored };
}

test('serves kubectl, and leaves nothing when it stops', async () => {
  const { proxy, namespace, stored } = await setUp();
  const args = ['create', 'configmap', 'a', '-n', namespace, '--kubeconfig', proxy.kubeconfig];
  await cluster.controlPlane.kubectl(args);
  expect(await stored()).toEqual(['a']);
  expect(proxy.requests.filter(isWrite)).toMatchObject([{ method: 'POST', isWatch: false }]);
  await proxy.stop();
  expect(existsSync(proxy.kubeconfig)).toBe(false);
});

test('lends its credentials to no one without its token', async () => {
  const { proxy } = await setUp();
  const stranger = testClient({ ...proxy.connection, credentials: fixedCredentials() });
  await expect(stranger.list(configMaps)).rejects.toMatchObject({ code: 401 });
});

test('a stalled write lands on release, after its sender gave up; a dropped one never', async () => {
  const { proxy, clock, create, stored } = await setUp();
  for (const fault of ['drop', 'stall']) {
    const end = proxy[fault]();
    const before = proxy.requests.length;
    const outcome = create(fault).catch((error) => error.message);
    await expect.poll(() => proxy.requests.length).toBe(before + 1);
    await clock.advance(30_000);
    expect(await outcome).toMatch(/no answer for 30 s/);
    expect(await stored()).toEqual([]);
    end();
  }
  await expect.poll(stored).toEqual(['stall']);
});

test('a fault hits only what matches, as often as asked', async () => {
  const { proxy, client, namespace, create, stored } = await setUp();
  proxy.answer({ status: 503, match: isWrite, times: 1 });
  await client.list(configMaps, { namespace });
  await expect(create('a')).rejects.toMatchObject({ code: 503 });
  await create('b');
  proxy.refuse();
  await expect(create('c')).rejects.toMatchObject({ name: 'ConnectionError' });
  proxy.heal();
  await create('d');
  expect(await stored()).toEqual(['b', 'd']);
});

test('a delayed request is overtaken', async () => {
  const { proxy, create, stored } = await setUp();
  proxy.delay(600_000, { times: 1 });
  create('slow').catch(() => undefined);
  await expect.poll(() => proxy.requests).toHaveLength(1);
  proxy.delay(1);
  await create('quick');
  expect(await stored()).toEqual(['quick']);
});
