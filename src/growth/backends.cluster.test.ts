// Growth, the resizer, the test driver and the simulated node together, on backends that are not ideal.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, recordingLogger, uniqueName, useCluster } from '../../test/support/cluster.js';
import { jumpingClock } from '../../test/support/growth-cluster.js';
import { createBoundClaim, createExpandableClass, Gi } from '../../test/support/volumes.js';
import { runAll } from '../base/runnable.js';
import { connectCsiPlugin } from '../expansion/csi-plugin.js';
import { ExpandController } from '../expansion/expand-controller.js';
import { Client } from '../kube/client.js';
import { persistentVolumeClaims, pods } from '../kube/resources.js';
import { createRuntime } from '../runtime/runtime.js';
import { startTestDriver } from '../testing/csi-driver.js';
import { startSimulatedNode } from '../testing/simulated-node.js';
import { GrowthController } from './growth-controller.js';
import { growthPolicyKind } from './policy/policy.js';
import { growthPolicies } from './resources.js';
import { KubeletUsageSource } from './usage/kubelet.js';

const cluster = useCluster();
const namespace = 'default';
const EXT4 = { overheadPercent: 2, reservedPercent: 5 };
const clock = jumpingClock();
const stopping = new AbortController();
let driver, node, plugin, runtime, running;

beforeAll(async () => {
  await cluster.installCrds(growthPolicyKind.crd);
  await createExpandableClass(cluster.client);
  const policy = { metadata: { name: 'all' }, spec: { limit: '100Gi', usedAbove: '95%' } };
  await cluster.client.create(growthPolicies, policy);
  const { connection } = cluster.controlPlane;
  const client = new Client(connection, { clock });
  driver = await startTestDriver();
  node = await startSimulatedNode({ client, drivers: [driver] });
  runtime = createRuntime({ client, log: recordingLogger().log });
  plugin = await connectCsiPlugin({ address: driver.address, client });
  const reader = { namespace, name: 'reader' };
  const clusterRules = [{ apiGroups: [''], resources: ['nodes/stats'], verbs: ['get'] }];
  await cluster.controlPlane.createAccount({ ...reader, clusterRules });
  const source = new KubeletUsageSource(runtime, {
    ca: node.kubelet.ca,
    serviceAccount: reader.name,
  });
  const controllers = [
    new ExpandController(runtime, { plugins: [plugin] }),
    new GrowthController(runtime, { source, intervalMs: 100 }),
  ];
  running = runAll(controllers, stopping.signal);
});

afterAll(async () => {
  stopping.abort();
  await running;
  await runtime?.events.close(0);
  plugin?.close();
  await node?.stop();
  await driver?.stop();
  runtime?.client.close();
});

async function mounted(options) {
  const name = uniqueName('data');
  const claim = await createBoundClaim(cluster.client, driver, { namespace, name, ...options });
  await cluster.client.create(pods, {
    metadata: { namespace, name },
    spec: {
      nodeName: node.name,
      containers: [{ name: 'app', image: 'app:1' }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
    },
  });
  const size = () => node.fileSystemOf(claim)?.capacityBytes;
  await eventually(size);
  const annotations = async () =>
    (await cluster.client.get(persistentVolumeClaims, claim)).metadata.annotations;
  return {
    ...claim,
    size,
    fill: () => node.setUse(claim, { usedBytes: size() }),
    blockage: async () => (await annotations())?.['stowage.dev/growth-blocked'],
  };
}

test.each([
  ['rounded up', { size: '1500Mi', trueSize: '2Gi', traits: { ...EXT4, roundTo: Gi } }, [3, 4]],
  ['restored larger', { size: '10Gi', trueSize: '12Gi', traits: EXT4 }, [16, 20]],
  ['restored far larger', { size: '10Gi', trueSize: '22Gi', traits: EXT4 }, [28, 34]],
  ['measured late', { size: '10Gi', traits: { ...EXT4, lagMs: 700 } }, [12, 15]],
])('a volume that was %s gains room each time that it fills', async (_, options, calls) => {
  const claim = await mounted(options);
  for (let round = 0; round < 2; round++) {
    const before = claim.size();
    claim.fill();
    await expect.poll(claim.size).toBeGreaterThan((before * 11n) / 10n);
  }
  expect([...new Set(claim.calls())]).toEqual(calls);
});

test('a shared disk is never resized, and the command in its blockage cures a large restore', async () => {
  const shared = await mounted({ traits: { sharedDiskBytes: 50n * Gi } });
  const restored = await mounted({ trueSize: '50Gi' });
  for (const claim of [shared, restored]) {
    claim.fill();
    await expect.poll(claim.blockage).toMatch(/^SharedFileSystem: .*shared disk.*restore/);
    expect(claim.calls()).toEqual([]);
  }
  const [, size] = /stowage grow \S+ (\S+)/.exec(await restored.blockage());
  await restored.request(size);
  await expect.poll(restored.size).toBeGreaterThan(59n * Gi);
  await expect.poll(restored.blockage).toBeUndefined();
});

test.each([
  ['is never grown', { neverGrows: true }],
  ['is a quota on a full disk', { backingBytes: 8n * Gi }],
  ['is a shared disk of a like size', { sharedDiskBytes: 15n * Gi }],
])('a file system that %s gets one resize, and then a blockage', async (_, traits) => {
  const claim = await mounted({ size: '10Gi', traits });
  claim.fill();
  await expect.poll(async () => (await claim.read()).capacity).not.toBe('10Gi');
  await eventually(() => {
    clock.jump(30_000);
    return claim.blockage();
  });
  expect(await claim.blockage()).toMatch(/^UsageInDoubt: The last resize brought no/);
  expect(new Set(claim.calls()).size).toBe(1);
});

test('inodes that only count files cost at most one resize', async () => {
  const claim = await mounted({ size: '10Gi', traits: { inodes: 'FileCount' } });
  let inodesUsed = 1000n;
  await eventually(() => {
    inodesUsed += inodesUsed / 20n;
    node.setUse(claim, { inodesUsed });
    return claim.blockage();
  });
  expect(await claim.blockage()).toMatch(/^InodesFixed/);
  expect(new Set(claim.calls()).size).toBeLessThanOrEqual(1);
});
