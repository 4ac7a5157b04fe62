import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { crdsOf, features } from '../../src/features.js';
import { runProgram } from '../../src/testing/run-program.js';
import { useCluster } from '../support/cluster.js';
import { documentationFiles, read, root } from './markdown.js';
import { allExamples, applicationCrd, examplesIn, wholeOf } from './yaml-examples.js';

const cluster = useCluster();
const examples = await allExamples();
const skipsHelm = !process.env.CI && spawnSync('helm', ['version']).error !== undefined;
const HELM_VALUES = 'the Helm values';

beforeAll(async () => {
  const ours = await crdsOf(features);
  const ofExamples = documentationFiles(/crd\.yaml$/).map((path) => parse(read(path)));
  await cluster.installCrds(...ours, ...ofExamples, applicationCrd);
});

/** For each thing that a fragment can be a part of, the manifests that hold it. */
const wholes = {
  'an Argo CD Application': (fragment) =>
    `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: a }\n${fragment}`,
  async [HELM_VALUES](input) {
    const args = ['template', 'stowage', join(root, 'deploy/chart'), '--values=-'];
    const env = { ...process.env, KUBECONFIG: cluster.controlPlane.kubeconfig };
    const image = '--set=image.repository=example.com/stowage';
    const { code, stdout, stderr } = await runProgram('helm', [...args, image], { input, env });
    if (code !== 0) throw new Error(stderr);
    // The monitoring tests check Prometheus's kinds, which this cluster lacks.
    const documents = stdout.split(/^---$/m);
    return documents.filter((it) => !/^apiVersion: monitoring\.coreos\.com/m.test(it)).join('---');
  },
};

const namespaces = new Set(['default', 'kube-system']);

async function validate(text) {
  const whole = wholeOf(text);
  if (whole && !wholes[whole]) throw new Error(`add "${whole}" to the wholes of this test`);
  const input = whole ? await wholes[whole](text) : text;
  const objects = parseAllDocuments(input).flatMap((document) => document.toJS() ?? []);
  if (objects.length === 0 || objects.some(({ kind }) => !kind)) {
    const choices = Object.keys(wholes).map((name) => `"# Part of: ${name}"`);
    throw new Error(`a fragment must begin with ${choices.join(' or ')}`);
  }
  for (const { metadata: { namespace = 'default' } = {} } of objects) {
    if (!namespaces.has(namespace)) await cluster.createNamespace(namespace);
    namespaces.add(namespace);
  }
  const args = ['apply', '--server-side', '--dry-run=server', '--validate=strict', '-f', '-'];
  const { code, stderr } = await cluster.controlPlane.kubectl(args, { input });
  if (code !== 0) throw new Error(stderr);
}

test.for(examples)('the YAML at $place is valid', async ({ text }, { skip }) => {
  skip(wholeOf(text) === HELM_VALUES && skipsHelm, 'helm is not on the PATH');
  await expect(validate(text)).resolves.toBeUndefined();
});

const policy = 'apiVersion: stowage.dev/v1alpha1\nkind: GrowthPolicy\nmetadata: { name: a }\n';

test.each([
  ['an unknown field', `${policy}spec: { limit: 1Ti, limt: 1Ti }`, /limt/],
  ['a bad value', `${policy}spec: { limit: 1Ti, mode: Shrink }`, /Shrink/],
  ['a fragment without a marker', 'spec: {}', /must begin with/],
  ['an unknown marker', '# Part of: a Pod\nspec: {}', /add "a Pod"/],
  ['a wrong fragment', '# Part of: an Argo CD Application\nspec: { sync: 1 }', /sync/],
])('%s is refused', async (_, text, error) => {
  await expect(validate(text)).rejects.toThrow(error);
});

test('Helm values are checked against the chart', async ({ skip }) => {
  skip(skipsHelm, 'helm is not on the PATH');
  const values = (text) => validate(`# Part of: ${HELM_VALUES}\n${text}`);
  await expect(values('monitoring: { alerts: true, dashboard: true }')).resolves.toBeUndefined();
  await expect(values('monitoring: { alert: true }')).rejects.toThrow(/alert/);
});

test('examples are found in lists, here-documents and unlabelled blocks', async () => {
  const page = [
    '- item\n\n  ```yaml\n  a: 1\n  ```',
    "```sh\nkubectl apply -f - <<'EOF'\nb: 2\nEOF\n```",
    '```\napiVersion: v1\n```',
  ].join('\n\n');
  const found = await examplesIn('page.md', page);
  expect(found.map(({ text }) => text.trim())).toEqual(['a: 1', 'b: 2', 'apiVersion: v1']);
});
