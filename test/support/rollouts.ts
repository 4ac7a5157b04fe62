import { beforeAll, expect, onTestFinished } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { PROBE_OF } from '../../src/drivers/rollout/marks.js';
import { driversClusterRules } from '../../src/drivers/rbac.js';
import { StorageDriverController } from '../../src/drivers/storage-driver-controller.js';
import { storageDriverCrd, storageDrivers } from '../../src/drivers/storage-driver.js';
import { nodeNameOf } from '../../src/drivers/workloads/pods.js';
import * as kinds from '../../src/kube/resources.js';
import { objectPath } from '../../src/kube/resource.js';
import { Controller } from '../../src/runtime/controller.js';
import { wakeOn } from '../../src/runtime/source.js';
import { background, testRuntime, uniqueName, useCluster } from './cluster.js';
import { dropDrivers, storage, workload } from './drivers.js';
import { CRASHING, running } from './pod-statuses.js';

const STATUS = { subresource: 'status' };
const HOME = 'stowage';
const CONTROLLERS = ['daemonset', 'deployment', 'replicaset', 'serviceaccount'];

export const imageOf = (pod) => pod.spec.containers[0].image;

/** What an image does, by a word in its name. Any other runs, registers and mounts. */
function statusFor(image) {
  if (image.includes('crash')) return CRASHING;
  return image.includes('hang') ? running(false) : running(true);
}

/**
 * Nodes whose kubelets are simulated, for the pods of one namespace. `started` has each plugin that has
 * started, as `node image`. Nothing starts on a node that is in `held`.
 */
export async function simulateNodes(cluster, { namespace, driverName, names }) {
  const { client } = cluster;
  const runtime = testRuntime(cluster.controlPlane.connection);
  const pods = runtime.informers.get(kinds.pods, { namespace });
  const [started, held, images, seen] = [[], new Set(), new Map(), new Set()];
  const setReady = (name, isReady) => {
    const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'False' }];
    return client.patch(kinds.nodes, { name }, { status: { conditions } }, STATUS);
  };
  const register = (name, isRegistered) => {
    const drivers = isRegistered ? [{ name: driverName, nodeID: name }] : [];
    return client.patch(kinds.csiNodes, { name }, { spec: { drivers } });
  };
  async function add(name) {
    const labels = { 'kubernetes.io/os': 'linux', pool: namespace };
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    await client.create(kinds.nodes, { metadata: { name, labels }, status });
    await client.create(kinds.csiNodes, { metadata: { name }, spec: { drivers: [] } });
    await client.patch(kinds.nodes, { name }, { spec: { taints: null } });
  }
  for (let at = 0; at < names.length; at += 25)
    await Promise.all(names.slice(at, at + 25).map(add));
  onTestFinished(async () => {
    for (const resource of [kinds.daemonSets, kinds.deployments, kinds.pods]) {
      const path = objectPath(resource, { namespace, name: 'x' }).replace(/\/x$/, '');
      await client.text({ method: 'DELETE', path, body: { gracePeriodSeconds: 0 } });
    }
    await client.text({ method: 'DELETE', path: '/api/v1/nodes' });
    await client.text({ method: 'DELETE', path: '/apis/storage.k8s.io/v1/csinodes' });
  });

  async function reconcile({ key }) {
    const pod = pods.get(key);
    if (!pod) return;
    const { metadata } = pod;
    const node = nodeNameOf(pod);
    if (held.has(node)) return;
    if (metadata.deletionTimestamp) {
      const body = { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } };
      await client.text({ method: 'DELETE', path: objectPath(kinds.pods, metadata), body });
      return;
    }
    if (seen.has(metadata.uid)) return;
    let status = statusFor(imageOf(pod));
    if (metadata.labels?.[PROBE_OF]) {
      if (!world.canMount(node, images.get(node))) return;
      status = { phase: 'Succeeded' };
    } else if (metadata.labels?.['controller-revision-hash']) {
      const isRegistered = !imageOf(pod).includes('unregistered');
      if (!isRegistered || images.get(node)?.includes('unregistered') !== false)
        await register(node, isRegistered);
      images.set(node, imageOf(pod));
      started.push(`${node} ${imageOf(pod)}`);
    }
    seen.add(metadata.uid);
    await client.patch(kinds.pods, metadata, { status }, STATUS);
  }
  const kubelets = new Controller(runtime, {
    name: 'kubelets',
    sources: [wakeOn(pods)],
    reconcile,
    workers: 16,
  });
  background(kubelets);
  const world = {
    started,
    images: () => names.map((name) => images.get(name)),
    pods: () => pods.list(),
    probes: () => pods.list().filter(({ metadata }) => metadata.labels?.[PROBE_OF]),
    pluginOn: (node) =>
      pods
        .list()
        .find((it) => nodeNameOf(it) === node && it.metadata.labels?.['controller-revision-hash']),
    canMount: (_node, image) => !image.includes('sleep'),
    setReady,
    hold: (node) => held.add(node),
    release(node) {
      held.delete(node);
      for (const { metadata } of pods.list()) kubelets.enqueue(`${namespace}/${metadata.name}`);
    },
  };
  return world;
}

/** A control plane with the real workload controllers, and StorageDrivers whose rollouts are staged. */
export function useStagedDrivers() {
  const cluster = useCluster({
    auditLog: true,
    controllerManager: true,
    controllerManagerArgs: [
      `--controllers=${CONTROLLERS.map((it) => `${it}-controller`).join()}`,
      '--kube-api-qps=2000',
      '--kube-api-burst=2000',
    ],
  });
  let operator;
  beforeAll(async () => {
    await cluster.installCrds(storageDriverCrd);
    const account = { namespace: HOME, name: 'operator', clusterRules: driversClusterRules };
    operator = await cluster.controlPlane.createAccount(account);
  });

  /** Resolves once `disk:1` runs on every node. `objects` gives the manifests beside the workloads. */
  async function install({ nodes = ['a', 'b', 'c', 'd'], rollout = {}, objects = () => [] } = {}) {
    const { client } = cluster;
    const name = await cluster.createNamespace(uniqueName('disk'));
    const world = await simulateNodes(cluster, { namespace: name, driverName: name, names: nodes });
    let aheadMs = 0;
    let running;
    const clock = { ...systemClock, now: () => systemClock.now() + aheadMs };
    const get = () => client.get(storageDrivers, { name });
    const status = async () => (await get()).status;
    const edit = (patch) => client.patch(storageDrivers, { name }, patch);
    let serial = 0;
    async function manifestsOf(image, { controller = image, pod = {} } = {}) {
      const containers = (image) => [{ name: 'driver', image }];
      const all = [
        workload('DaemonSet', 'node', {
          containers: containers(image),
          tolerations: [{ operator: 'Exists' }],
          ...pod,
        }),
        workload('Deployment', 'controller', { containers: containers(controller) }),
        storage('StorageClass', name, { provisioner: name }),
        ...objects(image, name),
      ];
      const configMap = `${name}-${serial++}`;
      const data = { all: all.map((it) => JSON.stringify(it)).join('\n---\n') };
      await client.create(kinds.configMaps, {
        metadata: { namespace: HOME, name: configMap },
        data,
      });
      return { configMap };
    }
    const driver = {
      ...{ name, world, get, status, edit },
      start() {
        const runtime = testRuntime(operator.connection, { clock });
        running = background(new StorageDriverController(runtime, { namespace: HOME }));
      },
      stop: () => running.stop(),
      rollout: async () => (await status())?.rollout,
      condition: async (type) => (await status())?.conditions.find((it) => it.type === type),
      find: (resource, name) => client.find(resource, { namespace: driver.name, name }),
      imageIn: async (resource, name) => imageOf((await driver.find(resource, name)).spec.template),
      annotate: (annotations) => edit({ metadata: { annotations } }),
      upgrade: async (image, options) =>
        edit({ spec: { manifests: await manifestsOf(image, options) } }),
      /** Resolves once the status describes the last edit, and matches. */
      async reaches(expected) {
        const observedGeneration = (await get()).metadata.generation;
        await expect.poll(driver.rollout).toMatchObject({ observedGeneration, ...expected });
      },
      /** Only the record has it. */
      async controllerStep() {
        const record = { namespace: HOME, name: `stowage-rollout-storagedriver-${name}` };
        const { data } = await client.get(kinds.configMaps, record);
        return JSON.parse(data['record.json']).controller?.step;
      },
      elapse(ms) {
        aheadMs += ms;
        return driver.annotate({ 'test/time': String(aheadMs) });
      },
      requests: async () =>
        (await cluster.controlPlane.requests()).filter(({ user }) => user.endsWith(':operator')),
    };
    onTestFinished(() => dropDrivers(client));
    driver.start();
    const probe = rollout.probe && { storageClassName: name, ...rollout.probe };
    const settings = { strategy: 'Staged', soak: '0s', ...rollout, probe };
    const spec = { manifests: await manifestsOf('disk:1'), namespace: name, rollout: settings };
    await client.create(storageDrivers, { metadata: { name }, spec });
    await expect.poll(() => driver.condition('Available')).toMatchObject({ status: 'True' });
    await expect.poll(() => driver.condition('Progressing')).toMatchObject({ status: 'False' });
    await expect.poll(() => world.started.length).toBe(nodes.length);
    world.started.length = 0;
    return driver;
  }
  return { cluster, install };
}
