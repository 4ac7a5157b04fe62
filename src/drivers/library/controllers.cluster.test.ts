// No controller manager runs here: the tests write each workload's status as it would.
import { beforeAll, beforeEach, expect, it } from 'vitest';
import { background, testRuntime, useCluster } from '../../../test/support/cluster.js';
import { manualRules } from '../../../test/support/driver-contract.js';
import { sharedManifests } from '../../../test/support/drivers.js';
import { operatorKind } from '../../../test/support/operators.js';
import { runAll } from '../../base/runnable.js';
import { readDocuments } from '../../kube/yaml/documents.js';
import { configMaps, daemonSets, deployments, events, secrets } from '../../kube/resources.js';
import { serviceAccounts, statefulSets, storageClasses } from '../../kube/resources.js';
import { secretHashHook } from '../workloads/hooks.js';
import { kindOf } from '../manifests/kinds.js';
import { OperatorClient } from './operator-client.js';
import { ControllerServiceController, NodeServiceController } from './controllers.js';
import { StaticResourcesController, StorageClassController } from './controllers.js';

const disks = operatorKind('Disk');
const globals = operatorKind('Global', { namespaced: false });
const cluster = useCluster();
let client, plane, namespace, resource;

beforeAll(() => cluster.installCrds(disks.crd, globals.crd));
beforeEach(async () => {
  ({ client, controlPlane: plane } = cluster);
  ({ resource } = disks);
  namespace = await cluster.createNamespace();
});

const workload = (kind, name = '${NAMESPACE}') => `apiVersion: apps/v1
kind: ${kind}
metadata: {name: "${name}"}
spec:
  selector: {matchLabels: {app: disk}}
  template:
    metadata: {labels: {app: disk}}
    spec:
      containers: [{name: driver, image: "\${DRIVER_IMAGE}", args: ["--v=\${LOG_LEVEL}"]}]
`;
const account = 'apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: "${NAMESPACE}"}';
const storageClass = `apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: "\${NAMESPACE}"}
provisioner: disk.example.com`;
const part = (name, Controller, manifest, kept) => ({ name, Controller, manifest, kept });
const node = part('Node', NodeServiceController, workload('DaemonSet'), daemonSets);
const service = part('Service', ControllerServiceController, workload('Deployment'), deployments);
const stateful = part('Set', ControllerServiceController, workload('StatefulSet'), statefulSets);
const statics = part('Static', StaticResourcesController, Buffer.from(account), serviceAccounts);
const classes = part('Class', StorageClassController, storageClass, storageClasses);
const four = [node, service, statics, classes];

/** Every object of a test has its namespace's name. */
const refFor = ({ namespaced }) => ({ name: namespace, ...(namespaced && { namespace }) });
const find = (kind) => client.find(kind, refFor(kind));
const create = (spec = {}) => client.create(resource, { metadata: refFor(resource), spec });
const edit = (spec) => client.patch(resource, refFor(resource), { spec });
const status = async () => (await find(resource)).status;
const condition = async (type) => (await status())?.conditions?.find((it) => it.type === type);
const stateOf = (type) => async () => (await condition(type))?.status;
const existing = async (parts) =>
  (
    await Promise.all(parts.map(async ({ name, kept }) => ((await find(kept)) ? [name] : [])))
  ).flat();
const args = async () => (await find(daemonSets))?.spec.template.spec.containers[0].args;

function start(parts, options = () => ({}), connection = plane.connection) {
  const runtime = testRuntime(connection);
  const operator = new OperatorClient(runtime, { resource, ...refFor(resource) });
  const shared = {
    operator,
    namespace,
    environment: { DRIVER_IMAGE: 'disk:1' },
    ...options(runtime),
  };
  const controllers = parts.map(
    ({ Controller, name, manifest }) => new Controller(runtime, { name, manifest, ...shared }),
  );
  const { stop } = background({ run: (signal) => runAll(controllers, signal) });
  return () => stop().then(() => runtime.events.flush());
}

/** With the rights that the manual lists, and no others. */
async function connectionFor(parts) {
  const clusterRules = manualRules(resource, { kept: parts.map(({ kept }) => kept) });
  return (await plane.createAccount({ namespace, name: 'operator', clusterRules })).connection;
}

async function reportPods(wanted, available, name = namespace) {
  const ref = { namespace, name };
  const status = {
    observedGeneration: (await client.get(daemonSets, ref)).metadata.generation,
    desiredNumberScheduled: wanted,
    updatedNumberScheduled: wanted,
    numberAvailable: available,
  };
  await client.patch(daemonSets, ref, { status }, { subresource: 'status' });
}

/** Edits the spec, and waits until a controller has handled that. */
async function handled(spec) {
  const { generation } = (await edit(spec)).metadata;
  await expect.poll(async () => (await status())?.observedGeneration).toBe(generation);
}

it.each([...four, stateful])('$name works alone, with rights to its own kind', async (alone) => {
  const { name, kept } = alone;
  await create();
  start([alone], () => ({ removable: true }), await connectionFor([alone]));
  await expect.poll(stateOf(`${name}Degraded`)).toBe('False');
  const { uid } = (await find(kept)).metadata;
  await client.delete(kept, refFor(kept));
  await expect.poll(async () => (await find(kept))?.metadata.uid ?? uid).not.toBe(uid);
  await edit({ managementState: 'Removed' });
  await expect.poll(async () => (await find(resource)).metadata.finalizers).toBeUndefined();
  expect(await find(kept)).toBeUndefined();
  expect((await status()).generations ?? []).toEqual([]);
  const reasons = async () =>
    new Set((await client.list(events, { namespace })).items.map((it) => it.reason));
  await expect.poll(reasons).toEqual(new Set([`${kept.kind}Created`, `${kept.kind}Deleted`]));
});

it('shares a status with others', async () => {
  resource = globals.resource;
  await create();
  const foreign = {
    version: '7',
    conditions: [{ type: 'Theirs', status: 'True' }],
    generations: [{ group: 'apps', resource: 'daemonsets', name: 'theirs', hash: 'h' }],
  };
  await client.patch(resource, refFor(resource), { status: foreign }, { subresource: 'status' });
  const stop = start(four, undefined, await connectionFor(four));
  await expect.poll(async () => (await status()).conditions).toHaveLength(9);
  await stop();
  const settled = await status();
  expect(settled.version).toBe('7');
  expect(settled.conditions[0]).toEqual(foreign.conditions[0]);
  expect(settled.generations[0]).toEqual(foreign.generations[0]);
  expect(
    settled.generations
      .slice(1)
      .map((it) => it.resource)
      .sort(),
  ).toEqual(['daemonsets', 'deployments']);
});

it('remembers over a restart which workloads have rolled out', async () => {
  const two = {
    ...node,
    manifest: `${workload('DaemonSet', 'a')}---\n${workload('DaemonSet', 'b')}`,
  };
  const waiting = async () => (await condition('NodeProgressing'))?.message.match(/(?<=\/)\w+/g);
  await create();
  let stop = start([two]);
  await expect.poll(waiting).toEqual(['a', 'b']);
  await reportPods(3, 3, 'a');
  await expect.poll(waiting).toEqual(['b']);
  await stop();
  await reportPods(4, 3, 'a');
  await reportPods(4, 3, 'b');
  stop = start([two]);
  await handled({ sentinel: 1 });
  expect(await waiting()).toEqual(['b']);
  await reportPods(4, 4, 'b');
  await expect.poll(stateOf('NodeProgressing')).toBe('False');
  await stop();
  await reportPods(5, 4, 'b');
  start([two]);
  await handled({ sentinel: 2 });
  expect(await condition('NodeProgressing')).toMatchObject({ status: 'False' });
  await edit({ logLevel: 'Debug' });
  await expect.poll(waiting).toEqual(['a', 'b']);
});

it('gives hooks the spec, and is woken by their informers and its own', async () => {
  await create();
  start([node], (runtime) => {
    const zones = runtime.informers.get(configMaps, { namespace });
    const run = (daemonSet, { region }) => {
      if (!region) throw new Error('set spec.region');
      daemonSet.spec.template.spec.containers[0].args.push(`${region}-${zones.size}`);
    };
    return {
      informers: [zones],
      hooks: [{ name: 'Region', run }, secretHashHook(runtime, refFor(secrets))],
    };
  });
  const failure = { reason: 'SyncError', message: 'the hook Region failed: set spec.region' };
  await expect.poll(() => condition('NodeDegraded')).toMatchObject(failure);
  expect(await args()).toBeUndefined();
  await handled({ region: 'north', logLevel: 'Trace' });
  expect(await args()).toEqual(['--v=6', 'north-0']);
  await client.create(configMaps, { metadata: refFor(configMaps) });
  await expect.poll(args).toEqual(['--v=6', 'north-1']);
  await client.create(secrets, { metadata: refFor(secrets) });
  await expect
    .poll(async () => (await find(daemonSets)).metadata.annotations)
    .toHaveProperty([`stowage.dev/secret-${namespace}`]);
});

it('deletes the workloads first, and its finalizers last', async () => {
  await create();
  start(four, () => ({ removable: true }), await connectionFor(four));
  await expect.poll(() => existing(four)).toHaveLength(4);
  const hold = (finalizers) =>
    client.patch(daemonSets, refFor(daemonSets), { metadata: { finalizers } });
  await hold(['test.stowage.dev/hold']);
  await client.delete(resource, refFor(resource));
  await expect.poll(async () => (await find(resource)).metadata.finalizers).toHaveLength(3);
  expect(await existing(four)).toEqual(['Node', 'Static', 'Class']);
  await hold([]);
  await expect.poll(() => find(resource)).toBeUndefined();
  expect(await existing(four)).toEqual([]);
});

it('with a driverName, says in a condition of each controller whether its removal waits', async () => {
  await create();
  // It may not list volumes, which counts as a use.
  const connection = await connectionFor([node, service]);
  start([node, service], () => ({ removable: true, driverName: namespace }), connection);
  await expect.poll(stateOf('NodeRemovalBlocked')).toBe('False');
  await expect.poll(stateOf('ServiceRemovalBlocked')).toBe('False');
  await client.delete(resource, refFor(resource));
  await expect.poll(stateOf('ServiceRemovalBlocked')).toBe('True');
  await expect
    .poll(async () => (await condition('NodeRemovalBlocked')).message)
    .toMatch(`DaemonSet ${namespace}/${namespace} waits`);
});

it('names a missing image, and the option that gives it', async () => {
  await create();
  start([node], () => ({ environment: {} }));
  await expect.poll(stateOf('NodeDegraded')).toBe('True');
  expect((await condition('NodeDegraded')).message).toContain("controller's values.DRIVER_IMAGE");
});

it("prunes what left its manifest, but not a sibling's, and nothing after a failure", async () => {
  const named = (name, object) => ({ ...node, name, manifest: workload('DaemonSet', object) });
  const names = async () => (await status())?.generations?.map(({ name }) => name).sort();
  const live = async () =>
    (await client.list(daemonSets, { namespace })).items.map((it) => it.metadata.name);
  await create();
  let stop = start([named('Linux', 'old'), named('Windows', 'windows')]);
  await expect.poll(names).toEqual(['old', 'windows']);
  await stop();
  stop = start([named('Linux', 'Refused')]);
  await expect.poll(stateOf('LinuxDegraded')).toBe('True');
  await stop();
  expect(await live()).toEqual(['old', 'windows']);
  start([named('Linux', 'new')]);
  await expect.poll(names).toEqual(['new', 'windows']);
  expect(await live()).toEqual(['new', 'windows']);
});

it.each([
  [{ name: 'my node' }, 'cannot prefix conditions'],
  [{ manifest: '# nothing' }, 'the manifest of Node is empty'],
  [{ manifest: account }, /line 2: .*give a ServiceAccount to a StaticResourcesController/],
])('refuses %j at once', (options, message) => {
  expect(() => start([{ ...node, ...options }])).toThrow(message);
});

it("applies the smb driver's manifests unchanged", async ({ skip }) => {
  const files = sharedManifests('smb', { skip }).map(({ content }) => String(content));
  const manifestOf = (part) =>
    files.filter((text) => kindOf(readDocuments(text, 'smb')[0]).part === part).join('\n---\n');
  const images = files.join().match(/(?<=\$\{)\w+_IMAGE/g);
  const options = {
    environment: Object.fromEntries(images.map((name) => [name, 'image:1'])),
    values: { TLS_MIN_VERSION: 'VersionTLS12', TLS_CIPHER_SUITES: 'any' },
  };
  await create();
  const parts = [
    { ...node, manifest: manifestOf('node') },
    { ...service, manifest: manifestOf('controller') },
    { ...statics, manifest: manifestOf('static') },
  ];
  start(parts, () => options);
  await expect.poll(async () => (await status())?.conditions).toHaveLength(7);
  const { conditions, generations } = await status();
  expect(conditions.filter((it) => it.reason === 'SyncError')).toEqual([]);
  expect((await condition('StaticDegraded')).message).toContain('ServiceMonitor');
  expect(generations).toHaveLength(2);
  expect((await client.list(serviceAccounts, { namespace })).items).toHaveLength(2);
});
