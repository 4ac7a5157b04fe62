import { beforeAll, expect, test } from 'vitest';
import { filled, useGrowth } from '../../../test/support/growth-cluster.js';
import {
  claimMetadata,
  createOwner,
  exampleOf,
  minimalOwnerCrds,
  ownershipOf,
} from '../../../test/support/owners.js';
import { runStowage } from '../../../test/support/programs.js';
import { claimOwnerKind } from '../../growth/owners/kind.js';
import { ownerWriteRules } from '../../growth/owners/rbac.js';
import { growthRules } from '../../growth/rbac.js';
import { growthPolicies } from '../../growth/resources.js';
import { persistentVolumeClaims, persistentVolumes } from '../../kube/resources.js';
import { usageReportKind } from '../../reports/kind.js';
import { usageReports } from '../../reports/resources.js';

const { cluster, setUp } = useGrowth();
const [kafka, postgres] = [exampleOf('strimzi'), exampleOf('cloudnative-pg')];
const [pools, clusters] = [kafka, postgres].map((it) => ownershipOf(it).resource);

beforeAll(() => {
  const isUsed = ({ spec }) => [pools, clusters].some(({ kind }) => kind === spec.names.kind);
  const crds = [usageReportKind.crd, claimOwnerKind.crd, ...minimalOwnerCrds.filter(isUsed)];
  return Promise.all(crds.map((crd) => cluster.installCrds(crd)));
});

/** A namespace whose claims the operator and the commands measure alike. */
async function measuredWorld() {
  const world = await setUp();
  const { namespace } = world;
  const claims = new Map();
  const volumes = [];
  const spec = () => ({ measuredAt: new Date(Date.now() + 1000).toISOString(), volumes });
  const node = { name: namespace };
  await cluster.client.create(usageReports, { metadata: node, spec: spec() });
  async function add({ name, ...metadata }, percent = undefined) {
    const claim = await world.claim(name, metadata);
    claims.set(name, claim);
    const volumeName = `${namespace}-${name}`;
    await cluster.client.create(persistentVolumes, {
      metadata: { name: volumeName },
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '10Gi' },
        csi: { driver: 'disk.example.com', volumeHandle: volumeName },
        claimRef: { namespace, name },
      },
    });
    await cluster.client.patch(
      persistentVolumeClaims,
      { namespace, name },
      { spec: { volumeName } },
    );
    if (percent === undefined) return claim;
    const usage = filled('10Gi', percent);
    claim.report(usage);
    const figures = Object.entries(usage).map(([key, bytes]) => [key, Number(bytes)]);
    volumes.push({ name: volumeName, ...Object.fromEntries(figures) });
    await cluster.client.patch(usageReports, node, { spec: spec() });
    return claim;
  }
  const owned = (example, ordinal, percent) =>
    add(claimMetadata(example, { namespace, ordinal }), percent);
  const file = (more) =>
    JSON.stringify({
      apiVersion: growthPolicies.apiVersion,
      kind: 'GrowthPolicy',
      metadata: { name: namespace },
      spec: { storageClassNames: [namespace], limit: '100Gi', ...more },
    });
  return { ...world, claims, add, owned, file };
}

const stowage = (args, { kubeconfig = cluster.controlPlane.kubeconfig, input = undefined } = {}) =>
  runStowage([...args, '--kubeconfig', kubeconfig], { input });

async function data(args, options = {}) {
  const { code, stdout } = await stowage([...args, '-o', 'json'], options);
  return { code, ...JSON.parse(stdout) };
}

const byName = (rows, field) => Object.fromEntries(rows.map((it) => [it.name, it[field]]));

test('the operator grows and blocks exactly what diff said', async () => {
  const { namespace, claims, add, owned, file, policy, start, settle, status } =
    await measuredWorld();
  const { client, controlPlane } = cluster;
  for (const example of [kafka, postgres]) await createOwner(client, example, { namespace });
  await Promise.all([owned(kafka, 0, 99), owned(kafka, 1, 40)]);
  await Promise.all([owned(postgres, 0, 98), owned(postgres, 1, undefined)]);
  const labels = { team: 'a' };
  await Promise.all([add({ name: 'pair-0', labels }, 97), add({ name: 'pair-1', labels }, 10)]);
  await add({ name: 'capped', annotations: { 'resize.topolvm.io/storage_limit': '10Gi' } }, 96);
  await Promise.all([add({ name: 'rest' }, 90), add({ name: 'late' }, 85)]);
  await Promise.all([add({ name: 'roomy' }, 20), add({ name: 'unmounted' })]);
  const spec = { owners: 'Update', groupBy: 'team', totalLimit: '123Gi' };
  const input = file(spec);

  const { length } = await controlPlane.requests();
  const [{ code, growth }, { stdout }] = await Promise.all([
    data(['diff', '-f', '-'], { input }),
    stowage(['diff', '-f', '-'], { input }),
  ]);
  const made = (await controlPlane.requests()).slice(length);
  expect(
    made
      .filter(({ verb }) => !['get', 'list', 'watch'].includes(verb))
      .filter((it) => it.userAgent.startsWith('stowage')),
  ).toEqual([]);
  expect(code).toBe(1);
  const [said] = growth.policies;
  expect(said).toMatchObject({
    matched: 11,
    unmeasured: [{ name: 'unmounted' }],
    total: { requested: '110Gi', added: '13Gi', limit: '123Gi' },
  });
  expect(byName(said.blocked, 'reason')).toEqual({ capped: 'AtLimit', late: 'TotalReached' });
  expect(said.owners.map(({ kind }) => kind).sort()).toEqual(['Cluster', 'KafkaNodePool']);
  expect(stdout).toMatch(/KafkaNodePool \S+\/db +spec.storage.size +10Gi -> 12Gi/);
  expect(stdout).toContain('take over 11 claims; grow 7 claims by 13Gi; block 2 claims');

  await policy(spec);
  const explained = await data(['explain', `growthpolicies/${namespace}`]);
  expect(explained).toMatchObject({ code: 2, reason: 'NoOperator' });
  expect(said).toMatchObject(explained.policy);

  const clusterRules = [...growthRules, ...ownerWriteRules(['strimzi', 'cloudnative-pg'])];
  const writer = await controlPlane.createAccount({ namespace, name: 'growth', clusterRules });
  start({ leads: true, connection: writer.connection });
  const [to, reasons] = [byName(said.grows, 'to'), byName(said.blocked, 'reason')];
  const leftToOwner = byName(said.grows, 'isRaisedByOwner');
  const expected = [
    ...[...claims.keys()].map((name) => [
      name,
      (!leftToOwner[name] && to[name]) || '10Gi',
      reasons[name],
    ]),
    ...[pools, clusters].map(({ kind }) => said.owners.find((it) => it.kind === kind).to),
  ];
  const outcome = () =>
    Promise.all([
      ...[...claims].map(async ([name, it]) => [
        name,
        await it.request(),
        (await it.blockage())?.split(':')[0],
      ]),
      ...[pools, clusters].map(
        async (it) => (await client.get(it, { namespace, name: 'db' })).spec.storage.size,
      ),
    ]);
  await expect.poll(outcome).toEqual(expected);
  await settle();
  expect(await outcome()).toEqual(expected);
  await expect.poll(status).toMatchObject({ matched: said.matched });

  const [after, selected] = await Promise.all([
    data(['explain', 'growthpolicy', namespace]),
    data(['explain', 'pvc/late', '-n', namespace]),
  ]);
  expect(after).toMatchObject({
    reason: 'ClaimsBlocked',
    conditions: [{ type: 'Ready' }],
    policy: { grows: [], owners: [] },
  });
  expect(byName(after.policy.blocked, 'reason')).toEqual(reasons);
  expect(selected).toMatchObject({ code: 2, reason: 'TotalReached', gaps: [] });
});

test('a user of one namespace gets the operator’s blockages, and no others', async () => {
  const { namespace, add, owned, file, policy, start, status } = await measuredWorld();
  const { client, controlPlane } = cluster;
  await createOwner(client, kafka, { namespace });
  const broker = await owned(kafka, 0, 99);
  await add({ name: 'plain' }, 95);
  const spec = { owners: 'Update', totalLimit: '1Ti' };
  await policy(spec);
  const read = (group, ...resources) => ({ apiGroups: [group], resources, verbs: ['get', 'list'] });
  const { kubeconfig } = await controlPlane.createAccount({
    namespace,
    name: 'tenant',
    rules: [read('', 'persistentvolumeclaims', 'resourcequotas'), read('apps', 'statefulsets')],
    clusterRules: [
      read('stowage.dev', 'growthpolicies', 'usagereports'),
      read('storage.k8s.io', 'storageclasses'),
    ],
  });
  const explain = (access = {}) =>
    data(['explain', `pvc/${claimMetadata(kafka).name}`, '-n', namespace], access);

  const [due, preview] = await Promise.all([
    explain({ kubeconfig }),
    stowage(['diff', '-n', namespace, '-f', '-'], { kubeconfig, input: file(spec) }),
  ]);
  expect(due).toMatchObject({ code: 0, reason: 'GrowthDue' });
  expect(due.details.join()).toMatch(
    /could not check the other claims under its totalLimit.* its owner/,
  );
  expect(due.gaps.map(({ what }) => what)).toContain('kafkanodepools.kafka.strimzi.io');
  expect(preview).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('(not read) -> 12Gi'),
    stderr: expect.stringContaining(
      `persistentvolumeclaims: only those in ${namespace} may be read`,
    ),
  });

  // This operator may not write the owner, which an administrator's own rights must not hide.
  start({ leads: true });
  await expect.poll(broker.blockage).toMatch(/^OwnerUnwritable/);
  await expect.poll(status).toMatchObject({ blocked: 1 });
  const [ofTenant, ofAdministrator, overview] = await Promise.all([
    explain({ kubeconfig }),
    explain(),
    data(['status', '-n', namespace, '-l', 'strimzi.io/cluster']),
  ]);
  expect([ofTenant, ofAdministrator, overview.volumes[0]].map(({ reason }) => reason)).toEqual(
    Array(3).fill('OwnerUnwritable'),
  );
  const [, ...args] = ofAdministrator.next[0].command.replaceAll("'", '').split(' ');
  await controlPlane.kubectl(args);
  expect((await client.get(pools, { namespace, name: 'db' })).spec.storage.size).toBe('12Gi');
});

test('a policy’s flaws make status and explain exit with 2, and their own missing flag is none', async () => {
  const { namespace, add, file, policy, start, status } = await measuredWorld();
  await add({ name: 'data' }, 10);
  const { items } = await cluster.client.list(growthPolicies);
  for (const { metadata } of items) await cluster.client.delete(growthPolicies, metadata);
  const headroom = { query: 'free_bytes', keepFree: '1Gi' };
  await policy({ headroom });
  const both = () =>
    Promise.all([
      data(['status', '-n', namespace]),
      data(['explain', `growthpolicy/${namespace}`]),
    ]);
  const gap = { why: expect.stringContaining('--prometheus-url') };
  expect(await both()).toMatchObject([
    { growth: { problems: [{ reason: 'NoOperator' }] }, gaps: [gap] },
    { policy: { warnings: [] }, gaps: [gap] },
  ]);

  start({ leads: true });
  await expect.poll(status).toMatchObject({ conditions: [{ reason: 'HeadroomUnknown' }] });
  const flawed = (reason) => [
    { code: 2, growth: { problems: [{ reason }] } },
    { code: 2, reason },
  ];
  expect(await both()).toMatchObject(flawed('HeadroomUnknown'));
  const spec = { headroom: null, storageClassNames: [namespace, 'fsat'] };
  await cluster.client.patch(growthPolicies, { name: namespace }, { spec });
  await expect.poll(status).toMatchObject({ conditions: [{ reason: 'ClassNotFound' }] });
  expect(await both()).toMatchObject(flawed('ClassNotFound'));

  const misused = await stowage(['diff', '-f', '-', '--usage-source', 'prometheus'], {
    input: file({}),
  });
  expect(misused).toMatchObject({ code: 2, stderr: expect.stringContaining('--prometheus-url') });
});
