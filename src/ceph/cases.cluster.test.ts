import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { caseNames, comparable, readCase, sortedBy } from '../../test/support/ceph-cases.js';
import { createCephAccount, installCephCrds } from '../../test/support/ceph.js';
import { background, eventually, testRuntime, useCluster } from '../../test/support/cluster.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  deployments,
  networkPolicies,
  services,
} from '../kube/resources.js';
import {
  ClientProfileMappingReconciler,
  ClientProfileReconciler,
  ClientProfileReplicationReconciler,
  DriverReconciler,
} from './index.js';
import {
  cephConnections,
  cephDrivers,
  cephResources,
  clientProfileMappings,
  clientProfileReplications,
  clientProfiles,
  SHARED_CONFIG,
} from './resources.js';

const cluster = useCluster({
  controllerManager: true,
  // The collector looks for new kinds only every 30 s, so it had better start after the CRDs.
  controllerManagerArgs: [
    '--controllers=garbage-collector-controller',
    '--controller-start-interval=2s',
  ],
});

const SENTINEL = { namespace: 'sentinel', name: 'sentinel.nfs.csi.ceph.com' };
const OUTPUTS = [csiDrivers, configMaps, daemonSets, deployments, networkPolicies, services];
const RECONCILERS = [
  [cephDrivers, DriverReconciler],
  [clientProfiles, ClientProfileReconciler],
  [clientProfileReplications, ClientProfileReplicationReconciler],
  [clientProfileMappings, ClientProfileMappingReconciler],
];

const resourceOf = ({ kind }) => [configMaps, ...cephResources].find((it) => it.kind === kind);

async function listAll(resources, namespace) {
  const lists = resources.map(async (resource) => {
    const { apiVersion, kind, namespaced } = resource;
    const { items } = await cluster.client.list(resource, namespaced ? { namespace } : {});
    const typed = items.map((item) => ({ apiVersion, kind, ...item }));
    return sortedBy(typed, (item) => item.metadata.name);
  });
  return (await Promise.all(lists)).flat().filter((it) => it.metadata.name !== SENTINEL.name);
}

async function apply(object) {
  const resource = resourceOf(object);
  const live = await cluster.client.find(resource, object.metadata);
  if (!live) return cluster.client.create(resource, object);
  const replace = (path, value) => ({ op: 'add', path, value });
  const content = object.kind === 'ConfigMap' ? 'data' : 'spec';
  const patch = [
    replace('/metadata/annotations', object.metadata.annotations ?? {}),
    replace(`/${content}`, object[content] ?? {}),
  ];
  return cluster.client.patch(resource, object.metadata, patch, { type: 'json' });
}

/** Whether the operator has acted on this object, so that the next step changes something. */
async function isHandled(object) {
  const { kind, metadata, status } = await cluster.client.get(resourceOf(object), object.metadata);
  if (kind === 'Driver') return status?.observedGeneration === metadata.generation;
  if (kind === 'ClientProfile') return status?.phase === 'Ready';
  if (kind === 'ClientProfileReplication') return status?.phase !== undefined;
  if (kind !== 'ClientProfileMapping') return true;
  const shared = await cluster.client.find(configMaps, { ...metadata, name: SHARED_CONFIG });
  return shared?.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);
}

beforeAll(async () => {
  const { client } = cluster;
  await installCephCrds(cluster);
  await cluster.createNamespace(SENTINEL.namespace);
  await client.create(cephDrivers, { metadata: SENTINEL, spec: {} });

  const { apiVersion, kind, metadata } = await client.create(cephConnections, {
    metadata: SENTINEL,
  });
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
  await client.create(configMaps, { metadata: { ...SENTINEL, ownerReferences } });
  await client.delete(cephConnections, SENTINEL);
  await eventually(async () => !(await client.find(configMaps, SENTINEL)));
});

test.for(caseNames)('leaves what ceph-csi-operator does: %s', async (namespace) => {
  const { client } = cluster;
  const { applied, deleted, objects, statuses } = readCase(namespace, namespace);
  // Registered first, so that it runs once the reconcilers have stopped.
  onTestFinished(async () => {
    for (const { metadata } of await listAll([csiDrivers])) {
      await client.delete(csiDrivers, metadata);
    }
  });
  const account = await createCephAccount(cluster, { namespace });
  const runtime = testRuntime(account.connection);
  const settings = { operatorNamespace: namespace, watchNamespaces: [SENTINEL.namespace] };
  const running = RECONCILERS.map(([resource, Reconciler]) => {
    const reconciler = new Reconciler(runtime, settings);
    background(reconciler);
    return { resource, reconciler };
  });

  for (const step of applied) {
    for (const { object } of step) await apply(object);
    for (const { object } of step) await expect.poll(() => isHandled(object)).toBe(true);
  }
  for (const { object } of deleted) await client.delete(resourceOf(object), object.metadata);

  const inputs = applied.flat().map(({ object }) => `${object.kind} ${object.metadata.name}`);
  const outcome = async () => ({
    objects: (await listAll(OUTPUTS, namespace))
      .filter(({ kind, metadata }) => !inputs.includes(`${kind} ${metadata.name}`))
      .map(comparable),
    statuses: (await listAll([clientProfiles, clientProfileReplications], namespace)).map(
      ({ kind, metadata: { name, finalizers = [] }, status }) => {
        return { kind, name, finalizers, status };
      },
    ),
  });
  await expect.poll(outcome).toEqual({ objects, statuses });

  const sentinel = await client.patch(cephDrivers, SENTINEL, { spec: { clusterName: namespace } });
  await expect.poll(() => isHandled(sentinel)).toBe(true);
  const versions = async () =>
    (await listAll(OUTPUTS, namespace)).map(({ metadata }) => metadata.resourceVersion);
  const settled = await versions();
  for (const { resource, reconciler } of running) {
    for (const { metadata } of await listAll([resource], namespace)) {
      await reconciler.reconcile({ namespace, name: metadata.name });
    }
  }
  expect(await outcome()).toEqual({ objects, statuses });
  expect(await versions()).toEqual(settled);
  expect(runtime.logs.filter((line) => /forbidden/i.test(JSON.stringify(line)))).toEqual([]);
});
