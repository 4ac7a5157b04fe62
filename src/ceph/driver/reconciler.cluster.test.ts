import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { CEPH_NAMESPACE, createCephAccount, installCephCrds } from '../../../test/support/ceph.js';
import {
  background,
  eventually,
  testRuntime,
  uniqueName,
  useCluster,
} from '../../../test/support/cluster.js';
import {
  configMaps,
  csiDrivers,
  customResourceDefinitions,
  daemonSets,
  deployments,
  events,
  networkPolicies,
  nodes,
  serviceAccounts,
  services,
} from '../../kube/resources.js';
import { startFaultProxy } from '../../testing/fault-proxy.js';
import { renderCephDriver } from '../render/driver.js';
import { cephOperatorRules } from '../rbac/operator.js';
import { cephDrivers, operatorConfigs } from '../resources.js';
import { DriverReconciler } from './reconciler.js';

const cluster = useCluster();
const namespace = CEPH_NAMESPACE;
const CLAIM = 'csi.ceph.io/ownerref';
const EVERYTHING = {
  deployCsiAddons: true,
  liveness: { metricsPort: 9090 },
  log: { rotation: { periodicity: 'daily' } },
};
let account;

beforeAll(async () => {
  await installCephCrds(cluster);
  account = await createCephAccount(cluster);
});

const at = (name) => ({ namespace, name });
const find = (resource, name) =>
  cluster.client.find(resource, resource.namespaced ? at(name) : { name });
const edit = (resource, name, patch) =>
  cluster.client.patch(resource, resource.namespaced ? at(name) : { name }, patch);
const podOf = async (resource, name) => (await find(resource, name))?.spec.template.spec;
const condition = async (name, type) =>
  (await find(cephDrivers, name)).status?.conditions?.find((each) => each.type === type);
const warnings = async (name) =>
  (
    await cluster.client.list(events, {
      namespace,
      fieldSelector: `involvedObject.name=${name},type=Warning`,
    })
  ).items.map(({ message }) => message);
const newName = (type = 'rbd') => `${uniqueName('d')}.${type}.csi.ceph.com`;
const serviceOf = (name) => `${name}-liveness`.replaceAll('.', '-');

async function create(resource, object) {
  const created = await cluster.client.create(resource, object);
  onTestFinished(async () => void (await cluster.client.delete(resource, created.metadata)));
  return created;
}

async function createDriver(spec = {}, { name = newName(), ...metadata } = {}) {
  await create(cephDrivers, { metadata: { ...at(name), ...metadata }, spec });
  return name;
}

/** An operator with only ceph-csi-operator's rights, unless `connection` has more. */
async function operator({ connection = account.connection, ...settings } = {}) {
  const proxy = await startFaultProxy({ connection });
  onTestFinished(() => proxy.stop());
  const runtime = testRuntime(proxy.connection);
  const reconciler = new DriverReconciler(runtime, { operatorNamespace: namespace, ...settings });
  return {
    proxy,
    runtime,
    reconciler,
    run: () => background(reconciler),
    pass: (name) => reconciler.reconcile(at(name)).finally(() => runtime.events.flush()),
    writes: () =>
      proxy.requests
        .filter(({ method }) => method !== 'GET')
        .map(({ method, path }) => `${method} ${path}`),
  };
}

/** Writes a Driver's objects as another operator would: whole, and under its own field manager. */
async function writeAsPredecessor(name, { change = (object) => object, ...facts } = {}) {
  const { slots } = renderCephDriver({ driver: await find(cephDrivers, name), ...facts });
  const written = [];
  for (const { resource, object } of slots.filter((slot) => slot.object)) {
    written.push([
      resource,
      await cluster.client.create(resource, change(object), { fieldManager: 'manager' }),
    ]);
  }
  return written;
}

async function expectReported(name, reason, text) {
  expect(await condition(name, 'Degraded')).toMatchObject({
    status: 'True',
    reason,
    message: expect.stringContaining(text),
  });
  expect(await warnings(name)).toContainEqual(expect.stringContaining(text));
}

describe('taking over', () => {
  it('changes no spec, and what is switched off afterwards disappears', async () => {
    const name = await createDriver(
      {
        ...EVERYTHING,
        kernelMountOptions: { a: '1', b: '' },
        nodePlugin: { priorityClassName: 'high', labels: { team: 'x' } },
        controllerPlugin: { deploymentStrategy: { type: 'RollingUpdate' } },
      },
      { name: newName('cephfs') },
    );
    const change = (object) => JSON.parse(JSON.stringify(object).replace('a=1,b', 'b,a=1'));
    const before = await writeAsPredecessor(name, { change });
    const { pass } = await operator();
    await pass(name);
    for (const [resource, { metadata, spec, data }] of before) {
      const now = await find(resource, metadata.name);
      expect([now.metadata.uid, now.spec, now.data]).toEqual([metadata.uid, spec, data]);
    }
    const argumentsNow = async () =>
      (await podOf(daemonSets, `${name}-nodeplugin`)).containers[0].args;
    expect(await argumentsNow()).toContain('--kernelmountoptions=b,a=1');

    const off = {
      deployCsiAddons: null,
      liveness: null,
      log: null,
      nodePlugin: null,
      controllerPlugin: null,
    };
    await edit(cephDrivers, name, { spec: { ...off, kernelMountOptions: { a: '2' } } });
    await pass(name);
    const { template } = (await find(daemonSets, `${name}-nodeplugin`)).spec;
    expect(template.metadata.labels).toEqual({ app: `${name}-nodeplugin` });
    expect(template.spec.priorityClassName).toBeUndefined();
    expect(template.spec.containers.map((it) => it.name)).toEqual([
      'csi-cephfsplugin',
      'driver-registrar',
    ]);
    expect(await argumentsNow()).toContain('--kernelmountoptions=a=2,b');
    expect((await find(deployments, `${name}-ctrlplugin`)).spec.strategy).toEqual({
      type: 'Recreate',
    });
    expect(await find(services, serviceOf(name))).toBeUndefined();
    expect(await find(configMaps, `${name}-logrotate-config`)).toBeUndefined();
    expect(await find(daemonSets, `${name}-nodeplugin-csi-addons`)).toBeUndefined();
    expect(await find(networkPolicies, `${name}-nodeplugin-csi-addons`)).toBeUndefined();
  });

  it('does not move pods to another account because the prefix was forgotten', async () => {
    const name = await createDriver({ log: EVERYTHING.log });
    await writeAsPredecessor(name, { serviceAccountPrefix: 'ceph-' });
    await edit(cephDrivers, name, { spec: { log: null } });
    const accountNow = async () =>
      (await podOf(daemonSets, `${name}-nodeplugin`)).serviceAccountName;
    await (await operator()).pass(name);
    expect(await accountNow()).toBe('ceph-rbd-nodeplugin-sa');
    expect(await find(configMaps, `${name}-logrotate-config`)).toBeDefined();
    await expectReported(name, 'ServiceAccountPrefixMissing', 'set it to "ceph-"');

    await (await operator({ serviceAccountPrefix: '' })).pass(name);
    expect(await accountNow()).toBe('rbd-nodeplugin-sa');
    expect(await find(configMaps, `${name}-logrotate-config`)).toBeUndefined();
  });

  it("adopts what has no controller or an earlier Driver of its name, and keeps others' metadata", async () => {
    const name = await createDriver();
    const friend = { apiVersion: 'v1', kind: 'Secret', name: 'friend', uid: 'friend' };
    const change = (object) => {
      if (object.kind === 'CSIDriver') return object;
      const earlier = { ...object.metadata.ownerReferences[0], uid: 'earlier' };
      const ownerReferences = object.kind === 'Deployment' ? [friend, earlier] : [friend];
      return {
        ...object,
        metadata: { ...object.metadata, labels: { team: 'x' }, ownerReferences },
      };
    };
    const [, ...before] = await writeAsPredecessor(name, { change });
    await (await operator()).pass(name);
    const { uid } = (await find(cephDrivers, name)).metadata;
    for (const [resource, object] of before) {
      const { metadata } = await find(resource, object.metadata.name);
      expect(metadata.labels).toEqual({ team: 'x' });
      expect(metadata.ownerReferences.map((it) => it.uid).sort()).toEqual([uid, 'friend'].sort());
    }
  });

  it("neither changes nor deletes another Driver's Service of the same name", async () => {
    const stem = uniqueName('d');
    const first = await createDriver(
      { liveness: EVERYTHING.liveness },
      { name: `${stem}.b.rbd.csi.ceph.com` },
    );
    const second = await createDriver({}, { name: `${stem}-b.rbd.csi.ceph.com` });
    const { pass } = await operator();
    await pass(first);
    const service = await find(services, serviceOf(first));
    await pass(second);
    expect(await warnings(second)).toEqual([expect.stringContaining('is left alone')]);
    expect((await condition(second, 'Degraded')).status).toBe('False');

    await edit(cephDrivers, second, { spec: { liveness: { metricsPort: 9999 } } });
    await pass(second);
    await expectReported(second, 'NameInUse', `belongs to Driver ${first}`);
    expect(await find(services, serviceOf(first))).toEqual(service);
  });
});

describe('the CSIDriver', () => {
  it('is left to whoever creates it between the plan and the write', async () => {
    const name = await createDriver();
    const { pass, runtime } = await operator();
    const { client, informers } = runtime;
    const read = client.find.bind(client);
    let theirs;
    vi.spyOn(client, 'find')
      .mockImplementationOnce(read)
      // The second read of the Driver comes after the plan, and before the first write.
      .mockImplementationOnce(async (...args) => {
        theirs = await create(csiDrivers, { metadata: { name }, spec: { attachRequired: false } });
        await vi.waitUntil(() => informers.get(csiDrivers).get(name), { timeout: 20_000 });
        return read(...args);
      });
    await expect(pass(name)).rejects.toThrow('could not be created');
    expect(await find(csiDrivers, name)).toEqual(theirs);
    expect(await find(daemonSets, `${name}-nodeplugin`)).toBeUndefined();
  });

  it("is created again for attachRequired, with others' fields, even if that first fails", async () => {
    const name = await createDriver();
    const { pass, proxy } = await operator();
    await pass(name);
    await edit(csiDrivers, name, {
      metadata: { labels: { team: 'x' } },
      spec: { requiresRepublish: true },
    });
    await edit(cephDrivers, name, { spec: { attachRequired: false } });
    const heal = proxy.answer(
      { status: 500 },
      { match: ({ method, query }) => method === 'POST' && !query.dryRun },
    );
    await expect(pass(name)).rejects.toThrow(`CSIDriver ${name}`);
    expect(await find(csiDrivers, name)).toBeUndefined();
    heal();
    await pass(name);
    expect(await find(csiDrivers, name)).toMatchObject({
      metadata: { labels: { team: 'x' } },
      spec: { attachRequired: false, requiresRepublish: true },
    });
  });

  it('stays when its replacement is invalid or would be refused', async () => {
    const name = await createDriver();
    const { pass, proxy } = await operator();
    await pass(name);
    const before = await find(csiDrivers, name);
    await edit(cephDrivers, name, {
      spec: { attachRequired: false, fsGroupPolicy: 'file', grpcTimeout: 7 },
    });
    await pass(name);
    await expectReported(name, 'InvalidSetting', 'fsGroupPolicy: "file"');
    expect((await podOf(deployments, `${name}-ctrlplugin`)).containers[1].args).toContain(
      '--timeout=7s',
    );

    await edit(cephDrivers, name, { spec: { fsGroupPolicy: null } });
    proxy.answer(
      { status: 403 },
      { match: ({ method, path }) => method === 'POST' && path.endsWith('/csidrivers') },
    );
    await expect(pass(name)).rejects.toThrow(`CSIDriver ${name}`);
    expect(await find(csiDrivers, name)).toEqual(before);
  });

  it.each([
    ['no claim', undefined],
    ['an unreadable claim', 'mine'],
    [
      'a claim from a namespace that is not watched',
      '{"Namespace":"far","Name":"rbd.csi.ceph.com"}',
    ],
  ])('with %s stops the Driver until it is handed over', async (_, claim) => {
    const name = await createDriver();
    await create(csiDrivers, { metadata: { name, annotations: { [CLAIM]: claim } }, spec: {} });
    (await operator()).run();
    await expect.poll(() => warnings(name)).toEqual([expect.stringContaining('to hand it over')]);
    expect(await find(daemonSets, `${name}-nodeplugin`)).toBeUndefined();
    await edit(csiDrivers, name, {
      metadata: { annotations: { [CLAIM]: JSON.stringify(at(name)) } },
    });
    await expect.poll(() => find(daemonSets, `${name}-nodeplugin`)).toBeDefined();
  });

  it('outlives its Driver, and passes to one that waits', async () => {
    const other = await cluster.createNamespace();
    const name = await createDriver({}, { namespace: other });
    (await operator({ watchNamespaces: [other] })).run();
    const { uid } = (await eventually(() => find(csiDrivers, name))).metadata;
    await createDriver({}, { name });
    await expect.poll(async () => (await condition(name, 'Degraded'))?.reason).toBe('NameInUse');
    await cluster.client.delete(cephDrivers, { namespace: other, name });
    await expect.poll(() => find(daemonSets, `${name}-nodeplugin`)).toBeDefined();
    expect((await find(csiDrivers, name)).metadata).toMatchObject({
      uid,
      annotations: { [CLAIM]: `{"Namespace":"${namespace}","Name":"${name}"}` },
    });
  });
});

describe('while running', () => {
  it('waits for image sets, and follows them and the defaults', async () => {
    const name = await createDriver({ imageSet: { name: 'own' } });
    const images = async () =>
      (await podOf(daemonSets, `${name}-nodeplugin`))?.containers.map(({ image }) => image);
    (await operator()).run();
    await expect
      .poll(async () => (await condition(name, 'Degraded'))?.reason)
      .toBe('ImageSetMissing');
    expect(await find(csiDrivers, name)).toBeUndefined();
    await create(configMaps, { metadata: at('own'), data: { plugin: 'p:1' } });
    await expect.poll(images).toContain('p:1');

    await create(configMaps, { metadata: at('common'), data: { plugin: 'p:0', registrar: 'r:1' } });
    const spec = { driverSpecDefaults: { imageSet: { name: 'common' } } };
    await create(operatorConfigs, { metadata: at('ceph-csi-operator-config'), spec });
    await expect.poll(images).toEqual(['p:1', 'r:1']);
    await edit(configMaps, 'common', { data: { registrar: 'r:2' } });
    await expect.poll(images).toEqual(['p:1', 'r:2']);
    await edit(configMaps, 'own', { data: { plugin: 'p:2' } });
    await expect.poll(images).toEqual(['p:2', 'r:2']);
  });

  it('undoes edits and deletions at once', async () => {
    const name = await createDriver(EVERYTHING);
    (await operator()).run();
    await eventually(() => condition(name, 'Degraded'));
    const annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
    for (const [resource, target, patch] of [
      [services, serviceOf(name), { spec: { selector: { more: 'x' }, type: 'NodePort' } }],
      [configMaps, `${name}-logrotate-config`, { data: { csi: '', more: 'x' } }],
      [
        deployments,
        `${name}-ctrlplugin`,
        { spec: { replicas: 5, template: { metadata: { annotations } } } },
      ],
      [networkPolicies, `${name}-ctrlplugin`, { spec: { ingress: [{}] } }],
    ]) {
      const content = ({ spec, data }) => spec ?? data;
      const before = content(await find(resource, target));
      await edit(resource, target, patch);
      await expect.poll(async () => content(await find(resource, target))).toEqual(before);
    }
    for (const target of [`${name}-logrotate-config`, 'ceph-csi-config']) {
      await cluster.client.delete(configMaps, at(target));
      await expect.poll(() => find(configMaps, target)).toBeDefined();
    }
  });

  it('follows the number of Nodes', async () => {
    const name = await createDriver();
    const replicas = async () => (await find(deployments, `${name}-ctrlplugin`))?.spec.replicas;
    (await operator()).run();
    await expect.poll(replicas).toBe(2);
    await create(nodes, { metadata: { name: 'one' } });
    await expect.poll(replicas).toBe(1);
    await create(nodes, { metadata: { name: 'two' } });
    await expect.poll(replicas).toBe(2);
    await cluster.client.delete(nodes, { name: 'one' });
    await expect.poll(replicas).toBe(1);
  });

  it('creates nothing for a Driver that is being deleted, even before the watch says so', async () => {
    const name = await createDriver();
    const { run, proxy, pass } = await operator();
    const { stop } = run();
    await eventually(() => condition(name, 'Degraded'));
    const reads = () =>
      proxy.requests.filter(({ path }) => path.endsWith(`/drivers/${name}`)).length;
    const readsBefore = reads();
    proxy.stall({ match: ({ path }) => path.endsWith('/drivers') });
    await cluster.client.delete(cephDrivers, at(name), { propagation: 'Foreground' });
    await cluster.client.delete(daemonSets, at(`${name}-nodeplugin`));
    await expect.poll(reads).toBeGreaterThan(readsBefore);
    await stop();
    proxy.heal();
    await pass(name);
    expect(await find(daemonSets, `${name}-nodeplugin`)).toBeUndefined();
  });
});

describe('reports', () => {
  it('tell of rollouts, missing accounts and ignored settings', async () => {
    const name = await createDriver({ enableMetadata: true }, { name: newName('nfs') });
    const status = async () => (await find(cephDrivers, name)).status;
    const summary = async () =>
      (await status())?.conditions.map((it) => `${it.type}=${it.status}`).join(' ');
    (await operator({ connection: cluster.controlPlane.connection })).run();
    await expect.poll(summary).toBe('Available=False Progressing=True Degraded=False');
    expect(await status()).toMatchObject({
      missing: ['ctrl', 'node'].map((part) => `ServiceAccount ${namespace}/nfs-${part}plugin-sa`),
      ignoredSettings: ['enableMetadata: has no effect'],
    });
    for (const part of ['ctrl', 'node'])
      await create(serviceAccounts, { metadata: at(`nfs-${part}plugin-sa`) });
    await expect.poll(async () => (await status()).missing).toBeUndefined();

    const settle = (resource, suffix, counts) =>
      cluster.client.patch(
        resource,
        at(name + suffix),
        { status: { observedGeneration: 1, ...counts } },
        { subresource: 'status' },
      );
    await settle(daemonSets, '-nodeplugin', {
      desiredNumberScheduled: 1,
      updatedNumberScheduled: 1,
      numberReady: 1,
      numberAvailable: 1,
    });
    await expect
      .poll(async () => (await condition(name, 'Available')).message)
      .toBe('No pod of the controller service is available');
    const { generation } = (await find(deployments, `${name}-ctrlplugin`)).metadata;
    await settle(deployments, '-ctrlplugin', {
      observedGeneration: generation,
      replicas: 2,
      updatedReplicas: 2,
      readyReplicas: 2,
      availableReplicas: 2,
    });
    await expect.poll(summary).toBe('Available=True Progressing=False Degraded=False');
  });

  it('name the limit that a long name passes, and the rest is created', async () => {
    const name = await createDriver(EVERYTHING, { name: `${'a'.repeat(18)}${newName()}` });
    await (await operator()).pass(name);
    await expectReported(name, 'InvalidSetting', 'the limit for deployCsiAddons is 41');
    await expectReported(name, 'InvalidSetting', 'the limit for liveness is 44');
    expect(await find(daemonSets, `${name}-nodeplugin`)).toBeDefined();
  });

  it('tell of an unknown word in the volume-condition annotation, which counts as off', async () => {
    const annotations = { 'addons.csi.ceph.io/volume-condition': 'yes' };
    const name = await createDriver({ deployCsiAddons: true }, { annotations });
    await (await operator()).pass(name);
    await expectReported(name, 'InvalidSetting', 'counts as false');
    const { containers } = await podOf(daemonSets, `${name}-nodeplugin-csi-addons`);
    expect(containers[0].args).not.toContain('--enable-volume-condition=true');
  });

  it('tell of an object that the server refuses, which holds up no other', async () => {
    const name = await createDriver({ controllerPlugin: { priorityClassName: 'Not A Name' } });
    await expect((await operator()).pass(name)).rejects.toThrow('priorityClassName');
    await expectReported(name, 'SyncError', 'priorityClassName');
    expect(await find(daemonSets, `${name}-nodeplugin`)).toBeDefined();
  });
});

describe('a settled Driver', () => {
  it('gets no write after a restart, and a refused look at accounts is not repeated', async () => {
    const name = await createDriver({ ...EVERYTHING, leaderElection: { leaseDuration: 60 } });
    await (await operator()).pass(name);
    const { pass, writes, proxy } = await operator();
    const looks = () =>
      proxy.requests.filter(({ path }) => path.endsWith('/serviceaccounts')).length;
    await pass(name);
    const firstLooks = looks();
    await pass(name);
    await pass(newName());
    expect(writes()).toEqual([]);
    expect(looks()).toBe(firstLooks);
    expect((await find(cephDrivers, name)).status.missing).toBeUndefined();
  });

  it('repeats no warning that its status lacks after a restart', async () => {
    const name = await createDriver();
    await create(services, { metadata: at(serviceOf(name)), spec: { ports: [{ port: 80 }] } });
    const identity = { namespace, name: 'stowage', clusterRules: cephOperatorRules };
    const { connection } = await cluster.controlPlane.createAccount(identity);
    await (await operator({ connection })).pass(name);
    const restarted = await operator({ connection });
    await restarted.pass(name);
    expect(restarted.writes()).toEqual([]);
    // Without the right to list Events, the server refuses the repeat.
    await (await operator()).pass(name);
    expect(await warnings(name)).toEqual([expect.stringContaining('is left alone')]);
  });

  it('is refused outside the watched namespaces', async () => {
    const { reconciler } = await operator();
    await expect(reconciler.reconcile({ namespace: 'far', name: newName() })).rejects.toThrow(
      'no watched namespace',
    );
  });

  // Last, since it changes the CRD.
  it('gets no status write where the CRD prunes it, or one if the server does not say so', async () => {
    const path = '/spec/versions/0/schema/openAPIV3Schema/properties/status';
    await cluster.client.patch(
      customResourceDefinitions,
      { name: 'drivers.csi.ceph.io' },
      [
        { op: 'replace', path, value: { type: 'object' } },
        { op: 'remove', path: '/spec/versions/0/additionalPrinterColumns' },
      ],
      { type: 'json' },
    );
    await eventually(async () => {
      const { components } = await cluster.client.request({
        path: '/openapi/v3/apis/csi.ceph.io/v1',
      });
      return !components.schemas['io.ceph.csi.v1.Driver'].properties.status.properties;
    });
    const name = await createDriver(EVERYTHING);
    await (await operator()).pass(name);
    const restarted = await operator();
    await restarted.pass(name);
    expect(restarted.writes()).toEqual([]);

    const blind = await operator();
    blind.proxy.answer(
      { status: 403 },
      { match: (request) => request.path.startsWith('/openapi') },
    );
    await blind.pass(name);
    await blind.pass(name);
    expect(blind.writes()).toEqual([expect.stringMatching(/status$/)]);

    const troubled = await createDriver({ imageSet: { name: 'absent' } });
    for (let round = 0; round < 2; round++) await (await operator()).pass(troubled);
    expect(await warnings(troubled)).toEqual([expect.stringContaining('does not exist')]);
  });
});
