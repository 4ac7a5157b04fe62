import { beforeAll, expect, onTestFinished } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { notesOf } from '../../src/ceph/driver/notes.js';
import { DriverReconciler } from '../../src/ceph/driver/reconciler.js';
import { cephOperatorRules } from '../../src/ceph/rbac/operator.js';
import { cephDrivers } from '../../src/ceph/resources.js';
import { driversClusterRules } from '../../src/drivers/rbac.js';
import { StorageDriverController } from '../../src/drivers/storage-driver-controller.js';
import { storageDriverCrd, storageDrivers } from '../../src/drivers/storage-driver.js';
import { ebsDriverCrd, ebsDrivers } from '../../src/ebs/ebs-driver.js';
import { EbsOperator } from '../../src/ebs/operator.js';
import { ebsClusterRules } from '../../src/ebs/rbac.js';
import * as kinds from '../../src/kube/resources.js';
import { installCephCrds } from './ceph.js';
import { background, testRuntime, uniqueName, useCluster } from './cluster.js';
import { workload } from './drivers.js';

const containers = [{ name: 'driver', image: 'disk:1', env: [{ name: 'MODE', value: 'node' }] }];
const manifests = [
  workload('DaemonSet', 'node', { containers }),
  workload('Deployment', 'controller', { containers }),
];

/** `create` gives the resource of a driver that runs in `namespace`. */
const families = {
  StorageDriver: {
    resource: storageDrivers,
    controller: (runtime, home) => new StorageDriverController(runtime, { namespace: home }),
    create: (name) => ({ metadata: { name }, spec: { manifests: { configMap: name } } }),
  },
  EBSCSIDriver: {
    resource: ebsDrivers,
    controller: (runtime, home) => new EbsOperator(runtime, { namespace: home }),
    create: (namespace) => ({ metadata: { name: 'cluster' }, spec: { namespace } }),
  },
  Driver: {
    resource: cephDrivers,
    controller: (runtime, operatorNamespace, namespace) =>
      new DriverReconciler(runtime, { operatorNamespace, watchNamespaces: [namespace] }),
    create: (namespace) => ({
      metadata: { namespace, name: `${namespace}.rbd.csi.ceph.com` },
      spec: {},
    }),
  },
};
export const FAMILIES = Object.keys(families);

/** Real time, which `skip` moves on. No timer fires early. */
function skippingClock() {
  let aheadMs = 0;
  return {
    ...systemClock,
    now: () => systemClock.now() + aheadMs,
    monotonic: () => systemClock.monotonic() + aheadMs,
    skip: (ms) => void (aheadMs += ms),
  };
}

/** A control plane for drivers of every family. The tests write what kubelets and controllers would. */
export function useDriverFamilies() {
  const cluster = useCluster({ auditLog: true });
  const rules = [...driversClusterRules, ...ebsClusterRules, ...cephOperatorRules];
  const accounts = {};
  beforeAll(async () => {
    const account = (name, clusterRules) =>
      cluster.controlPlane.createAccount({ namespace: 'stowage', name, clusterRules });
    const isPodWatch = ({ resources, verbs }) =>
      resources.includes('pods') && verbs.includes('watch');
    const withoutPods = (rule) => ({
      ...rule,
      resources: rule.resources.map((it) => (it === 'pods' ? 'none' : it)),
    });
    [accounts.current, accounts.old] = await Promise.all([
      account('current', rules),
      account(
        'old',
        rules.map((it) => (isPodWatch(it) ? withoutPods(it) : it)),
      ),
      cluster.installCrds(storageDriverCrd, ebsDriverCrd),
      installCephCrds(cluster),
    ]);
    accounts.administrator = cluster.controlPlane;
  });

  /** A driver in a namespace of its own, which is also its operator's, unless `home` is given. */
  async function install(kind, { role = 'current', home = undefined, before = undefined } = {}) {
    const { client } = cluster;
    const family = families[kind];
    const { resource } = family;
    const namespace = await cluster.createNamespace(uniqueName('disk'));
    const object = family.create(namespace);
    const clock = skippingClock();
    await client.create(kinds.serviceAccounts, { metadata: { namespace, name: 'default' } });
    const get = () => client.get(resource, object.metadata);
    const only = async (of) => (await client.list(of, { namespace })).items[0];
    const driver = {
      ...{ namespace, clock, get, resource, ref: object.metadata },
      node: () => only(kinds.daemonSets),
      controller: () => only(kinds.deployments),
      putManifests: (home) =>
        client.create(kinds.configMaps, {
          metadata: { namespace: home, name: namespace },
          data: { all: manifests.map((it) => JSON.stringify(it)).join('\n---\n') },
        }),
      start(options = {}) {
        const { connection } = accounts[options.role ?? role];
        const runtime = testRuntime(connection, { clock });
        const own = options.home ?? home ?? namespace;
        return { ...background(family.controller(runtime, own, namespace)), runtime };
      },
      condition: async (type) => (await get()).status?.conditions?.find((it) => it.type === type),
      noted: async () => notesOf(await get(), [await driver.node()]).troubles,
      /** Moves the operator's clock on, and has it look. */
      skip(ms) {
        clock.skip(ms);
        const annotations = { 'test/time': String(clock.now()) };
        return client.patch(resource, object.metadata, { metadata: { annotations } });
      },
      /** Gives a workload one pod with this status, and the counts that follow from it. */
      async run({ metadata, spec }, status) {
        const ref = { namespace, name: `${metadata.name}-pod` };
        const pod = {
          metadata: { ...ref, labels: spec.selector.matchLabels },
          spec: { containers },
        };
        await client.patch(kinds.pods, ref, pod, { type: 'apply' });
        await client.patch(
          kinds.pods,
          ref,
          { status },
          { type: 'apply', force: true, subresource: 'status' },
        );
        const up = Number(status.conditions[0].status === 'True');
        const { replicas } = spec;
        const counts = replicas
          ? {
              replicas,
              updatedReplicas: replicas,
              availableReplicas: up * replicas,
              readyReplicas: up * replicas,
            }
          : {
              desiredNumberScheduled: 1,
              updatedNumberScheduled: 1,
              numberAvailable: up,
              numberReady: up,
            };
        const patch = { status: { ...counts, observedGeneration: metadata.generation } };
        await client.patch(replicas ? kinds.deployments : kinds.daemonSets, metadata, patch, {
          subresource: 'status',
        });
      },
    };
    await driver.putManifests(home ?? namespace);
    await before?.(namespace);
    await client.create(resource, object);
    // Registered first, so that it runs once the operators have stopped.
    onTestFinished(async () => {
      await client.patch(resource, object.metadata, { metadata: { finalizers: null } });
      await client.delete(resource, object.metadata);
      for (const of of [kinds.daemonSets, kinds.deployments])
        for (const { metadata } of (await client.list(of)).items) await client.delete(of, metadata);
    });
    driver.operator = driver.start();
    await expect
      .poll(async () => (await driver.node()) && (await driver.controller()))
      .toBeDefined();
    return driver;
  }
  return { cluster, install };
}
