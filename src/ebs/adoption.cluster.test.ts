// The steps of docs/adopting.md, with the real programs, and the operator under its own rules.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { objectsIn, requireHelm, runHelm } from '../../test/support/chart.js';
import { background, testRuntime, useCluster } from '../../test/support/cluster.js';
import { chartOf, customisedChart, customisedRelease } from '../../test/support/ebs-release.js';
import { manifests, NO_MANIFESTS } from '../../test/support/ebs-release.js';
import { containerOf } from '../../test/support/ebs.js';
import { runStowage } from '../../test/support/programs.js';
import { kindOf } from '../drivers/manifests/kinds.js';
import { lossesOf } from '../drivers/sync/losses/compare.js';
import { comparableKinds } from '../drivers/sync/losses/defaults.js';
import { planObject } from '../drivers/sync/plan-object.js';
import { daemonSets, deployments, secrets } from '../kube/resources.js';
import { storageClasses } from '../kube/resources.js';
import { ebsDriverCrd, ebsDrivers } from './ebs-driver.js';
import { EbsOperator } from './operator.js';
import { ebsClusterRules } from './rbac.js';

const cluster = useCluster();
const namespace = 'kube-system';
const instance = { name: 'cluster' };

let account;
beforeAll(async () => {
  await cluster.installCrds(ebsDriverCrd);
  const options = { namespace: 'stowage', name: 'operator', clusterRules: ebsClusterRules };
  account = await cluster.controlPlane.createAccount(options);
});

const resourceOf = (object) => kindOf({ object }).resource;
const read = (objects) =>
  Promise.all(objects.map((it) => cluster.client.find(resourceOf(it), it.metadata)));
const controller = (at = namespace) =>
  cluster.client.get(deployments, { namespace: at, name: 'ebs-csi-controller' });
const ownerOf = ({ metadata }) => metadata.labels['stowage.dev/owner'];
const edit = (patch) => cluster.client.patch(ebsDrivers, instance, patch);
const degraded = async () =>
  (await cluster.client.get(ebsDrivers, instance)).status?.conditions.find(
    ({ type }) => type === 'Degraded',
  );
const stowage = (args, input = undefined) =>
  runStowage([...args, '--kubeconfig', cluster.controlPlane.kubeconfig], { input });
const importEbs = (...args) => stowage(['import', 'ebs', '--from-cluster', ...args]);
const diff = async () => {
  const { metadata, spec, apiVersion, kind } = await cluster.client.get(ebsDrivers, instance);
  const driver = { apiVersion, kind, metadata: { name: metadata.name }, spec };
  return stowage(['diff', '-f', '-'], JSON.stringify(driver));
};

async function helm(...args) {
  const { kubeconfig } = cluster.controlPlane;
  return runHelm([...args, '-n', namespace], { kubeconfig });
}

/** Starts the operator. When the test ends, the driver goes, whoever has it by then. */
function operate(objects) {
  background(new EbsOperator(testRuntime(account.connection), { namespace: 'stowage' }));
  onTestFinished(async () => {
    await cluster.client.delete(ebsDrivers, instance);
    await expect.poll(() => cluster.client.find(ebsDrivers, instance)).toBeUndefined();
    await Promise.all(objects.map((it) => cluster.client.delete(resourceOf(it), it.metadata)));
  });
}

async function install(objects) {
  operate(objects);
  const create = (it) => cluster.client.create(resourceOf(it), it, { fieldManager: 'helm' });
  for (const object of objects) await create(object);
  return read(objects);
}

async function importAndAdopt() {
  const { code, stdout, stderr } = await importEbs();
  expect([code, stderr]).toEqual([0, expect.not.stringContaining('cannot be expressed')]);
  await cluster.client.create(ebsDrivers, objectsIn(stdout)[0]);
  await expect.poll(degraded).toMatchObject({ status: 'False' });
  expect(ownerOf(await controller())).toBe('cluster');
}

test('an adoption that would lose settings touches nothing and names them, until told', async () => {
  const objects = customisedRelease();
  const { spec } = objects.find(({ kind }) => kind === 'Deployment').spec.template;
  spec.containers[0].env.push({ name: 'AWS_SECRET_ACCESS_KEY', value: 'hunter2' });
  spec.containers.push({ name: 'tracer', image: 'tracer:1' });
  const before = await install(objects);
  await cluster.client.create(ebsDrivers, { metadata: instance, spec: { adopt: true } });
  await expect.poll(degraded).toMatchObject({ status: 'True', reason: 'AdoptionWaits' });
  const [{ message }, { code, stdout }, { stdout: printed, stderr }] = await Promise.all([
    degraded(),
    diff(),
    importEbs(),
  ]);
  expect(stderr.match(/cannot be expressed: .*/g)).toEqual([
    'cannot be expressed: Deployment kube-system/ebs-csi-controller: containers[tracer] is dropped',
    'cannot be expressed: Deployment kube-system/ebs-csi-controller: containers[ebs-plugin].env[AWS_SECRET_ACCESS_KEY] is dropped',
  ]);
  expect(stderr).toContain('AWS_SECRET_ACCESS_KEY is left out');
  expect(printed + stderr).not.toContain('hunter2');
  for (const loss of [
    'tolerations[dedicated] is dropped',
    'imagePullSecrets[mirror-login] is dropped',
    'containers[ebs-plugin].args[--modify-volume-request-handler-timeout] (5s) is dropped',
    'containers[ebs-plugin].env[AWS_SECRET_ACCESS_KEY] is dropped',
    'containers[csi-provisioner].args[--default-fstype] changes from xfs to ext4',
  ]) {
    expect(message).toContain(loss);
    expect(stdout).toContain(`# loss: Deployment kube-system/ebs-csi-controller: ${loss}\n`);
  }
  expect([code, message + stdout]).toEqual([2, expect.not.stringContaining('hunter2')]);
  expect(await read(objects)).toEqual(before);
  expect((await cluster.client.list(storageClasses)).items).toEqual([]);

  await edit({ spec: { rollout: { strategy: 'Staged' } } });
  const rollout = async () => (await cluster.client.get(ebsDrivers, instance)).status.rollout;
  await expect.poll(rollout).toEqual({ phase: 'Pending', observedGeneration: 2 });
  expect(await read(objects)).toEqual(before);

  const annotations = { 'stowage.dev/accept-losses': 'true' };
  await edit({ metadata: { annotations }, spec: { rollout: null } });
  await expect.poll(degraded).toMatchObject({ status: 'False' });
  expect((await controller()).spec.template.spec.imagePullSecrets).toBeUndefined();
});

test('beside a driver in another namespace nothing is installed or taken', async () => {
  const elsewhere = await cluster.createNamespace();
  const objects = customisedRelease(elsewhere);
  const before = await install(objects);
  const annotations = { 'stowage.dev/accept-losses': 'true' };
  await cluster.client.create(ebsDrivers, { metadata: { ...instance, annotations } });
  const message = expect.stringContaining(`runs in the namespace ${elsewhere}, where Helm has`);
  await expect.poll(degraded).toMatchObject({ status: 'True', reason: 'RunsElsewhere', message });
  await edit({ spec: { adopt: true } });
  await expect.poll(degraded).toMatchObject({ observedGeneration: 2, reason: 'RunsElsewhere' });
  expect(await read(objects)).toEqual(before);
  for (const kind of [deployments, daemonSets, storageClasses]) {
    const { items } = await cluster.client.list(kind, { labelSelector: 'stowage.dev/owner' });
    expect(items).toEqual([]);
  }
  const { stderr } = await importEbs('--driver-namespace', namespace);
  expect(stderr).toContain('found no Deployment ebs-csi-controller in the namespace kube-system');

  await edit({ spec: { namespace: elsewhere } });
  await expect.poll(degraded).toMatchObject({ status: 'False' });
  expect(ownerOf(await controller(elsewhere))).toBe('cluster');
});

test('the customised chart is imported and adopted, and nothing is lost', async (context) => {
  const objects = customisedChart(context);
  const before = await install(objects);
  await importAndAdopt();
  const after = await read(objects);
  expect(after.map(({ metadata }) => metadata.uid)).toEqual(before.map((it) => it.metadata.uid));
  for (const [index, { kind, metadata, spec }] of before.entries()) {
    const now = after[index];
    if (kind.startsWith('Service'))
      expect(now.metadata.annotations).toMatchObject(metadata.annotations ?? {});
    if (kind === 'Service') expect(now.spec).toEqual(spec);
    if (kind === 'PodDisruptionBudget') expect(now.spec.minAvailable).toBe(2);
    if (spec?.template) expectSamePods(now, before[index]);
  }
  expect((await cluster.client.list(storageClasses)).items).toHaveLength(1);
});

/** Apart from the guard's own comparison, which would hide its own blind spots. */
function expectSamePods(now, before) {
  const { containers, volumes, affinity, securityContext, ...pod } = before.spec.template.spec;
  const { annotations = {}, labels } = before.spec.template.metadata;
  expect(now.spec.template.spec).toMatchObject({
    ...pod,
    affinity: { nodeAffinity: affinity.nodeAffinity },
  });
  expect(now.spec.template.metadata.annotations ?? {}).toMatchObject(annotations);
  expect(now.spec.template.metadata.labels.team).toBe(labels.team);
  expect(now.spec.replicas).toBe(before.spec.replicas);
  const wiring = /^--(endpoint|csi-address|kubelet-reg|logging-format|user-agent)|:9809$/;
  for (const { name, image, resources, ports, args, env = [] } of containers) {
    const kept = containerOf(now, name);
    expect([kept.image, kept.resources, kept.ports]).toEqual([image, resources, ports]);
    expect(kept.args).toEqual(expect.arrayContaining(args.filter((it) => !wiring.test(it))));
    const variables = env.filter((it) => !/^(CSI_ENDPOINT|ADDRESS|DRIVER_REG)/.test(it.name));
    expect(kept.env ?? []).toEqual(expect.arrayContaining(variables));
  }
}

test("what the API server makes of a driver's manifests loses nothing to them", async ({
  skip,
}) => {
  skip(!existsSync(manifests), NO_MANIFESTS);
  const objects = readdirSync(manifests, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\/.*\.yaml$/.test(file))
    .flatMap((file) => objectsIn(readFileSync(join(manifests, file), 'utf8')))
    .filter(({ kind }) => comparableKinds.has(kind) && !/Monitor|Snapshot/.test(kind))
    .filter((it) => !JSON.stringify(it).includes('${'));
  expect(objects.length).toBeGreaterThan(50);
  const losses = objects.map(async (object) => {
    object.metadata.namespace = namespace;
    const plan = planObject({ object }, { owner: { kind: 'StorageDriver', name: 'disk' } });
    const live = await cluster.client.create(resourceOf(object), plan.desired, { dryRun: true });
    return lossesOf(live, plan).map(({ path }) => `${object.metadata.name}: ${path}`);
  });
  expect((await Promise.all(losses)).flat()).toEqual([]);
});

test('an adopted release goes back to Helm as it was, or is retired', async (context) => {
  requireHelm(context);
  const objects = customisedRelease();
  const chart = chartOf(objects);
  const isHelm3 = (await runHelm(['version', '--short'])).stdout.startsWith('v3.');
  const replace = isHelm3 ? ['--force'] : ['--server-side=false', '--force-replace'];
  const contents = async () =>
    (await read(objects)).map(({ metadata: { uid, labels }, status, ...rest }) => [
      uid,
      labels,
      rest,
    ]);
  const handBack = async (...command) => {
    await edit({ spec: { managementState: 'Unmanaged' } });
    await cluster.client.delete(ebsDrivers, instance);
    await expect.poll(() => cluster.client.find(ebsDrivers, instance)).toBeUndefined();
    expect(await helm(...command)).toMatchObject({ code: 0 });
  };
  operate(objects);
  expect(await helm('install', 'ebs', chart)).toMatchObject({ code: 0 });
  const before = await contents();

  await importAndAdopt();
  await handBack('upgrade', 'ebs', chart, ...replace);
  expect(await contents()).toEqual(before);
  expect(await helm('upgrade', 'ebs', chart)).toMatchObject({ code: 0 });

  await importAndAdopt();
  const adopted = await contents();
  const labelSelector = 'owner=helm,name=ebs';
  for (const { metadata } of (await cluster.client.list(secrets, { namespace, labelSelector }))
    .items)
    await cluster.client.delete(secrets, metadata);
  expect(await helm('uninstall', 'ebs')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not found/),
  });
  expect(await contents()).toEqual(adopted);

  await handBack('install', 'ebs', chart, ...replace);
  expect(await contents()).toEqual(before);
});
