import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { rookNamespace } from '../../test/support/ceph-release.js';
import { driverSpecs } from '../../test/support/ceph-specs.js';
import { installCephCrds } from '../../test/support/ceph.js';
import { testRuntime, uniqueName, useCluster } from '../../test/support/cluster.js';
import { printable } from '../base/text.js';
import { patchLines } from '../cli/preview/patch-text.js';
import { keyOf } from '../kube/object.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  deployments,
  networkPolicies,
  services,
} from '../kube/resources.js';
import { DriverReconciler } from './driver/reconciler.js';
import { cephOperatorRules } from './rbac/operator.js';
import { CLAIM_ANNOTATION, claimOf } from './render/csi-driver.js';
import { renderCephDriver } from './render/driver.js';
import { cephDrivers, SHARED_CONFIG } from './resources.js';
import { cephSettingsFrom } from './settings.js';

const cluster = useCluster();
beforeAll(() => installCephCrds(cluster));

const KINDS = [csiDrivers, configMaps, daemonSets, deployments, networkPolicies, services];

async function setUp(spec = {}) {
  const { client } = cluster;
  const namespace = uniqueName('ceph');
  const site = await rookNamespace(cluster, namespace, { clusterRules: cephOperatorRules });
  const ref = { namespace, name: `${namespace}.rbd.csi.ceph.com` };
  const manifest = (spec) => ({
    apiVersion: cephDrivers.apiVersion,
    kind: cephDrivers.kind,
    metadata: ref,
    spec,
  });
  await site.create([manifest(spec)]);
  const settings = cephSettingsFrom(site.env);
  const driver = () => client.get(cephDrivers, ref);
  return {
    ref,
    objects: () => site.list(...KINDS),
    diff: (spec) => site.command(['diff', '-f', '-'], JSON.stringify(manifest(spec))),
    edit: (value) =>
      client.patch(cephDrivers, ref, [{ op: 'add', path: '/spec', value }], { type: 'json' }),
    pass: () => new DriverReconciler(testRuntime(site.connection), settings).reconcile(ref),
    degraded: async () => (await driver()).status.conditions.find((it) => it.type === 'Degraded'),
    async writeAsPredecessor(facts = {}) {
      const { slots } = renderCephDriver({ driver: await driver(), ...settings, ...facts });
      for (const { resource, object } of slots.filter((slot) => slot.object)) {
        await client.create(resource, object, { fieldManager: 'manager' });
      }
    },
  };
}

test('a CSIDriver that is claimed from an unwatched namespace stops diff as it stops the operator', async () => {
  const site = await setUp();
  const { name } = site.ref;
  const annotations = { [CLAIM_ANNOTATION]: claimOf({ namespace: 'far', name }) };
  await cluster.client.create(csiDrivers, { metadata: { name, annotations }, spec: {} });
  const before = await site.objects();
  const preview = await site.diff({});
  await site.pass();

  const { message } = await site.degraded();
  expect(message).toContain('whose namespace is not watched');
  expect(preview).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(await site.objects()).toEqual(before);
});

test('a CSIDriver with a finalizer is not re-created, and both say why', async () => {
  const site = await setUp();
  const { name } = site.ref;
  const setFinalizers = (finalizers) =>
    cluster.client.patch(csiDrivers, { name }, { metadata: { finalizers } });
  await site.pass();
  const before = await setFinalizers(['example.test/keep']);
  const refusal = 'must be re-created for this change, but has the finalizer example.test/keep';

  const preview = await site.diff({ attachRequired: false });
  expect(preview).toMatchObject({ code: 2, stderr: expect.stringContaining(refusal) });
  expect(preview.stdout).not.toContain('# re-create');
  await site.edit({ attachRequired: false });
  await expect(site.pass()).rejects.toThrow(refusal);
  expect((await site.degraded()).message).toContain(refusal);
  expect(await cluster.client.get(csiDrivers, { name })).toEqual(before);

  await cluster.client.delete(csiDrivers, { name });
  await site.pass();
  expect(await site.degraded()).toMatchObject({
    reason: 'Terminating',
    message: expect.stringContaining('example.test/keep'),
  });

  await setFinalizers(null);
  await site.pass();
  expect((await cluster.client.get(csiDrivers, { name })).spec.attachRequired).toBe(false);
  expect((await site.degraded()).status).toBe('False');
});

test('diff prunes no ConfigMap that a workload will still mount', async () => {
  const site = await setUp({ log: { rotation: { periodicity: 'daily' } } });
  await site.writeAsPredecessor();
  // The workloads still mount it, and are held since the edit is older than the takeover.
  await site.edit({});
  const { stdout } = await site.diff({});
  await site.pass();

  expect(stdout).toContain('# held: DaemonSet');
  expect(stdout).not.toContain('# prune');
  const names = (await site.objects()).map(({ metadata }) => metadata.name);
  expect(names).toContain(`${site.ref.name}-logrotate-config`);
});

test('diff prunes no ConfigMap that a workload mounts whose change the server refuses', async () => {
  const site = await setUp({ log: { rotation: { periodicity: 'daily' } } });
  await site.pass();
  const spec = { controllerPlugin: { priorityClassName: 'Not A Name' } };
  const { code, stdout } = await site.diff(spec);
  await site.edit(spec);
  await expect(site.pass()).rejects.toThrow('priorityClassName');

  expect(code).toBe(2);
  expect(stdout.match(/^# \w+ \w+/gm)).toEqual(['# change DaemonSet']);
  const names = (await site.objects()).map(({ metadata }) => metadata.name);
  expect(names).toContain(`${site.ref.name}-logrotate-config`);
});

const DISTURBANCES = {
  none: () => undefined,
  'a deleted DaemonSet': ({ namespace, name }) =>
    cluster.client.delete(daemonSets, { namespace, name: `${name}-nodeplugin` }),
  'a Deployment edited by hand': ({ namespace, name }) =>
    cluster.client.patch(
      deployments,
      { namespace, name: `${name}-ctrlplugin` },
      { spec: { replicas: 7, template: { spec: { nodeSelector: { by: 'hand' } } } } },
      { fieldManager: 'kubectl-edit' },
    ),
};

/** What `diff` should have printed, from the objects before and after the operator's pass. */
function changesBetween(before, after) {
  const byTitle = (objects) => new Map(objects.map((it) => [`${it.kind} ${keyOf(it)}`, it]));
  // `diff` leaves out the owners of the shared ConfigMap.
  const shown = (it) =>
    it?.metadata.name === SHARED_CONFIG
      ? { ...it, metadata: { ...it.metadata, ownerReferences: undefined } }
      : it;
  const [old, now] = [byTitle(before), byTitle(after)];
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((title) => {
    const [was, is] = [old.get(title), now.get(title)];
    const lines = patchLines(title.replace(' ', '/'), shown(was), shown(is)).map(printable);
    if (lines.length === 0) return [];
    const change = was?.metadata.uid === is?.metadata.uid ? 'change' : 're-create';
    return [`# ${was ? (is ? change : 'prune') : 'create'} ${title}`, ...lines];
  });
}

/** The summary and the changed lines in one order, without the address that each request draws anew. */
const comparable = (lines) =>
  lines
    .filter((line) => /^[-+]|^# (?!held)/.test(line))
    .map((line) => line.replace(/^(# [^;]*);.*/, '$1').replace(/\d+(\.\d+){3}$/, 'ADDRESS'))
    .sort();

test('diff predicts what the operator then writes, over a takeover and drawn edits', async () => {
  const edits = fc.record({
    spec: driverSpecs,
    disturbance: fc.constantFrom(...Object.keys(DISTURBANCES)),
  });
  const [first, ...later] = fc.sample(edits, { seed: 1, numRuns: 7 });
  const site = await setUp(first.spec);
  await site.writeAsPredecessor();
  const verbs = new Set();
  for (const [round, { spec, disturbance }] of later.entries()) {
    await DISTURBANCES[disturbance](site.ref);
    const before = await site.objects();
    const { stdout, stderr, code } = await site.diff(spec);
    // `diff` counts on the takeover coming first, since the operator holds any earlier edit.
    if (round === 0) await site.pass();
    await site.edit(spec);
    await site.pass();

    const made = comparable(changesBetween(before, await site.objects()));
    const story = `round ${round}, after ${disturbance}: ${JSON.stringify(spec)}\n${stderr}`;
    expect(comparable(stdout.split('\n')), story).toEqual(made);
    expect(code, story).toBe(made.length > 0 ? 1 : 0);
    for (const line of made) if (line.startsWith('#')) verbs.add(line.split(' ')[1]);
  }
  expect([...verbs].sort()).toEqual(['change', 'create', 'prune', 're-create']);
});
