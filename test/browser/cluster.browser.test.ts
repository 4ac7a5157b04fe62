// What the page says of a real API server's objects.
import { once } from 'node:events';
import { request } from 'node:http';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { storageDriverCrd, storageDrivers } from '../../src/drivers/storage-driver.js';
import { GROWTH_RECORD } from '../../src/growth/plan/record.js';
import { growthPolicyKind } from '../../src/growth/policy/policy.js';
import { growthPolicies } from '../../src/growth/resources.js';
import * as kinds from '../../src/kube/resources.js';
import { MOVES_LEASE } from '../../src/moves/election.js';
import { volumeMoveKind } from '../../src/moves/kind.js';
import { statusAfter } from '../../src/moves/report.js';
import { volumeMoves } from '../../src/moves/resources.js';
import { patchStatus } from '../../src/runtime/status.js';
import { startFaultProxy } from '../../src/testing/fault-proxy.js';
import { useCluster } from '../support/cluster.js';
import { serveOnLoopback } from '../support/kubelets.js';
import { runStowage, startStowage } from '../support/programs.js';
import { createExpandableClass } from '../support/volumes.js';
import { useBrowser } from './chromium.js';
import { stageIn } from './stage.js';

const HOSTILE = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`;
const DISK = { name: 'disk.example.com' };

const cluster = useCluster();
const open = useBrowser();

beforeAll(async () => {
  await createExpandableClass(cluster.client);
  await cluster.installCrds(storageDriverCrd, growthPolicyKind.crd, volumeMoveKind.crd);
});

const requesting = (storage) => ({ spec: { resources: { requests: { storage } } } });
const reportDriver = (status) =>
  cluster.client.patch(storageDrivers, DISK, { status }, { subresource: 'status' });

function createPod({ namespace }, name, claimName, spec = {}) {
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
  const containers = [{ name: 'main', image: 'none' }];
  const pod = { metadata: { namespace, name }, spec: { containers, volumes, ...spec } };
  return cluster.client.create(kinds.pods, pod);
}

async function statusOf(url, options = {}) {
  const [response] = await once(request(url, options).end(), 'response');
  response.destroy();
  return response.statusCode;
}

test('a full and steady volume comes before 120 that are filling, and is marked', async () => {
  const stage = await stageIn(cluster);
  const names = Array.from({ length: 120 }, (_, at) => `filling-${at}`);
  await Promise.all([...names, 'steady', 'almost'].map((name) => stage.createClaim(name)));
  const startMs = Date.now();
  for (const name of names) stage.fill(name, () => 10 + (Date.now() - startMs) / 1e8);
  stage.fill('steady', 100);
  stage.fill('almost', 99.6);
  const tab = await open(await stage.serve());

  await tab.shows('#volumes tr:nth-child(3)', /filling.* \d+ days OK/);
  await tab.shows('#volumes tr:first-child:has(.badge.bad)', /steady expandable 100% 10Gi now/);
  await tab.shows('#verdict', '2 things need action');
  await tab.shows('.summary', /Capacity 1\.19Ti in 122 claims Used .* 11% of 1\.19Ti measured/);

  await tab.row(`${stage.namespace}/almost`).click();
  await tab.shows('#volumes tr:nth-child(2)', 'almost expandable 99% 10Gi');
  await tab.shows('#panel', /Used 99% .* file system is 99% full/);
  expect(await tab.text('#panel')()).not.toContain('100%');
});

test('a move shows its progress in the overview and in its claim’s panel, and then its stall', async () => {
  const stage = await stageIn(cluster);
  const { client } = cluster;
  const { namespace } = stage;
  await stage.createForTest(kinds.leases, {
    metadata: MOVES_LEASE,
    spec: { holderIdentity: 'replica', renewTime: '2200-01-01T00:00:00.000000Z' },
  });
  let move = await client.create(volumeMoves, {
    metadata: { namespace, name: 'shrink' },
    spec: { claimName: 'data', size: '5Gi' },
  });
  await stage.createClaim('data', { annotations: { 'stowage.dev/move': 'shrink' } });
  const report = async (change, wait) => {
    const status = statusAfter(move, { change, wait }, Date.now());
    move = await patchStatus(client, volumeMoves, move, status);
  };
  const source = { storageClassName: 'expandable', size: '10Gi' };
  const target = { storageClassName: 'fast', size: '5Gi' };
  const copied = (gibibytes) =>
    report(
      {
        ...{ phase: 'Copying', source, target },
        progress: { bytes: gibibytes * 2 ** 30, totalBytes: 2 ** 32, bytesPerSecond: 2 ** 24 },
      },
      { reason: 'CopyingLive', message: 'The data is being copied while the workload runs.' },
    );
  await copied(1);
  const tab = await open(await stage.serve());
  await tab.shows('#moves', /data from 10Gi of expandable to 5Gi of fast Copying .* 25% of 4Gi/);
  await tab.shows('#volumes', 'Moving');
  await tab.shows('#verdict', 'Nothing needs action');

  await tab.page.locator('#moves').getByRole('link', { name: 'data' }).click();
  await copied(3);
  await tab.shows('#panel-moves', '75% of 4Gi at 16Mi/s 64 s left');

  const heldAt = new Date().toISOString();
  await report({ phase: 'Switching', heldAt }, { reason: 'No', message: HOSTILE, isStalled: true });
  await tab.shows('#concerns', /Move .*shrink MoveStalled .*<img src=x/);
  await tab.shows('#panel-moves', /Switching .* Held since/);
  await tab.page.locator('#concerns').getByRole('link').click();
  await tab.shows('#panel', /Move .*shrink .* MoveStalled .*kubectl describe volumemove shrink/);
});

test('a pod’s trouble leads to its chain with the broken link, and goes when it is cured', async () => {
  const stage = await stageIn(cluster);
  await createPod(stage, 'web', 'data');
  const tab = await open(await stage.serve());
  await tab.page.locator('.concern').click();
  await tab.shows('#panel', /Pod .*\/web .* Chain Pod web .* What to do/i);
  await tab.shows('.chain .broken', 'Claim data Broken does not exist');
  expect(tab.hash()).toBe(`#open=Pod/${stage.namespace}/web`);

  await stage.createClaim('data');
  await tab.shows('.verdict.good', 'Nothing needs action');
  await tab.shows('.chain', /Claim data Bound, 10Gi.* Volume /);
  expect(await tab.texts('.chain .broken')()).toEqual([]);
  await tab.page
    .locator('.chain')
    .getByRole('link', { name: /-data$/ })
    .click();
  await tab.shows('#panel', /^Volume .*-data Close Sound/);
});

test('refused resizes are marked, those by hand are listed, and near sizes are told apart', async () => {
  const stage = await stageIn(cluster);
  const resizes = [
    { at: '2025-01-01T00:00:00Z', from: '8Gi', to: '10Gi' },
    { at: '2025-01-02T00:00:00Z', from: '10Gi', to: '50Gi' },
  ];
  await stage.createClaim('data', {
    annotations: { [GROWTH_RECORD]: JSON.stringify({ resizes }) },
  });
  const tab = await open(`${await stage.serve()}#volume=${stage.namespace}/data`);
  await tab.shows(
    '#resizes',
    /^To 50Gi by growth.* Refused or withdrawn To 10Gi by growth.* Done$/,
  );

  await stage.patchClaim('data', requesting('10280Mi'));
  await tab.shows('#resizes', /^To 10\.04Gi by hand.* Not done yet To 50Gi/);
  const status = {
    allocatedResources: { storage: '10280Mi' },
    allocatedResourceStatuses: { storage: 'ControllerResizeInfeasible' },
  };
  await stage.patchClaim('data', { status }, 'status');
  await tab.shows('#resizes', /^To 10\.04Gi by hand.* Refused To 50Gi/);
  await tab.shows('#usage', 'Capacity 10Gi Request 10.04Gi');
});

test('a refused change of attributes class is shown like a resize', async () => {
  const stage = await stageIn(cluster);
  await stage.createClaim('data');
  await stage.patchClaim('data', { spec: { volumeAttributesClassName: 'gold' } });
  const modifyVolumeStatus = { targetVolumeAttributesClassName: 'gold', status: 'Infeasible' };
  await stage.patchClaim('data', { status: { modifyVolumeStatus } }, 'status');
  const tab = await open(`${await stage.serve()}#volume=${stage.namespace}/data`);
  await tab.shows('.concern', 'gold');
  await tab.shows('#volumes tr:has(.badge.warn)', 'data');
  await tab.shows('#panel .outcome.warn', 'gold');
  await tab.shows('#class-change', /To gold .*Refused/);
});

test('a Terminating, deleted, unbound or unmounted claim says what is so', async () => {
  const stage = await stageIn(cluster);
  const { namespace } = stage;
  const { client } = cluster;
  await stage.createClaim('idle');
  await stage.createClaim('leaving', { finalizers: ['example.com/hold'] });
  const spec = { accessModes: ['ReadWriteOnce'], storageClassName: 'expandable' };
  await client.create(kinds.persistentVolumeClaims, {
    metadata: { namespace, name: 'unbound' },
    spec: { ...spec, ...requesting('1Gi').spec },
  });
  await client.delete(kinds.persistentVolumeClaims, { namespace, name: 'leaving' });
  stage.fill('leaving', 10);
  const tab = await open(await stage.serve());
  await tab.shows('#volumes', /idle expandable no figures 10Gi Not mounted/);
  await tab.shows('#volumes', /leaving expandable 10% 10Gi Terminating/);
  await tab.shows('#volumes', /unbound expandable no volume/);

  await tab.row(`${namespace}/unbound`).click();
  await tab.shows('#usage', /not bound to a volume, so there is nothing to measure\.$/);
  await tab.row(`${namespace}/idle`).click();
  await tab.shows('#usage', /No pod mounts the volume, and only a mounted volume is measured\.$/);
  await tab.row(`${namespace}/leaving`).click();
  await tab.shows('#panel:has(.chart)', 'leaving');
  await stage.patchClaim('leaving', { metadata: { finalizers: null } });
  await tab.shows('#panel:not(:has(.chart))', /leaving Close It does not exist\. [^.]+\.$/);
});

test('waste and policies have their totals', async () => {
  const stage = await stageIn(cluster);
  const labels = { team: stage.namespace };
  await Promise.all(['a', 'b'].map((name) => stage.createClaim(name, { labels })));
  await stage.createForTest(growthPolicies, {
    metadata: { name: 'team' },
    spec: { selector: { matchLabels: labels }, limit: '30Gi', totalLimit: '80Gi' },
  });
  const tab = await open(`${await stage.serve()}#tab=policies`);
  await tab.shows('#policies', /^team Grow 2 claims, up to 30Gi each.* 20Gi requested 25% of 80Gi/);

  await tab.page.getByRole('link', { name: /^Waste 20Gi/ }).click();
  await tab.page.locator('#waste summary').first().click();
  await tab.shows('#waste', /^Up to 20Gi could be freed\. 10Gi Claim .*\/a UnusedClaim .*kubectl/);
});

test('a driver that its operator has left is not green, and a rollout shows its stages', async () => {
  const stage = await stageIn(cluster);
  const spec = { manifests: { configMap: 'disk' }, rollout: { strategy: 'Staged' } };
  await stage.createForTest(storageDrivers, { metadata: DISK, spec });
  const lastTransitionTime = '2025-01-01T00:00:00Z';
  const available = { type: 'Available', status: 'True', reason: 'AsExpected', message: '' };
  await reportDriver({ observedGeneration: 1, conditions: [{ ...available, lastTransitionTime }] });
  const tab = await open(`${await stage.serve()}#tab=drivers`);
  const warning = 'No operator is running, so its status may be out of date';
  await tab.shows('.concern', `StorageDriver disk.example.com NoOperator ${warning}`);
  await tab.shows('#drivers', new RegExp(`Unknown .*${warning}`));
  expect(await tab.texts('main .good')()).toEqual([]);
  const flags = [
    `--kubeconfig=${cluster.controlPlane.kubeconfig}`,
    `--namespace=${stage.namespace}`,
  ];
  const status = runStowage(['status', ...flags]);

  await tab.page.locator('#drivers').getByRole('link', { name: DISK.name }).click();
  await tab.shows('#panel', new RegExp(`^StorageDriver disk.example.com .*${warning}`));
  expect(await status).toMatchObject({ code: 2, stdout: expect.stringContaining(warning) });

  const batch = [{ node: 'worker-2', step: 'Probing' }];
  const rollout = { observedGeneration: 1, nodes: 8, phase: 'Batches', updatedNodes: 3, batch };
  await reportDriver({ rollout: { ...rollout, warning: 'A volume is fragile' } });
  await tab.shows(
    '.stages',
    /Batches.*3 of 8 nodes updated worker-2 Probing.*fragile.*rollout status/,
  );
  const failure = { node: 'worker-2', cause: HOSTILE };
  await reportDriver({ rollout: { phase: 'RolledBack', batch: null, failure } });
  await tab.shows('.stages', `Failed on node worker-2: ${HOSTILE}`);
  await tab.shows('.stages code', 'stowage rollout retry storagedriver/disk.example.com');
  expect(await tab.texts('body img, body script')()).toEqual([]);
});

test('a sidecar’s long termination message shows as its last line', async () => {
  const stage = await stageIn(cluster);
  const { namespace } = stage;
  const { client } = cluster;
  await stage.createForTest(kinds.csiDrivers, { metadata: DISK, spec: {} });
  const labels = { app: 'disk' };
  const args = [`--kubelet-registration-path=/var/lib/kubelet/plugins/${DISK.name}/csi.sock`];
  const containers = [{ name: 'registrar', image: 'csi-node-driver-registrar:v2', args }];
  const metadata = { namespace, name: 'disk-node' };
  const volumes = [{ name: 'registry', hostPath: { path: '/var/lib/kubelet/plugins_registry' } }];
  const template = { metadata: { labels }, spec: { containers, volumes } };
  await stage.createForTest(kinds.daemonSets, {
    metadata,
    spec: { selector: { matchLabels: labels }, template },
  });
  const { uid } = (await client.get(kinds.daemonSets, metadata)).metadata;
  const owner = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    name: 'disk-node',
    uid,
    controller: true,
  };
  await client.create(kinds.pods, {
    metadata: { ...metadata, labels, ownerReferences: [owner] },
    spec: { containers },
  });
  const message = `${'I0101 still connecting\n'.repeat(90)}no socket at /csi/csi.sock\n`;
  const container = {
    ...{ name: 'registrar', image: 'none', imageID: '', ready: false, restartCount: 9 },
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: { terminated: { exitCode: 1, message } },
  };
  const report = (resource, status) =>
    client.patch(resource, metadata, { status }, { subresource: 'status' });
  await report(kinds.pods, { phase: 'Running', containerStatuses: [container] });
  await report(kinds.daemonSets, { desiredNumberScheduled: 1, observedGeneration: 1 });

  const tab = await open(await stage.serve());
  await tab.page.locator('.concern').click();
  await tab.shows('.concern', 'no socket at /csi/csi.sock');
  await tab.shows('#panel', 'no socket at /csi/csi.sock');
  expect(await tab.text('body')()).not.toContain('still connecting');
});

test('what may not be read is said, and nothing is called none or fine', async () => {
  const stage = await stageIn(cluster);
  const rules = [
    { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['list', 'watch'] },
  ];
  const account = { namespace: stage.namespace, name: 'viewer', rules };
  const url = await stage.serve(await cluster.controlPlane.createAccount(account));
  const tab = await open(`${url}#tab=drivers`);
  await tab.shows('#drivers', /^The drivers could not be read\. .*storagedrivers.*forbidden/);
  await tab.shows('#concerns', /^Nothing that could be read needs action .* Could not read /);
  await tab.shows('.summary', /Waste Unknown .*Drivers Unknown/);
  expect(await tab.texts('.good, [role=alert]')()).toEqual([]);
});

test('seven tabs all follow, and each gives one notice while the API server hangs', async () => {
  const stage = await stageIn(cluster);
  const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
  await Promise.all(names.map((name) => stage.createClaim(name)));
  const proxy = await startFaultProxy(cluster.controlPlane);
  onTestFinished(() => proxy.stop());
  const url = await stage.serve(proxy);
  const tabs = await Promise.all(names.map((it) => open(`${url}#volume=${stage.namespace}/${it}`)));
  const allShow = async (selector, text) => {
    for (const tab of tabs) await tab.shows(selector, text);
  };
  for (const name of names) stage.fill(name, 42);
  await allShow('#panel', 'file system is 42% full');

  const resume = proxy.stall();
  const [first] = tabs;
  const after = (ms, selector) => () => (stage.clock.skip(ms), first.texts(selector)());
  await expect.poll(after(3000, '[role=alert]')).toHaveLength(1);
  await allShow(
    '[role=alert]',
    /^The last data is from \d.* The API server does not answer: [^\n]+$/,
  );
  expect(await first.texts('#gaps, .verdict.good, #connection.live')()).toEqual([]);

  resume();
  await expect.poll(after(500, '#connection')).toEqual(['Live']);
});

test('`stowage ui` draws the history that Prometheus has, and answers only its own address', async () => {
  const stage = await stageIn(cluster);
  await stage.createClaim('data');
  const labels = { namespace: stage.namespace, persistentvolumeclaim: 'data' };
  // prometheus-history.test.ts has a real one.
  const times = [0, 1].map((it) => Math.ceil(Date.now() / 1000) + it);
  const series = (metric, valueAt) => ({
    metric: { ...labels, ...metric },
    values: times.map((atS) => [atS, String(valueAt(atS))]),
  });
  const result = [
    series({ __name__: 'kubelet_volume_stats_capacity_bytes' }, () => 7 * 2 ** 30),
    series({ __name__: 'kubelet_volume_stats_available_bytes' }, () => 2 ** 30),
    series({ stowage_sample_time: 'true' }, (atS) => atS),
  ];
  const prometheus = await serveOnLoopback(undefined, (_, response) =>
    response.end(JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } })),
  );
  const { kubeconfig } = cluster.controlPlane;
  const ui = startStowage([
    ...['ui', `--kubeconfig=${kubeconfig}`, `--namespace=${stage.namespace}`],
    ...[`--prometheus-url=${prometheus.url}`, '--prometheus-selector=job=kubelet'],
  ]);
  await expect.poll(() => ui.stdout || ui.stderr).toMatch(/http:\/\/127\S+\n/);
  const [url] = ui.stdout.match(/http:\/\/127\S+/);
  const tab = await open(`${url}#volume=${stage.namespace}/data`);
  await tab.shows('#panel code', `--kubeconfig ${kubeconfig}`);
  await tab.shows('.chart', /^7Gi 3\.5Gi 0 /);
  await tab.page.getByRole('link', { name: /^Waste \d+$/ }).click();
  await tab.shows('#waste', 'The peaks could not be read from Prometheus');
  const asked = prometheus.requests.map((it) => decodeURIComponent(it.url));
  expect(asked).toContainEqual(expect.stringMatching(/query_range.*job="kubelet".*claim="data"/));

  const { origin } = new URL(url);
  expect(await statusOf(`${origin}/news`)).toBe(403);
  expect(await statusOf(`${origin}/${'x'.repeat(24)}/`)).toBe(403);
  expect(await statusOf(url, { headers: { host: 'other.example' } })).toBe(403);
  expect(await statusOf(url, { method: 'POST' })).toBe(405);
  expect(await statusOf(`${url}..%2Fstowage.js`)).toBe(404);
  expect(await ui.stop()).toMatchObject({ code: 0, stderr: '' });
  await tab.shows('#connection', 'Not live');
});
