import { beforeAll, describe, expect, test } from 'vitest';
import { logged, startStowageCeph } from '../../../test/support/ceph-programs.js';
import { rookNamespace } from '../../../test/support/ceph-release.js';
import { grant, installCephCrds, releasedRbac } from '../../../test/support/ceph.js';
import { uniqueName, useCluster } from '../../../test/support/cluster.js';
import * as ceph from '../../ceph/resources.js';
import { cephCrds } from '../../ceph/schema/kinds.js';
import {
  configMaps,
  customResourceDefinitions,
  daemonSets,
  deployments,
  networkPolicies,
  nodes,
  serviceAccounts,
  services,
} from '../../kube/resources.js';

const cluster = useCluster();
const [driverCrd] = cephCrds.filter(({ spec }) => spec.names.kind === 'Driver');
beforeAll(() => installCephCrds(cluster, [driverCrd]));

const object = ({ apiVersion, kind }, name, spec) => ({
  apiVersion,
  kind,
  metadata: { name },
  spec,
});
const PROFILE = [
  object(ceph.cephConnections, 'c', { monitors: ['192.0.2.1:6789'] }),
  object(ceph.clientProfiles, 'p', { cephConnectionRef: { name: 'c' } }),
];
const REPLICATION = object(ceph.clientProfileReplications, 'r', {
  localClientProfile: 'p',
  remoteClientProfile: 'far',
});

async function setUp({ without = [], spec = {} } = {}) {
  const namespace = uniqueName('ceph');
  const site = await rookNamespace(cluster, namespace, releasedRbac(without));
  await site.create([object(ceph.cephDrivers, `${namespace}.rbd.csi.ceph.com`, spec)]);
  return {
    ...site,
    start: () => startStowageCeph(site.env, ['--leader-elect']),
    allow: (...resources) => Promise.all(resources.map((it) => grant(cluster, site.account, it))),
    file: async (name) => (await site.list(configMaps))[0]?.data?.[name] ?? '',
    notes: async () => JSON.stringify(await site.list(daemonSets)),
    diff: (given) => site.command(['diff', '-f', '-'], JSON.stringify(given)),
    condition: async (type) =>
      (await site.list(ceph.cephDrivers))[0].status?.conditions.find((it) => it.type === type),
  };
}

// First, since it installs the other CRDs.
test('Drivers work without any other kind or optional right, and each feature comes on later', async () => {
  const site = await setUp({
    without: ['nodes', 'services'],
    spec: { liveness: { metricsPort: 9090 } },
  });
  const program = site.start();
  await expect.poll(() => site.list(deployments, daemonSets)).toHaveLength(2);
  await expect.poll(() => site.condition('Degraded')).toMatchObject({ reason: 'FeatureDisabled' });
  const { message } = await site.condition('FeaturesDisabled');
  expect(message.split('; ')).toHaveLength(9);
  for (const sentence of [
    'Network policies are off, because the operator may not list and watch networkpolicies.networking.k8s.io',
    'Replication destinations are off, because the cluster has no CustomResourceDefinition clientprofilereplications.csi.ceph.io',
  ]) {
    expect(message).toContain(sentence);
    await logged(program, sentence);
  }
  expect(await site.command(['diff'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining((await site.condition('Degraded')).message),
  });

  await site.allow(
    networkPolicies,
    nodes,
    services,
    serviceAccounts,
    ceph.clientProfileReplications,
    { group: 'csi.ceph.io', plural: 'clientprofilereplications/status' },
  );
  await installCephCrds(
    cluster,
    cephCrds.filter((crd) => crd !== driverCrd),
  );
  await site.create([
    ...PROFILE,
    REPLICATION,
    object(ceph.clientProfileMappings, 'm', {
      mappings: [{ localClientProfile: 'p', remoteClientProfile: 'west' }],
    }),
    object(ceph.operatorConfigs, 'ceph-csi-operator-config', {
      driverSpecDefaults: { controllerPlugin: { replicas: 5 } },
    }),
  ]);
  await expect.poll(() => site.condition('FeaturesDisabled')).toBeUndefined();
  await expect.poll(() => site.list(networkPolicies, services)).toHaveLength(2);
  await expect.poll(() => site.file('config.json')).toContain('"remoteClusterID":"far"');
  await expect.poll(() => site.file('cluster-mapping.json')).toContain('west');
  await expect.poll(async () => (await site.list(deployments))[0].spec.replicas).toBe(5);
  expect(await site.condition('Degraded')).toMatchObject({ status: 'False' });
  expect(await program.stop()).toMatchObject({ code: 0 });
});

test('defaults that may not be read stop the Drivers, and profiles work without their other rights', async () => {
  const site = await setUp({
    without: ['operatorconfigs', 'cephconnections', 'clientprofiles/status'],
  });
  await grant(cluster, site.account, ceph.cephConnections, ['get', 'list', 'watch']);
  await site.create(PROFILE);
  const program = site.start();
  await expect.poll(() => site.file('config.json')).toContain('"clusterID":"p"');
  await expect
    .poll(async () => (await site.condition('Degraded'))?.message)
    .toContain('the defaults are unknown');
  expect(await site.list(deployments, daemonSets)).toEqual([]);
  await expect.poll(() => program.stderr).toContain('may not patch the status of clientprofiles');
  expect(program.stderr).toContain('may not update cephconnections');

  await cluster.client.delete(ceph.clientProfiles, { ...site.account, name: 'p' });
  await expect.poll(() => site.list(ceph.clientProfiles)).toEqual([]);
});

test('what depends on a kind that may no longer be read stays as it is', async () => {
  const site = await setUp({ without: ['clientprofilemappings'] });
  const revocations = await site.allow(
    networkPolicies,
    ceph.clientProfileReplications,
    ceph.clientProfileMappings,
  );
  await site.create([
    ...PROFILE,
    REPLICATION,
    object(ceph.clientProfileMappings, 'm', {
      mappings: [{ localClientProfile: 'p', remoteClientProfile: 'west' }],
    }),
  ]);
  const first = site.start();
  await expect.poll(() => site.file('config.json')).toContain('far');
  await expect.poll(() => site.file('cluster-mapping.json')).toContain('west');
  await expect.poll(() => site.list(networkPolicies)).toHaveLength(1);
  await first.stop();

  for (const revoke of revocations) await revoke();
  const patch = { spec: { monitors: ['192.0.2.2:6789'] } };
  await cluster.client.patch(ceph.cephConnections, { ...site.account, name: 'c' }, patch);
  site.start();
  await expect.poll(() => site.file('config.json')).toContain('192.0.2.2');
  await expect
    .poll(async () => (await site.condition('FeaturesDisabled'))?.message)
    .toContain('Cluster mappings are off');
  expect(await site.file('config.json')).toContain('far');
  expect(await site.file('cluster-mapping.json')).toContain('west');
  expect(await site.list(networkPolicies)).toHaveLength(1);
});

test('a kind that may be watched but not written is off, and degrades nothing', async () => {
  const site = await setUp();
  await grant(cluster, site.account, networkPolicies, ['list', 'watch']);
  site.start();
  await expect
    .poll(async () => (await site.condition('FeaturesDisabled'))?.message)
    .toContain('may not create, patch and delete networkpolicies');
  expect(await site.condition('Degraded')).toMatchObject({ status: 'False' });
  expect(await site.list(deployments, daemonSets)).toHaveLength(2);
});

describe('diff promises nothing that the operator lacks the right for', () => {
  test('a NetworkPolicy for a new Driver, or a replication destination', async () => {
    const site = await setUp();
    await site.create(PROFILE);
    site.start();
    await expect.poll(() => site.file('config.json')).toContain('"clusterID":"p"');
    await expect.poll(site.notes).toContain('Network policies are off');
    const { stdout } = await site.diff(object(ceph.cephDrivers, 'new.nfs.csi.ceph.com', {}));
    expect(stdout).toContain('# create DaemonSet');
    expect(stdout).not.toContain('# create NetworkPolicy');
    expect(await site.diff(REPLICATION)).toMatchObject({ code: 0, stdout: '' });
  });

  test.for(['clientprofiles', 'clientprofilemappings'])('an entry, without %s', async (plural) => {
    const site = await setUp({ without: [plural] });
    await site.create([PROFILE[0]]);
    site.start();
    await expect.poll(site.notes).toContain(`may not list and watch ${plural}.`);
    const mapping = object(ceph.clientProfileMappings, 'm', {
      mappings: [{ localClientProfile: 'p', remoteClientProfile: 'west' }],
    });
    const { stdout } = await site.diff({
      apiVersion: 'v1',
      kind: 'List',
      items: [PROFILE[1], mapping],
    });
    expect(stdout.includes('192.0.2.1')).toBe(plural !== 'clientprofiles');
    expect(stdout.includes('west')).toBe(plural !== 'clientprofilemappings');
  });

  test('a change to a Driver whose defaults are unknown', async () => {
    const site = await setUp({ without: ['operatorconfigs'] });
    const [revoke] = await site.allow(ceph.operatorConfigs);
    const first = site.start();
    await expect.poll(() => site.list(deployments, daemonSets)).toHaveLength(2);
    await first.stop();
    await revoke();
    site.start();
    await expect.poll(site.notes).toContain('Defaults for Drivers are off');
    const name = `${site.account.namespace}.rbd.csi.ceph.com`;
    const { stdout, stderr } = await site.diff(object(ceph.cephDrivers, name, { grpcTimeout: 9 }));
    expect(stdout).not.toContain('# change Deployment');
    expect(stderr).toContain('the defaults are unknown');
  });
});

// Last, since it removes a CRD.
test('diff drops a replication destination once its CRD is gone, as the operator does', async () => {
  const site = await setUp();
  await site.allow(ceph.clientProfileReplications);
  await site.create([...PROFILE, REPLICATION]);
  const first = site.start();
  await expect.poll(() => site.file('config.json')).toContain('"remoteClusterID":"far"');
  const restored = { data: { 'config.json': await site.file('config.json') } };
  await first.stop();

  const { client } = cluster;
  const { plural, group } = ceph.clientProfileReplications;
  await client.delete(customResourceDefinitions, { name: `${plural}.${group}` });
  await expect.poll(() => client.serves(ceph.clientProfileReplications)).toBe(false);
  const second = site.start();
  await expect.poll(site.notes).toContain('the cluster has no CustomResourceDefinition');
  await expect.poll(() => site.file('config.json')).not.toContain('far');
  await second.stop();

  const config = { namespace: site.account.namespace, name: ceph.SHARED_CONFIG };
  await client.patch(configMaps, config, restored);
  expect((await site.diff(PROFILE[1])).stdout).toMatch(/^-.*remoteClusterID/m);
});
