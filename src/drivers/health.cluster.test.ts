// What every family of drivers promises: it never looks healthy while it does nothing.
import { describe, expect, onTestFinished, test } from 'vitest';
import { releasedCrds } from '../../test/support/ceph.js';
import { testClient } from '../../test/support/cluster.js';
import { FAMILIES, useDriverFamilies } from '../../test/support/driver-families.js';
import { containerStates } from '../../test/support/container-states.js';
import { runStowage } from '../../test/support/programs.js';
import { dropVariables } from '../../test/support/webhook.js';
import { CEPH_LEASE } from '../ceph/settings.js';
import * as kinds from '../kube/resources.js';
import { MEMBER_LABELS } from '../leases/member-labels.js';
import { OPERATOR_NAMESPACE, operatorNamespaceOf } from './sync/ownership.js';

const { cluster, install } = useDriverFamilies();
const { daemonSets, events, leases, pods } = kinds;
const MINUTE = 60_000;
const { running, backingOff, justCrashed, statusOf } = containerStates(Date.now());
const betweenCrashes = (restarts) => containerStates(Date.now()).betweenCrashes(restarts);
const sound = statusOf({ plugin: running(3600) });
const holds = (reason, message = '') => ({
  ...{ status: 'True', reason },
  message: expect.stringContaining(message),
});
const reaches = (driver, type, expected) =>
  expect.poll(() => driver.condition(type)).toMatchObject(expected);
const sample = async ({ runtime }, pattern) =>
  Number(pattern.exec(await runtime.metrics.render())?.[1]);
const passesOf = (operator) => sample(operator, /^workqueue_work_duration_seconds_count.* (\d+)$/m);
const degradedGauge = (operator) =>
  sample(operator, /^stowage_driver_condition.*type="Degraded".* (\d)$/m);

async function expectStatusToFail(text) {
  const { kubeconfig } = cluster.controlPlane;
  const { code, stdout } = await runStowage(['status', '-o', 'json', '--kubeconfig', kubeconfig]);
  const message = expect.stringContaining(text);
  // Earlier tests have left their CSIDrivers.
  const own = JSON.parse(stdout).drivers.filter(({ kind }) => kind !== 'CSIDriver');
  expect(own).toMatchObject([{ health: 'Degraded', message }]);
  expect(code).toBe(2);
}

async function installSound(kind, options) {
  const driver = await install(kind, options);
  for (const it of [await driver.node(), await driver.controller()]) await driver.run(it, sound);
  // Counts alone must hold for a while.
  const look = () => driver.skip(5000).then(() => driver.condition('Progressing'));
  if (options?.role === 'old') await expect.poll(look).toMatchObject({ status: 'False' });
  await reaches(driver, 'Progressing', { status: 'False' });
  await reaches(driver, 'Available', { status: 'True' });
  return driver;
}

/** Resolves once the operator in `home` has said whose the driver is. */
async function whenLeftAlone(driver, home, owner) {
  const messages = async () =>
    (await cluster.client.list(events, { fieldSelector: 'reason=OtherOperator' })).items
      .filter(({ involvedObject }) => involvedObject.name === driver.ref.name)
      .map(({ message }) => message);
  const text = `the operator in ${owner}, so the one in ${home} leaves it alone`;
  await expect.poll(messages).toContainEqual(expect.stringContaining(text));
}
async function holdLease(namespace) {
  const metadata = { namespace, name: CEPH_LEASE, labels: MEMBER_LABELS };
  await cluster.client.create(leases, { metadata, spec: { holderIdentity: 'first' } });
  onTestFinished(() => cluster.client.delete(leases, metadata));
}
const versionsOf = async (driver) =>
  [await driver.get(), ...(await cluster.client.list(daemonSets)).items].map(
    ({ metadata }) => metadata.resourceVersion,
  );

describe.for(FAMILIES)('a %s', (kind) => {
  const bearerOf = async (driver) =>
    kind === 'Driver' ? [daemonSets, await driver.node()] : [driver.resource, await driver.get()];
  const mark = async (driver, namespace) => {
    const [resource, { metadata }] = await bearerOf(driver);
    const annotations = { [OPERATOR_NAMESPACE]: namespace };
    await cluster.client.patch(resource, metadata, { metadata: { annotations } });
  };

  test('whose plugin or sidecar crashes is Degraded, steadily and under a new leader, until it runs', async () => {
    const driver = await installSound(kind);
    const node = await driver.node();
    await driver.run(node, statusOf({ plugin: backingOff() }));
    await reaches(driver, 'Degraded', holds('PodsFailing', 'CrashLoopBackOff: container plugin'));
    await reaches(driver, 'Available', { status: 'False' });
    expect(await degradedGauge(driver.operator)).toBe(1);
    const { conditions } = (await driver.get()).status;
    await driver.operator.stop();
    const successor = driver.start();
    for (const state of [betweenCrashes(), justCrashed(), backingOff(6), betweenCrashes(7)]) {
      const passes = (await passesOf(successor)) || 0;
      await driver.run(node, statusOf({ plugin: state }));
      await driver.skip(1);
      await expect.poll(() => passesOf(successor)).toBeGreaterThan(passes);
      expect((await driver.get()).status.conditions).toEqual(conditions);
    }

    await driver.run(node, sound);
    await reaches(driver, 'Degraded', { status: 'False' });
    // As a sidecar without a probe shows, with counts that are whole.
    const withResizer = statusOf({ plugin: running(3600), resizer: betweenCrashes() });
    await driver.run(await driver.controller(), withResizer);
    await reaches(driver, 'Degraded', holds('PodsFailing', 'container resizer'));
    await expectStatusToFail('container resizer');
  });

  test('goes by the counts where it may not watch pods', async () => {
    const driver = await installSound(kind, { role: 'old' });
    await driver.run(await driver.node(), statusOf({ plugin: backingOff() }));
    await reaches(driver, 'Available', { status: 'False' });
    expect(await driver.condition('Degraded')).toMatchObject({ status: 'False' });
    await driver.skip(5 * MINUTE);
    await reaches(driver, 'Degraded', holds('PodsUnavailable', 'list and watch pods'));
  });

  test('stops writing what a webhook undoes, says so, and goes on once that has gone', async () => {
    let removeWebhook;
    const before = async (namespace) =>
      (removeWebhook = await dropVariables(cluster.client, namespace));
    const driver = await install(kind, { before });
    await reaches(driver, 'Degraded', holds('WritesUndone', '.env['));
    const { metadata, spec } = await driver.node();
    expect(metadata.generation).toBeLessThanOrEqual(3);
    const dryRuns = async () =>
      (await cluster.controlPlane.requests()).filter(
        (it) =>
          it.verb === 'patch' && it.namespace === driver.namespace && it.name === metadata.name,
      ).length;
    const count = await dryRuns();
    await driver.skip(MINUTE);
    await expect.poll(dryRuns).toBeGreaterThan(count);
    expect((await driver.node()).spec).toEqual(spec);

    await removeWebhook();
    await expect
      .poll(() => driver.skip(5000).then(() => driver.condition('Degraded')))
      .toMatchObject({ status: 'False' });
    const variables = ({ template }) => template.spec.containers[0].env?.length ?? 0;
    expect(variables((await driver.node()).spec)).toBe(variables(spec) + 1);
  });

  test('is left alone by an operator in another namespace, until it is handed over', async () => {
    const driver = await install(kind, { home: kind === 'Driver' ? 'stowage' : undefined });
    const first = kind === 'Driver' ? 'stowage' : driver.namespace;
    await reaches(driver, 'Progressing', { status: 'True' });
    const second = await cluster.createNamespace();
    await driver.putManifests(second);
    const versions = await versionsOf(driver);
    if (kind === 'Driver') await holdLease(first);
    const role = kind === 'Driver' ? 'administrator' : 'current';
    const intruder = driver.start({ home: second, role });
    await whenLeftAlone(driver, second, `the namespace ${first}`);
    expect(await versionsOf(driver)).toEqual(versions);
    expect(await degradedGauge(intruder)).toBeNaN();

    await mark(driver, second);
    await whenLeftAlone(driver, first, `the namespace ${second}`);
    await expect.poll(() => degradedGauge(intruder)).toBe(0);
  });

  test('that an earlier release made goes to its own operator, and not to a laptop’s', async () => {
    const driver = await install(kind, { home: kind === 'Driver' ? 'stowage' : undefined });
    const first = kind === 'Driver' ? 'stowage' : driver.namespace;
    await reaches(driver, 'Progressing', { status: 'True' });
    await driver.operator.stop();
    await mark(driver, null);
    const second = await cluster.createNamespace();
    if (kind === 'StorageDriver') {
      // Its manifests and its workloads tell, even to an operator that may see no Lease.
      const intruder = driver.start({ home: second });
      await whenLeftAlone(driver, second, 'another namespace, it seems');
      await driver.putManifests(second);
      await whenLeftAlone(driver, second, `the namespace ${first}`);
      await intruder.stop();
    } else {
      await holdLease(first);
      driver.start({ home: second, role: 'administrator' });
      await whenLeftAlone(driver, second, `the namespace ${first}`);
    }
    const { spec } = await driver.node();
    driver.start();
    await expect.poll(async () => operatorNamespaceOf((await bearerOf(driver))[1])).toBe(first);
    expect((await cluster.client.list(daemonSets)).items).toMatchObject([{ spec }]);
  });
});

test('a controller that keeps changing an object back is named, and answered less often', async () => {
  const driver = await install('StorageDriver');
  const { metadata } = await driver.node();
  const imageOf = async () => (await driver.node()).spec.template.spec.containers[0].image;
  const patch = [{ op: 'add', path: '/spec/template/spec/containers/0/image', value: 'other' }];
  const rival = testClient(cluster.controlPlane.connection, { fieldManager: 'rival' });
  const change = () => rival.patch(daemonSets, metadata, patch, { type: 'json' });
  for (let round = 0; round < 10; round++) {
    await change();
    await expect.poll(imageOf).toBe('disk:1');
  }
  await reaches(driver, 'Degraded', holds('WritesUndone', 'rival keeps changing it back'));
  await change();
  await driver.run(await driver.controller(), statusOf({ plugin: backingOff() }));
  await reaches(driver, 'Degraded', holds('WritesUndone', 'CrashLoopBackOff'));
  expect(await imageOf()).toBe('other');
  await driver.skip(10_000);
  await expect.poll(imageOf).toBe('disk:1');
  await driver.skip(2 * MINUTE);
  await reaches(driver, 'Degraded', holds('PodsFailing'));
});

test('events of pods that change no verdict cost no pass', async () => {
  const driver = await installSound('StorageDriver');
  const ref = { namespace: driver.namespace, name: 'node-pod' };
  const setStatus = (status) =>
    cluster.client.patch(pods, ref, { status }, { subresource: 'status' });
  const before = await passesOf(driver.operator);
  for (let count = 0; count < 30; count++)
    await setStatus(statusOf({ plugin: running(100 + count) }));
  await setStatus(statusOf({ plugin: backingOff() }));
  await reaches(driver, 'Degraded', holds('PodsFailing'));
  expect((await passesOf(driver.operator)) - before).toBeLessThanOrEqual(4);
});

test('a Ceph plugin that exits at once is never Available, and one that stays becomes so', async () => {
  const driver = await install('Driver');
  const { running } = containerStates(Date.now() + MINUTE);
  await driver.run(await driver.node(), statusOf({ plugin: running(0) }));
  await driver.run(await driver.controller(), sound);
  const message = expect.stringMatching(/^No pod of the node service is available(; Service|$)/);
  await reaches(driver, 'Available', { status: 'False', message });
  expect(await driver.condition('Progressing')).toMatchObject({ status: 'True' });
  // The last moment passes with no event.
  await driver.skip(MINUTE + 9000);
  await reaches(driver, 'Available', { status: 'True' });
});

test('a Ceph operator that sees no other’s Lease takes a Driver over, and the first yields', async () => {
  const driver = await install('Driver', { home: 'stowage' });
  await reaches(driver, 'Progressing', { status: 'True' });
  const second = await cluster.createNamespace();
  driver.start({ home: second });
  await whenLeftAlone(driver, 'stowage', `the namespace ${second}`);
  expect(operatorNamespaceOf(await driver.node())).toBe(second);
});

// Last, since it replaces the CRD.
test('a Ceph Driver whose CRD stores no status is Degraded all the same', async () => {
  const { metadata, spec } = releasedCrds.find((it) => it.spec.names.kind === 'Driver');
  await cluster.client.patch(kinds.customResourceDefinitions, metadata, { spec });
  const driver = await install('Driver');
  await driver.run(await driver.controller(), sound);
  await driver.run(await driver.node(), statusOf({ plugin: backingOff() }));
  await expect.poll(driver.noted).toMatchObject([{ reason: 'PodsFailing' }]);
  expect(await degradedGauge(driver.operator)).toBe(1);
  await expectStatusToFail('CrashLoopBackOff');
});
