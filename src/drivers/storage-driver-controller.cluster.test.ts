// No controller manager runs here: the tests write each DaemonSet's status as it would.
import { afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { background, testRuntime, useCluster } from '../../test/support/cluster.js';
import { dropDrivers, putConfigMap } from '../../test/support/drivers.js';
import { configMaps, daemonSets, events, namespaces } from '../kube/resources.js';
import { driversClusterRules } from './rbac.js';
import { StorageDriverController } from './storage-driver-controller.js';
import { storageDriverCrd, storageDrivers } from './storage-driver.js';

const namespace = 'stowage';
const cluster = useCluster();
let plane, client, account, runtime, stop;

function start() {
  runtime = testRuntime(account.connection);
  const options = { namespace, environment: { DRIVER_IMAGE: 'disk:1' } };
  const running = background(new StorageDriverController(runtime, options));
  stop = () => running.stop().then(() => runtime.events.flush());
}

beforeAll(async () => {
  ({ controlPlane: plane, client } = cluster);
  await cluster.installCrds(storageDriverCrd);
  account = await plane.createAccount({
    namespace,
    name: 'operator',
    clusterRules: driversClusterRules,
  });
});
beforeEach(() => start());
afterEach(async () => {
  await stop();
  await dropDrivers(client);
});

const manifest = (name, extra = '') => `apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ${name}
spec:
  selector: {matchLabels: {app: node}}
  template:
    metadata: {labels: {app: node}}
    spec:
      containers:
        - name: driver
          image: \${DRIVER_IMAGE}
          args: ["--v=\${LOG_LEVEL}"]
          resources: {requests: {cpu: 0.1, memory: 1024Mi}}
          ${extra}
`;

const ref = (name) => ({ namespace, name });
const putManifests = (name, text) =>
  putConfigMap(client, runtime, ref(name), { 'node.yaml': text });
const createDriver = (name, spec = {}) =>
  client.create(storageDrivers, {
    metadata: { name },
    spec: { manifests: { configMap: name }, ...spec },
  });
const daemonSet = (name) => client.find(daemonSets, ref(name));
const container = async (name) => (await daemonSet(name))?.spec.template.spec.containers[0];
const status = async (name) => (await client.get(storageDrivers, { name })).status;
const failure = async (name) =>
  (await status(name))?.conditions.find(({ type }) => type === 'Degraded').message;
const holding = async (name) =>
  (await status(name))?.conditions
    .filter((condition) => condition.status === 'True')
    .map(({ type }) => type)
    .filter((type) => !type.includes('Service'))
    .join(' ');
const reasons = async (name) =>
  (await client.list(events, { fieldSelector: `involvedObject.name=${name}` })).items
    .map(({ reason }) => reason)
    .sort();

async function install(name, text = manifest(name), spec = {}) {
  await putManifests(name, text);
  await createDriver(name, spec);
  await expect.poll(() => holding(name)).toBe('Progressing');
}

async function reportPods(name, wanted, updated, available) {
  const status = {
    observedGeneration: (await daemonSet(name)).metadata.generation,
    desiredNumberScheduled: wanted,
    updatedNumberScheduled: updated,
    numberAvailable: available,
    numberUnavailable: wanted - available,
  };
  await client.patch(daemonSets, ref(name), { status }, { subresource: 'status' });
}

it('deploys the manifests of a driver with the longest name', async () => {
  const name = `${'d'.repeat(51)}.example.com`;
  const extra = 'ports: [{containerPort: "${PORT}"}]\n          env: [{name: A, value: "${PORT}"}]';
  const other = '---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}';
  await install(name, manifest('node', extra) + other, {
    namespace: 'kube-system',
    logLevel: 'Debug',
    values: { PORT: '9808' },
  });

  const { metadata, spec } = await client.get(daemonSets, {
    namespace: 'kube-system',
    name: 'node',
  });
  expect(spec.template.spec.containers).toMatchObject([
    {
      image: 'disk:1',
      args: ['--v=4'],
      ports: [{ containerPort: 9808 }],
      env: [{ value: '9808' }],
    },
  ]);
  expect(metadata.labels['stowage.dev/owner']).toBe(name);
  expect(metadata.ownerReferences).toBeUndefined();
  expect(await client.find(configMaps, { namespace: 'kube-system', name: 'other' })).toBeDefined();
  expect(await status(name)).toMatchObject({
    observedGeneration: 1,
    generations: [
      {
        group: 'apps',
        resource: 'daemonsets',
        namespace: 'kube-system',
        name: 'node',
        lastGeneration: 1,
      },
    ],
  });
  await expect.poll(() => reasons(name)).toEqual(['ConfigMapCreated', 'DaemonSetCreated']);
  expect((await plane.kubectl(['get', 'storagedriver', name])).stdout).toMatch(
    /AVAILABLE +PROGRESSING +DEGRADED +AGE\n\S+ +False +True +False/,
  );
});

it('picks up manifests that come later, and their edits', async () => {
  await createDriver('late');
  await expect.poll(() => failure('late')).toMatch('ConfigMap stowage/late does not exist');
  await putManifests('late', manifest('late', 'workingDir: /a'));
  await expect.poll(() => holding('late')).toBe('Progressing');
  await putManifests('late', manifest('late'));
  await expect.poll(() => container('late')).not.toHaveProperty('workingDir');
});

it('tries again until the namespace exists', async () => {
  await putManifests('homeless', manifest('homeless'));
  await createDriver('homeless', { namespace: 'later' });
  await expect.poll(() => failure('homeless')).toMatch('namespaces "later" not found');
  await client.create(namespaces, { metadata: { name: 'later' } });
  await expect.poll(() => holding('homeless')).toBe('Progressing');
});

it('degrades only the broken driver, names key and line, and leaves its DaemonSet be', async () => {
  await install('broken');
  await reportPods('broken', 1, 1, 1);
  await expect.poll(() => holding('broken')).toBe('Available');
  const before = await daemonSet('broken');
  const good = manifest('broken');
  for (const [text, message] of [
    [manifest('broken', 'a: b: c'), /^ConfigMap broken, key node.yaml, line 15: not valid YAML/],
    [good.replace('DRIVER_IMAGE', 'MY_IMAGE'), /key node.yaml, line 12: .*\$\{MY_IMAGE\} has no/],
    [manifest('broken', 'imagePullPolicy: Maybe'), /key node.yaml, line 15: .*Unsupported value/],
    [manifest('broken', 'imagePolicy: Never'), /key node.yaml, line 15: .*imagePolicy/],
    [good.replaceAll('app: node', 'app: other'), /key node.yaml, line 6: .*immutable/],
    [good.replace('apps/v1', 'extensions/v1beta1'), /line 1: apiVersion: must be apps\/v1/],
    [manifest('Not_A_Name'), /key node.yaml, line 4: .*metadata.name/],
    [good.replace('  name: broken', '  name: broken\n  lables: {}'), /line 5: .*lables/],
  ]) {
    await putManifests('broken', text);
    await expect.poll(() => failure('broken')).toMatch(message);
    expect(await holding('broken')).toBe('Available Degraded');
    expect(await daemonSet('broken')).toEqual(before);
  }
  await install('neighbour');
  await expect.poll(() => reasons('broken')).toContain('SyncError');
  await putManifests('broken', good);
  await expect.poll(() => holding('broken')).toBe('Available');
});

it.each([
  ['quantity', '1024Mi', '1GB', /line 14: .*requests.memory: must be a quantity/],
  ['number', 'args: [', 'args: [1, ', /line 13: .*args\[0\]: must be text; put it in quotes/],
  [
    'port',
    'args:',
    'ports: [{containerPort: "${P}"}]\n          args:',
    /line 13: .*set spec.values.P$/,
  ],
  ['unfilled', 'metadata:', 'metadata:\n  namespace: ${NS}', /line 4: .*set spec.values.NS$/],
  ['absent', 'metadata:', 'metadata:\n  namespace: absent', /line 4: .*not found; create it/],
])(
  'gives the line and cure of what the server refuses: %s',
  async (name, right, wrong, message) => {
    await putManifests(name, manifest(name).replace(right, wrong));
    await createDriver(name);
    await expect.poll(() => failure(name)).toMatch(message);
  },
);

it('gives a DaemonSet that two drivers want at once to one of them', async () => {
  await putManifests('shared', manifest('shared'));
  await stop();
  for (const name of ['one', 'two'])
    await createDriver(name, {
      manifests: { configMap: 'shared' },
      values: { DRIVER_IMAGE: name },
    });
  start();
  await expect
    .poll(async () => [await holding('one'), await holding('two')].sort())
    .toEqual(['Degraded', 'Progressing']);
  const winner = (await container('shared')).image;
  expect(await failure(winner === 'one' ? 'two' : 'one')).toMatch(
    `belongs to StorageDriver ${winner}`,
  );
  expect((await daemonSet('shared')).metadata.generation).toBe(1);
});

it('takes the export of its DaemonSet as a manifest', async () => {
  await install('again');
  const exported = await daemonSet('again');
  await stop();
  await dropDrivers(client);
  start();
  await install('again', JSON.stringify(exported));
  expect((await daemonSet('again')).metadata).toMatchObject({
    uid: exported.metadata.uid,
    generation: 1,
  });
  await client.delete(daemonSets, ref('again'));
  await expect.poll(() => daemonSet('again')).toBeDefined();
});
