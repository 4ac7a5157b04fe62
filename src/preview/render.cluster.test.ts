import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runStowage } from '../../test/support/programs.js';

const own = (kind, name, spec) =>
  `apiVersion: stowage.dev/v1alpha1\nkind: ${kind}\nmetadata: {name: ${name}}\nspec:\n  ${spec}\n`;
const ebs = own('EBSCSIDriver', 'cluster', '{}');
const driver = own('StorageDriver', 'disk', 'manifests: {configMap: disk}');
const manifests = (kind) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: disk}\ndata:\n  a.yaml: |\n    apiVersion: v1\n    kind: ${kind}\n    metadata: {name: a}\n`;
const render = (input, ...args) => runStowage(['render', '-f', '-', ...args], { input });

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'stowage-render-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of files) writeFileSync(join(folder, name), text);
  return folder;
}

test.each([
  [
    own('EBSCSIDriver', 'cluster', 'replcas: 1'),
    /line 5: spec.replcas: unknown field; did you mean "replicas"/,
  ],
  [
    own('EBSCSIDriver', 'cluster', 'logLevel: debg'),
    /line 5: spec.logLevel: .*did you mean "Debug"/,
  ],
  [own('StorageDrivr', 'a', '{}'), /line 2: kind: .*did you mean "StorageDriver"/],
  [own('GrowthPolicy', 'a', 'limt: 1Ti'), /line 5: spec.limt: .*did you mean "limit"/],
  [
    `${manifests('ServiceAcount')}---\n${driver}`,
    /input, line 7: kind: .*did you mean "ServiceAccount"/,
  ],
  [driver, /line 5: spec.manifests.configMap: ConfigMap stowage\/disk is missing/],
  [`${ebs}---\n${ebs}`, /line 7: .*already defined at standard input, line 1/],
  ['apiVersion: v1\nkind: configmap', /line 2: kind: .*did you mean "ConfigMap"/],
  [
    `${manifests('ServiceAccount')}  b: ${'x'.repeat(2 ** 20)}\n---\n${driver}`,
    /line 4: data: .* 1 MiB/,
  ],
  ['', /holds no resource/],
])('mistake %# is one line, and nothing is printed', async (input, message) => {
  const { code, stdout, stderr } = await render(input);
  expect(stderr).toMatch(message);
  expect([code, stdout, stderr.split('\n').length]).toEqual([1, '', 2]);
});

test('reads a folder, and passes over what is not its own', async () => {
  const folder = folderWith([
    ['a.yml', `\uFEFF${manifests('ServiceAccount').replaceAll('\n', '\r\n')}`],
    ['b.yaml', `${driver}---\n${own('GrowthPolicy', 'a', 'limit: 1Ti')}`],
    ['c.json', '{"apiVersion":"v1","kind":"Secret","stringData":{"a":"hunter2"}}'],
    ['README.md', '['],
  ]);
  const { stdout, stderr } = await runStowage(['render', '-f', folder, '-n', 'x', '-o', 'json']);
  expect(JSON.parse(stdout).items).toMatchObject([
    { kind: 'ServiceAccount', metadata: { namespace: 'x' } },
  ]);
  expect(stderr).toMatch(/^stowage: .*c.json, line 1: passed over: .* Secret\n$/);
});

test('refuses input past the limits', async () => {
  const refusal = async (count, text) => {
    const folder = folderWith(Array.from({ length: count }, (_, at) => [`${at}.yaml`, text]));
    return (await runStowage(['render', '-f', folder])).stderr;
  };
  expect(await refusal(1001, '')).toContain('1000 files');
  expect(await refusal(6, '#'.repeat(3e6))).toContain('16 MiB');
  expect(await refusal(1, '#'.repeat(4e6))).toContain('3 MiB');
});

test.each([[['--nope']], [['-f', '/nonexistent']], [[]]])('diff %j fails with 2', async (args) => {
  expect(await runStowage(['diff', ...args])).toMatchObject({ code: 2, stdout: '' });
});
