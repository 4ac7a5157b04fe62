// OperatorClient, and the hooks and watches that read one object by its name.
import { beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { background, testRuntime, useCluster } from '../../../test/support/cluster.js';
import { operatorKind } from '../../../test/support/operators.js';
import { isConflict } from '../../kube/api-error.js';
import { configMaps, secrets } from '../../kube/resources.js';
import { NamedWatches } from '../../runtime/named-watches.js';
import { caBundleHook, configMapHashHook, runHooks, secretHashHook } from '../workloads/hooks.js';
import { OperatorClient } from './operator-client.js';

const disks = operatorKind('Disk');
const bare = operatorKind('Bare', { namespaced: false, hasStatus: false });
const cluster = useCluster();
const { signal } = new AbortController();
let client, runtime, namespace, ref;

beforeAll(() => cluster.installCrds(disks.crd, bare.crd));
beforeEach(async () => {
  ({ client } = cluster);
  runtime = testRuntime(cluster.controlPlane.connection);
  namespace = await cluster.createNamespace();
  ref = { namespace, name: 'one' };
});

async function run(informer) {
  background(informer);
  await informer.whenSynced(signal);
}

describe('OperatorClient', () => {
  async function started({ resource } = disks) {
    const operator = new OperatorClient(runtime, { resource, ...ref });
    await client.create(resource, { metadata: operator.ref, spec: { a: 1 } });
    await run(operator.informer);
    return operator;
  }

  it('refuses to guess a namespace, or to answer before its cache is in', async () => {
    const { resource } = disks;
    expect(() => new OperatorClient(runtime, { resource, name: 'a' })).toThrow('needs a namespace');
    const operator = new OperatorClient(runtime, { resource, ...ref });
    expect(() => operator.getInstance()).toThrow('cache is not in');
    await run(operator.informer);
    expect(operator.getState()).toBeUndefined();
    expect(await operator.changeStatus(() => ({ version: '1' }))).toBeUndefined();
  });

  it('replaces the spec and the status, guarded by version, and reads its own writes', async () => {
    const operator = await started();
    const stale = operator.getState().resourceVersion;
    await operator.updateSpec(stale, { b: 2 });
    await operator.updateStatus(operator.getState().resourceVersion, { version: '1' });
    await expect(operator.updateSpec(stale, {})).rejects.toSatisfy(isConflict);
    await expect(operator.updateStatus(stale, {})).rejects.toSatisfy(isConflict);
    await expect(operator.updateSpec('', {})).rejects.toThrow('needs its resourceVersion');
    const { resourceVersion } = (await client.get(disks.resource, ref)).metadata;
    expect(operator.getState()).toEqual({
      spec: { b: 2 },
      status: { version: '1' },
      resourceVersion,
    });
  });

  it('loses no change of the status to a rival writer', async () => {
    const operator = await started();
    const rival = new OperatorClient(testRuntime(cluster.controlPlane.connection), {
      resource: disks.resource,
      ...ref,
    });
    await run(rival.informer);
    const count = ({ status }) => ({ readyReplicas: (status?.readyReplicas ?? 0) + 1 });
    await Promise.all([operator, rival, operator, rival].map((each) => each.changeStatus(count)));
    expect((await client.get(disks.resource, ref)).status).toEqual({ readyReplicas: 4 });
  });

  it('holds the instance with finalizers, and forgets it after the last', async () => {
    const operator = await started();
    await Promise.all(['a.dev/a', 'a.dev/b', 'a.dev/a'].map((name) => operator.addFinalizer(name)));
    await client.delete(disks.resource, ref);
    await operator.removeFinalizer('a.dev/a');
    expect(operator.getInstance().metadata.finalizers).toEqual(['a.dev/b']);
    await operator.removeFinalizer('a.dev/b');
    await expect.poll(() => operator.getInstance()).toBeUndefined();
  });

  it('says so if the CRD has no status subresource', async () => {
    const operator = await started(bare);
    await expect(operator.changeStatus(() => ({ version: '1' }))).rejects.toThrow(
      'Bare has no status subresource',
    );
  });
});

/** A runtime that may see only the objects named `one`. */
async function narrowRuntime() {
  const rule = { apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['list', 'watch'] };
  const rules = [{ ...rule, resourceNames: ['one'] }];
  const account = await cluster.controlPlane.createAccount({ namespace, name: 'narrow', rules });
  return testRuntime(account.connection);
}

it.each([
  ['secretHashHook', secretHashHook, secrets],
  ['configMapHashHook', configMapHashHook, configMaps],
  ['caBundleHook', caBundleHook, configMaps],
])('%s follows its object, with the right to that name alone', async (_, makeHook, resource) => {
  const hook = makeHook(await narrowRuntime(), ref);
  const annotations = { 'config.openshift.io/inject-proxy-cabundle': 'driver' };
  const workload = {
    metadata: { namespace, name: 'node', annotations },
    spec: { template: { spec: { containers: [{ name: 'driver' }] } } },
  };
  const hashes = async () => (await runHooks(workload, [hook], {})).spec.template.metadata;
  await expect(hashes()).rejects.toThrow('its informer is not running');
  await run(hook.informers[0]);
  expect(await hashes()).toBeUndefined();
  await client.create(resource, { metadata: ref, data: { 'ca-bundle.crt': btoa('a') } });
  await expect.poll(hashes).toBeDefined();
  const first = await hashes();
  await client.patch(resource, ref, { data: { 'ca-bundle.crt': btoa('b') } });
  await expect.poll(hashes).not.toEqual(first);
});

describe('NamedWatches', () => {
  async function watching() {
    const woken = [];
    const watches = new NamedWatches((await narrowRuntime()).informers, secrets, (key) =>
      woken.push(key),
    );
    onTestFinished(() => watches.close());
    return { watches, woken };
  }

  it('wakes those who follow an object, and ends the watch with the last', async () => {
    const { watches, woken } = await watching();
    await Promise.all(['a', 'b'].map((reader) => watches.follow(reader, [ref], signal)));
    expect(watches.get(ref)).toBeUndefined();
    await client.create(secrets, { metadata: ref });
    await expect.poll(() => woken).toEqual(['a', 'b']);
    expect(watches.get(ref).metadata.name).toBe('one');
    await watches.follow('a', [], signal);
    await client.delete(secrets, ref);
    await expect.poll(() => woken).toEqual(['a', 'b', 'b']);
    await watches.release('b');
    expect(() => watches.get(ref)).toThrow('is not followed');
  });

  it('does not take a refusal for absence', async () => {
    const { watches } = await watching();
    const other = { namespace, name: 'other' };
    await expect(watches.follow('a', [other], signal)).rejects.toThrow('forbidden');
    expect(() => watches.get(other)).toThrow('is not followed');
  });
});
