import { expect, test } from 'vitest';
import { background, testRuntime, uniqueName, useCluster } from '../../test/support/cluster.js';
import { operatorKind } from '../../test/support/operators.js';
import { clusterRoles, configMaps, customResourceDefinitions } from '../kube/resources.js';
import { OptionalInformer } from './optional-informer.js';

const cluster = useCluster();
const never = new AbortController().signal;

function start(resource, options, connection = cluster.controlPlane.connection) {
  const runtime = testRuntime(connection);
  const informer = new OptionalInformer(runtime, resource, { recheckMs: 50, ...options });
  const toggles = [];
  informer.onToggle(() => toggles.push(informer.unavailable));
  background(informer);
  return { runtime, informer, toggles };
}

async function accountWithoutRights() {
  const account = { namespace: uniqueName('test'), name: 'reader' };
  const clusterRules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  const { connection } = await cluster.controlPlane.createAccount({ ...account, clusterRules });
  const role = { name: `stowage-testing:${account.namespace}:${account.name}` };
  return { connection, allow: (rules) => cluster.client.patch(clusterRoles, role, { rules }) };
}

test.for([
  ['Polled', {}],
  ['Watched', { watchesCrd: true, recheckMs: 3_600_000 }],
])('a %s kind comes and goes, in the version that is served', async ([kind, options]) => {
  const { resource, crd } = operatorKind(kind, { namespaced: false });
  const { informer, toggles } = start(resource, { ...options, versions: ['v2', 'v1'] });
  await informer.whenSynced(never);
  expect(informer).toMatchObject({ unavailable: 'absent', current: undefined });

  await cluster.installCrds(crd);
  await cluster.client.create(resource, { metadata: { name: 'one' } });
  await expect.poll(() => informer.size).toBe(1);
  expect(informer.current.resource.version).toBe('v1');

  await cluster.client.delete(customResourceDefinitions, crd.metadata);
  await expect.poll(() => toggles).toEqual(['absent', undefined, 'absent']);
});

test('a missing right is told from a missing kind, and is noticed when it is granted', async () => {
  const { connection, allow } = await accountWithoutRights();
  const options = { toleratesForbidden: true };
  const missing = start(operatorKind('Missing').resource, options, connection);
  const { informer, runtime } = start(configMaps, options, connection);
  await Promise.all([informer.whenSynced(never), missing.informer.whenSynced(never)]);
  expect([informer.unavailable, missing.informer.unavailable]).toEqual(['forbidden', 'absent']);
  expect(runtime.informers.all()).toEqual([]);

  await allow([{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'] }]);
  await expect.poll(() => informer.current).toBe(runtime.informers.get(configMaps));
});

test('a missing right is an error unless it is tolerated', async () => {
  const { connection } = await accountWithoutRights();
  const { informer } = start(configMaps, {}, connection);
  await expect(informer.whenSynced(never)).rejects.toThrow(/cannot list resource "configmaps"/);
});
