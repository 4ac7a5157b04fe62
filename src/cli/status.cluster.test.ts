import { expect, it } from 'vitest';
import { installCephCrds } from '../../test/support/ceph.js';
import { useCluster } from '../../test/support/cluster.js';
import { runStowage, startStowage } from '../../test/support/programs.js';
import { renderCephDriver } from '../ceph/render/driver.js';
import { cephDrivers, operatorConfigs } from '../ceph/resources.js';
import { storageDriverCrd, storageDrivers } from '../drivers/storage-driver.js';
import { ebsDriverCrd, ebsDrivers } from '../ebs/ebs-driver.js';
import * as kinds from '../kube/resources.js';

// The tests share one cluster, which each leaves with more in it. They write the statuses that
// Kubernetes' controllers would.
const cluster = useCluster();
const namespace = 'default';
const flags = () => ['--kubeconfig', cluster.controlPlane.kubeconfig];
const stowage = (...args) => runStowage([...args, ...flags()]);
const setStatus = (resource, ref, status) =>
  cluster.client.patch(resource, ref, { status }, { subresource: 'status' });

it('is content with a cluster that has none of our CRDs', async () => {
  const { code, stdout, stderr } = await stowage('status', '-A', '-o', 'json');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(JSON.parse(stdout)).toEqual({
    drivers: [],
    replicas: [],
    volumes: [],
    troubles: [],
    gaps: [],
  });
});

it('says what a restricted user may not read, and fails if that is everything', async () => {
  const rules = [{ apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: ['list'] }];
  const { kubeconfig } = await cluster.controlPlane.createAccount({
    namespace: 'shop',
    name: 'dev',
    rules,
  });
  await cluster.client.create(kinds.persistentVolumeClaims, {
    metadata: { namespace: 'shop', name: 'data', labels: { app: 'db' } },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });
  const asDev = (...args) => runStowage(['status', '--kubeconfig', kubeconfig, ...args]);
  const [all, selected, refused] = await Promise.all([
    asDev('-A', '-o', 'yaml'),
    asDev('-l', 'app=web', '-o', 'json'),
    asDev('-n', 'default'),
  ]);
  expect(all.stdout).toContain('name: data');
  expect(all.stdout).toContain('only those in shop may be read');
  expect(all.stdout).toContain('usage from');
  expect(selected.code).toBe(0);
  expect(JSON.parse(selected.stdout).volumes).toEqual([]);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^stowage: neither claims nor drivers .*\n$/),
  });
});

it('judges a Ceph Driver without a status from its workloads, and explains it', async () => {
  const { client } = cluster;
  await installCephCrds(cluster);
  const name = 'rbd.csi.ceph.com';
  await client.create(kinds.configMaps, {
    metadata: { namespace, name: 'images' },
    data: { resizer: 'resizer:7' },
  });
  await client.create(operatorConfigs, {
    metadata: { namespace, name: 'ceph-csi-operator-config' },
    spec: { driverSpecDefaults: { grpcTimeout: 9, imageSet: { name: 'images' } } },
  });
  const driver = await client.create(cephDrivers, { metadata: { namespace, name }, spec: {} });
  for (const { resource, object } of renderCephDriver({ driver }).slots) {
    if (object) await client.create(resource, object);
  }
  const node = { namespace, name: `${name}-nodeplugin` };
  const two = { replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
  await setStatus(
    kinds.deployments,
    { namespace, name: `${name}-ctrlplugin` },
    { observedGeneration: 1, ...two },
  );
  const { spec } = await setStatus(kinds.daemonSets, node, {
    observedGeneration: 1,
    desiredNumberScheduled: 1,
    updatedNumberScheduled: 1,
  });
  await client.create(kinds.serviceAccounts, { metadata: { namespace, name: 'plugin' } });
  const pod = await client.create(kinds.pods, {
    metadata: { namespace, name: 'plugin', labels: spec?.selector.matchLabels },
    spec: { serviceAccountName: 'plugin', containers: [{ name: 'c', image: 'x' }] },
  });
  const state = { waiting: { reason: 'ImagePullBackOff', message: 'no such\x1b[2J tag' } };
  await setStatus(kinds.pods, pod.metadata, {
    containerStatuses: [{ name: 'c', image: 'x', state }],
  });

  const [status, explained] = await Promise.all([
    stowage('status'),
    stowage('explain', `driver/${name}`, '-n', namespace),
  ]);
  expect(status.code).toBe(2);
  expect(status.stdout).toMatch(
    /Unavailable +v[\d.]+ +2\/3 +Pod plugin, container c: ImagePullBackOff/,
  );
  expect(status.stdout).toMatch(/-nodeplugin +1\/1 +0\/1/);
  expect(status.stdout).toContain(`stowage explain driver/${name} -n default --kubeconfig `);
  expect(explained.stdout).toContain('ImagePullBackOff: no such [2J tag');
  expect(explained.stdout).toContain('kubectl describe pod plugin -n default');
  expect(explained.stdout).toContain('grpcTimeout = 9 [OperatorConfig]');
  expect(explained.stdout).toContain('resizer:7 [image set images (OperatorConfig)]');

  await setStatus(kinds.daemonSets, node, { numberReady: 1, numberAvailable: 1 });
  expect(await stowage('status')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Available +v/),
  });
});

it('prints changes while watching, with hostile text made harmless', async () => {
  await cluster.installCrds(storageDriverCrd, ebsDriverCrd);
  const { metadata } = await cluster.client.create(ebsDrivers, {
    metadata: { name: 'cluster' },
    spec: {},
  });
  const watching = startStowage(['status', '--watch', ...flags()]);
  await expect.poll(() => watching.stdout).toContain('No operator has acted on it');

  const message = 'bad\x1b]0;title\x07\nDrivers\u202e';
  const lastTransitionTime = '2020-01-01T00:00:00Z';
  const conditions = [
    { type: 'Degraded', status: 'True', reason: 'SyncError', message, lastTransitionTime },
  ];
  await setStatus(ebsDrivers, metadata, { observedGeneration: 1, conditions });
  await expect
    .poll(() => watching.stdout)
    .toMatch(/Z Drivers: EBSCSIDriver \S+ +Degraded .* bad ]0;title Drivers\n/);
  expect(watching.stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect((await watching.stop()).code).toBe(0);
});

it('shows a driver, the replica and the leader of a running operator', async () => {
  const name = 'disk.example.com';
  await cluster.client.create(storageDrivers, {
    metadata: { name },
    spec: { manifests: { configMap: 'absent' } },
  });
  startStowage(['run', '--controllers', 'drivers', '--leader-election', ...flags()]);
  await expect
    .poll(async () => (await cluster.client.get(storageDrivers, { name })).status)
    .toBeDefined();
  const { code, stdout } = await stowage('status');
  expect(code).toBe(2);
  expect(stdout).toMatch(/StorageDriver disk.example.com +Degraded .*absent/);
  expect(stdout).toMatch(/default +Live +stowage\n/);
});
