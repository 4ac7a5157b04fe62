import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { afterEach, beforeAll, beforeEach, expect } from 'vitest';
import { driversClusterRules } from '../../src/drivers/rbac.js';
import { StorageDriverController } from '../../src/drivers/storage-driver-controller.js';
import { storageDriverCrd, storageDrivers } from '../../src/drivers/storage-driver.js';
import { configMaps, daemonSets, deployments, statefulSets } from '../../src/kube/resources.js';
import { background, testRuntime, uniqueName, useCluster } from './cluster.js';

/** The files of one driver's published manifests. It skips the test where they are absent. */
export function sharedManifests(name, { skip }) {
  const folder = `${process.env.STOWAGE_DRIVER_MANIFESTS ?? '../shared/drivers/manifests'}/${name}`;
  skip(!existsSync(folder), 'set STOWAGE_DRIVER_MANIFESTS to a folder of upstream manifests');
  return readdirSync(folder).map((file) => ({
    name: file,
    content: readFileSync(`${folder}/${file}`),
  }));
}

/** Deletes every StorageDriver past its finalizer, so that its objects stay. */
export async function dropDrivers(client) {
  for (const { metadata } of (await client.list(storageDrivers)).items) {
    await client.patch(storageDrivers, metadata, { metadata: { finalizers: null } });
    await client.delete(storageDrivers, metadata);
  }
}

/** Writes a ConfigMap, and waits until the controller that runs on `runtime` has heard of it. */
export async function putConfigMap(client, runtime, ref, data) {
  const object = { metadata: ref, data };
  const { metadata } = await client.patch(configMaps, ref, object, { type: 'apply' });
  const cache = runtime.informers.get(configMaps, { namespace: ref.namespace });
  await expect.poll(() => cache.get(ref)?.metadata.resourceVersion).toBe(metadata.resourceVersion);
}

/** Writes the status of a namespace's workloads as their controllers would, once all pods are up. */
export async function rollOut(
  client,
  namespace,
  resources = [daemonSets, deployments, statefulSets],
) {
  const onNodes = {
    desiredNumberScheduled: 1,
    updatedNumberScheduled: 1,
    numberAvailable: 1,
    numberReady: 1,
  };
  const replicated = {
    replicas: 1,
    updatedReplicas: 1,
    availableReplicas: 1,
    readyReplicas: 1,
  };
  for (const resource of resources) {
    for (const { metadata } of (await client.list(resource, { namespace })).items) {
      const counts = resource === daemonSets ? onNodes : replicated;
      const status = { ...counts, observedGeneration: metadata.generation };
      await client.patch(resource, metadata, { status }, { subresource: 'status' });
    }
  }
}

export const workload = (kind, name, pod = {}, annotations = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name, annotations },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: 'driver', image: '${DRIVER_IMAGE}' }], ...pod },
    },
  },
});
export const plain = (kind, name, rest = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name },
  ...rest,
});
export const storage = (kind, name, rest) => ({
  ...plain(kind, name, rest),
  apiVersion: 'storage.k8s.io/v1',
});

/**
 * A control plane with the StorageDriver controller running in each test, under the exported rules.
 * No controller manager runs: `rollOut` writes the workloads' status as it would.
 */
export function useDrivers(cluster = useCluster({ auditLog: true })) {
  const home = 'stowage';
  const accountWith = (name, clusterRules) =>
    cluster.controlPlane.createAccount({
      namespace: home,
      name,
      clusterRules,
    });
  let operator, runtime, stop;

  function start(account = operator) {
    runtime = testRuntime(account.connection);
    const options = { namespace: home, environment: { DRIVER_IMAGE: 'disk:1' } };
    const running = background(new StorageDriverController(runtime, options));
    stop = () => running.stop().then(() => runtime.events.flush());
  }
  beforeAll(async () => {
    await cluster.installCrds(storageDriverCrd);
    operator = await accountWith('operator', driversClusterRules);
  });
  beforeEach(() => start());
  afterEach(async () => {
    await stop();
    await dropDrivers(cluster.client);
  });

  /** A driver that is not yet created, and a namespace of the same name for it. */
  async function newDriver(name = uniqueName('disk')) {
    const { client } = cluster;
    const namespace = await cluster.createNamespace(uniqueName('driver'));
    const manifests = { namespace: home, name };
    const status = async () => (await client.get(storageDrivers, { name })).status;
    const driver = {
      name,
      namespace,
      manifests,
      status,
      exists: async () => (await client.find(storageDrivers, { name })) !== undefined,
      condition: async (type) => (await status())?.conditions.find((each) => each.type === type),
      holding: async () =>
        (await status())?.conditions
          .filter((each) => each.status === 'True' && !each.type.includes('Service'))
          .map(({ type }) => type)
          .join(' '),
      find: (resource, name) => client.find(resource, { namespace, name }),
      putData: (data) => putConfigMap(client, runtime, manifests, data),
      put: (objects) =>
        driver.putData({ all: objects.map((each) => JSON.stringify(each)).join('\n---\n') }),
      async create(spec = {}) {
        const whole = { manifests: { configMap: name }, namespace, ...spec };
        await client.create(storageDrivers, { metadata: { name }, spec: whole });
        await expect.poll(status).toBeDefined();
      },
      async install(objects, spec) {
        await driver.put(objects);
        await driver.create(spec);
      },
      /** Resolves once the status describes the edit. */
      async edit(spec) {
        const { metadata } = await client.patch(storageDrivers, { name }, { spec });
        await expect.poll(status).toMatchObject({ observedGeneration: metadata.generation });
      },
      force: () =>
        client.patch(
          storageDrivers,
          { name },
          { metadata: { annotations: { 'stowage.dev/force-removal': 'true' } } },
        ),
      rollOut: (resources) => rollOut(client, namespace, resources),
    };
    return driver;
  }

  return {
    cluster,
    newDriver,
    informers: () => runtime.informers,
    start,
    stop: () => stop(),
    /** Restarts the controller without the right to list this resource. */
    async restartWithout(plural) {
      const rules = driversClusterRules
        .map((rule) => ({ ...rule, resources: rule.resources.filter((each) => each !== plural) }))
        .filter(({ resources }) => resources.length > 0);
      await stop();
      start(await accountWith(uniqueName('lesser'), rules));
    },
    writes: async () =>
      (await cluster.controlPlane.requests()).filter(
        ({ user, verb }) => user.endsWith(':operator') && !['get', 'list', 'watch'].includes(verb),
      ),
  };
}
