// Holds what Stowage knows offline against kubectl and the API server themselves.
import { beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { useCluster } from '../../../test/support/cluster.js';
import { anyObject, defineCustomKind, intOrString, withRules } from '../../kube/crd.js';
import { readDocuments } from '../../kube/yaml/documents.js';
import { fieldTables, fieldType } from './field-types.js';
import { parseStorageDriver, storageDriverCrd } from '../storage-driver.js';

const widgets = defineCustomKind({
  group: 'test.stowage.dev',
  version: 'v1',
  kind: 'Widget',
  plural: 'widgets',
  namespaced: false,
  description: 'Uses every feature of a schema.',
  spec: withRules(
    z.strictObject({
      step: intOrString().describe('A size or a share.').optional(),
      extra: anyObject().optional(),
      count: z.int().positive().default(1),
      mode: z.literal('a').optional(),
    }),
    {
      cel: '!has(self.mode) || self.count < 3',
      holds: (spec) => !spec.mode || spec.count < 3,
      message: 'too many',
    },
  ),
  status: z.object({}),
});

const cluster = useCluster();
let plane;
beforeAll(async () => {
  plane = cluster.controlPlane;
  await cluster.installCrds(storageDriverCrd, widgets.crd);
});

it('reads YAML as kubectl does', async () => {
  const scalars = `y Y n yEs On OFF True tRue ~ Null nULL 0644 0o644 0O17 089 0x1F 0X1f 0b101 -0b11
    +12 1_000 _1 1_ 1e3 1.e3 .5 -.5 1. 1_0.5 ._5 .5_0 1:30 190:20:30.15 2001-01-01 = 1e999 0x -0x1f 00
    2001-01-01T10:00:00Z -0 << 1.10 12e03 1.2.3 10% 1Gi a#b`.split(/\s+/);
  const tagged = ['!!str 1', '!!int "1"', '!!bool "yes"', '!!binary aGk=', '!own 1', '!!set {a}'];
  const input = `\uFEFFapiVersion: example.com/v1
kind: Thing
base: &base {p: 1, q: 2}
merges: [{p: 9, <<: *base}, {<<: *base, p: 9}, {<<: [{p: 5}, *base]}, {"<<": 1}]
again: [&a 1, &b [*a], &a 2, *a, *b]
keys: {1: a, yes: b, 0x10: c, 1.50: d, 010: e, twice: 1, twice: 2, __proto__: f}
scalars:
${[...scalars, ...tagged].map((text) => `- ${text}`).join('\n')}
loose:
  quoted: "a
b\\
  c"
  single:
    - 'a

\tb: c'
    - key: "a
- b"
      next: 1
  brackets: [a,
b c
d, {e:
"f"}
]
  after: "a"# A comment needs no space here.
folded: >-
  a
  b
literal: |
  a
  b`.replaceAll('\n', '\r\n');
  const { stdout } = await plane.kubectl(
    'patch --local -f - --type merge -p {} -o json'.split(' '),
    { input },
  );
  expect(readDocuments(input, 'f')[0].object).toEqual(JSON.parse(stdout));
});

const builtIn = [...fieldTables.keys()].filter((type) => !type.startsWith('monitoring.'));
it.each(builtIn)('knows the type of every field of %s', async (type) => {
  const [group, kind] = type.split('/');
  const apiVersion = group ? `${group}/v1` : 'v1';
  const { components } = await plane.client.request({
    path: `/openapi/v3/${group ? 'apis' : 'api'}/${apiVersion}`,
  });
  const knownNames = [...fieldTables.get(type).keys()].map((name) => name.split('.').at(-1));

  function* leaves(schema, path) {
    const reference = (schema.allOf?.[0] ?? schema).$ref;
    if (reference) yield* leaves(components.schemas[reference.split('/').at(-1)], path);
    else if (schema.items) yield* leaves(schema.items, [...path, 0]);
    else if (schema.properties) {
      for (const [name, field] of Object.entries(schema.properties)) {
        if (name !== 'status') yield* leaves(field, [...path, name]);
      }
    } else if (schema.additionalProperties) {
      for (const name of knownNames) yield* leaves(schema.additionalProperties, [...path, name]);
    } else if (schema.format === 'int-or-string') yield [path, 'int-or-string'];
    else yield [path, ['integer', 'boolean'].includes(schema.type) ? schema.type : 'text'];
  }

  const root = Object.values(components.schemas).find(
    (schema) => schema['x-kubernetes-group-version-kind']?.[0].kind === kind,
  );
  const fields = [...leaves(root, [])];
  expect(fields.length).toBeGreaterThan(20);
  const wrong = fields.filter(([path, wanted]) => fieldType({ apiVersion, kind }, path) !== wanted);
  expect(wrong.map(([path, wanted]) => `${path.join('.')} is ${wanted}`)).toEqual([]);
});

describe('a schema means the same offline and in the cluster', () => {
  const driver = (spec, name = 'disk.example.com') => ({
    parse: parseStorageDriver,
    input: `apiVersion: stowage.dev/v1alpha1\nkind: StorageDriver\nmetadata: {name: ${name}}\nspec:\n  ${spec}`,
  });
  const widget = (spec) => ({
    parse: widgets.parse,
    input: `apiVersion: test.stowage.dev/v1\nkind: Widget\nmetadata: {name: w}\nspec: ${spec}`,
  });
  const manifests = 'manifests: {configMap: disk}\n  ';
  const create = (input) =>
    plane.kubectl('create --dry-run=server -o json -f -'.split(' '), { input });

  it.each([
    driver(`${manifests}logLevel: Debug\n  namespace:\n  values: {A_1: "1"}`, 'a'.repeat(63)),
    widget('{step: 1, extra: {a: {b: 1}}}'),
    widget('{step: 10%, count: 3}'),
  ])('accepts %#', async ({ parse, input }) => {
    const { stdout, stderr } = await create(input);
    expect(stderr).toBe('');
    expect(parse(readDocuments(input, 'f')[0]).spec).toEqual(JSON.parse(stdout).spec);
  });

  it.each([
    ['metadata.name', 3, driver(manifests, 'a'.repeat(64))],
    ['spec.manifests', 4, driver('logLevel: Debug')],
    ['spec.logLevel', 6, driver(`${manifests}logLevel: debug`)],
    ['spec.loglevel', 6, driver(`${manifests}loglevel: Debug`)],
    ['spec.namespace', 6, driver(`${manifests}namespace: a.b`)],
    ['spec.values', 6, driver(`${manifests}values: {"\${A}": b}`)],
    ['spec.values.A', 6, driver(`${manifests}values: {A: 1}`)],
    ['spec.step', 4, widget('{step: true}')],
    ['spec.count', 4, widget('{count: 0}')],
    ['too many', 4, widget('{mode: a, count: 3}')],
  ])('refuses %s', async (named, line, { parse, input }) => {
    expect((await create(input)).stderr).toContain(named);
    expect(() => parse(readDocuments(input, 'f')[0])).toThrow(
      new RegExp(`^f, line ${line}: .*${named}`),
    );
  });
});
