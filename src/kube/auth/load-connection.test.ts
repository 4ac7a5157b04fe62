import { rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import {
  kubeconfigWith,
  refusal,
  scratchFolder,
  selfSigned,
} from '../../../test/support/credentials.js';
import { systemClock } from '../../base/clock.js';
import { loadConnection } from './load-connection.js';

const [alice, bob] = await Promise.all([selfSigned('alice'), selfSigned('bob')]);
const base64 = (text) => Buffer.from(text).toString('base64');
const pod = { KUBERNETES_SERVICE_HOST: '2001:db8::1', KUBERNETES_SERVICE_PORT: '6443' };
const authorization = async ({ credentials }) => (await credentials.get()).headers?.authorization;

let root, write, nowMs;
beforeEach(() => {
  ({ root, write } = scratchFolder());
  nowMs = 0;
});
const load = (options = {}, environment = {}) =>
  loadConnection({
    environment: { HOME: root, ...environment },
    serviceAccountDirectory: join(root, 'pod'),
    clock: { ...systemClock, now: () => nowMs, monotonic: () => nowMs },
    ...options,
  });
const loadWith = (parts, options = {}, environment = {}) =>
  load({ kubeconfig: write('config', kubeconfigWith(parts)), ...options }, environment);

describe('finding a cluster', () => {
  test('prefers the flag, then KUBECONFIG, then the home folder, then the pod', async () => {
    const named = (name, file = name) => write(file, kubeconfigWith({ cluster: { server: name } }));
    write('pod/token', 't');
    expect((await load({}, pod)).server).toBe('https://[2001:db8::1]:6443');
    named('home', '.kube/config');
    expect((await load({}, pod)).server).toBe('https://home');
    const environment = { ...pod, KUBECONFIG: named('variable') };
    expect((await load({}, environment)).server).toBe('https://variable');
    expect((await load({ kubeconfig: named('flag') }, environment)).server).toBe('https://flag');
  });

  test('merges files: the first entry wins whole, and paths stay with their file', async () => {
    write('a/token', 'from-a');
    write('b/ca.pem', alice.cert);
    const files = [
      join(root, 'missing'),
      write('empty', ''),
      write('a/config', 'users: [{name: u, user: {tokenFile: token}}]'),
      write(
        'b/config',
        kubeconfigWith({ cluster: { 'certificate-authority': 'ca.pem' }, user: { as: 'x' } }),
      ),
      write('c/config', 'current-context: other'),
    ];
    const connection = await load({}, { KUBECONFIG: files.join(delimiter) });
    expect(connection.ca).toBe(alice.cert);
    expect(await connection.credentials.get()).toEqual({
      headers: { authorization: 'Bearer from-a' },
    });
  });

  test("uses a pod's token, authority and namespace", async () => {
    write('pod/token', 'in-pod\n');
    write('pod/ca.crt', alice.cert + bob.cert);
    write('pod/namespace', 'mounted\n');
    const connection = await load({}, pod);
    expect(connection).toMatchObject({ ca: alice.cert + bob.cert, namespace: 'mounted' });
    expect(await authorization(connection)).toBe('Bearer in-pod');
    expect((await load({}, { ...pod, POD_NAMESPACE: 'set' })).namespace).toBe('set');
    expect(await authorization(await load({ server: 'http://plain.test' }, pod))).toBeUndefined();
  });

  test('options win over the context', async () => {
    const parts = { context: { namespace: 'team' } };
    expect((await loadWith({})).namespace).toBe('default');
    expect((await loadWith(parts)).namespace).toBe('team');
    expect(await loadWith(parts, { namespace: 'n', server: 'other.test:1/k8s/c/' })).toMatchObject({
      namespace: 'n',
      server: 'https://other.test:1/k8s/c',
    });
  });

  test("carries TLS settings, and prefers the cluster's proxy to the environment's", async () => {
    const environment = { HTTPS_PROXY: 'env.test:1' };
    const cluster = {
      'proxy-url': 'socks5://p.test:2',
      'tls-server-name': 'inner',
      'insecure-skip-tls-verify': true,
    };
    expect(await loadWith({ cluster }, {}, environment)).toMatchObject({
      proxyUrl: 'socks5://p.test:2',
      tlsServerName: 'inner',
      insecureSkipTlsVerify: true,
    });
    expect((await loadWith({}, {}, environment)).proxyUrl).toBe('http://env.test:1');
  });

  test.each([
    [{}, {}, /^no kubeconfig at .*\.kube.config, and this is not a pod: pass --kubeconfig/],
    [{}, pod, /no token at .*automountServiceAccountToken/],
    [{ context: 'prod' }, pod, /no kubeconfig .* context "prod"/],
    [{}, { ...pod, KUBECONFIG: 'no-such-file' }, /no file of KUBECONFIG exists \(.*no-such-file\)/],
    [{}, { KUBECONFIG: 'users:\n- user: {token: s3cr3t}' }, /KUBECONFIG holds a file's content/],
    [{ kubeconfig: 'no-such-file' }, pod, /no-such-file does not exist/],
    [{ kubeconfig: '.' }, {}, /is a directory/],
  ])('never guesses, given %j and %j', async (options, environment, message) => {
    expect(await refusal(load(options, environment))).toMatch(message);
  });
});

describe('credentials', () => {
  test.each([
    [{ token: 't' }, { authorization: 'Bearer t' }],
    [{ token: 't', tokenFile: 'absent' }, { authorization: 'Bearer t' }],
    [{ token: 't', exec: { command: 'never-run' } }, { authorization: 'Bearer t' }],
    [{ username: 'me', password: 'pä:ss' }, { authorization: `Basic ${base64('me:pä:ss')}` }],
    [{ 'auth-provider': { config: { 'id-token': 'id' } } }, { authorization: 'Bearer id' }],
    [
      { as: 'é', 'as-uid': '1', 'as-groups': ['g'], 'as-user-extra': { 'a.test/B': ['v'] } },
      {
        'impersonate-user': '\xc3\xa9',
        'impersonate-uid': '1',
        'impersonate-group': 'g',
        'impersonate-extra-a.test%2f%42': 'v',
      },
    ],
  ])('%j gives %j', async (user, headers) => {
    expect(await (await loadWith({ user })).credentials.get()).toEqual({ headers });
  });

  test('are not sent over plain HTTP', async () => {
    const parts = { cluster: { server: 'http://a.test' }, user: { token: 't' } };
    expect(await authorization(await loadWith(parts))).toBeUndefined();
  });

  test('a token file is read again each minute and on a 401, and may briefly vanish', async () => {
    const file = write('token', 'one');
    const connection = await loadWith({ user: { tokenFile: 'token', token: 'stale' } });
    const first = await connection.credentials.get();
    nowMs += 60_000;
    expect(await connection.credentials.get()).toBe(first);
    write('token', 'two');
    expect(await authorization(connection)).toBe('Bearer one');
    connection.credentials.reject(first);
    expect(await authorization(connection)).toBe('Bearer two');
    rmSync(file);
    nowMs += 60_000;
    expect(await authorization(connection)).toBe('Bearer two');
    write('token', 'three');
    nowMs += 1000;
    expect(await authorization(connection)).toBe('Bearer three');
  });

  test('a rotated certificate is taken only once its key has followed', async () => {
    const user = {
      'client-certificate': write('crt', alice.cert),
      'client-key': write('key', alice.key),
    };
    const { credentials } = await loadWith({ user });
    write('crt', bob.cert);
    nowMs += 60_000;
    expect(await credentials.get()).toMatchObject(alice);
    write('key', bob.key);
    nowMs += 1000;
    expect(await credentials.get()).toMatchObject(bob);
  });

  const certificate = { 'client-certificate-data': base64(alice.cert) };

  test('a certificate can be embedded', async () => {
    const user = { ...certificate, 'client-key-data': base64(alice.key) };
    expect(await (await loadWith({ user })).credentials.get()).toMatchObject(alice);
  });

  test.each([
    ['client-key is missing', { user: certificate }],
    ['does not match', { user: { ...certificate, 'client-key-data': base64(bob.key) } }],
    ['not a PEM private key', { user: { ...certificate, 'client-key-data': base64('s3cr3t') } }],
    ["holds a file's content", { user: { ...certificate, 'client-key': '-----BEGIN s3cr3t' } }],
    ['config view --raw', { user: { ...certificate, 'client-key-data': 'DATA+OMITTED' } }],
    ['has a line break', { user: { token: 's3cr3t\nmore' } }],
    ['absent) does not exist', { user: { tokenFile: 'absent' } }],
    ['use an exec plugin', { user: { 'auth-provider': { name: 'gcp' } } }],
    ['has a control character', { user: { as: 'me', 'as-groups': ['a', 'b\n'] } }],
    ['needs a user to impersonate', { user: { 'as-groups': ['a'] } }],
    ['is not a PEM certificate', { cluster: { 'certificate-authority': 'config' } }],
    ['is not base64', { cluster: { 'certificate-authority-data': alice.cert } }],
    [
      'damaged',
      { cluster: { 'certificate-authority-data': base64(alice.cert.replace(/\n.*/, '')) } },
    ],
    [
      'remove one of them',
      { cluster: { 'certificate-authority': 'ca', 'insecure-skip-tls-verify': true } },
    ],
    ['holds a login', { cluster: { server: 'https://me:s3cr3t@a.test' } }],
    ["not a server's URL", { cluster: { server: 'ftp://a.test' } }],
    ['server is missing', { cluster: { server: null } }],
  ])('a refusal says "%s"', async (cause, parts) => {
    const message = await refusal(loadWith(parts));
    expect(message).toContain(`kubeconfig ${join(root, 'config')}, line 1: `);
    expect(message).toContain(cause);
  });
});
