// `diff` must predict exactly what the operator then does, whatever the edit and the live state.
// STOWAGE_SYNC_RUNS tries more scenarios, and STOWAGE_SYNC_SEED others.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { uniqueName } from '../../test/support/cluster.js';
import { DEFAULT_CLASS, scenarios, slots } from '../../test/support/driver-scenarios.js';
import { dropDrivers, plain, storage, useDrivers } from '../../test/support/drivers.js';
import { runDiff } from '../cli/preview/diff.js';
import { patchLines } from '../cli/preview/patch-text.js';
import { driverKinds } from '../drivers/manifests/kinds.js';
import { storageDrivers } from '../drivers/resources.js';
import { ownedSelector } from '../drivers/sync/ownership.js';
import { keyOf } from '../kube/object.js';
import { persistentVolumes, storageClasses } from '../kube/resources.js';
import { APPLIED_HASH } from '../runtime/apply.js';

const { STOWAGE_SYNC_SEED: seed = '1', STOWAGE_SYNC_RUNS: runs = '10' } = process.env;
const { cluster, informers, newDriver, writes } = useDrivers();

const resourceOf = (kind) => driverKinds.find((it) => it.resource.kind === kind).resource;
const resources = [...new Set(Object.values(slots).map(({ body }) => resourceOf(body().kind)))];
const byHand = { fieldManager: 'admin' };

/** The objects of a scenario's slots: as installed, and as the edited manifests have them. */
function objectsOf({ objects }, driver) {
  return Object.entries(objects).flatMap(([slot, drawn]) => {
    if (!drawn) return [];
    const { isInstalled = true, isRenamed, variant = 'base', asksForDefault } = drawn;
    const { body, drift } = slots[slot];
    const resource = resourceOf(body().kind);
    const annotations = asksForDefault &&
      resource === storageClasses && { [DEFAULT_CLASS]: 'true' };
    const make = (variant, suffix = '') => ({
      ...body(variant),
      metadata: { name: `${driver.name}-${slot}${suffix}`, ...(annotations && { annotations }) },
    });
    const before = isInstalled && make('base');
    const after = variant !== 'dropped' && make(variant, isRenamed ? '-new' : '');
    return { ...drawn, resource, drift, before, after, foreign: make('immutable') };
  });
}

async function disturb({ resource, before, after, foreign, drift, ...drawn }, { namespace }) {
  const { client } = cluster;
  const refOf = ({ metadata: { name } }) => ({ name, ...(resource.namespaced && { namespace }) });
  const isForeign = drawn.live === 'foreign' || drawn.live === 'controlled';
  const ref = refOf(isForeign ? after || foreign : before || foreign);
  if (isForeign || drawn.live === 'deleted') await client.delete(resource, ref);
  if (isForeign) {
    const controller = drawn.live === 'controlled';
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Thing', name: 'a', uid: '1', controller }];
    const metadata = { ...ref, labels: { release: 'old' }, ownerReferences };
    await client.create(resource, { ...foreign, metadata }, { fieldManager: 'helm' });
  }
  if (!(await client.find(resource, ref))) return;
  const patches = [
    drawn.live === 'drifted' && drift,
    drawn.live === 'unlabelled' && { metadata: { labels: null } },
    drawn.hasFinalizer && { metadata: { finalizers: ['example.com/keep'] } },
  ];
  for (const patch of patches.filter(Boolean)) await client.patch(resource, ref, patch, byHand);
}

/** Every object that the driver could touch, by title. */
async function readAll({ name, namespace }) {
  const lists = resources.map(async (resource) => {
    const { items } = await cluster.client.list(resource, resource.namespaced ? { namespace } : {});
    return items
      .filter(({ metadata }) => metadata.name.startsWith(name))
      .map((object) => [`${resource.kind} ${keyOf(object)}`, object]);
  });
  return new Map((await Promise.all(lists)).flat());
}

/** Installs the driver, and makes the scenario's changes while the operator keeps its hands off. */
async function arrange(scenario, driver) {
  const { client } = cluster;
  const objects = objectsOf(scenario, driver);
  const manifests = (side) => [
    plain('ServiceAccount', driver.name),
    ...objects.flatMap((each) => each[side] || []),
  ];
  await driver.install(manifests('before'), {
    rollOn: { configMaps: [`${driver.name}-settings`] },
  });
  await driver.edit({ managementState: 'Unmanaged' });
  await Promise.all(objects.map((each) => disturb(each, driver)));
  if (scenario.isForced) await driver.force();
  if (scenario.hasOtherDefault) {
    const metadata = { name: `${driver.name}-other`, annotations: { [DEFAULT_CLASS]: 'true' } };
    await client.create(storageClasses, { metadata, provisioner: 'other' });
  }
  if (scenario.isInUse) {
    const csi = { driver: driver.name, volumeHandle: 'h' };
    const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, csi };
    await client.create(persistentVolumes, { metadata: { name: driver.name }, spec });
  }
  const all = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: manifests('after') });
  await driver.putData({ all, ...(scenario.hasEmptyKey && { empty: '' }) });
}

/** Waits until the operator sees what `diff` will see. */
async function awaitCaches(driver, live) {
  const versionsOf = (objects) =>
    objects
      .filter(({ metadata }) => metadata.labels?.[ownedSelector] === driver.name)
      .map(({ metadata }) => metadata.resourceVersion)
      .sort();
  const cached = () =>
    resources.flatMap((it) => informers().get(it, { labelSelector: ownedSelector }).list());
  await expect.poll(() => versionsOf(cached())).toEqual(versionsOf([...live.values()]));
}

/** Runs the command on a file that holds the driver with this edit of its spec. */
async function diff(driver, edit) {
  const { spec, ...rest } = await cluster.client.get(storageDrivers, { name: driver.name });
  return diffOf({ ...rest, spec: { ...spec, ...edit } });
}

async function diffOf(content) {
  const folder = mkdtempSync(join(tmpdir(), 'stowage-diff-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'driver.json');
  writeFileSync(file, JSON.stringify(content));
  const [lines, notes] = [[], []];
  const spies = [
    vi.spyOn(console, 'log').mockImplementation((line) => lines.push(line)),
    vi.spyOn(process.stderr, 'write').mockImplementation((note) => notes.push(note) > 0),
  ];
  try {
    const { kubeconfig } = cluster.controlPlane;
    const code = await runDiff({ kubeconfig, namespace: 'stowage', filename: [file] });
    const text = stripVTControlCharacters(lines.join('\n'));
    return { code, stdout: text, stderr: notes.join('') };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** What the command promises: each change's verb and patch by title, and what it would refuse. */
function predictionOf({ stdout, stderr }) {
  const patches = stdout.replace(/\n?^# .*/gm, '').split(/\n(?=--- )/);
  const summaries = [...stdout.matchAll(/^# (?!held:|loss:)(\S+) (\S+ [^;\n]+)(.*)/gm)];
  const changes = summaries
    .map(([, verb, title, remarks], at) => ({ verb, title, remarks, patch: patches[at] }))
    .filter(({ remarks }) => !remarks.includes('held back'))
    .map(({ title, verb, patch }) => [title, { verb, patch }]);
  const refused = [...stderr.matchAll(/^stowage: StorageDriver \S+: (\w+ \S+): /gm)];
  return { changes: Object.fromEntries(changes), refused: refused.map(([, title]) => title) };
}

/** The same, from the operator's requests in the audit log and the objects before and after them. */
function changesMade(requests, before, after, refused) {
  const verbsByTitle = new Map();
  for (const { verb, code, uri, resource: plural, namespace, name } of requests) {
    const resource = driverKinds.find((it) => it.resource.plural === plural)?.resource;
    if (!resource || code >= 300 || uri.includes('dryRun')) continue;
    const title = `${resource.kind} ${keyOf({ namespace, name })}`;
    verbsByTitle.set(title, [...(verbsByTitle.get(title) ?? []), verb]);
  }
  const changes = [...verbsByTitle].flatMap(([title, verbs]) => {
    const isPruned = verbs.at(-1) === 'delete';
    const result = isPruned ? undefined : after.get(title);
    const patch = patchLines(title.replace(' ', '/'), before.get(title), result).join('\n');
    // Two writes change only Stowage's bookkeeping, which `diff` does not show: a new manifest that
    // leads to the same object, and the claim of others' fields before an update that is refused.
    const hashIn = (objects) => objects.get(title)?.metadata.annotations?.[APPLIED_HASH];
    if (!patch && (hashIn(before) !== hashIn(after) || refused.includes(title))) return [];
    const change = verbs.includes('delete') ? 're-create' : 'change';
    const verb = isPruned ? 'prune' : before.has(title) ? change : 'create';
    return [[title, { verb, patch }]];
  });
  return Object.fromEntries(changes);
}

/** Plays a scenario, requires that `diff` was right, and gives what it printed. */
async function play(scenario, afterDiff = async () => {}) {
  const { client } = cluster;
  const driver = await newDriver(uniqueName('disk'));
  const edit = { managementState: 'Managed', ...scenario.spec };
  if (scenario.movesToMissingNamespace) edit.namespace = 'missing';
  try {
    await arrange(scenario, driver);
    const before = await readAll(driver);
    await awaitCaches(driver, before);
    const printed = await diff(driver, edit);
    await afterDiff(driver);

    const earlier = (await writes()).length;
    await driver.edit(edit);
    // A second pass makes any write that the first one left over.
    await driver.edit({ logLevel: 'Debug' });
    const [degraded, blocked] = await Promise.all(
      ['Degraded', 'RemovalBlocked'].map(driver.condition),
    );
    await driver.edit({ managementState: 'Unmanaged', logLevel: 'Trace' });

    const { changes, refused } = predictionOf(printed);
    const requests = (await writes()).slice(earlier);
    expect(changesMade(requests, before, await readAll(driver), refused)).toEqual(changes);
    expect(printed.code === 2, printed.stderr + degraded.message).toBe(
      degraded.reason === 'SyncError',
    );
    expect(printed.stdout.includes('; held back')).toBe(blocked !== undefined);
    return { ...printed, degraded: degraded.message };
  } finally {
    await dropDrivers(client);
    for (const { metadata } of (await client.list(storageClasses)).items) {
      await client.patch(storageClasses, metadata, { metadata: { finalizers: null } });
      await client.delete(storageClasses, metadata);
    }
  }
}

test('for a changed class that has a finalizer, diff gives the refusal of the operator', async () => {
  const { stdout, stderr, degraded } = await play({
    objects: { fast: { variant: 'immutable', hasFinalizer: true } },
  });
  expect(degraded).toMatch(
    'must be re-created for this change, but has the finalizer example.com/keep',
  );
  expect([stdout, stderr]).toEqual(['', expect.stringContaining(degraded)]);
});

test('diff keeps a renamed DaemonSet whose successor is invalid, as the operator does', async () => {
  const { stdout, stderr } = await play({
    objects: { node: { variant: 'invalid', isRenamed: true } },
  });
  expect(stdout).toMatch(
    /^# held: DaemonSet \S+-node is kept while DaemonSet \S+-node-new is refused$/,
  );
  expect(stderr).toMatch('minReadySeconds');
});

test('an adoption that is refused leaves the object as it is', async () => {
  const { stdout, degraded } = await play({
    objects: { node: { variant: 'invalid', live: 'foreign' } },
    spec: { adopt: true },
  });
  expect([stdout, degraded]).toEqual(['', expect.stringContaining('minReadySeconds')]);
});

test('diff promises a name, and the place of the default class, to only one of two drivers', async () => {
  const drivers = [await newDriver(), await newDriver()];
  const { namespace } = drivers[0];
  for (const { name, put } of drivers) {
    const metadata = { name, annotations: { [DEFAULT_CLASS]: 'true' } };
    await put([
      plain('ServiceAccount', 'both'),
      storage('StorageClass', name, { metadata, provisioner: name }),
    ]);
  }
  const items = drivers.map(({ name }) => ({
    apiVersion: storageDrivers.apiVersion,
    kind: storageDrivers.kind,
    metadata: { name },
    spec: { manifests: { configMap: name }, namespace, adopt: true },
  }));
  const { code, stdout, stderr } = await diffOf({ apiVersion: 'v1', kind: 'List', items });
  expect(stdout.match(/^# create ServiceAccount/gm)).toHaveLength(1);
  expect(stdout.match(/(?<=is-default-class: ")\w+/g)).toEqual(['true', 'false']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('/both belongs to StorageDriver')]);
});

test.each([
  ['a promised write is not made', 'immutable', { metadata: { finalizers: ['example.com/keep'] } }],
  ['a write was not promised', 'base', slots.fast.drift],
])('the comparison fails if %s', async (_, variant, patch) => {
  const interfere = async (driver) => {
    await cluster.client.patch(storageClasses, { name: `${driver.name}-fast` }, patch, byHand);
    await awaitCaches(driver, await readAll(driver));
  };
  await expect(play({ objects: { fast: { variant } } }, interfere)).rejects.toThrow(
    'to deeply equal',
  );
});

async function expectPredictions(seed, numRuns) {
  const property = fc.asyncProperty(scenarios, async (scenario) => void (await play(scenario)));
  // Shrinking would take minutes, and the difference names the object.
  await fc.assert(property, { seed, numRuns, endOnFailure: true });
}

test('diff predicts exactly the writes that the operator then makes', { timeout: 0 }, () =>
  expectPredictions(Number(seed), Number(runs)),
);

test('it does so in fifty other scenarios', { timeout: 0, tags: ['long'] }, () =>
  expectPredictions(Number(seed) + 1, 50),
);
