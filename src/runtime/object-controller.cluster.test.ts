import { beforeAll, describe, expect, test } from 'vitest';
import { background, testClient, testRuntime, useCluster } from '../../test/support/cluster.js';
import { whenAborted } from '../base/signals.js';
import { apply, configMaps, Controller, events, namespaces, secrets } from '../index.js';
import { ObjectController, patchStatus, TerminalError, wakeOn } from '../index.js';
import { conditionList, defineCustomKind, z } from '../kinds/index.js';
import { installCrds } from '../testing/install-crds.js';
import { waitForCondition } from '../testing/wait-for-condition.js';
import { guardedWrite, withVersion } from './guarded-write.js';
import { OwnedObjects } from './owned-objects.js';

const cluster = useCluster({ auditLog: true });

const notes = defineCustomKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Note',
  plural: 'notes',
  namespaced: true,
  spec: z.strictObject({ text: z.string().default('hello') }),
  status: z
    .object({
      conditions: conditionList,
      length: z.int(),
      words: z.record(z.string(), z.int()),
    })
    .partial(),
});
const finalizer = 'example.com/cleanup';
const LABEL = 'stowage.dev/controlled-by';
const rules = [
  ['example.com', 'notes', ['get', 'list', 'watch', 'patch']],
  ['example.com', 'notes/status', ['patch']],
  ['', 'configmaps', ['get', 'list', 'watch', 'create', 'patch']],
  ['', 'events', ['create', 'patch']],
].map(([group, resource, verbs]) => ({ apiGroups: [group], resources: [resource], verbs }));

beforeAll(() => installCrds(cluster.client, [notes.crd]));

async function keepCopy({ metadata: { name }, spec: { text } }, { applyOwned }) {
  await applyOwned(configMaps, { metadata: { name }, data: { text } });
  return { status: { length: text.length } };
}

/** A namespace with the Note `a`, and an account with the rights that the manual names. */
async function setUp(granted = rules) {
  const { client, controlPlane } = cluster;
  const namespace = await cluster.createNamespace();
  const { connection } = await controlPlane.createAccount({
    namespace,
    name: 'notes',
    rules: granted,
  });
  const ref = { namespace, name: 'a' };
  const create = (name) => client.create(notes, { metadata: { namespace, name }, spec: {} });
  return {
    namespace,
    connection,
    ref,
    create,
    note: await create('a'),
    start(options = {}) {
      const runtime = testRuntime(connection, { fieldValidation: 'Strict' });
      const defaults = { for: notes, owns: [configMaps], namespace, reconcile: keepCopy };
      const controller = new ObjectController(runtime, { ...defaults, ...options });
      return { ...background(controller), controller, logs: runtime.logs };
    },
    async ready(wanted = {}, name = 'a') {
      const options = { type: 'Ready', ...wanted };
      const { status } = await waitForCondition(client, notes, { namespace, name }, options);
      return status.conditions.find(({ type }) => type === 'Ready');
    },
    edit: (text) => client.patch(notes, ref, { spec: { text } }),
    copy: () => client.find(configMaps, ref),
    writes: async () =>
      (await controlPlane.requests()).filter(
        ({ user, verb }) => user.includes(namespace) && !['get', 'list', 'watch'].includes(verb),
      ),
  };
}

describe('an object controller', () => {
  test('keeps what an object owns, reports on each generation, and is silent after a restart', async () => {
    const { start, note, ref, ready, edit, copy, writes, create } = await setUp();
    const first = start();
    const { lastTransitionTime } = await ready();
    expect((await copy()).metadata.ownerReferences).toEqual([
      {
        apiVersion: 'example.com/v1',
        kind: 'Note',
        name: 'a',
        uid: note.metadata.uid,
        controller: true,
      },
    ]);

    await edit('good day');
    expect(await ready()).toMatchObject({ observedGeneration: 2, lastTransitionTime });
    expect(await cluster.client.get(notes, ref)).toMatchObject({ status: { length: 8 } });
    await cluster.client.delete(configMaps, ref);
    await expect.poll(copy).toMatchObject({ data: { text: 'good day' } });
    await first.stop();
    expect(first.logs.filter(({ level }) => ['warn', 'error'].includes(level))).toEqual([]);

    const before = (await writes()).length;
    const owned = new Map();
    await create('b');
    const second = start({
      reconcile(it, context) {
        owned.set(it.metadata.name, context.listOwned(configMaps).length);
        return keepCopy(it, context);
      },
    });
    await ready({}, 'b');
    await expect.poll(() => owned.get('a')).toBe(1);
    await second.stop();
    expect((await writes()).slice(before).filter(({ name }) => name !== 'b')).toEqual([]);
  });

  test.each([
    ['its selector label', { labels: { [LABEL]: null } }],
    ['its owner reference', { ownerReferences: null }],
  ])('repairs a child that has lost %s', async (_, metadata) => {
    const { start, ref, ready, copy } = await setUp();
    start();
    await ready();
    const { labels, ownerReferences, uid } = (await copy()).metadata;
    await cluster.client.patch(configMaps, ref, { metadata, data: { text: 'changed' } });
    await expect
      .poll(copy)
      .toMatchObject({ metadata: { labels, ownerReferences, uid }, data: { text: 'hello' } });
  });

  test("leaves someone else's object alone, says so, and goes on once it has gone", async () => {
    const { start, ref, ready, copy } = await setUp();
    const theirs = await cluster.client.create(configMaps, { metadata: ref });
    start();
    expect((await ready({ status: 'False', reason: 'ReconcileFailed' })).message).toMatch(
      /^ConfigMap .*\/a exists and does not belong to this Note/,
    );
    expect(await copy()).toEqual(theirs);
    await cluster.client.delete(configMaps, ref);
    await ready();
  });

  test('refuses to own an object in another namespace', async () => {
    const { start, ready } = await setUp();
    const metadata = { namespace: 'default', name: 'far' };
    start({ reconcile: (_, { applyOwned }) => applyOwned(configMaps, { metadata }) });
    const { message } = await ready({ status: 'False', reason: 'InvalidOwner' });
    expect(message).toContain('default/far');
  });

  test('refuses to own an object that it would not watch', async () => {
    const { namespace } = await setUp();
    const runtime = testRuntime(cluster.controlPlane.connection);
    const owned = new OwnedObjects(runtime, { owner: namespaces, owns: [configMaps], namespace });
    const far = { metadata: { namespace: 'default', name: 'far' } };
    await expect(
      owned.apply({ metadata: { name: namespace } }, configMaps, far, {}),
    ).rejects.toThrow(/default\/far is outside the namespace that this controller watches/);
  });

  test('adds its finalizer before the first run, and removes it only once finalize is done', async () => {
    const { start, ref, ready } = await setUp();
    const { client } = cluster;
    const seen = [];
    let finalize = () => Promise.reject(new Error('the backend is down'));
    start({
      finalizer,
      reconcile: async ({ metadata }) => void seen.push(metadata.finalizers),
      finalize: () => finalize(),
      backoff: { initialMs: 20, maxMs: 20 },
    });
    await ready();
    expect(seen[0]).toEqual([finalizer]);

    const other = 'example.com/other';
    await client.patch(notes, ref, { metadata: { finalizers: [finalizer, other] } });
    await client.delete(notes, ref);
    expect(await ready({ status: 'False' })).toMatchObject({ message: 'the backend is down' });
    finalize = async () => ({ requeueAfterMs: 20 });
    await ready({ status: 'False', reason: 'Finalizing' });
    finalize = async () => undefined;
    await expect
      .poll(async () => (await client.get(notes, ref)).metadata.finalizers)
      .toEqual([other]);
  });

  test('without finalize, adds no finalizer and lets go of one that is left', async () => {
    const { start, namespace, ref, ready, create } = await setUp();
    const { client } = cluster;
    await client.patch(notes, ref, { metadata: { finalizers: [finalizer] } });
    await create('b');
    await client.delete(notes, ref);
    start({ finalizer });
    await ready({}, 'b');
    expect((await client.get(notes, { namespace, name: 'b' })).metadata.finalizers).toBeUndefined();
    await expect.poll(() => client.find(notes, ref)).toBeUndefined();
  });

  test('shows a terminal error, does not retry it, and runs again when woken', async () => {
    const { start, namespace, ref, ready, edit, create } = await setUp();
    const texts = [];
    let isMended = false;
    const { controller } = start({
      workers: 1,
      backoff: { initialMs: 0, maxMs: 0 },
      async reconcile({ metadata: { name }, spec: { text } }) {
        if (name === 'b') return;
        texts.push(text);
        if (!isMended) throw new TerminalError('too plain', { reason: 'Plain' });
      },
    });
    const failed = { status: 'False', reason: 'Plain' };
    expect(await ready(failed)).toMatchObject({ message: 'too plain', observedGeneration: 1 });
    await expect
      .poll(async () => (await cluster.client.list(events, { namespace })).items)
      .toMatchObject([{ type: 'Warning', reason: 'Plain', message: 'too plain' }]);
    await create('b');
    await ready({}, 'b');
    expect(texts).toEqual(['hello']);

    await cluster.client.patch(notes, ref, { status: null }, { subresource: 'status' });
    await ready(failed);
    await edit('greetings');
    expect(await ready(failed)).toMatchObject({ observedGeneration: 2 });
    // The cause may lie outside the object, as in a ConfigMap that it names.
    isMended = true;
    controller.enqueue(`${namespace}/a`);
    await ready();
  });

  test('restores a deleted child although the last run ended in a terminal error', async () => {
    const { start, ref, ready, copy } = await setUp();
    start({
      async reconcile(note, context) {
        await keepCopy(note, context);
        throw new TerminalError('the rest cannot be done');
      },
    });
    await ready({ status: 'False', reason: 'InvalidSpec' });
    await cluster.client.delete(configMaps, ref);
    await expect.poll(copy).toBeDefined();
  });

  test('shows that it may not write its finalizer, and does nothing without it', async () => {
    const readOnly = { ...rules[0], verbs: ['get', 'list', 'watch'] };
    const { start, ready, copy } = await setUp([readOnly, ...rules.slice(1)]);
    start({ finalizer, finalize: async () => undefined });
    expect((await ready({ status: 'False' })).message).toMatch(/cannot patch resource "notes"/);
    expect(await copy()).toBeUndefined();
  });

  test('shows the timeout of a run that ignores it, and its success if that comes', async () => {
    const { start, ready } = await setUp();
    const release = new AbortController();
    start({ timeoutMs: 100, reconcile: () => whenAborted(release.signal) });
    const failure = await ready({ status: 'False' }).finally(() => release.abort());
    expect(failure.message).toBe('timed out after 0.1 s');
    await ready();
  });

  test('is not woken by its own status, even one that always differs', async () => {
    const { start, ready, create } = await setUp();
    let runs = 0;
    const reconcile = async ({ metadata }) => ({
      status: { length: metadata.name === 'a' ? ++runs : 0 },
    });
    start({ reconcile, workers: 1 });
    await ready();
    await create('b');
    await ready({}, 'b');
    expect(runs).toBe(1);
  });

  test('shows a timeout, and a conflict that does not pass', async () => {
    const { start, ready, edit, ref } = await setUp();
    start({
      timeoutMs: 500,
      backoff: { initialMs: 10, maxMs: 10 },
      async reconcile({ spec }, { signal }) {
        if (spec.text === 'hello') await whenAborted(signal).then(() => signal.throwIfAborted());
        await cluster.client.create(configMaps, { metadata: ref });
      },
    });
    expect((await ready({ status: 'False' })).message).toBe('timed out after 0.5 s');
    await cluster.client.create(configMaps, { metadata: ref });
    await edit('again');
    await expect
      .poll(() => ready({ status: 'False' }))
      .toMatchObject({
        message: 'configmaps "a" already exists',
      });
  });
});

test('a plain controller says aloud that its child has lost the selector label', async () => {
  const { namespace, connection, ref, copy } = await setUp();
  const runtime = testRuntime(connection);
  const wanted = runtime.informers.get(notes, { namespace });
  const made = runtime.informers.get(configMaps, { namespace, labelSelector: 'note' });
  const desired = { metadata: { ...ref, labels: { note: 'true' } } };
  background(
    new Controller(runtime, {
      name: 'notes',
      sources: [wakeOn(wanted), wakeOn(made)],
      backoff: { initialMs: 10, maxMs: 10 },
      async reconcile({ key }) {
        made.remember(
          (await apply(runtime.client, configMaps, desired, { live: made.get(key) })).object,
        );
      },
    }),
  );
  await expect.poll(copy).toBeDefined();
  await cluster.client.patch(configMaps, ref, { metadata: { labels: null } });
  const failures = () => runtime.logs.filter(({ error }) => error);
  await expect
    .poll(() => failures().find(({ level }) => level === 'warn')?.error)
    .toContain('lacks a label that the cache selects by');
  expect(failures()[0].level).toBe('debug');
});

describe('strict field validation', () => {
  const misspelt = { spec: { txet: 'hi' } };

  test('refuses a misspelt field when a write or its client asks for it', async () => {
    const { ref, note } = await setUp();
    const { client, controlPlane } = cluster;
    const strict = { fieldValidation: 'Strict' };
    expect((await client.patch(notes, ref, misspelt)).spec).toEqual(note.spec);
    await expect(client.patch(notes, ref, misspelt, strict)).rejects.toThrow(/spec\.txet/);
    const { client: fenced } = testRuntime(controlPlane.connection, strict);
    await expect(fenced.update(notes, { ...note, ...misspelt })).rejects.toThrow(/spec\.txet/);
    await expect(patchStatus(fenced, notes, note, { lenght: 1 })).rejects.toThrow(/lenght/);
    await fenced.patch(notes, ref, misspelt, { fieldValidation: 'Ignore' });
  });

  test.each(['merge', 'strategic'])(
    'names the field of a %s patch, and quotes no object',
    async (type) => {
      const { ref } = await setUp();
      const { client } = cluster;
      await client.create(secrets, { metadata: ref, data: { key: 'c2VjcmV0' } });
      const options = { type, fieldValidation: 'Strict' };
      const error = await client.patch(secrets, ref, { dta: {} }, options).catch((it) => it);
      expect(error.message).toBe(
        'the patch is invalid: strict decoding error: unknown field "dta"',
      );
      expect(JSON.stringify(error.causes)).not.toContain('c2VjcmV0');
    },
  );

  test('is passed on by apply, which refuses a misspelt field in any case', async () => {
    const { ref, connection, writes } = await setUp();
    const client = testClient(connection);
    const options = { live: undefined };
    await expect(apply(client, configMaps, { metadata: ref, dta: {} }, options)).rejects.toThrow(
      /dta/,
    );
    await apply(client, configMaps, { metadata: ref }, { ...options, fieldValidation: 'Strict' });
    await expect
      .poll(async () => (await writes()).map(({ uri }) => /fieldValidation=(\w+)/.exec(uri)[1]))
      .toEqual(['Ignore', 'Strict']);
  });
});

test('the API server takes the CRD of a schema with read-only and base64 fields', async () => {
  const spec = z.object({ keys: z.array(z.base64()).readonly() });
  const rings = defineCustomKind({ ...notes, kind: 'Ring', plural: 'rings', spec, status: spec });
  await expect(installCrds(cluster.client, [rings.crd])).resolves.toBeUndefined();
});

describe('a status patch', () => {
  test('replaces the fields that it names, and sends nothing that is equal', async () => {
    const { note, connection, writes } = await setUp();
    const client = testClient(connection);
    const first = await patchStatus(client, notes, note, { length: 2, words: { a: 1, b: 1 } });
    const second = await patchStatus(client, notes, first, { words: { b: 2 } });
    expect(second.status).toEqual({ length: 2, words: { b: 2 } });
    const third = await patchStatus(client, notes, second, { length: undefined });
    expect(third.status).toEqual({ words: { b: 2 } });
    expect(await patchStatus(client, notes, third, { length: undefined, words: { b: 2 } })).toBe(
      third,
    );
    expect(await writes()).toHaveLength(3);
    await expect(patchStatus(client, notes, note, { length: 3 })).rejects.toMatchObject({
      code: 409,
    });
  });

  test('tells a missing subresource from a missing object', async () => {
    const { note, ref } = await setUp();
    const { client } = cluster;
    const map = await client.create(configMaps, { metadata: ref });
    await expect(patchStatus(client, configMaps, map, { length: 1 })).rejects.toThrow(
      /no status subresource/,
    );
    await client.delete(notes, ref);
    await expect(patchStatus(client, notes, note, { length: 1 })).rejects.toMatchObject({
      code: 404,
    });
  });
});

test("a guarded write builds on another's edit, and never lands on a successor", async () => {
  const { note, ref, edit, create } = await setUp();
  const { client } = cluster;
  const write = (latest) =>
    client.patch(notes, ref, withVersion(latest, { spec: { text: `${latest.spec.text}!` } }));
  await edit('bye');
  expect(await guardedWrite(client, notes, note, { write })).toMatchObject({
    before: { spec: { text: 'bye' } },
    after: { spec: { text: 'bye!' } },
  });
  await client.delete(notes, ref);
  const successor = await create('a');
  expect(await guardedWrite(client, notes, note, { write })).toBeUndefined();
  expect(await client.get(notes, ref)).toEqual(successor);
});

test('waiting for a condition ignores an earlier generation, and says what it found', async () => {
  const { note, ref, edit } = await setUp();
  const wait = (target) =>
    waitForCondition(cluster.client, notes, target, { type: 'Ready', timeoutMs: 100 });
  await expect(wait({ ...ref, name: 'b' })).rejects.toThrow(/it does not exist/);
  const ready = { type: 'Ready', status: 'True', reason: 'Ok', message: '', observedGeneration: 1 };
  const conditions = [{ ...ready, lastTransitionTime: '2030-01-01T00:00:00Z' }];
  await patchStatus(cluster.client, notes, note, { conditions });
  expect((await wait(ref)).status).toEqual({ conditions });
  await edit('later');
  await expect(wait(ref)).rejects.toThrow(/Ready=True within 0.1 s: .* generation 1, not 2/);
});
