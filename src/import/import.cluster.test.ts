// The command's output goes through kubectl to the controller, which runs under its own rules.
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { uniqueName } from '../../test/support/cluster.js';
import { plain, sharedManifests, useDrivers, workload } from '../../test/support/drivers.js';
import { runStowage } from '../../test/support/programs.js';
import { MANIFESTS_OF } from '../drivers/manifests/imported.js';
import { driverKinds } from '../drivers/manifests/kinds.js';
import { storageDrivers } from '../drivers/storage-driver.js';
import { clusterRoles, configMaps, daemonSets, deployments } from '../kube/resources.js';
import { minimalCrd } from '../testing/minimal-crd.js';
import { importDriver } from './import-driver.js';

const drivers = useDrivers();
const { cluster } = drivers;
const resourceOf = (kind) => driverKinds.find((it) => it.resource.kind === kind).resource;
const webhooks = resourceOf('MutatingWebhookConfiguration');

const pods = (kind, name, container = {}) =>
  workload(kind, name, { containers: [{ name: 'driver', image: 'disk:1', ...container }] });
const yamlOf = (objects) => objects.map((it) => stringify(it)).join('---\n');

function imported({ name, namespace: driverNamespace }, objects, options = {}) {
  const sources = [{ name: 'chart.yaml', content: yamlOf(objects) }];
  return importDriver({ name, sources, namespace: 'stowage', driverNamespace, ...options }).objects;
}

async function apply(objects) {
  const input =
    typeof objects === 'string' ? objects : objects.map((it) => JSON.stringify(it)).join('');
  const { stderr } = await cluster.controlPlane.kubectl(['apply', '-f', '-'], { input });
  expect(stderr).toBe('');
}

/** Resolves once the status describes the spec as it is now. */
async function settle({ name, status }) {
  const { metadata } = await cluster.client.get(storageDrivers, { name });
  await expect.poll(status).toMatchObject({ observedGeneration: metadata.generation });
}
async function install(driver, objects, options = {}) {
  await apply(imported(driver, objects, options));
  await settle(driver);
}
const messageOf = async (driver, type) => (await driver.condition(type)).message;
const diff = (input) =>
  runStowage(
    ['diff', '-n', 'stowage', '-f', '-', '--kubeconfig', cluster.controlPlane.kubeconfig],
    { input },
  );

it('pipes more than 1 MiB into kubectl, and applies nothing while a part is missing', async () => {
  const driver = await drivers.newDriver();
  const text =
    'if [ "${A}" < "${NAMESPACE}" ]; then a && b; fi # and so on, for many lines\n'.repeat(8000);
  const odd = ['0o17', '0X1F', '1e3', 'y', ' a\n', '\ta\nb', 'a\u2028b', '\uFEFFa'];
  const data = { text, ...Object.fromEntries(odd.map((value, at) => [`k${at}`, value])) };
  const chart = [plain('ConfigMap', 'a', { data }), plain('ConfigMap', 'b', { data })];
  const input = [...chart, pods('DaemonSet', 'node')].map((it) => JSON.stringify(it)).join('\n');
  const args = ['import', driver.name, '-f', '-', '--driver-namespace', driver.namespace];
  const { stdout, stderr } = await runStowage(args, { input });
  expect(stderr).toBe('');

  await apply(
    stdout
      .split(/^---\n/m)
      .toSpliced(3, 1)
      .join('---\n'),
  );
  await settle(driver);
  expect(await messageOf(driver, 'Degraded')).toMatch(/stowage\/disk-\S+-3 does not exist/);
  expect(await driver.holding()).toBe('Progressing Degraded');
  expect(await driver.find(daemonSets, 'node')).toBeUndefined();

  await apply(stdout.split(/^---\n/m)[3]);
  await expect.poll(driver.holding).toBe('Progressing');
  expect((await driver.find(configMaps, 'b')).data).toEqual(data);
  expect(await diff(stdout)).toMatchObject({ code: 0, stderr: '' });
});

it('makes kubectl wait for the new version, goes back, and keeps the last few', async () => {
  const driver = await drivers.newDriver();
  const version = (tag) => imported(driver, [pods('DaemonSet', 'node', { image: `disk:${tag}` })]);
  const nameOf = (tag) => version(tag)[0].metadata.name;
  const wait = async () =>
    (
      await cluster.controlPlane.kubectl([
        'wait',
        `storagedriver/${driver.name}`,
        '--for=condition=Progressing=false',
        '--timeout=0',
      ])
    ).stdout;
  const finished = async (tag) => {
    await driver.rollOut();
    await expect.poll(driver.status).toMatchObject({ driverVersion: tag });
  };
  await apply([version('ahead')[0], ...version('1')]);
  await settle(driver);
  await finished('1');
  expect(await wait()).toMatch('condition met');

  await drivers.stop();
  await apply(version('2'));
  expect(await wait()).toBe('');
  drivers.start();
  for (const tag of ['2', '3', '4', '1', '5']) {
    await apply(version(tag));
    await settle(driver);
    await finished(tag);
  }
  await install(driver, [pods('DaemonSet', 'node', { imagePullPolicy: 'Maybe' })]);
  expect(await wait()).toBe('');
  const { configMap: refused } = (await cluster.client.get(storageDrivers, { name: driver.name }))
    .spec.manifests;
  const selection = { namespace: 'stowage', labelSelector: `${MANIFESTS_OF}=${driver.name}` };
  await expect
    .poll(async () =>
      (await cluster.client.list(configMaps, selection)).items.map((it) => it.metadata.name),
    )
    .toEqual([...['ahead', '4', '1', '5'].map(nameOf), refused].sort());
});

it.each([false, true])(
  'rolls only the pods that use a changed Secret (adopted: %s)',
  async (adopt) => {
    const driver = await drivers.newDriver();
    const envFrom = [{ secretRef: { name: 'login', optional: true } }];
    const running = [pods('DaemonSet', 'node'), pods('Deployment', 'controller', { envFrom })];
    const chart = (password) => [
      ...running,
      plain('Secret', 'login', { stringData: { password } }),
    ];
    const templates = async () => [
      (await driver.find(daemonSets, 'node')).spec.template,
      (await driver.find(deployments, 'controller')).spec.template,
    ];
    const { namespace } = driver;
    if (adopt)
      await apply(running.map((it) => ({ ...it, metadata: { ...it.metadata, namespace } })));
    else await install(driver, chart('hunter1'));
    const before = await templates();
    await install(driver, chart('hunter1'), { adopt: true });
    await driver.edit({ logLevel: 'Debug' });
    expect(await templates()).toEqual(before);

    const next = imported(driver, chart('hunter2'), { adopt: true });
    if (adopt) {
      const { code, stdout } = await diff(yamlOf(next));
      expect([code, stdout.match(/^# change \w+/gm)]).toEqual([1, ['# change Deployment']]);
      expect(stdout).not.toMatch(/hunter|aHVudGVy/);
    }
    await apply(next);
    await expect.poll(templates).not.toEqual(before);
    expect((await templates())[0]).toEqual(before[0]);
  },
);

function webhookChart({ name, namespace }, webhook = {}, annotations = {}) {
  const rules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] },
  ];
  const clientConfig = { service: { namespace, name: 'hook' }, caBundle: 'Cg==' };
  const common = { admissionReviewVersions: ['v1'], sideEffects: 'None', rules, clientConfig };
  return [
    pods('Deployment', 'controller'),
    plain('Service', 'hook', { spec: { selector: { app: 'controller' }, ports: [{ port: 443 }] } }),
    {
      apiVersion: webhooks.apiVersion,
      kind: webhooks.kind,
      metadata: { name, annotations },
      webhooks: [{ name: 'pods.example.com', ...common, ...webhook }],
    },
  ];
}
const sparesItself = { objectSelector: { matchLabels: { app: 'other' } } };

it('creates a webhook that matches its own pods once one is ready, and deletes it first', async () => {
  const driver = await drivers.newDriver();
  const webhook = () => cluster.client.find(webhooks, { name: driver.name });
  await install(driver, webhookChart(driver));
  expect(await messageOf(driver, 'Available')).toMatch('waits for a ready pod of Deployment');
  expect(await webhook()).toBeUndefined();
  await driver.rollOut();
  await expect.poll(webhook).toBeDefined();

  const before = (await drivers.writes()).length;
  await driver.edit({ managementState: 'Removed' });
  const deletions = (await drivers.writes()).slice(before).filter(({ verb }) => verb === 'delete');
  expect(deletions.map(({ resource }) => resource)).toEqual([
    webhooks.plural,
    'deployments',
    'services',
  ]);
});

it('waits with a webhook for cert-manager, and leaves the injected CA bundle alone', async () => {
  const driver = await drivers.newDriver();
  const ref = { name: driver.name };
  const webhook = async () => (await cluster.client.find(webhooks, ref))?.webhooks[0];
  const certificates = resourceOf('Certificate');
  const chart = (timeoutSeconds) => [
    ...webhookChart(
      driver,
      { ...sparesItself, timeoutSeconds },
      { 'cert-manager.io/inject-ca-from': 'a/b' },
    ),
    { ...plain('Certificate', 'b', { spec: {} }), apiVersion: certificates.apiVersion },
  ];
  await install(driver, chart(5));
  expect(await messageOf(driver, 'Available')).toMatch(
    /kind: Certificate; .* waits for cert-manager/,
  );
  await driver.rollOut();
  await expect.poll(driver.holding).toMatch('Available');
  expect([await webhook(), await driver.holding()]).toEqual([undefined, 'Available Progressing']);
  await cluster.installCrds(minimalCrd(certificates));
  await expect.poll(webhook).toBeDefined();
  await expect.poll(driver.holding).toBe('Available');
  expect(await driver.find(certificates, 'b')).toBeDefined();

  const edits = [
    { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: 'Y2E=' },
    { op: 'add', path: '/webhooks/0/matchConditions', value: [{ name: 'a', expression: 'false' }] },
  ];
  await cluster.client.patch(webhooks, ref, edits, { type: 'json', fieldManager: 'injector' });
  await expect.poll(webhook).not.toHaveProperty('matchConditions');
  await install(driver, chart(6));
  expect(await webhook()).toMatchObject({ timeoutSeconds: 6, clientConfig: { caBundle: 'Y2E=' } });
});

it('applies the rest under roles that lack a newer kind, and names the right', async () => {
  await drivers.restartWithout(webhooks.plural);
  const driver = await drivers.newDriver();
  await install(driver, webhookChart(driver, sparesItself));
  expect(await messageOf(driver, 'Degraded')).toMatch(`may not list and watch ${webhooks.plural}`);
  expect(await driver.find(deployments, 'controller')).toBeDefined();
});

it('mentions a missing role, an older CRD and an unfilled argument', async () => {
  const driver = await drivers.newDriver();
  const role = uniqueName('role');
  const things = { group: 'example.com', version: 'v1', kind: 'Thing', plural: 'things' };
  const crdWith = (properties) => {
    const { metadata, spec } = minimalCrd(things);
    const schema = { openAPIV3Schema: { type: 'object', properties } };
    const type = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
    return { ...type, metadata, spec: { ...spec, versions: [{ ...spec.versions[0], schema }] } };
  };
  const crd = crdWith({ size: { type: 'string' } });
  await apply([crdWith({})]);
  const output = imported(driver, [
    crd,
    pods('DaemonSet', 'node', { args: ['--region=${REGION}'] }),
    pods('Deployment', 'script', { command: ['/bin/sh', '-c', 'echo ${HOME}'] }),
    {
      ...plain('RoleBinding', 'b', { roleRef: { kind: 'ClusterRole', name: role } }),
      apiVersion: clusterRoles.apiVersion,
    },
  ]);
  const input = yamlOf(output);
  const [rendered, compared] = await Promise.all([
    runStowage(['render', '-f', '-'], { input }),
    diff(input),
  ]);
  await apply(output);
  await settle(driver);
  const message = await messageOf(driver, 'Available');
  for (const text of [message, compared.stderr, rendered.stderr]) {
    expect(text).toMatch(`ClusterRole ${role}`);
    expect(text.match(/\$\{\w+\} stays text/g)).toEqual(['${REGION} stays text']);
  }
  for (const text of [message, compared.stderr])
    expect(text).toMatch(/things.example.com .*the field size/);

  await apply([crd, { ...plain('ClusterRole', role), apiVersion: clusterRoles.apiVersion }]);
  await expect.poll(() => messageOf(driver, 'Available')).not.toMatch(/ClusterRole|things/);
});

it.for([
  ['ebs-chart', 'kube-system'],
  ['hostpath', 'default'],
  ['openebs-lvm', 'openebs'],
  ['smb', 'smb'],
  ['topolvm', 'topolvm-system'],
])('installs the published manifests of %s', async ([folder, namespace], context) => {
  const sources = sharedManifests(folder, context);
  const driver = { ...(await drivers.newDriver()), namespace };
  const images = /(?<=\$\{)\w+_IMAGE/g;
  const names = sources.flatMap(({ content }) => content.toString().match(images) ?? []);
  const values = folder === 'smb' ? Object.fromEntries(names.map((it) => [it, 'a:1'])) : undefined;
  await install(driver, [], {
    sources,
    values,
    createNamespace: !/^(kube-|default)/.test(namespace),
  });
  expect(await driver.condition('Degraded')).toMatchObject({ status: 'False' });
});
