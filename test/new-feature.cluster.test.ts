import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { configMaps, defineResource } from '../src/index.js';
import { waitForCondition } from '../src/testing/index.js';
import { nodesOf, read, root } from './docs/markdown.js';
import { useCluster } from './support/cluster.js';
import { layerFaultsIn } from './support/layers.js';
import { startProgram } from './support/programs.js';

const cluster = useCluster();
const copy = mkdtempSync(join(tmpdir(), 'stowage-feature-'));
const stowage = (args, options) => startProgram(join(copy, 'bin/stowage.js'), args, options);
const printedBy = async (...args) =>
  parseAllDocuments((await stowage(args, {}).exited).stdout).map((document) => document.toJS());

const page = read('docs/architecture.md');
const files = (await nodesOf(page))
  .filter(({ lang }) => lang === 'ts')
  .map(({ value }) => ({ path: join(copy, /^\/\/ (\S+)/.exec(value)[1]), text: value }));

// A copy of the source, changed only as the page says.
beforeAll(() => {
  for (const name of ['src', 'web', 'scripts', 'package.json', 'tsconfig.json']) {
    cpSync(join(root, name), join(copy, name), { recursive: true });
  }
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));
  for (const { path, text } of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  const [, line] = /Add the line `(.*?)`/.exec(page);
  writeFileSync(
    join(copy, 'src/features.ts'),
    read('src/features.ts').replace(']);', `${line}]);`),
  );
  execFileSync(process.execPath, ['scripts/bundle.js', 'bin'], { cwd: copy });
});
afterAll(() => rmSync(copy, { recursive: true, force: true }));

test('the architecture’s example has sound types, and passes the linter as it is', () => {
  const { options } = ts.parseJsonConfigFileContent(
    JSON.parse(read('tsconfig.json')),
    ts.sys,
    copy,
  );
  const paths = files.map(({ path }) => path);
  const program = ts.createProgram(paths, options);
  const faults = paths.flatMap((path) =>
    program.getSemanticDiagnostics(program.getSourceFile(path)),
  );
  expect(paths).toHaveLength(3);
  expect(faults.map(({ messageText }) => messageText)).toEqual([]);
  expect(files.flatMap(({ path, text }) => layerFaultsIn(join(copy, 'src'), path, text))).toEqual(
    [],
  );
});

test('render checks its kind', async () => {
  const input =
    'apiVersion: stowage.dev/v1alpha1\nkind: Note\nmetadata: {name: a}\nspec: {text: 1}';
  expect(await stowage(['render', '-f', '-'], { input }).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('spec.text'),
  });
});

test('it runs with the CRD and the role that install prints', async () => {
  const objects = await printedBy('install', '--image=stowage', '--controllers=notes');
  const crds = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  expect(crds).toEqual(await printedBy('crds', '--controllers=notes'));
  await cluster.installCrds(...crds);
  const rulesOf = (name) => objects.find((it) => it.rules && it.metadata.name === name).rules;
  const namespace = await cluster.createNamespace();
  const { kubeconfig } = await cluster.controlPlane.createAccount({
    namespace,
    name: 'stowage',
    rules: rulesOf('stowage-leases'),
    clusterRules: rulesOf('stowage-notes'),
  });
  stowage(['run', '--controllers=notes', `--kubeconfig=${kubeconfig}`, '-n', namespace], {});

  const { group, names } = crds[0].spec;
  const notes = defineResource({ group, version: 'v1alpha1', ...names, namespaced: true });
  const metadata = { namespace, name: 'first' };
  await cluster.client.create(notes, { metadata, spec: { text: 'hello' } });
  await waitForCondition(cluster.client, notes, metadata, { type: 'Ready' });
  expect((await cluster.client.get(configMaps, metadata)).data).toEqual({ text: 'hello' });
});
