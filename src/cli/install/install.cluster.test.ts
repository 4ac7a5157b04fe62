import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { CHART, idOf, objectsIn, requireHelm, runHelm } from '../../../test/support/chart.js';
import {
  eventually,
  kubeIsAtLeast,
  skipBefore,
  useCluster,
} from '../../../test/support/cluster.js';
import { scratchFolder } from '../../../test/support/credentials.js';
import { runStowage, startStowage } from '../../../test/support/programs.js';
import { writeAccess } from '../../testing/control-plane/access.js';

// The tests are one cluster's history: plain manifests first, then Helm in another namespace.
const cluster = useCluster({ auditLog: true });
const ALL = ['growth', 'drivers', 'ebs', 'ceph', ...(kubeIsAtLeast('1.30') ? ['moves'] : [])];

async function outputOf(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stderr).toBe(0);
  return stdout;
}

const kubectl = (line, input = undefined) =>
  outputOf(cluster.controlPlane.kubectl(line.split(' '), { input }));
const get = async (what, input = undefined) =>
  JSON.parse(await kubectl(`get ${what} -o json`, input));
const printed = (...args) => outputOf(runStowage(['install', '--image=stowage:1', ...args]));
const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

function helm(line, values = undefined) {
  const { kubeconfig } = cluster.controlPlane;
  return outputOf(runHelm([...line.split(' '), '-n', 'helm'], { kubeconfig, values }));
}

const release = (values, flags = '', chart = CHART) =>
  helm(`upgrade stowage ${chart} --install${flags}`, {
    image: { repository: 'stowage' },
    ...values,
  });

/** The uid of each of these objects, which must all exist and not be on their way out. */
async function uidsOf(objects) {
  const { items } = await get('-f -', listOf(objects));
  expect(items.filter(({ metadata }) => metadata.deletionTimestamp).map(idOf)).toEqual([]);
  return Object.fromEntries(items.map((item) => [idOf(item), item.metadata.uid]));
}

const own = (kind, name, spec) => ({
  apiVersion: 'stowage.dev/v1alpha1',
  kind,
  metadata: { name },
  spec,
});
const manifests = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'disk', namespace: 'stowage' },
  data: {
    'driver.yaml': '{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.test}}',
  },
};
const resources = [
  own('GrowthPolicy', 'all', { limit: '1Ti' }),
  own('StorageDriver', 'disk.test', { manifests: { configMap: 'disk' } }),
  own('EBSCSIDriver', 'cluster', {}),
  {
    apiVersion: 'csi.ceph.io/v1',
    kind: 'Driver',
    metadata: { name: 'rbd.csi.ceph.com', namespace: 'stowage' },
    spec: {},
  },
];
const driverObjects = async () =>
  (await get('csidrivers,daemonsets -A -l app.kubernetes.io/name!=stowage-agent')).items;

/** What an installation has only with the agent. */
async function agentObjects() {
  const policies = kubeIsAtLeast('1.30')
    ? ',validatingadmissionpolicies,validatingadmissionpolicybindings'
    : '';
  const { items } = await get(`crds,daemonsets,clusterrolebindings${policies} -A`);
  return items.map(idOf).filter((id) => /stowage-(agent|wake|usage-agent)|usagereports/.test(id));
}

/** Runs the Deployment's container here, under its account, with the probes on loopback. */
async function startInstalled(namespace) {
  const pod = (await get(`deployment stowage -n ${namespace}`)).spec.template.spec;
  const token = (await kubectl(`create token ${pod.serviceAccountName} -n ${namespace}`)).trim();
  const { connection, directory } = cluster.controlPlane;
  const { kubeconfig } = await writeAccess(join(directory, 'installed.kubeconfig'), {
    server: connection.server,
    ca: connection.ca,
    namespace,
    user: { token },
  });
  const [{ args, env, readinessProbe }] = pod.containers;
  const variables = Object.fromEntries(env.map(({ name, value = namespace }) => [name, value]));
  const program = startStowage([...args, '--http-endpoint=127.0.0.1:0'], {
    env: { ...variables, KUBECONFIG: kubeconfig },
  });
  const { address } = await eventually(() => program.logs().find((line) => line.address));
  const url = `http://${address}${readinessProbe.httpGet.path}`;
  await expect.poll(async () => (await fetch(url)).status).toBe(200);
  return program;
}

async function expectNoRefusal(program) {
  expect(await program.stop()).toMatchObject({ code: 0 });
  const requests = await cluster.controlPlane.requests();
  const ours = requests.filter(({ user }) => user === 'system:serviceaccount:stowage:stowage');
  expect(ours).not.toEqual([]);
  expect(ours.filter(({ code }) => code === 403)).toEqual([]);
}

test('by default the account can create no workload or role', async () => {
  await kubectl('apply -f -', await printed());
  const mayCreate = async ([group, resource]) => {
    const { status } = await cluster.client.request({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      body: {
        spec: {
          user: 'system:serviceaccount:stowage:stowage',
          resourceAttributes: { verb: 'create', namespace: 'stowage', group, resource },
        },
      },
    });
    return status.allowed;
  };
  await expect.poll(() => mayCreate(['coordination.k8s.io', 'leases'])).toBe(true);
  const forbidden = Object.entries({
    '': ['pods', 'replicationcontrollers', 'serviceaccounts'],
    apps: ['deployments', 'daemonsets', 'statefulsets', 'replicasets'],
    batch: ['jobs', 'cronjobs'],
    'rbac.authorization.k8s.io': ['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'],
  }).flatMap(([group, plurals]) => plurals.map((plural) => [group, plural]));
  for (const kind of forbidden) expect(await mayCreate(kind), kind.join('/')).toBe(false);
});

test('the pods pass restricted Pod Security', async () => {
  await kubectl('label namespace stowage pod-security.kubernetes.io/enforce=restricted');
  const { spec } = (await get('deployment stowage -n stowage')).spec.template;
  const create = (podSpec) =>
    cluster.controlPlane.kubectl(['create', '--dry-run=server', '-n', 'stowage', '-f', '-'], {
      input: JSON.stringify({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: 'a' },
        spec: podSpec,
      }),
    });
  await expect
    .poll(async () => (await create({ ...spec, securityContext: {} })).stderr)
    .toContain('violates PodSecurity');
  await outputOf(create(spec));
  await kubectl('label namespace stowage pod-security.kubernetes.io/enforce-');
});

// Each has only its own rights, so that none hides what another lacks.
test.for([
  ['growth', [resources[0]], async () => (await get('growthpolicy all')).status],
  ['drivers', [manifests, resources[1]], () => get('csidriver disk.test')],
  ['ebs', [resources[2]], () => get('daemonset ebs-csi-node -n kube-system')],
  ['ceph', [resources[3]], () => get('daemonset rbd.csi.ceph.com-nodeplugin -n stowage')],
])(
  '%s works as installed, and --removable deletes nothing lasting',
  async ([name, objects, isDone]) => {
    const all = await printed(`--controllers=${name}`);
    await kubectl('apply -f -', all);
    await eventually(() => kubectl('apply -f -', listOf(objects)));
    const program = await startInstalled('stowage');
    await eventually(isDone);
    await expectNoRefusal(program);

    const removable = await printed(`--controllers=${name}`, '--removable');
    const lasting = [
      ...objectsIn(all).filter(({ metadata }) => !metadata.labels?.['app.kubernetes.io/name']),
      ...objects,
      ...(await driverObjects()),
    ];
    const before = await uidsOf(lasting);
    await kubectl('delete --wait=false -f -', removable);
    expect(await kubectl('get deployment stowage -n stowage --ignore-not-found')).toBe('');
    expect(await uidsOf(lasting)).toEqual(before);
  },
);

test('the agent’s source and waking work as installed, and --removable leaves none of them', async (context) => {
  skipBefore(context, '1.30', 'ValidatingAdmissionPolicy');
  await kubectl('apply -f -', await printed('--usage-source=agent'));
  await kubectl('wait crd/usagereports.stowage.dev --for=condition=Established');
  const program = await startInstalled('stowage');
  await eventually(() => program.logs().some((line) => line.controller === 'wake-kubelet'));
  await expectNoRefusal(program);
  expect(await agentObjects()).toHaveLength(10);

  await kubectl('delete -f -', await printed('--usage-source=agent', '--removable'));
  expect(await agentObjects()).toEqual([]);
  await uidsOf([
    resources[0],
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'stowage-agent' } },
  ]);
});

test('Helm can leave existing Ceph CRDs alone', async (context) => {
  requireHelm(context);
  const before = await get('crd drivers.csi.ceph.io');
  const ceph = { namespace: 'stowage', crds: false, accounts: false };
  await release({ controllers: ['ceph'], ceph }, ' --create-namespace');
  await helm('uninstall stowage');
  expect(await get('crd drivers.csi.ceph.io')).toEqual(before);
});

test('Helm’s install, upgrades, uninstall and reinstall keep resources, drivers and CRDs', async (context) => {
  requireHelm(context);
  const everything = { controllers: ALL, ceph: { namespace: 'stowage' } };
  const agent = { usageSource: 'agent', admissionPolicies: kubeIsAtLeast('1.30') };
  await release({ ...everything, ...agent }, ' --take-ownership');
  expect(await agentObjects()).toContain('DaemonSet/helm-stowage-agent/stowage-agent');
  expect(await helm('get notes stowage')).toContain('kubectl -n helm-stowage-agent rollout status');
  const kept = objectsIn(await helm('get manifest stowage')).filter(
    ({ metadata }) => !/^(stowage(?!-move-hold$)|usagereports)/.test(metadata.name),
  );
  const lasting = [...kept, ...resources, ...(await driverObjects())];
  const before = await uidsOf(lasting);
  expect(before).toHaveProperty(['ServiceAccount/stowage/rbd-nodeplugin-sa']);

  // Another version of the chart, whose CRD differs, and with growth alone, on the source kubelet.
  const crd = 'crd growthpolicies.stowage.dev';
  const { spec } = await get(crd);
  const other = scratchFolder();
  cpSync(CHART, other.root, { recursive: true });
  const file = 'generated/crds-growth.yaml';
  const crds = parse(readFileSync(join(CHART, file), 'utf8'));
  crds[0].spec.versions[0].additionalPrinterColumns.pop();
  other.write(file, JSON.stringify(crds));
  await release({}, ' --force-conflicts', other.root);
  expect((await get(crd)).spec).not.toEqual(spec);
  expect(await kubectl('get clusterrole stowage-ebs --ignore-not-found')).toBe('');
  await expect.poll(agentObjects).toEqual([]);

  await release(everything);
  expect((await get(crd)).spec).toEqual(spec);

  await helm('uninstall stowage');
  expect(await kubectl('get deployment stowage -n helm --ignore-not-found')).toBe('');
  expect(await uidsOf(lasting)).toEqual(before);

  await release({ controllers: ALL.filter((name) => ['growth', 'moves'].includes(name)) });
  expect(await uidsOf(lasting)).toEqual(before);
});
