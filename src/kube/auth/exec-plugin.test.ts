import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import {
  kubeconfigWith,
  refusal,
  scratchFolder,
  selfSigned,
} from '../../../test/support/credentials.js';
import { systemClock } from '../../base/clock.js';
import { loadConnection } from './load-connection.js';

const apiVersion = 'client.authentication.k8s.io/v1';
const prelude = `#!/usr/bin/env node
const fs = require('node:fs');
const info = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
const answer = (status) => console.log(JSON.stringify({ ...info, status }));
fs.appendFileSync(__dirname + '/runs', '.');
const run = fs.statSync(__dirname + '/runs').size;
`;

let root, write, nowMs;
beforeEach(() => {
  ({ root, write } = scratchFolder());
  nowMs = 0;
});

function load(script, { exec = {}, cluster = {}, after = systemClock.after } = {}) {
  write('plugin.cjs', prelude + script, 0o755);
  const user = { exec: { apiVersion, command: './plugin.cjs', ...exec } };
  return loadConnection({
    kubeconfig: write('config', kubeconfigWith({ cluster, user })),
    environment: { PATH: process.env.PATH, KEPT: 'kept', SET: 'outer' },
    clock: { now: () => nowMs, monotonic: () => nowMs, after },
  });
}
const tokenOf = async (source) =>
  (await source.get()).headers.authorization.slice('Bearer '.length);

test('passes arguments untouched, the environment and the cluster', async () => {
  const exec = {
    apiVersion: `${apiVersion}beta1`,
    args: ['$HOME; "two words"', '', 7],
    env: [{ name: 'SET', value: 'inner' }],
    provideClusterInfo: true,
  };
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 1 } }];
  const { credentials } = await load(
    'answer({ token: JSON.stringify([process.argv.slice(2), process.env.KEPT, process.env.SET, info]) })',
    { exec, cluster: { extensions } },
  );
  const cluster = { server: 'https://api.test:6443', config: { audience: 1 } };
  expect(JSON.parse(await tokenOf(credentials))).toEqual([
    ['$HOME; "two words"', '', '7'],
    'kept',
    'inner',
    { kind: 'ExecCredential', apiVersion: exec.apiVersion, spec: { interactive: false, cluster } },
  ]);
});

test('runs again before expiry, and once after a 401', async () => {
  const { credentials } = await load(
    'answer({ token: "t" + run, expirationTimestamp: new Date(run * 900e3).toISOString() })',
  );
  expect(await tokenOf(credentials)).toBe('t1');
  nowMs = 850_000;
  await expect.poll(() => tokenOf(credentials)).toBe('t2');
  credentials.reject(await credentials.get());
  expect(await Promise.all([tokenOf(credentials), tokenOf(credentials)])).toEqual(['t3', 't3']);
});

test('a certificate without an expiry is kept', async () => {
  const pair = await selfSigned('plugin');
  const status = { clientCertificateData: pair.cert, clientKeyData: pair.key };
  const { credentials } = await load(`if (run === 1) answer(${JSON.stringify(status)})`);
  nowMs = 1e12;
  expect(await credentials.get()).toMatchObject(pair);
});

test('a plugin that hangs is ended', async () => {
  let expire;
  const after = (_, callback) => ((expire = callback), () => undefined);
  const script =
    'fs.writeFileSync(__dirname + "/pid", `${process.pid}`); setTimeout(() => {}, 60e3)';
  const message = refusal(load(script, { after }));
  const file = join(root, 'pid');
  const pid = () => existsSync(file) && Number(readFileSync(file, 'utf8'));
  await expect.poll(pid).toBeTruthy();
  expire();
  expect(await message).toContain('did not finish in 1m');
  await vi.waitFor(() => expect(() => process.kill(pid(), 0)).toThrow('ESRCH'), 10_000);
});

test.each([
  ['did not print an ExecCredential', 'console.log("s3cr3t")', {}],
  ['did not answer in', 'info.apiVersion = "v0"; answer({ token: "s3cr3t" })', {}],
  ['no certificate with its key', 'answer({ clientKeyData: "s3cr3t" })', {}],
  ['is no time', 'answer({ token: "s3cr3t", expirationTimestamp: "soon" })', {}],
  ['printed over 1 MiB', 'console.log("s3cr3t".repeat(2e5))', {}],
  [
    'exit code 3 (log in: [hidden])',
    'console.error("log in:\\n" + "s3cr3t".repeat(9)); process.exit(3)',
    {},
  ],
  ['was not found: Get it here', '', { command: './absent', installHint: 'Get it\nhere\n' }],
  ['check that it is executable', '', { command: './config' }],
  ['needs a terminal', '', { interactiveMode: 'Always' }],
  ['apiVersion is not supported', '', { apiVersion: `${apiVersion}alpha1` }],
])('a refusal says "%s"', async (cause, script, exec) => {
  expect(await refusal(load(script, { exec }))).toContain(cause);
});
