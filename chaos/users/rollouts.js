import { configMaps, namespaces, pods } from 'stowage';
import { storageDrivers } from 'stowage/drivers';
import { isVolumeUser } from '../check/rollouts.js';
import { until } from '../wait.js';
import { excuseMishap, KEPT } from './edits.js';

const namespace = 'staged';
const DRIVER = { name: 'staged.example.com' };
const MANIFESTS = { namespace: 'stowage', name: 'staged-manifests' };
const csiNodes = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSINode',
  plural: 'csinodes',
  namespaced: false,
};

function workload(kind, role) {
  const labels = { staged: role };
  const containers = [{ name: 'driver', image: 'staged:${VERSION}' }];
  const template = { metadata: { labels }, spec: { containers } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name: role },
    spec: { selector: { matchLabels: labels }, template },
  };
}

const storageClass = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'staged' },
  provisioner: DRIVER.name,
};

/** Rolls good and bad versions out in stages, with probes and drains, often before the last has ended. */
export async function rolloutUser({ client, history, nodes }, random) {
  let serial = 0;
  const createPod = (nodeName, labels, driver) =>
    client.create(pods, {
      metadata: { namespace, name: `database-${serial++}`, labels },
      spec: {
        nodeName,
        containers: [{ name: 'database', image: 'database' }],
        volumes: [{ name: 'data', csi: { driver } }],
      },
    });
  const edit = (patch) => client.patch(storageDrivers, DRIVER, patch);
  const annotate = (name, value) =>
    edit({ metadata: { annotations: { [`stowage.dev/rollout-${name}`]: value } } });
  const upgrade = (kind) => edit({ spec: { values: { VERSION: `${kind}-${serial++}` } } });

  await client.create(namespaces, { metadata: { name: namespace } });
  for (const { name } of nodes) {
    const drivers = [{ name: DRIVER.name, nodeID: name }];
    await client.create(csiNodes, { metadata: { name }, spec: { drivers } });
    await createPod(name, KEPT, 'other.example.com');
  }
  const objects = [
    workload('DaemonSet', 'node'),
    workload('Deployment', 'controller'),
    storageClass,
  ];
  await client.create(configMaps, {
    metadata: { ...MANIFESTS, labels: KEPT },
    data: Object.fromEntries(objects.map((it) => [it.kind, JSON.stringify(it)])),
  });
  const probe = { storageClassName: storageClass.metadata.name };
  await client.create(storageDrivers, {
    metadata: { ...DRIVER, labels: KEPT },
    spec: {
      namespace,
      manifests: { configMap: MANIFESTS.name },
      values: { VERSION: 'good' },
      rollout: { strategy: 'Staged', soak: '1s', drain: true, probe },
    },
  });

  /** As a scheduler would. It acts only between rollouts, since it cannot bind and check in one step. */
  async function replaceEvicted() {
    const used = history
      .list('Pod')
      .filter(isVolumeUser)
      .map(({ spec }) => spec.nodeName);
    for (const { name } of nodes.filter(({ name }) => !used.includes(name)))
      await createPod(name, { staged: 'user' }, DRIVER.name);
  }

  async function pause() {
    await annotate('paused', 'true').catch(excuseMishap);
    await until('the rollout is resumed', () => annotate('paused', null).catch(excuseMishap));
  }

  const versions = ['good', 'crash', 'idle'].map((kind) => () => upgrade(kind));
  const retry = () => annotate('retry', String(serial++));
  const due = [];
  return {
    pauseMs: 1000,
    /** A short run may cut every other bad version short. */
    async warmUp() {
      const isInstalled = () => history.get('StorageDriver', DRIVER)?.status?.driverVersion;
      await until('the staged driver is installed', isInstalled);
      await replaceEvicted();
      await upgrade('crash');
    },
    async edit() {
      const isImpatient = random.chance(0.05);
      const { metadata, status } = history.get('StorageDriver', DRIVER);
      const { phase, observedGeneration, observedRetry } = status.rollout;
      const isOver =
        ['Complete', 'RolledBack'].includes(phase) &&
        observedGeneration === metadata.generation &&
        observedRetry === metadata.annotations?.['stowage.dev/rollout-retry'];
      if (isOver) await replaceEvicted();
      if (!isOver && !isImpatient) return;
      if (due.length === 0) due.push(...random.shuffled([...versions, retry, pause]));
      await due.pop()();
    },
  };
}
