import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { defineResource } from '../src/kube/resource.js';
import { daemonSets, deployments, storageClasses } from '../src/kube/resources.js';
import { leaseRules } from '../src/leases/index.js';
import { useCluster } from './support/cluster.js';
import { clusterCsiDriverKind } from './support/cluster-csi-driver.js';
import { rollOut } from './support/drivers.js';
import { useBuiltPackage } from './support/package.js';
import { startProgram } from './support/programs.js';

const cluster = useCluster();
const project = useBuiltPackage();
const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');
const rule = (group, resources, verbs) => ({
  apiGroups: [group],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
});

let compiled;
// One run of the compiler for both, since most of its time goes into the package's declarations.
beforeAll(async () => {
  compiled = await project.compileExample('.');
});

test("the manual's driver operator compiles, and deploys its node service", async () => {
  const source = read('examples/driver-operator/operator.ts');
  expect(read('docs/driver-operators.md')).toContain(source.slice(source.indexOf('import')));
  const folder = join(compiled, 'driver-operator');
  const { spec: crd, ...rest } = parse(read('examples/driver-operator/crd.yaml'));
  await cluster.installCrds({ ...rest, spec: crd });
  const namespace = 'kube-system';
  const { kubeconfig } = await cluster.controlPlane.createAccount({
    namespace,
    name: 'disk-operator',
    clusterRules: [
      rule('apps', 'daemonsets', 'get list watch create patch delete'),
      rule('example.com', 'diskdrivers', 'get list watch'),
      rule('example.com', 'diskdrivers/status', 'patch'),
      rule('', 'events', 'create patch'),
    ],
    rules: [
      ...leaseRules,
      { ...rule('', 'secrets', 'list watch'), resourceNames: ['disk-credentials'] },
    ],
  });
  const resource = defineResource({
    group: crd.group,
    version: 'v1',
    ...crd.names,
    namespaced: false,
  });
  const spec = { region: 'north', proxy: { noProxy: '.svc' } };
  await cluster.client.create(resource, { metadata: { name: 'cluster' }, spec });

  const env = { KUBECONFIG: kubeconfig, DRIVER_IMAGE: 'disk:1' };
  const operator = startProgram(join(folder, 'operator.js'), [], { env });
  const daemonSet = () => cluster.client.find(daemonSets, { namespace, name: 'disk-node' });
  await expect.poll(daemonSet).toBeDefined();
  expect((await daemonSet()).spec.template.spec.containers[0]).toMatchObject({
    image: 'disk:1',
    args: ['--v=2', '--region=north'],
    env: [{ name: 'NO_PROXY', value: '.svc' }],
  });
  expect((await operator.stop()).code).toBe(0);
});

test('the ClusterCSIDriver example follows the spec, and reports a version once it has rolled out', async () => {
  const { client, controlPlane } = cluster;
  const folder = join(compiled, 'cluster-csi-driver');
  const { resource, crd } = clusterCsiDriverKind();
  await cluster.installCrds(crd);
  const namespace = 'openshift-cluster-csi-drivers';
  const verbs = 'get list watch create patch delete';
  const { kubeconfig } = await controlPlane.createAccount({
    namespace,
    name: 'operator',
    clusterRules: [
      rule('apps', 'daemonsets deployments', verbs),
      rule('storage.k8s.io', 'csidrivers storageclasses', verbs),
      rule('', 'serviceaccounts', verbs),
      rule(resource.group, 'clustercsidrivers', 'get list watch'),
      rule(resource.group, 'clustercsidrivers/status', 'patch'),
      rule('', 'persistentvolumes pods', 'list'),
      rule('storage.k8s.io', 'volumeattachments', 'list'),
      rule('', 'events', 'create patch'),
    ],
    rules: leaseRules,
  });
  const start = (version) => {
    const env = {
      KUBECONFIG: kubeconfig,
      OPERATOR_VERSION: version,
      DRIVER_IMAGE: `ebs:${version}`,
    };
    return startProgram(join(folder, 'operator.js'), [], { env });
  };
  const ref = { name: 'ebs.csi.aws.com' };
  const status = async () => (await client.get(resource, ref)).status;
  const holding = async () =>
    (await status())?.conditions?.flatMap((it) => (it.status === 'True' ? it.type : [])).sort();
  const container = async () =>
    (await client.get(daemonSets, { namespace, name: 'driver-node' })).spec.template.spec
      .containers[0];
  const available = ['ControllerServiceAvailable', 'NodeServiceAvailable'];
  const progressing = ['ControllerServiceProgressing', 'NodeServiceProgressing'];

  // OpenShift's CRD allows empty text for the defaults.
  const kmsKeyARN = 'arn:aws:kms:eu-north-1:123456789012:key/disks';
  const spec = {
    managementState: 'Managed',
    logLevel: '',
    storageClassState: '',
    driverConfig: { driverType: 'AWS', aws: { kmsKeyARN } },
    observedConfig: { targetcsiconfig: { proxy: { NO_PROXY: '.svc' } } },
  };
  await client.create(resource, { metadata: ref, spec });
  const first = start('1.0');
  await expect.poll(holding).toEqual(progressing);
  expect(await container()).toMatchObject({
    args: ['node', '--v=2'],
    env: [{ name: 'NO_PROXY', value: '.svc' }],
  });
  await expect
    .poll(() => client.find(storageClasses, { name: 'encrypted' }))
    .toMatchObject({ parameters: { kmsKeyId: kmsKeyARN } });
  await rollOut(client, namespace, [daemonSets]);
  await expect.poll(status).toMatchObject({ readyReplicas: 1 });
  expect(await status()).not.toHaveProperty('version');
  await rollOut(client, namespace, [deployments]);
  await expect.poll(status).toMatchObject({ version: '1.0', readyReplicas: 2 });
  expect(await holding()).toEqual(available);
  expect((await first.stop()).code).toBe(0);

  await client.patch(resource, ref, { spec: { logLevel: 'Debug' } });
  const second = start('2.0');
  await expect.poll(holding).toEqual([...available, ...progressing].sort());
  expect(await container()).toMatchObject({ image: 'ebs:2.0', args: ['node', '--v=4'] });
  expect(await status()).toMatchObject({ version: '1.0', observedGeneration: 2 });
  await rollOut(client, namespace);
  await expect.poll(status).toMatchObject({ version: '2.0' });
  expect((await second.stop()).code).toBe(0);
  expect([...first.logs(), ...second.logs()].filter(({ level }) => level !== 'info')).toEqual([]);
});
