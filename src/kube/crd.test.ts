import { expect, test } from 'vitest';
import { conditionList, defineCustomKind, withRules, z } from '../kinds/index.js';

const define = (spec) =>
  defineCustomKind({
    group: 'example.com',
    version: 'v1',
    kind: 'Backup',
    plural: 'backups',
    shortNames: ['bk'],
    namespaced: true,
    spec,
    status: z.object({ conditions: conditionList.optional() }),
  });

const backups = define(
  withRules(z.strictObject({ claim: z.string(), keep: z.int().min(1).default(7) }), {
    cel: 'self.claim != "all"',
    holds: ({ claim }) => claim !== 'all',
    message: 'must name one claim',
  }),
);
const metadata = { name: 'db' };

test('a kind is a resource, and has a CRD with its defaults and rules', () => {
  expect(backups).toMatchObject({ apiVersion: 'example.com/v1', plural: 'backups' });
  expect(backups.crd.spec.names.shortNames).toEqual(['bk']);
  expect(backups.crd.spec.versions[0].schema.openAPIV3Schema.properties.spec).toEqual({
    type: 'object',
    required: ['claim'],
    properties: { claim: { type: 'string' }, keep: { type: 'integer', minimum: 1, default: 7 } },
    'x-kubernetes-validations': [{ rule: 'self.claim != "all"', message: 'must name one claim' }],
  });
});

test('validation fills in what the API server would', () => {
  expect(backups.validate({ metadata, spec: { claim: 'data', keep: null } })).toEqual({
    apiVersion: 'example.com/v1',
    kind: 'Backup',
    metadata,
    spec: { claim: 'data', keep: 7 },
  });
});

test.each([
  [{ metadata, spec: { clam: 'a' } }, 'Backup: spec.clam: unknown field; did you mean "claim"?'],
  [{ metadata, spec: { claim: 'all' } }, 'Backup: spec: must name one claim'],
  [{ kind: 'Pod', metadata, spec: { claim: 'a' } }, 'Backup: kind: must be "Backup"'],
  ['text', 'Backup: metadata: is required'],
])('validation refuses %j', (object, message) => {
  expect(() => backups.validate(object)).toThrow(message);
});

test.each([
  ['a union', z.union([z.string(), z.boolean()])],
  ['a transform', z.string().transform(Number)],
  ['an optional transform', z.string().transform(Number).optional()],
])('%s is refused, naming its field', (_, size) => {
  expect(() => define(z.object({ disk: z.object({ size }) }))).toThrow(/^spec\.disk\.size: /);
});
