import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import {
  background,
  kubeIsAtLeast,
  testRuntime,
  uniqueName,
  useCluster,
} from '../../../test/support/cluster.js';
import { startFaultProxy } from '../../testing/fault-proxy.js';
import { minimalCrd } from '../../testing/minimal-crd.js';
import { ObjectKeeper } from './keeper.js';
import { describeRefusal } from './reasons.js';
import { runSync } from './run-sync.js';
import { driverKinds, isWorkload } from '../manifests/kinds.js';
import { driversClusterRules, keeperRules } from '../rbac.js';
import { renderDriver } from '../manifests/render.js';
import { storageDriverCrd, storageDrivers } from '../storage-driver.js';

const cluster = useCluster();
const namespace = 'storage';
const { signal } = new AbortController();
const DEFAULT = 'storageclass.kubernetes.io/is-default-class';
let account, admin;

beforeAll(async () => {
  admin = cluster.client;
  await cluster.createNamespace(namespace);
  await cluster.installCrds(storageDriverCrd);
  account = await cluster.controlPlane.createAccount({
    namespace,
    name: 'keeper',
    clusterRules: driversClusterRules,
  });
});

const resourceOf = (kind) => driverKinds.find(({ resource }) => resource.kind === kind).resource;
const make = (kind, body = {}, metadata = {}) => ({
  apiVersion: resourceOf(kind).apiVersion,
  kind,
  ...body,
  metadata: {
    name: uniqueName('it'),
    ...(resourceOf(kind).namespaced && { namespace }),
    ...metadata,
  },
});
const render = (object) =>
  renderDriver({
    spec: {},
    namespace,
    sources: [{ name: 'a.yaml', content: JSON.stringify(object) }],
  })[0];
const read = (object) => admin.find(resourceOf(object.kind), object.metadata);
const create = (object) => admin.create(resourceOf(object.kind), object, { fieldManager: 'helm' });
const edit = (object, patch) =>
  admin.patch(resourceOf(object.kind), object.metadata, patch, { fieldManager: 'admin' });
const drop = (object) => admin.delete(resourceOf(object.kind), object.metadata);

const workload = (labels, spec = {}, container = {}) => ({
  spec: {
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { containers: [{ name: 'a', image: 'a:1', ...container }] },
    },
    ...spec,
  },
});
const roleRef = (name) => ({ apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name });
const subjects = [{ kind: 'ServiceAccount', name: 'driver', namespace }];
const rules = [{ apiGroups: [''], resources: ['persistentvolumes'], verbs: ['delete'] }];
const crd = (group, kind, plural, scope, version = 'v1') => {
  const namespaced = scope === 'Namespaced';
  const { spec, metadata } = minimalCrd({ group, version, kind, plural, namespaced });
  return make('CustomResourceDefinition', { spec }, metadata);
};
const defaultClass = () => {
  const object = make(
    'StorageClass',
    { provisioner: 'a.io' },
    { annotations: { [DEFAULT]: 'true' } },
  );
  onTestFinished(() => drop(object));
  return object;
};
const defaultOf = async (object) => (await read(object)).metadata.annotations[DEFAULT];

async function start({
  owner = { kind: 'StorageDriver', name: uniqueName('driver') },
  connection = account.connection,
  kinds = undefined,
} = {}) {
  const proxy = await startFaultProxy({ connection });
  onTestFinished(() => proxy.stop());
  const wakes = [];
  const keeper = new ObjectKeeper(testRuntime(proxy.connection), {
    kinds,
    wake: ({ name }) => name === owner.name && wakes.push(name),
  });
  const running = background({
    run: (stop) => Promise.all([keeper, ...keeper.informers].map((it) => it.run(stop))),
  });
  await Promise.all(keeper.informers.map((informer) => informer.whenSynced(signal)));
  const subject = {
    apiVersion: 'stowage.dev/v1alpha1',
    kind: owner.kind,
    metadata: { name: owner.name },
  };
  const claimant = { owner, subject };
  /** Syncs one object as if the owner's others were still wanted, and throws a refusal. */
  async function sync(object, more = {}) {
    const target = keeper.target(claimant, signal);
    const owned = target.owned.filter(({ kind }) => isWorkload(kind));
    const request = { documents: [render(object)], state: { owner, ...more } };
    const [step] = (await runSync({ ...target, owned, prune: async () => false }, request)).steps;
    if (step.action === 'refuse') throw new Error(describeRefusal(step));
    return step.reason === 'KindMissing' ? { missingKind: object.kind } : { object: step.object };
  }
  const cached = (object) =>
    keeper.owned(owner).find((it) => it.object.metadata.name === object.metadata.name);
  return {
    ...running,
    keeper,
    owner,
    claimant,
    wakes,
    proxy,
    sync,
    cached,
    /** Edits as an administrator, and waits until the keeper has seen it. */
    async edit(object, patch) {
      const { resourceVersion } = (await edit(object, patch)).metadata;
      await expect
        .poll(() => cached(object)?.object.metadata.resourceVersion)
        .toBe(resourceVersion);
    },
    /** The requests that name one of the objects while they are synced. */
    async requestsFor(...objects) {
      const from = proxy.requests.length;
      for (const object of objects) await sync(object);
      return proxy.requests
        .slice(from)
        .filter(({ path }) => objects.some(({ metadata }) => path.endsWith(`/${metadata.name}`)));
    },
  };
}

it('creates every built-in kind, sends nothing once settled or restarted, and removes what it may', async () => {
  const objects = [
    make('Namespace'),
    crd('example.com', 'Widget', 'widgets', 'Cluster'),
    make('PriorityClass', { value: 5, globalDefault: false }),
    make('ServiceAccount', { secrets: [], imagePullSecrets: [{ name: 'a' }] }),
    make('ConfigMap', { data: {} }),
    make('ClusterRole', { rules }),
    make('Role', { rules }),
    make('ClusterRoleBinding', { subjects, roleRef: roleRef('cluster-admin') }),
    make('RoleBinding', { subjects, roleRef: roleRef('later') }),
    make('NetworkPolicy', { spec: { podSelector: {}, egress: [{}] } }),
    make('CSIDriver', { spec: { nodeAllocatableUpdatePeriodSeconds: 10 } }, { namespace }),
    make('Service', { spec: { type: 'NodePort', clusterIP: '', ports: [{ port: 80 }] } }),
    make('PodDisruptionBudget', {
      spec: { maxUnavailable: 1, selector: { matchLabels: { a: 'b' } } },
    }),
    ...['DaemonSet', 'Deployment', 'StatefulSet'].map((kind) => make(kind, workload({ app: 'a' }))),
    defaultClass(),
  ];
  // Older servers do not serve this kind unless they are asked to.
  if (kubeIsAtLeast('1.34')) {
    objects.push(make('VolumeAttributesClass', { driverName: 'a.io', parameters: { iops: '1' } }));
  }
  const first = await start();
  expect((await first.requestsFor(...objects)).length).toBeGreaterThanOrEqual(objects.length);
  expect(await first.requestsFor(...objects)).toEqual([]);
  await first.stop();

  const { keeper, owner, claimant, requestsFor, proxy } = await start(first);
  expect(await requestsFor(...objects)).toEqual([]);
  expect(
    proxy.requests.filter(
      ({ isWatch, query }) => isWatch && !query.labelSelector && !query.fieldSelector,
    ),
  ).toEqual([]);
  expect(keeper.owned(owner)).toHaveLength(objects.length);
  expect(keeper.owned({ ...owner, part: 'other' })).toEqual([]);
  for (const owned of keeper.owned(owner)) {
    expect(
      await keeper.remove(owned, { ...claimant, owner: { ...owner, name: 'other' } }, signal),
    ).toBe(false);
    await keeper.remove(owned, claimant, signal);
  }
  const left = (await Promise.all(objects.map(read))).filter(
    (it) => it && !it.metadata.deletionTimestamp,
  );
  expect(left.map(({ kind }) => kind)).toEqual(['Namespace', 'CustomResourceDefinition']);
});

it('refuses other kinds by name, source and line', () => {
  const content = '# credentials\napiVersion: v1\nkind: Secret\nmetadata: {name: a}';
  expect(() =>
    renderDriver({ spec: {}, namespace, sources: [{ name: 'a.yaml', content }] }),
  ).toThrow('a.yaml, line 3: kind: Secret is not accepted');
});

it('repairs an object whose labels were stripped, also across a restart, and disowns a copy', async () => {
  const object = make('ConfigMap', { data: { a: '1' } });
  const first = await start();
  await first.sync(object);
  await edit(object, { metadata: { labels: null, annotations: null }, data: { a: '2', b: '2' } });
  await expect.poll(() => first.cached(object)).toBeUndefined();
  await first.sync(object);
  expect((await read(object)).data).toEqual({ a: '1' });
  await first.stop();

  await edit(object, { metadata: { labels: null } });
  const second = await start(first);
  await second.sync(object);
  const { labels, annotations } = (await read(object)).metadata;
  expect(labels['stowage.dev/owner']).toBe(first.owner.name);
  await create(make('ConfigMap', {}, { labels, annotations }));
  await second.edit(object, { data: { sentinel: '1' } });
  expect(second.keeper.owned(first.owner)).toHaveLength(1);
});

it('does not fight over replicas, aggregated rules or injected secrets', async () => {
  const { sync, edit, requestsFor } = await start();
  const deployment = make('Deployment', workload({ app: 'a' }));
  const role = make('ClusterRole', {
    rules: [],
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: 'b' } }] },
  });
  const user = make('ServiceAccount', { imagePullSecrets: [{ name: 'ours' }] });
  for (const object of [deployment, role, user]) await sync(object);
  await edit(deployment, { spec: { replicas: 5 } });
  await edit(role, { rules });
  await edit(user, {
    secrets: [{ name: 'token' }],
    imagePullSecrets: [{ name: 'ours' }, { name: 'injected' }],
  });
  await sync(user);
  expect(await requestsFor(deployment, role, user)).toEqual([]);
  await sync({ ...deployment, ...workload({ app: 'a' }, { minReadySeconds: 1 }) });
  await sync({ ...user, imagePullSecrets: undefined });
  expect((await read(deployment)).spec).toMatchObject({ replicas: 5, minReadySeconds: 1 });
  expect(await read(user)).toMatchObject({
    secrets: [{ name: 'token' }],
    imagePullSecrets: [{ name: 'injected' }],
  });
});

it('leaves out a CSIDriver field that the server does not know, without asking again', async () => {
  const object = make('CSIDriver', {
    spec: {
      podInfoOnMount: true,
      serviceAccountTokenInSecrets: true,
      preventPodSchedulingIfMissing: true,
    },
  });
  const first = await start();
  await first.sync(object);
  expect((await read(object)).spec.podInfoOnMount).toBe(true);
  expect(await (await start(first)).requestsFor(object)).toEqual([]);
  await expect(first.sync({ ...object, spec: { podInfoOnMont: true } })).rejects.toThrow(
    'podInfoOnMont',
  );
});

it('applies an optional kind while the cluster has it', async () => {
  const { sync, wakes, keeper, owner } = await start();
  const object = make('VolumeGroupSnapshotClass', { driver: 'a.io' });
  const definition = crd(
    'groupsnapshot.storage.k8s.io',
    object.kind,
    'volumegroupsnapshotclasses',
    'Cluster',
    'v1beta1',
  );
  for (let round = 0; round < 2; round++) {
    expect(await sync(object)).toEqual({ missingKind: object.kind });
    wakes.length = 0;
    await create(definition);
    await expect.poll(() => wakes.length > 0 && keeper.serves(resourceOf(object.kind))).toBe(true);
    await expect.poll(async () => (await sync(object)).object.driver).toBe('a.io');
    await drop(definition);
    await expect.poll(() => read(definition)).toBeUndefined();
    await expect.poll(() => keeper.serves(resourceOf(object.kind))).toBe(false);
    expect(keeper.owned(owner)).toEqual([]);
  }
});

describe("someone else's object", () => {
  it('is left alone, and its name is taken once it is free', async () => {
    const { sync, wakes, requestsFor } = await start();
    const object = make('ConfigMap', {}, { labels: { 'app.kubernetes.io/managed-by': 'Helm' } });
    const theirs = await create(object);
    await expect(sync(object)).rejects.toThrow('belongs to Helm and is left alone');
    expect(await read(object)).toEqual(theirs);
    await drop(object);
    await expect.poll(() => wakes).not.toEqual([]);
    expect(await sync(object)).toHaveProperty('object');

    const shared = make('Namespace', {}, { name: namespace, labels: { a: 'b' } });
    expect(await requestsFor(shared)).toEqual([]);
    expect((await sync(shared, { adopt: true })).object.metadata.labels.a).toBeUndefined();
  });

  it('is not adopted from a controller, from Ceph or from a driver resource that exists', async () => {
    const [{ sync }, other] = [await start(), await start()];
    const ownerReferences = [
      { apiVersion: 'v1', kind: 'Thing', name: 'x', uid: '1', controller: true },
    ];
    for (const metadata of [
      { ownerReferences },
      { annotations: { 'csi.ceph.io/ownerref': '{}' } },
    ]) {
      const { name } = (await create(make('CSIDriver', { spec: {} }, metadata))).metadata;
      await expect(
        sync(make('CSIDriver', { spec: {} }, { name }), { adopt: true }),
      ).rejects.toThrow(/belongs to (Thing x|a Ceph Driver)/);
    }
    const object = make('ConfigMap');
    const { name } = other.owner;
    await admin.create(storageDrivers, {
      metadata: { name },
      spec: { driverName: 'a.io', manifests: { configMap: 'a' } },
    });
    await other.sync(object);
    await expect(sync(object, { adopt: true })).rejects.toThrow(`belongs to StorageDriver ${name}`);
    await admin.delete(storageDrivers, { name });
    await sync(object, { adopt: true });
    // The former owner hears of the adoption through its own watch.
    const refusal = () => other.sync(object).then(() => '', String);
    await expect.poll(refusal).toContain('is left alone');
  });

  it('keeps its selector when adopted, and then loses what the manifest drops', async () => {
    const { sync, requestsFor } = await start();
    const old = { app: 'old', release: 'helm' };
    const theirs = await create(
      make('Deployment', workload(old, { minReadySeconds: 3 }, { args: ['-v'] }), {
        labels: { tier: 'a' },
      }),
    );
    const { name, uid } = theirs.metadata;
    const service = make('Service', { spec: { selector: { app: 'new' }, ports: [{ port: 80 }] } });
    const { clusterIP } = (await create(service)).spec;
    const budget = make('PodDisruptionBudget', {
      spec: { selector: { matchLabels: { app: 'new' } } },
    });
    await sync(
      make('Deployment', workload({ app: 'new' }, { minReadySeconds: 3 }), {
        name,
        labels: { tier: 'a' },
      }),
      { adopt: true },
    );
    const later = make('Deployment', workload({ app: 'new' }), { name });
    await sync(later);
    const { metadata, spec } = await read(later);
    expect([
      metadata.uid,
      metadata.labels.tier,
      spec.minReadySeconds,
      spec.template.spec.containers[0].args,
    ]).toEqual([uid, undefined, undefined, undefined]);
    expect([spec.selector.matchLabels, spec.template.metadata.labels]).toEqual([old, old]);
    expect((await sync(service, { adopt: true })).object.spec).toMatchObject({
      clusterIP,
      selector: { app: 'old' },
    });
    expect((await sync(budget)).object.spec.selector).toEqual({ matchLabels: { app: 'old' } });
    expect(await requestsFor(later, service, budget)).toEqual([]);
  });
});

describe('an immutable field', () => {
  it.each([
    [
      'StorageClass',
      { provisioner: 'a.io', parameters: { a: '1' } },
      { parameters: undefined },
      { provisioner: 'not valid' },
    ],
    [
      'CSIDriver',
      { spec: {} },
      { spec: { attachRequired: false } },
      { spec: { volumeLifecycleModes: ['No'] } },
    ],
    [
      'RoleBinding',
      { subjects, roleRef: roleRef('a') },
      { roleRef: roleRef('b') },
      { roleRef: { ...roleRef('c'), kind: 'No' } },
    ],
  ])('re-creates a %s, but only for a valid one', async (kind, body, valid, invalid) => {
    const { sync, requestsFor } = await start();
    const object = make(kind, body);
    const { uid } = (await sync(object)).object.metadata;
    await expect(sync({ ...object, ...invalid })).rejects.toThrow('a.yaml, line 1');
    expect((await read(object)).metadata.uid).toBe(uid);
    expect((await sync({ ...object, ...valid })).object.metadata.uid).not.toBe(uid);
    expect(await requestsFor({ ...object, ...valid })).toEqual([]);
  });

  it('deletes no other kind, and nothing that it may not create', async () => {
    const first = await start();
    const [daemonSet, storageClass] = [make('DaemonSet', workload({ app: 'a' })), defaultClass()];
    await first.requestsFor(daemonSet, storageClass);
    await expect(first.sync({ ...daemonSet, ...workload({ app: 'b' }) })).rejects.toThrow(
      'immutable',
    );
    const kinds = driverKinds.filter(({ part }) => part === 'class');
    const clusterRules = keeperRules(kinds).map((rule) => ({
      ...rule,
      verbs: rule.verbs.filter((verb) => verb !== 'create'),
    }));
    const { connection } = await cluster.controlPlane.createAccount({
      namespace,
      name: 'weak',
      clusterRules,
    });
    const weak = await start({ owner: first.owner, connection, kinds });
    await expect(weak.sync({ ...storageClass, provisioner: 'b.io' })).rejects.toThrow(
      'cannot create',
    );
    expect(
      [...first.proxy.requests, ...weak.proxy.requests].filter(({ method }) => method === 'DELETE'),
    ).toEqual([]);
  });
});

describe('the default class', () => {
  it('goes to one of two classes, and never to both of two processes', async () => {
    const [a, b] = [await start(), await start()];
    const classes = [defaultClass(), defaultClass()];
    await Promise.all(classes.map((object) => a.sync(object)));
    const marks = await Promise.all(classes.map(defaultOf));
    expect(marks.toSorted()).toEqual(['false', 'true']);
    await drop(classes[marks.indexOf('true')]);
    const rivals = [defaultClass(), defaultClass()];
    await Promise.all([a.sync(rivals[0]), b.sync(rivals[1])]);
    expect(await Promise.all(rivals.map(defaultOf))).toContain('false');
  });

  it.each(['true', 'false', undefined])(
    "stays the administrator's %s, also when re-created",
    async (value) => {
      const { sync, edit, requestsFor, proxy, cached } = await start();
      const object = defaultClass();
      await sync(object);
      await edit(object, { metadata: { annotations: { [DEFAULT]: value ?? null } } });
      expect(await requestsFor(object)).toEqual([]);
      await create(defaultClass());
      await sync({ ...object, allowVolumeExpansion: true });
      expect(await defaultOf(object)).toBe(value);

      const changed = { ...object, parameters: { a: '1' } };
      const heal = proxy.answer(
        { status: 403 },
        {
          match: ({ method, path }) =>
            method === 'PATCH' &&
            path.includes('storageclasses') &&
            proxy.requests.some((it) => it.method === 'DELETE'),
        },
      );
      await expect(sync(changed)).rejects.toThrow();
      heal();
      await expect.poll(() => cached(object)).toBeUndefined();
      await sync(changed);
      expect([(await read(object)).parameters, await defaultOf(object)]).toEqual([
        { a: '1' },
        value,
      ]);
    },
  );
});
