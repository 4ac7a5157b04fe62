import { createHash, createHmac } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { hashOf, stableJson } from '../../base/json.js';
import { runHooks } from './hooks.js';
import { addCaBundle, addConfigMapHash, addProxy, addSecretHash } from './pod-changes.js';
import { CA_BUNDLE_FOLDER, INJECT_CA_BUNDLE, INJECT_PROXY } from './pod-changes.js';
import { hashAnnotation, literal, proxyOf } from './pod-changes.js';

const seeded = { seed: 5, numRuns: 200 };
const workload = (annotations = {}, driver = {}) => ({
  metadata: { namespace: 'ns', name: 'node', annotations },
  spec: {
    template: {
      spec: {
        initContainers: [{ name: 'init' }],
        containers: [{ name: 'driver', ...driver }, { name: 'probe' }],
      },
    },
  },
});
function changed(change, input, object = workload()) {
  change(object, input);
  return object;
}
const pod = (object) => object.spec.template.spec;
const source = (data, metadata = {}) => ({
  metadata: { namespace: 'ns', name: 'a', uid: 'uid-1', ...metadata },
  data,
});

describe('the proxy', () => {
  const observedConfig = { targetcsiconfig: { proxy: { HTTP_PROXY: 'seen', NO_PROXY: 1 } } };
  it.each([
    [{}, {}],
    [{ observedConfig: 'text' }, {}],
    [{ observedConfig }, { httpProxy: 'seen' }],
    [{ observedConfig, proxy: { noProxy: 'own' } }, { noProxy: 'own' }],
  ])('of %j is %j', (spec, proxy) => expect(proxyOf(spec)).toEqual(proxy));

  it.each([
    [undefined, []],
    ['', []],
    ['driver', ['driver']],
    [' init , driver,absent', ['init', 'driver']],
  ])('for %j goes to %j', (names, expected) => {
    const result = pod(changed(addProxy, { httpProxy: 'p' }, workload({ [INJECT_PROXY]: names })));
    const given = [...result.initContainers, ...result.containers].filter(({ env }) => env);
    expect(given.map(({ name }) => name)).toEqual(expected);
  });

  it('replaces a variable in place, and adds only those that are set', () => {
    const env = [{ name: 'NO_PROXY', valueFrom: {} }, { name: 'B' }];
    const object = workload({ [INJECT_PROXY]: 'driver' }, { env });
    addProxy(object, { httpProxy: '', httpsProxy: 'a$(B)', noProxy: 'n' });
    expect(pod(object).containers[0].env).toEqual([
      { name: 'NO_PROXY', value: 'n' },
      { name: 'B' },
      { name: 'HTTPS_PROXY', value: 'a$$(B)' },
    ]);
  });

  it('keeps text as it is through the expansion of variables', () => {
    const expand = (text) => text.replace(/\$\$|\$\([^)]*\)/g, (it) => (it === '$$' ? '$' : '!'));
    const texts = fc.string({ unit: fc.constantFrom(...'$()a') });
    fc.assert(
      fc.property(texts, (text) => expand(literal(text)) === text),
      seeded,
    );
  });
});

describe('the CA bundle', () => {
  const bundle = source({ 'ca-bundle.crt': 'pem' });
  it.each([
    ['the key is missing', source({ other: 'pem' }), 'driver'],
    ['the ConfigMap is empty', source(undefined), 'driver'],
    ['no container asks', bundle, 'absent'],
  ])('changes nothing if %s', (_, configMap, names) => {
    const make = () => workload({ [INJECT_CA_BUNDLE]: names });
    expect(changed(addCaBundle, configMap, make())).toEqual(make());
  });

  it('is mounted once, in place of another mount at its path', () => {
    const volumeMounts = [{ name: 'host', mountPath: CA_BUNDLE_FOLDER }];
    const object = workload({ [INJECT_CA_BUNDLE]: 'driver' }, { volumeMounts });
    addCaBundle(object, bundle);
    addCaBundle(object, bundle);
    const name = 'non-standard-root-system-trust-ca-bundle';
    const items = [{ key: 'ca-bundle.crt', path: 'tls-ca-bundle.pem' }];
    expect(pod(object).volumes).toEqual([{ name, configMap: { name: 'a', items } }]);
    expect(pod(object).containers.map((container) => container.volumeMounts)).toEqual([
      [{ name, mountPath: '/etc/pki/ca-trust/extracted/pem', readOnly: true }],
      undefined,
    ]);
    expect(object.spec.template.metadata.annotations).toHaveProperty(['stowage.dev/configmap-a']);
  });
});

describe.each([
  ['Secret', addSecretHash],
  ['ConfigMap', addConfigMapHash],
])('the hash of a %s', (_, add) => {
  const hashes = (object) => changed(add, object).metadata.annotations;
  it.each([
    ['the order of keys', source({ b: '2', a: '1' }), true],
    ['metadata', source({ a: '1', b: '2' }, { resourceVersion: '9' }), true],
    ['a value', source({ a: '1', b: '3' }), false],
    ['a key', source({ a: '1', c: '2' }), false],
  ])('after a change of %s', (_, after, isSame) => {
    expect(stableJson(hashes(after)) === stableJson(hashes(source({ a: '1', b: '2' })))).toBe(
      isSame,
    );
  });

  it('is on the pod template too, apart from that of a namesake elsewhere', () => {
    const object = changed(add, source({}, { namespace: 'other' }), changed(add, source({})));
    expect(Object.keys(object.metadata.annotations)).toHaveLength(2);
    expect(object.spec.template.metadata.annotations).toEqual(object.metadata.annotations);
  });
});

describe('a right guess at a Secret', () => {
  const data = { password: btoa('hunter2') };
  const secret = source(data, { uid: '7f3c1c1e-52b5-4b0e-9d0a-0c6a4a1f9e11' });
  const published = changed(addSecretHash, secret);
  const hashIn = (object) => object.metadata.annotations['stowage.dev/secret-a'];

  it('is confirmed only with the UID, which the workload does not hold', () => {
    expect(hashIn(changed(addSecretHash, secret))).toBe(hashIn(published));
    expect(JSON.stringify(published)).not.toContain(secret.metadata.uid.slice(0, 8));
    const visible = ['', ...JSON.stringify(published).match(/[^"]+/g)];
    const attempts = [
      hashOf(data),
      createHash('sha256').update(stableJson(data)).digest('hex'),
      ...visible.map((key) => createHmac('sha256', key).update(stableJson(data)).digest('hex')),
      hashIn(changed(addSecretHash, source(data, { uid: 'a-copy-of-the-guess' }))),
    ];
    expect(attempts.map((hash) => hash.slice(0, 16))).not.toContain(hashIn(published).slice(0, 16));
  });

  it('is never hashed without a key', () => {
    expect(() => changed(addSecretHash, source(data, { uid: undefined }))).toThrow('no UID');
  });
});

it('gives each name a valid annotation of at most 63 characters', () => {
  const keys = [1, 41, 42, 252, 253].map((length) =>
    hashAnnotation('configmap', 'a'.repeat(length)),
  );
  expect(new Set(keys).size).toBe(keys.length);
  for (const key of keys) expect(key).toMatch(/^stowage\.dev\/[\w.-]{1,50}[a-z0-9]$/);
});

it('runs hooks in order on a copy, and stops at a failure', async () => {
  const original = { metadata: { name: '' } };
  const append = (name) => ({
    name,
    run: (object, spec) => void (object.metadata.name += name + spec),
  });
  expect(await runHooks(original, [append('a'), append('b')], '.')).toEqual({
    metadata: { name: 'a.b.' },
  });
  expect(original.metadata.name).toBe('');
  const failing = (name) => ({ name, run: () => Promise.reject(new Error('no region')) });
  await expect(runHooks(original, [failing('One'), failing('Two')], {})).rejects.toThrow(
    'the hook One failed: no region',
  );
});
