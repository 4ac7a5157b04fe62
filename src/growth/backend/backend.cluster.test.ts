import { expect, test } from 'vitest';
import { background, testRuntime } from '../../../test/support/cluster.js';
import { filled, twoMembers, useGrowth } from '../../../test/support/growth-cluster.js';
import { gaugesOf, startPrometheus } from '../../../test/support/prometheus.js';
import { nodes, persistentVolumeClaims, persistentVolumes } from '../../kube/resources.js';
import { GrowthController } from '../growth-controller.js';
import { csiStorageCapacities } from './resources.js';

const { cluster, setUp, filling } = useGrowth();
const Gi = 2 ** 30;

/** Claims of 10Gi that want 2Gi more, and what the driver of their class reports. */
async function setUpBackend(spec = {}) {
  const { client } = cluster;
  const world = await setUp();
  const { namespace } = world;
  await world.policy({ increase: '1536Mi', ...spec });

  async function claimOn(name, host) {
    const claim = await world.claim(name);
    const volumeName = `${namespace}-${name}`;
    const matchExpressions = [{ key: 'host', operator: 'In', values: [host] }];
    await client.create(persistentVolumes, {
      metadata: { name: volumeName },
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '10Gi' },
        csi: { driver: 'none.example.com', volumeHandle: volumeName },
        nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
      },
    });
    await client.patch(persistentVolumeClaims, { namespace, name }, { spec: { volumeName } });
    return claim;
  }

  function publish(name, matchLabels, figures) {
    const metadata = { namespace, name };
    const object = { metadata, storageClassName: namespace, nodeTopology: { matchLabels } };
    return client.patch(
      csiStorageCapacities,
      metadata,
      { ...object, ...figures },
      { type: 'apply' },
    );
  }
  return { ...world, claimOn, publish };
}

const FULL = filled('10Gi', 81);

/** For each claim, its request and the reason why it is blocked. */
const standingOf = (claims) => () =>
  Promise.all(
    claims.map(async (claim) => {
      const { metadata, spec } = await claim.read();
      const reason = metadata.annotations?.['stowage.dev/growth-blocked']?.split(':')[0] ?? '';
      return `${spec.resources.requests.storage} ${reason}`.trim();
    }),
  );

test('each volume grows within what is reported for its own place', async () => {
  const { claimOn, publish, start, events } = await setUpBackend();
  const labels = { host: 'zoned', zone: 'a' };
  await cluster.client.create(nodes, { metadata: { name: 'zoned', labels } });
  await publish('zone', { zone: 'a' }, { capacity: '1Ti' });
  await publish('lvm', { host: 'lvm' }, { capacity: '1536Mi', maximumVolumeSize: '1536Mi' });
  await publish('full', { host: 'full' }, { capacity: '0' });
  await publish('small', { host: 'small' }, { capacity: '1Ti', maximumVolumeSize: '11Gi' });
  await publish('silent', { host: 'silent' }, {});
  const hosts = ['zoned', 'lvm', 'small', 'full', 'silent', 'unlisted'];
  const claims = await Promise.all(hosts.map((host) => claimOn(host, host)));
  for (const claim of claims) claim.report(FULL);
  start();

  const grown = ['12Gi', '11Gi', '11Gi'];
  await expect
    .poll(standingOf(claims))
    .toEqual([...grown, '10Gi BackendFull', '10Gi CapacityUnknown', '10Gi CapacityUnknown']);
  await expect
    .poll(events)
    .toEqual(expect.arrayContaining(['GrowthBackendFull', 'GrowthCapacityUnknown']));

  for (const host of hosts.slice(3)) await publish(host, { host }, { capacity: '2Gi' });
  await expect.poll(standingOf(claims)).toEqual([...grown, '12Gi', '12Gi', '12Gi']);
});

test('two replicas give many claims no more than their pool has, also after a restart', async () => {
  const world = await setUpBackend();
  const { claimOn, publish, start, settle } = world;
  await publish('pool', { host: 'pool' }, { capacity: '7Gi' });
  const views = await twoMembers(world);
  const claims = await Promise.all(
    Array.from({ length: 12 }, (_, at) => claimOn(`c${at}`, 'pool')),
  );
  claims.forEach((claim, at) => claim.report(FULL, views[at % 2].node));
  const replicas = views.map(({ members }) => start({ members }));

  const standing = async () => (await standingOf(claims)()).sort();
  const shared = [...Array(8).fill('10Gi BackendFull'), '11Gi', '12Gi', '12Gi', '12Gi'];
  await expect.poll(standing).toEqual(shared);

  // The resizes end before the driver has reported again, and only the claims remember them.
  await Promise.all(replicas.map((it) => it.stop()));
  for (const claim of claims) await claim.finish(await claim.request());
  start({ leads: true });
  await settle();
  expect(await standing()).toEqual(shared);

  await publish('pool', { host: 'pool' }, { capacity: '1Ti' });
  await expect.poll(standing).toEqual(['11Gi', ...Array(11).fill('12Gi')]);
});

test('headroom without a Prometheus blocks, and names the flag', async () => {
  const { data, start } = await filling({ headroom: { query: 'free', keepFree: '1Gi' } });
  start();
  await expect.poll(data.blockage).toMatch(/^HeadroomUnknown: .*no --prometheus-url/);
  expect(await data.request()).toBe('10Gi');
});

test('claims share what a real Prometheus gives beyond keepFree', async (context) => {
  let series = '';
  const url = await startPrometheus(context, () => gaugesOf({}, { capacity_bytes: 1 }) + series);
  const world = await setUpBackend({ headroom: { query: 'min(free)', keepFree: '100Gi' } });
  const names = ['a', 'b', 'c', 'd'];
  const claims = await Promise.all(names.map((name) => world.claim(name)));
  const collect = async ({ report }) => {
    for (const name of names) {
      report(`${world.namespace}/${name}`, { ...FULL, measuredAtMs: Date.now() });
    }
  };
  const options = { source: { name: 'script', collect }, intervalMs: 50, prometheus: { url } };
  background(new GrowthController(testRuntime(world.account.connection), options));
  const reaches = (...standing) => expect.poll(standingOf(claims)).toEqual(standing);

  await reaches(...Array(4).fill('10Gi HeadroomUnknown'));
  series = `free ${99 * Gi}\n`;
  await reaches(...Array(4).fill('10Gi LowHeadroom'));
  series = `free ${103 * Gi}\n`;
  await reaches('12Gi', '11Gi', '10Gi LowHeadroom', '10Gi LowHeadroom');

  // Later answers may still be of samples from before these resizes.
  for (const claim of claims) await claim.finish(await claim.request());
  series = '';
  await reaches('12Gi', '11Gi', '10Gi HeadroomUnknown', '10Gi HeadroomUnknown');
  series = `free ${105 * Gi}\n`;
  await reaches('12Gi', '11Gi', '12Gi', '10Gi LowHeadroom');
});
