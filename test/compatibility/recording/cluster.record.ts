import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  daemonSets,
  deployments,
  persistentVolumeClaims,
  persistentVolumes,
  serviceAccounts,
} from '../../../src/index.js';
import { objectsIn } from '../../support/chart.js';
import { useCluster } from '../../support/cluster.js';
import { etcdOf, STORE_JSON } from '../etcd.js';
import { outputFacts } from '../outputs.js';
import { claimRef, CLAIMS, resourceOf, scenarioFile, setStage } from '../stage.js';
import { isDriver, takeOver } from '../take-over.js';
import { checkout, programs, release, save } from './target.js';

const build = { programs, sources: join(checkout, 'src') };

/** What the stage makes anew for each run. */
const PASSING = ['Event', 'Node', 'Pod'];

async function createBoundClaim({ client, driver }, name) {
  const shared = { accessModes: ['ReadWriteOnce'], storageClassName: 'growing' };
  const size = { storage: '10Gi' };
  const status = { subresource: 'status' };
  const { metadata } = await client.create(persistentVolumeClaims, {
    metadata: claimRef(name),
    spec: { ...shared, volumeName: name, resources: { requests: size } },
  });
  driver.createVolume(name, 10n << 30n);
  await client.create(persistentVolumes, {
    metadata: { name },
    spec: {
      ...shared,
      capacity: size,
      claimRef: { ...claimRef(name), uid: metadata.uid },
      csi: { driver: driver.name, volumeHandle: name },
    },
  });
  const bound = { phase: 'Bound', capacity: size };
  await client.patch(persistentVolumeClaims, metadata, { status: bound }, status);
}

/** Reports every workload as rolled out on one node, as the controller manager would. */
async function playWorkloadControllers(client) {
  const nodeCounts = ['currentNumberScheduled', 'desiredNumberScheduled', 'updatedNumberScheduled'];
  for (const [resource, counts] of [
    [daemonSets, [...nodeCounts, 'numberReady', 'numberAvailable']],
    [deployments, ['replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas']],
  ]) {
    for (const { metadata, spec } of (await client.list(resource)).items) {
      const status = Object.fromEntries(counts.map((count) => [count, spec.replicas ?? 1]));
      status.observedGeneration = metadata.generation;
      await client.patch(resource, metadata, { status }, { subresource: 'status' });
    }
  }
}

describe('the release at work', () => {
  const cluster = useCluster({ apiServerArgs: [STORE_JSON] });

  test('what it stores', async () => {
    const stage = await setStage(cluster, build);
    const { client, claim } = stage;
    const etcd = etcdOf(cluster.controlPlane);
    const before = new Set((await etcd.dump()).map(({ key }) => key));
    const stored = async () =>
      (await etcd.dump()).filter(
        ({ key, object }) => !before.has(key) && !PASSING.includes(object.kind),
      );

    const given = objectsIn(readFileSync(scenarioFile('objects.yaml'), 'utf8'));
    for (const object of given) await client.create(resourceOf(object), object);
    await client.create(serviceAccounts, { metadata: claimRef('default') });
    for (const name of CLAIMS) await createBoundClaim(stage, name);
    await stage.startNode();
    // Short Leases, so that a successor need not wait long for them.
    const operators = stage.startOperators({
      election: ['lease-duration=3s', 'renew-deadline=2500ms', 'retry-period=250ms'].map(
        (flag) => `--leader-election-${flag}`,
      ),
      membership: ['--member-lease-duration=3s', '--member-renew-interval=500ms'],
    });

    for (const [name, size] of [
      ['half', '12Gi'],
      ['spent', '12Gi'],
      ['spent', '15Gi'],
    ]) {
      await stage.fill(name);
      await expect.poll(async () => (await claim(name)).status.capacity.storage).toBe(size);
    }
    await stage.fill('spent');
    const blockage = async () =>
      (await claim('spent')).metadata.annotations['stowage.dev/growth-blocked'];
    await expect.poll(blockage).toMatch(/^BudgetSpent/);

    const unsettled = async () => {
      await playWorkloadControllers(client);
      const drivers = (await stored()).map(({ object }) => object).filter(isDriver);
      const isSettled = ({ type, status }) => (status === 'True') === type.endsWith('Available');
      return drivers.filter(({ status }) => !status?.conditions.every(isSettled));
    };
    await expect.poll(unsettled).toEqual([]);

    // Killed, so that their Leases stay behind.
    await Promise.all(Object.values(operators).map((it) => it.stop('SIGKILL')));
    save('stored.jsonl', [{ stoppedAt: new Date() }, ...(await stored())]);
  });
});

describe('the release after a restart', () => {
  const cluster = useCluster();

  test('what it serves and prints', async () => {
    const stage = await setStage(cluster, build);
    const { operators } = await takeOver(cluster, stage, release);
    save('outputs.txt', await outputFacts(stage, operators));
  });
});
