import { expect, onTestFinished, test } from 'vitest';
import { cephDrivers } from '../../src/ceph/resources.js';
import { cephCrds } from '../../src/ceph/schema/kinds.js';
import { storageDriverCrd, storageDrivers } from '../../src/drivers/storage-driver.js';
import { ebsDriverCrd } from '../../src/ebs/ebs-driver.js';
import { growthPolicyKind } from '../../src/growth/policy/policy.js';
import { growthPolicies } from '../../src/growth/resources.js';
import { nodes, persistentVolumeClaims, storageClasses } from '../../src/kube/resources.js';
import { volumeMoveKind } from '../../src/moves/kind.js';
import { startTestDriver } from '../../src/testing/csi-driver.js';
import { kubeIsAtLeast, useCluster } from '../support/cluster.js';
import { startStowage } from '../support/programs.js';
import { createBoundClaim, createExpandableClass } from '../support/volumes.js';
import { alerts, panelQueries } from './files.js';

const cluster = useCluster();
const hasMoves = kubeIsAtLeast('1.30');

// What is left of a query without its labels, ranges and functions. `up` is Prometheus's own.
const named = [...alerts.map(({ expr }) => expr), ...panelQueries]
  .map((query) => query.replace(/\{.*?\}|\[.*?\]|\w+ by \(.*?\)|\w+\(/g, ' '))
  .flatMap((query) => query.match(/[a-z_]\w+/g))
  .filter((name) => !['up', 'or', 'unless'].includes(name))
  .filter((name) => hasMoves || !name.startsWith('stowage_move'))
  .filter((name) => kubeIsAtLeast('1.34') || !name.startsWith('stowage_modify_'));

function withPrunedStatus(original) {
  const crd = structuredClone(original);
  for (const { schema } of crd.spec.names.kind === 'Driver' ? crd.spec.versions : []) {
    schema.openAPIV3Schema.properties.status = { type: 'object' };
  }
  return crd;
}

test('`stowage run` serves what the alerts and the dashboard ask for', async () => {
  const { client, controlPlane } = cluster;
  const crds = [
    storageDriverCrd,
    ebsDriverCrd,
    growthPolicyKind.crd,
    volumeMoveKind.crd,
    ...cephCrds.map(withPrunedStatus),
  ];
  await Promise.all(crds.map((crd) => cluster.installCrds(crd)));
  const namespace = await cluster.createNamespace('ops');
  const driver = await startTestDriver({ nodeExpansionRequired: true, modify: true });
  onTestFinished(() => driver.stop());
  const { metadata } = await createExpandableClass(client);
  await client.patch(storageClasses, metadata, {
    metadata: { annotations: { 'resize.topolvm.io/enabled': 'true' } },
  });
  await client.create(nodes, { metadata: { name: 'private-node' } });
  const claim = await createBoundClaim(client, driver, { namespace, name: 'private-claim' });
  const annotations = { 'resize.topolvm.io/storage_limit': '10Gi' };
  await client.patch(persistentVolumeClaims, claim, { metadata: { annotations } });
  await claim.request('2Gi');
  await client.create(growthPolicies, {
    metadata: { name: 'capped' },
    spec: { storageClassNames: ['other'], limit: '1Ti', totalLimit: '5Ti' },
  });
  await client.create(storageDrivers, {
    metadata: { name: 'broken.example.com' },
    spec: { manifests: { configMap: 'absent' } },
  });
  const ceph = { namespace, name: 'rbd.csi.ceph.com' };
  await client.create(cephDrivers, { metadata: ceph, spec: { imageSet: { name: 'absent' } } });

  const stowage = startStowage(
    [
      'run',
      `--kubeconfig=${controlPlane.kubeconfig}`,
      `--namespace=${namespace}`,
      `--controllers=drivers,ebs,ceph,growth${hasMoves ? ',moves' : ''}`,
      ...(hasMoves ? ['--mover-image=mover'] : []),
      `--csi-address=${driver.address}`,
      '--leader-election',
      '--require-wake-policy',
      '--http-endpoint=127.0.0.1:0',
    ],
    { env: { OPERATOR_NAMESPACE: namespace } },
  );
  const serving = () => stowage.logs().find(({ msg }) => msg === 'serving HTTP');
  await expect.poll(() => serving() ?? stowage.stderr).toHaveProperty('address');
  const scrape = async () => (await fetch(`http://${serving().address}/metrics`)).text();
  const missing = (text) => named.filter((name) => !new RegExp(`^${name}[{ ]`, 'm').test(text));
  expect(named).toContain('stowage_watch_stale_seconds');
  await expect.poll(async () => missing(await scrape())).toEqual([]);

  const degraded = (kind, name) =>
    `stowage_driver_condition{kind="${kind}",name="${name}",type="Degraded"}`;
  const cephSeries = degraded('Driver', 'ops/rbd.csi.ceph.com');
  await expect.poll(scrape).toContain(`${degraded('StorageDriver', 'broken.example.com')} 1`);
  await expect.poll(scrape).toContain(`${cephSeries} 1`);
  expect((await client.get(cephDrivers, ceph)).status?.conditions).toBeUndefined();
  expect(await scrape()).not.toContain('private-');

  // The claim's resize began long ago, and counts only while it does not just wait for a pod.
  const growthAge = async () =>
    Number(/^stowage_growth_oldest_resize_seconds (.+)/m.exec(await scrape())[1]);
  const setConditions = (...types) =>
    claim.patchStatus({
      conditions: types.map((type) => ({
        type,
        status: 'True',
        lastTransitionTime: '2020-01-01T00:00:00Z',
      })),
    });
  await expect.poll(claim.read).toMatchObject({ stage: 'NodeResizePending' });
  await setConditions('FileSystemResizePending', 'NodeResizeError');
  await expect.poll(growthAge).toBeGreaterThan(3600);
  await setConditions('FileSystemResizePending');
  await expect.poll(growthAge).toBe(0);

  await client.patch(cephDrivers, ceph, { spec: { imageSet: null } });
  await expect.poll(scrape).toContain(`${cephSeries} 0`);
  await client.delete(cephDrivers, ceph);
  await expect.poll(scrape).not.toContain(cephSeries);
});
