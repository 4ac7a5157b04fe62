import { beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { eventually, useCluster } from '../../../test/support/cluster.js';
import { runStowage } from '../../../test/support/programs.js';
import { gaugesOf, startPrometheus } from '../../../test/support/prometheus.js';
import { csiStorageCapacities } from '../../growth/backend/resources.js';
import { growthPolicyKind } from '../../growth/policy/policy.js';
import { defineResource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { usageReportKind } from '../../reports/kind.js';
import { staticVolume } from '../../testing/claims.js';
import { spawnProgram } from '../../testing/run-program.js';

// The real controller manager binds, releases, attaches and scales. The tests share one cluster, and
// the last of them cleans it up with the suggested commands.
const cluster = useCluster({ controllerManager: true, auditLog: true });
const GI = 2 ** 30;
const HOUR_MS = 3_600_000;
const DRIVER = 'disk.example.com';
const namespace = 'shop';
const batch = (kind, plural) =>
  defineResource({ group: 'batch', version: 'v1', kind, plural, namespaced: true });
const READ_ALL = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

const waste = (args, { kubeconfig } = cluster.controlPlane) =>
  runStowage(['waste', '--kubeconfig', kubeconfig, ...args]);
const reportOf = async (args, access) =>
  JSON.parse((await waste([...args, '-o', 'json'], access)).stdout);
const findingIn = ({ findings }, name) => findings.find((it) => it.name === name);
const runStep = ({ command }) => {
  const script = `kubectl() { "$0" "$@"; }; ${command}`;
  return spawnProgram('sh', ['-c', script, cluster.controlPlane.programs.kubectl], {
    env: { PATH: process.env.PATH, HOME: cluster.controlPlane.directory },
  }).exited;
};

const podSpec = (claimName, more = {}) => ({
  containers: [{ name: 'app', image: 'app' }],
  volumes: claimName ? [{ name: 'files', persistentVolumeClaim: { claimName } }] : [],
  ...more,
});
const workload = (name, claimName, spec) => ({
  metadata: { namespace, name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: podSpec(claimName) },
    ...spec,
  },
});
const objectsOf = (name, size, metadata = {}) =>
  staticVolume({
    claim: { namespace, name, ...metadata },
    volume: { name: `pv-${name}` },
    storageClassName: 'fast',
    csi: { driver: DRIVER, volumeHandle: `disk-${name}` },
    size,
  });

async function addClaim(name, size = '10Gi', metadata = {}) {
  const { claim, volume } = objectsOf(name, size, metadata);
  await cluster.client.create(kinds.persistentVolumes, volume);
  await addUntilBound(claim);
}

async function addUntilBound(claim) {
  // A claim that the binder sees before its volume waits for the next resync.
  await untilPhase(kinds.persistentVolumes, { name: claim.spec.volumeName }, 'Available');
  await cluster.client.create(kinds.persistentVolumeClaims, claim);
  await untilPhase(kinds.persistentVolumeClaims, claim.metadata, 'Bound');
}

const untilPhase = (resource, ref, phase) =>
  eventually(async () => (await cluster.client.find(resource, ref))?.status.phase === phase);
const untilGone = (resource, ref) =>
  eventually(async () => !(await cluster.client.find(resource, ref)));

/** Its claims have the ordinals 5, 6 and 7, and no volumes. */
async function addSet(name, change) {
  const { client } = cluster;
  const { spec } = objectsOf(name, '1Gi').claim;
  const volumeClaimTemplates = [
    { metadata: { name: 'my-data' }, spec: { ...spec, volumeName: '', storageClassName: 'none' } },
  ];
  const settings = { replicas: 3, ordinals: { start: 5 }, podManagementPolicy: 'Parallel' };
  const set = workload(name, undefined, { ...settings, volumeClaimTemplates });
  const last = { namespace, name: `${name}-7` };
  await client.create(kinds.statefulSets, set);
  await untilPhase(kinds.pods, last, 'Pending');
  await change(set.metadata);
  const labelSelector = `app=${name}`;
  await eventually(async () => {
    const { items } = await client.list(kinds.pods, { namespace, labelSelector });
    return items.length <= (name === 'db-1' ? 1 : 0);
  });
}

/** Plays the attacher, whose finalizer keeps the attachment. */
async function addAttached(name) {
  const { client } = cluster;
  const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  await client.create(kinds.nodes, { metadata: { name, annotations } });
  await addClaim(name, '100Gi');
  const spec = podSpec(name, { nodeName: name });
  await client.create(kinds.pods, { metadata: { namespace, name }, spec });
  const { metadata } = await eventually(async () =>
    (await client.list(kinds.volumeAttachments)).items.find(
      ({ spec }) => spec.source.persistentVolumeName === `pv-${name}`,
    ),
  );
  await client.patch(kinds.volumeAttachments, metadata, { metadata: { finalizers: ['a.io/b'] } });
  return metadata.name;
}

let stale;

beforeAll(async () => {
  const { client } = cluster;
  await cluster.installCrds(usageReportKind.crd, growthPolicyKind.crd);
  await cluster.createNamespace(namespace);
  await eventually(() => client.find(kinds.serviceAccounts, { namespace, name: 'default' }));
  const template = (claimName) => ({ spec: podSpec(claimName, { restartPolicy: 'Never' }) });
  const scale = (spec) => (ref) => client.patch(kinds.statefulSets, ref, { spec });
  [stale] = await Promise.all([
    addAttached('lost').then((name) =>
      client.delete(kinds.nodes, { name: 'lost' }).then(() => name),
    ),
    addAttached('roomy'),
    addClaim('0123', '20Gi', { labels: { team: 'a' } }),
    ...['nightly', 'paused', 'web', 'busy'].map((name) => addClaim(name)),
    client.create(batch('CronJob', 'cronjobs'), {
      metadata: { namespace, name: 'report' },
      spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: { template: template('nightly') } } },
    }),
    client.create(batch('Job', 'jobs'), {
      metadata: { namespace, name: 'import' },
      spec: { suspend: true, template: template('paused') },
    }),
    client.create(kinds.deployments, workload('web', 'web', { replicas: 0 })),
    client.create(kinds.deployments, workload('busy', 'busy', { replicas: 1 })),
    addSet('db-1', scale({ replicas: 1, ordinals: { start: 6 } })),
    addSet('idle', scale({ replicas: 0 })),
    addSet('gone', (ref) => client.delete(kinds.statefulSets, ref)),
    addClaim('old', '30Gi').then(async () => {
      await client.delete(kinds.persistentVolumeClaims, { namespace, name: 'old' });
      await untilPhase(kinds.persistentVolumes, { name: 'pv-old' }, 'Released');
    }),
    client
      .create(kinds.persistentVolumes, objectsOf('spare', '5Gi').volume)
      .then(({ metadata }) => untilPhase(kinds.persistentVolumes, metadata, 'Available')),
    client.create(kinds.volumeAttachments, {
      metadata: { name: 'orphan' },
      spec: { attacher: DRIVER, nodeName: 'roomy', source: { persistentVolumeName: 'no-more' } },
    }),
  ]);
  const figures = (name, used) => {
    return {
      name,
      capacityBytes: 100 * GI,
      usedBytes: used * GI,
      availableBytes: (100 - used) * GI,
    };
  };
  const volumes = [figures('pv-roomy', 2), figures('pv-lost', 60)];
  const spec = { measuredAt: new Date().toISOString(), volumes };
  await client.create(usageReportKind, { metadata: { name: 'roomy' }, spec });
});

it('finds each kind of waste, leaves what is in use alone, and writes nothing', async () => {
  const { controlPlane } = cluster;
  const account = await controlPlane.createAccount({
    ...{ namespace: 'default', name: 'auditor' },
    clusterRules: READ_ALL,
  });
  const report = await reportOf(['-A', '--price', 'fast=0.1'], account);
  const rows = report.findings.map(({ name, reason, bytes, mayBeUsedBy = [] }) =>
    [name, reason, bytes / GI, ...mayBeUsedBy.map((it) => `${it.kind}/${it.name}`)].join(' '),
  );
  expect(rows.slice(0, 3)).toEqual([
    'roomy OversizedVolume 96',
    'pv-old ReleasedVolume 30',
    '0123 UnusedClaim 20',
  ]);
  expect(rows.slice(3).sort()).toEqual([
    `${stale} StaleAttachment 0`,
    'my-data-db-1-5 LeftByStatefulSet 0 StatefulSet/db-1',
    'my-data-db-1-7 LeftByStatefulSet 0 StatefulSet/db-1',
    ...[5, 6, 7].map((at) => `my-data-gone-${at} LeftByStatefulSet 0`),
    ...[5, 6, 7].map((at) => `my-data-idle-${at} UnusedClaim 0 StatefulSet/idle`),
    'nightly UnusedClaim 10 CronJob/report',
    'orphan StaleAttachment 0',
    'paused UnusedClaim 10 Job/import',
    'pv-spare AvailableVolume 5',
    'web UnusedClaim 10 Deployment/web',
  ]);
  expect(report).toMatchObject({
    total: { bytes: 181 * GI, costPerMonth: 18.1, unpricedBytes: 0 },
    ...{ unchecked: [], warnings: [], gaps: [] },
  });
  expect(findingIn(report, 'pv-old').since).toMatch(/^\d{4}-/);
  expect(findingIn(report, 'roomy').evidence[0]).toContain('one sample');

  const requests = (await controlPlane.requests()).filter(({ user }) => user.endsWith(':auditor'));
  expect(new Set(requests.map(({ verb }) => verb).filter((it) => it !== 'watch'))).toEqual(
    new Set(['get', 'list']),
  );
});

describe('the command', () => {
  it('keeps to a namespace, and says what is wrong with the prices', async () => {
    const { code, stdout } = await waste(['-n', namespace, '--price', 'fst=1']);
    expect(code).toBe(0);
    expect(stdout).toContain('pv/pv-old: ReleasedVolume, 30Gi of fast');
    expect(stdout).not.toMatch(/pv-spare|orphan/);
    expect(stdout).toMatch(/Total +15 findings +176Gi +0.00 a month +and 176Gi without a price/);
    expect(stdout).toContain('--price names fst, but there is no such class; did you mean fast?');
    expect(stdout).toContain('The class fast has no price');
  });

  it('keeps a name text in CSV and in YAML, and keeps to a selector', async () => {
    const selected = (format) => waste(['-A', '-l', 'team=a', '-o', format]);
    const [csv, yaml] = await Promise.all(['csv', 'yaml'].map(selected));
    expect(csv.stdout.split('\n').slice(1)).toEqual([
      expect.stringMatching(/^UnusedClaim,PersistentVolumeClaim,shop,'0123,fast,21474836480,/),
      '',
    ]);
    expect(parse(yaml.stdout).findings).toMatchObject([{ name: '0123' }]);
  });

  it('calls no claim unused without pods, and does not look clean', async () => {
    const rules = [
      { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['list'] },
      { apiGroups: ['apps', 'batch'], resources: ['*'], verbs: ['list'] },
    ];
    const account = await cluster.controlPlane.createAccount({ namespace, name: 'dev', rules });
    const { code, stdout } = await waste([], account);
    expect(code).toBe(2);
    expect(stdout).toMatch(/^The search in shop is incomplete/);
    expect(stdout).toContain('since Pods, ReplicationControllers could not all be read');
  });

  it('refuses a namespace that does not exist', async () => {
    expect(await waste(['-n', 'shpo'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('there is no namespace shpo'),
    });
  });
});

it('takes the peak from Prometheus, and says how long its history is', async (context) => {
  const labels = (name) => ({ namespace, persistentvolumeclaim: name, cluster: 'prod' });
  const now = gaugesOf(labels('roomy'), { capacity_bytes: 100 * GI, used_bytes: 2 * GI });
  // Three days on another node, with a peak of 20Gi. Another cluster has a full claim of that name.
  const start = Math.floor((Date.now() - 72.5 * HOUR_MS) / 1000);
  const series = (more, usedAt) =>
    Array.from({ length: 72 * 15 }, (_, at) =>
      gaugesOf({ ...labels('roomy'), ...more }, { used_bytes: usedAt(at) * GI }, start + 240 * at),
    ).join('');
  const history =
    series({ node: 'before' }, (at) => (at === 100 ? 20 : 2)) +
    series({ cluster: 'test' }, () => 99);
  const url = await startPrometheus(context, () => now, { history });
  const flags = ['-n', namespace, '--prometheus-url'];
  const [own, mixed, failed] = await Promise.all([
    reportOf([...flags, url, '--prometheus-selector', 'cluster="prod"']),
    reportOf([...flags, url]),
    waste([...flags, `${url}/wrong`]),
  ]);
  expect(findingIn(own, 'roomy')).toMatchObject({
    sizing: { basis: 'Peak', usedBytes: 20 * GI, suggestedBytes: 32 * GI },
    evidence: expect.arrayContaining([expect.stringContaining('for 3 days of the last 14 days')]),
  });
  expect(findingIn(mixed, 'roomy')).toBeUndefined();
  expect(failed.code).toBe(2);
  expect(failed.stdout).toMatch(/one sample[^]*Could not read:\n +peaks from Prometheus/);
});

it('explains a pod without listing pods or claims beyond its namespace', async () => {
  const { client, controlPlane } = cluster;
  const spec = { limit: '1Ti', totalLimit: '10Ti' };
  await client.create(growthPolicyKind, { metadata: { name: 'total' }, spec });
  await client.create(csiStorageCapacities, {
    metadata: { namespace: 'default', name: 'pool' },
    ...{ storageClassName: 'fast', nodeTopology: {}, capacity: '1Ti' },
  });
  const { kubeconfig } = await controlPlane.createAccount({
    ...{ namespace: 'default', name: 'explainer' },
    clusterRules: READ_ALL,
  });
  const args = ['explain', 'pod/roomy', '-n', namespace, '--kubeconfig', kubeconfig];
  expect((await runStowage(args)).stdout).toContain('pv-roomy');
  const reads = (await controlPlane.requests())
    .filter(({ user }) => user.endsWith(':explainer'))
    .filter(({ resource }) => ['pods', 'persistentvolumeclaims'].includes(resource));
  expect(new Set(reads.map((it) => `${it.resource} in ${it.namespace}`))).toEqual(
    new Set(['pods in shop', 'persistentvolumeclaims in shop']),
  );
});

it('suggests commands that reach the same cluster, and do what they say', async () => {
  const report = await reportOf(['-A']);
  const act = async (name, ...indexes) => {
    for (const index of indexes) {
      const result = await runStep(findingIn(report, name).next[index]);
      expect(result).toMatchObject({ code: 0, stderr: '' });
    }
  };
  await Promise.all(['0123', 'pv-old', 'orphan'].map((name) => act(name, 0, 1)));
  await untilGone(kinds.persistentVolumes, { name: 'pv-old' });
  await untilGone(kinds.volumeAttachments, { name: 'orphan' });
  await untilPhase(kinds.persistentVolumes, { name: 'pv-0123' }, 'Released');
  const { next, evidence } = findingIn(report, 'roomy');
  expect(next.at(-1).command).toMatch(/move pvc\/roomy --size 4Gi -n shop --kubeconfig /);
  expect(evidence.at(-1)).toContain('The controller moves is not installed');
});
