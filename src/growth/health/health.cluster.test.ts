import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { background, recordingLogger, testClient } from '../../../test/support/cluster.js';
import { uniqueName, useCluster } from '../../../test/support/cluster.js';
import { scratchFolder } from '../../../test/support/credentials.js';
import { serveOnLoopback, summaryOf } from '../../../test/support/kubelets.js';
import { runStowage } from '../../../test/support/programs.js';
import { gaugesOf, startPrometheus } from '../../../test/support/prometheus.js';
import { breakAdmission } from '../../../test/support/webhook.js';
import { createAuthority } from '../../base/certificates.js';
import { ClusterState } from '../../inspect/cluster-state.js';
import { subjectKindOf } from '../../inspect/chain/subjects.js';
import { aboutSubject } from '../../inspect/explain.js';
import { overviewOf } from '../../inspect/overview.js';
import * as kinds from '../../kube/resources.js';
import { MEMBER_LABELS } from '../../leases/member-labels.js';
import { leaseRules } from '../../leases/rbac.js';
import { rendezvous } from '../../leases/rendezvous.js';
import { runOperator } from '../../operator/run-operator.js';
import { usageReportKind } from '../../reports/kind.js';
import { usageReports } from '../../reports/resources.js';
import { feature } from '../feature.js';
import { growthPolicyKind } from '../policy/policy.js';
import { growthRules } from '../rbac.js';
import { growthPolicies } from '../resources.js';
import * as rights from '../usage/rbac.js';

// Each test has the cluster to itself, and removes what it made.
const cluster = useCluster({ auditLog: true });
const namespace = 'default';
const STATUS = { subresource: 'status' };
const DRIVER = 'disk.example.com';
const GIB = 2 ** 30;
const { signal } = new AbortController();
const accounts = {};
let ca, trusted, selfSigned;

beforeAll(async () => {
  await cluster.installCrds(growthPolicyKind.crd, usageReportKind.crd);
  const authority = await createAuthority('kubelets');
  ca = authority.cert;
  trusted = await authority.issue({ name: 'kubelet', server: true });
  selfSigned = await (await createAuthority('node')).issue({ name: 'kubelet', server: true });
  const withoutPatch = growthRules.map((rule) =>
    rule.resources.includes('persistentvolumeclaims')
      ? { ...rule, verbs: ['list', 'watch'] }
      : rule,
  );
  const rules = [...leaseRules, ...rights.kubeletTokenRules('reader')];
  const sources = [...rights.agentSourceRules, ...rights.proxySourceRules];
  const looking = (group, ...resources) => ({
    apiGroups: [group],
    resources,
    verbs: ['get', 'list'],
  });
  for (const [name, options] of Object.entries({
    reader: { clusterRules: rights.kubeletReaderRules },
    operator: { clusterRules: [...growthRules, ...sources], rules },
    powerless: { clusterRules: [...withoutPatch, ...sources], rules },
    viewer: {
      clusterRules: [
        looking('', 'persistentvolumeclaims'),
        looking('storage.k8s.io', 'storageclasses'),
        looking('stowage.dev', 'growthpolicies', 'usagereports'),
      ],
    },
  })) {
    accounts[name] = await cluster.controlPlane.createAccount({
      namespace: 'stowage',
      name,
      ...options,
    });
  }
  await cluster.client.create(kinds.storageClasses, {
    metadata: { name: 'disk', annotations: { 'resize.topolvm.io/enabled': 'true' } },
    provisioner: DRIVER,
    allowVolumeExpansion: true,
  });
});

async function create(resource, object) {
  const { client } = cluster;
  const { metadata } = await client.create(resource, object);
  onTestFinished(async () => {
    if (!(await client.find(resource, metadata))) return;
    await client.delete(resource, metadata);
    if (metadata.finalizers)
      await client.patch(resource, metadata, { metadata: { finalizers: null } });
  });
}

const createPolicy = () =>
  create(growthPolicies, { metadata: { name: 'all' }, spec: { limit: '100Gi' } });

/** A bound claim of 10Gi. Its volume has the same name. */
async function createClaim(annotations = {}) {
  const name = uniqueName('data');
  const size = { storage: '10Gi' };
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: 'disk' };
  const csi = { driver: DRIVER, volumeHandle: name };
  await create(kinds.persistentVolumes, {
    metadata: { name },
    spec: { ...common, capacity: size, csi, claimRef: { namespace, name } },
  });
  await create(kinds.persistentVolumeClaims, {
    metadata: { namespace, name, annotations },
    spec: { ...common, volumeName: name, resources: { requests: size } },
  });
  const status = { phase: 'Bound', capacity: size };
  await cluster.client.patch(kinds.persistentVolumeClaims, { namespace, name }, { status }, STATUS);
  return name;
}

const figures = (percent) => {
  const usedBytes = Math.round((10 * GIB * percent) / 100);
  return { capacityBytes: 10 * GIB, usedBytes, availableBytes: 10 * GIB - usedBytes };
};

/** A Node whose kubelet has these claims, each so many percent full. */
async function createNode(name, { identity = trusted, claims = [], percent = 10, ...more } = {}) {
  const { server, port } = await serveOnLoopback(identity, (_, response) => {
    const sample = { namespace, time: new Date().toISOString(), ...figures(percent) };
    response.end(summaryOf(...claims.map((claim) => ({ name: claim, ...sample }))));
  });
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
    conditions: [{ type: 'Ready', status: more.ready ?? 'True', lastTransitionTime: more.since }],
    volumesInUse: more.attached?.map((it) => `kubernetes.io/csi/${DRIVER}^${it}`),
  };
  await create(kinds.nodes, { metadata: { name, labels: more.labels }, status });
  return server;
}

const LONG_AGO = '2020-01-01T00:00:00Z';
const reportOf = (volumes, spec = {}) => ({
  measuredAt: new Date(Date.now() + 1000).toISOString(),
  volumes: Object.entries(volumes).map(([name, percent]) => ({ name, ...figures(percent) })),
  ...spec,
});
const createReport = (name, volumes, spec) =>
  create(usageReports, { metadata: { name }, spec: reportOf(volumes, spec) });

function kubeletFlags(more = {}) {
  const kubeletCa = scratchFolder().write('ca.crt', ca);
  return { usageSource: 'kubelet', kubeletCa, kubeletServiceAccount: 'reader', ...more };
}

/** One replica, put together as `stowage run --controllers growth --leader-election` does. */
async function startReplica(
  flags,
  { account = 'operator', identity = uniqueName('a'), ...more } = {},
) {
  const client = testClient(accounts[account].connection);
  const work = await feature.controllers({ flags: { usageInterval: 200, ...flags } });
  const options = {
    ...work,
    name: 'stowage',
    identity,
    client,
    log: recordingLogger().log,
    leaderElection: { retryPeriodMs: 200 },
    membership: { labels: MEMBER_LABELS },
    ...more,
  };
  const { stop } = background({ run: (signal) => runOperator({ ...options, signal }) });
  const firing = async () =>
    [
      ...(await client.metrics.render()).matchAll(/^stowage_growth_fault{reason="(\w+)".* 1$/gm),
    ].map(([, reason]) => reason);
  return { stop, firing };
}

const ready = async () =>
  (await cluster.client.get(growthPolicies, { name: 'all' })).status?.conditions[0];
const NO_SOURCE = { sourceFor: () => ({ name: 'none', collect: async () => undefined }) };
const explain = (claim) =>
  aboutSubject(cluster.client, subjectKindOf('PersistentVolumeClaim'), claim, NO_SOURCE, signal);

async function growth() {
  const state = await ClusterState.create(cluster.client, NO_SOURCE);
  await state.read(signal);
  return overviewOf(state).growth;
}

async function stowage(args, { kubeconfig } = cluster.controlPlane) {
  const { code, stdout } = await runStowage([...args, '-n', namespace, '--kubeconfig', kubeconfig]);
  return { code, stdout };
}

/** The policy, the gauge, `status` and `explain` all give this fault. */
async function expectFault(replica, claim, reason, pattern) {
  const fault = { reason, message: expect.stringMatching(pattern) };
  await expect.poll(ready).toMatchObject({ status: 'False', ...fault });
  await expect.poll(replica.firing).toEqual([reason]);
  await expect.poll(growth).toMatchObject({ needsAction: true, problems: [fault] });
  if (!claim) return;
  expect(await explain(claim)).toMatchObject({ reason, needsAction: true, summary: fault.message });
}

async function expectHealth(replica, ...notes) {
  const view = { needsAction: false, notes: notes.map((reason) => ({ reason })) };
  await expect.poll(growth).toMatchObject(view);
  await expect.poll(ready).toMatchObject({ status: 'True' });
  await expect.poll(replica.firing).toEqual([]);
}

test('the commands tell that the operator distrusts the kubelets, although they get figures', async () => {
  const claim = await createClaim();
  await createPolicy();
  await createNode('node', { identity: selfSigned, claims: [claim], percent: 99 });
  const replica = await startReplica(kubeletFlags());
  const cure = /not trusted \(.*\); use --usage-source=agent.*--kubelet-ca/;
  await expectFault(replica, claim, 'KubeletUntrusted', cure);

  await createReport('node', { [claim]: 99 });
  const answers = await Promise.all([
    stowage(['status']),
    // This one may read neither Leases nor Nodes, and so has only the policy and the reports.
    stowage(['explain', `pvc/${claim}`], accounts.viewer),
  ]);
  for (const { code, stdout } of answers) {
    expect(stdout).toMatch(cure);
    expect(stdout).toMatch(/9[89]%/);
    expect(code).toBe(2);
  }

  await replica.stop();
  expect((await growth()).problems[0]).toMatchObject({ reason: 'NoOperator' });
  expect(await explain(claim)).toMatchObject({ reason: 'NoOperator', needsAction: true });
  const sound = await startReplica({ usageSource: 'agent' });
  await expectHealth(sound, 'FiguresArrive');
  await sound.stop();
  expect(await growth()).toMatchObject({ problems: [{ reason: 'NoOperator' }] });

  // A program built on the library need have no Lease of a member.
  await startReplica({ usageSource: 'agent' }, { membership: false });
  await expect.poll(ready).toMatchObject({ status: 'True', message: '' });
  await expect.poll(growth).toBeUndefined();
});

test.for([
  [
    'no token',
    () => kubeletFlags({ kubeletServiceAccount: 'other' }),
    'NoToken',
    /no token.*grant/,
  ],
  ['a proxy that fails', () => ({ usageSource: 'proxy' }), 'NoUsage', /node: .*Check that the API/],
  ['no agents', () => ({ usageSource: 'agent' }), 'NoUsage', /no UsageReport.*DaemonSet/],
  [
    'a silent agent',
    () => createReport('node', {}, { measuredAt: LONG_AGO }).then(() => ({ usageSource: 'agent' })),
    'NoUsage',
    /stopped writing reports/,
  ],
  [
    'a failing agent',
    () => createReport('node', {}, { failure: 'mend X' }).then(() => ({ usageSource: 'agent' })),
    'NoUsage',
    /node: mend X\.$/,
  ],
  [
    'a Prometheus that is down',
    async () => {
      const { server, url } = await serveOnLoopback(undefined, () => undefined);
      server.close();
      return { usageSource: 'prometheus', prometheusUrl: url };
    },
    'NoUsage',
    /ECONNREFUSED.*Check that Prometheus runs/,
  ],
])('%s is a fault', async ([, flagsOf, reason, pattern]) => {
  const claim = await createClaim();
  await createPolicy();
  await createNode('node', { identity: selfSigned, since: LONG_AGO });
  await expectFault(await startReplica(await flagsOf()), claim, reason, pattern);
});

test('a Prometheus without series of this cluster is a fault once there is a volume', async (context) => {
  const labels = { namespace: 'elsewhere', persistentvolumeclaim: 'data' };
  const series = gaugesOf(labels, { capacity_bytes: 100, available_bytes: 50 });
  const prometheusUrl = await startPrometheus(context, () => series);
  const flags = { usageSource: 'prometheus', prometheusUrl };
  await createPolicy();
  const first = await startReplica({ ...flags, prometheusSelector: 'cluster="none"' });
  await expectHealth(first, 'NoVolumes');
  const claim = await createClaim();
  await expectFault(first, claim, 'NoSeries', /has no kubelet_volume_stats.*--prometheus-selector/);
  await first.stop();
  await expectFault(await startReplica(flags), claim, 'NoSeries', /none of its series/);
});

test('a newcomer without a policy hears whether figures arrive', async () => {
  await createClaim();
  await createNode('node', { since: LONG_AGO });
  expect(await growth()).toBeUndefined();
  const replica = await startReplica({ usageSource: 'agent' });
  await expect.poll(growth).toMatchObject({ problems: [{ reason: 'NoUsage' }] });
  expect(await replica.firing()).toEqual([]);
  const claim = await createClaim({ 'resize.topolvm.io/storage_limit': '100Gi' });
  await expect.poll(replica.firing).toEqual(['NoUsage']);
  expect(await explain(claim)).toMatchObject({ reason: 'NoUsage', needsAction: true });
  await createReport('node', { [claim]: 10 });
  await expect.poll(growth).toMatchObject({ needsAction: false });
  expect(await stowage(['status'])).toEqual({
    code: 0,
    stdout: expect.stringContaining('Figures arrive from the source agent.'),
  });
});

test('nodes that are down, foreign or new are no fault, even beside a claim that nobody measures', async () => {
  const [claim] = [await createClaim(), await createClaim()];
  await createPolicy();
  const since = LONG_AGO;
  await createNode('sound', { since });
  await createReport('sound', { [claim]: 10 });
  await createNode('down', { since, ready: 'Unknown' });
  await createNode('windows', { since, labels: { 'kubernetes.io/os': 'windows' } });
  await createNode('virtual', { since, labels: { type: 'virtual-kubelet' } });
  const replica = await startReplica({ usageSource: 'agent' });
  await expectHealth(replica, 'FiguresArrive', 'NodeUnread');

  await createNode('a-new');
  await expect.poll(async () => (await growth()).notes[1]?.message).toContain('a-new');
  await expectHealth(replica, 'FiguresArrive', 'NodeUnread');
  await createNode('old', { since });
  await expectFault(replica, undefined, 'NoUsage', /the node old:/);
});

test('a node that lists a managed volume as attached is at fault, and one that lists none is not', async () => {
  const [first, second] = [await createClaim(), await createClaim()];
  await createPolicy();
  await createNode('sound', { claims: [first], attached: [first] });
  await createNode('other', { identity: selfSigned });
  const replica = await startReplica(kubeletFlags());
  await expectHealth(replica, 'FiguresArrive', 'NodeUnread');
  const status = { volumesInUse: [`kubernetes.io/csi/${DRIVER}^${second}`] };
  await cluster.client.patch(kinds.nodes, { name: 'other' }, { status }, STATUS);
  await expectFault(replica, undefined, 'KubeletUntrusted', /the node other:/);
  expect(await explain(first)).toMatchObject({ needsAction: false });
});

test('the leader reports what another replica meets, quietly, and only while that one lives', async () => {
  const claims = [await createClaim(), await createClaim()];
  await createPolicy();
  const names = Array.from({ length: 20 }, (_, index) => `node-${index}`);
  const ownedBy = (identity) => names.filter((it) => rendezvous(it, ['a', 'b']) === identity);
  await createNode(ownedBy('a')[0], { claims: [claims[0]] });
  await createNode(ownedBy('b')[0], { claims: [claims[1]] });
  await createNode(ownedBy('a')[1], { identity: selfSigned });
  const leader = await startReplica(kubeletFlags(), { identity: 'a' });
  await expectHealth(leader, 'FiguresArrive', 'NodeUnread');

  const statusWrites = async () =>
    (await cluster.controlPlane.requests()).filter(
      ({ verb, resource }) => verb === 'patch' && resource === 'growthpolicies',
    ).length;
  const before = await statusWrites();
  const sound = await startReplica(kubeletFlags(), { identity: 'b' });
  await expect.poll(() => hasCounted('b')).toBe(true);
  await expectHealth(sound, 'FiguresArrive', 'NodeUnread');
  await sound.stop();
  await expectHealth(leader, 'FiguresArrive', 'NodeUnread');
  expect(await statusWrites()).toBe(before);

  const blind = await startReplica(kubeletFlags({ kubeletCa: undefined }), { identity: 'b' });
  await expectFault(leader, undefined, 'KubeletUntrusted', /not trusted/);
  await blind.stop();
  await expectHealth(leader, 'FiguresArrive', 'NodeUnread');
});

test('a replica that does not run growth takes no share of the nodes', async () => {
  const name = await createClaim();
  await createPolicy();
  const node = ['x', 'y', 'z', 'w'].find((it) => rendezvous(it, ['a', 'other']) === 'other');
  await createNode(node);
  await startReplica({ usageSource: 'agent' }, { identity: 'other', controllers: [], groups: [] });
  await expect
    .poll(() => cluster.client.find(kinds.leases, { namespace: 'stowage', name: 'stowage-other' }))
    .toBeDefined();
  expect(await growth()).toMatchObject({ problems: [{ reason: 'NoOperator' }] });
  await createReport(node, { [name]: 99 });
  await startReplica({ usageSource: 'agent' }, { identity: 'a' });
  const claim = () => cluster.client.get(kinds.persistentVolumeClaims, { namespace, name });
  await expect.poll(claim).toHaveProperty('spec.resources.requests.storage', '12Gi');
});

async function hasCounted(identity) {
  const ref = { namespace: 'stowage', name: `stowage-${identity}` };
  const lease = await cluster.client.find(kinds.leases, ref);
  return lease?.metadata.annotations['stowage.dev/growth-health'].includes('coverage');
}

test.for([
  ['Forbidden', /may not patch claims\. Grant patch .*:powerless"/],
  ['WebhookFailing', /webhook "guard.example.com" fails.*refused.*failurePolicy/],
])('writes that fail as %s are a fault with an Event, until they work', async ([reason, cure]) => {
  const name = await createClaim();
  await createPolicy();
  await createNode('node');
  await createReport('node', { [name]: 99 });
  const flags = { usageSource: 'agent' };
  const isForbidden = reason === 'Forbidden';
  const webhook =
    isForbidden || (await breakAdmission(cluster.client, 'down', { namespace, name }));
  let replica = await startReplica(flags, { account: isForbidden ? 'powerless' : 'operator' });
  await expectFault(replica, name, reason, cure);
  const fieldSelector = `involvedObject.name=${name}`;
  await expect
    .poll(async () => (await cluster.client.list(kinds.events, { namespace, fieldSelector })).items)
    .toMatchObject([{ reason: `Growth${reason}`, message: expect.stringMatching(cure) }]);

  if (isForbidden) replica = await replica.stop().then(() => startReplica(flags));
  else await webhook.remove();
  await expectHealth(replica, 'FiguresArrive');
  const claim = () => cluster.client.get(kinds.persistentVolumeClaims, { namespace, name });
  await expect.poll(claim).toHaveProperty('spec.resources.requests.storage', '12Gi');
});

test('a volume that its agent cannot measure is a fault once its claim is managed', async () => {
  const [measured, denied] = [await createClaim(), await createClaim()];
  await createNode('node');
  const unmeasured = [{ name: denied, message: 'statfs is denied' }];
  await createReport('node', { [measured]: 10 }, { unmeasured });
  const replica = await startReplica({ usageSource: 'agent' });
  const notes = [{ reason: 'FiguresArrive' }, { message: expect.stringContaining('is denied') }];
  await expect.poll(growth).toMatchObject({ needsAction: false, notes });
  expect(await replica.firing()).toEqual([]);
  await createPolicy();
  await expectFault(replica, undefined, 'NoUsage', new RegExp(`${denied}: .*statfs is denied`));
  expect(await explain(measured)).toMatchObject({ needsAction: false });
});

test('the commands prefer live reports to their default source, and name an unmeasured volume', async () => {
  const [measured, dead] = [await createClaim(), await createClaim()];
  const unmeasured = [{ name: dead, message: 'its server does not answer' }];
  await createNode('node', { identity: selfSigned });
  await createReport('node', { [measured]: 50 }, { unmeasured });
  const usedBytes = async (...flags) => {
    const { stdout } = await stowage(['status', '-o', 'json', ...flags]);
    const { volumes, gaps } = JSON.parse(stdout);
    return [volumes.find(({ name }) => name === measured).usedBytes, gaps[0]?.why];
  };
  const fromProxy = [undefined, expect.stringContaining('/proxy/')];
  const [byDefault, named, explained] = await Promise.all([
    usedBytes(),
    usedBytes('--usage-source=proxy'),
    stowage(['explain', `pvc/${dead}`]),
  ]);
  expect([byDefault, named]).toEqual([[5 * GIB, undefined], fromProxy]);
  expect(explained.stdout).toContain(`node cannot measure ${dead}: its server does not answer`);

  await cluster.client.patch(usageReports, { name: 'node' }, { spec: { measuredAt: LONG_AGO } });
  expect(await usedBytes()).toEqual(fromProxy);
});
